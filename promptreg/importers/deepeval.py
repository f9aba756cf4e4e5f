"""DeepEval's test runs. A file is one run."""

import re
from typing import Any

from promptreg.importers import cells, transcripts
from promptreg.importers.cases import describe_by_metadata, describe_by_parameters, identify
from promptreg.importers.reading import Importer, Reading, Trials, number_repeats
from promptreg.importers.source import Source
from promptreg.model.run import RunDraft
from promptreg.model.trial import CheckResult, Message, ToolCall, Trial

Json = dict[str, Any]
_LISTS = ("testCases", "conversationalTestCases")
_POSITION = re.compile(r"(conversational_)?test_case_\d+")


def _test_run(source: Source) -> Json:
    run = source.first_object.get("testRunData", source.first_object)
    return run if isinstance(run, dict) else {}


def _recognises(source: Source) -> bool:
    run = _test_run(source)
    return any(isinstance(run.get(key), list) for key in _LISTS) and (
        run.keys() >= set(_LISTS) or source.mentions("metricsData") or "testPassed" in run
    )


def _read(reading: Reading) -> Trials:
    run, draft = _test_run(reading.source), RunDraft()
    describe_by_parameters(draft, run.get("hyperparameters") or {})
    cases = [case for key in _LISTS for case in run.get(key) or []]
    trials = [_trial(case, number) for number, case in enumerate(cases, 1)]
    identify(trials)
    passes = sum(case.get("success") is True for case in cases)
    reading.note(
        f"DeepEval counts {passes:,} pass, {len(cases) - passes:,} fail. Here a case with no output, or whose "
        "metric errored, is incomplete."
    )
    if any(case.get("retrievalContext") for case in cases):
        reading.note("Left out: retrievalContext, which varies by run and is no part of the case.")
    return ((draft, trial) for trial in trials)


def _trial(case: Json, number: int) -> Trial:
    name = cells.name(case.get("name")) or ""
    trial: Trial = {
        "case_id": "" if _POSITION.fullmatch(name) else name,
        "source_row": number,
        "input": cells.text(case.get("input") or case.get("scenario")) or "",
        "expected": cells.text(case.get("expectedOutput") or case.get("expectedOutcome")) or "",
        "context": "\n\n".join(map(transcripts.as_text, case.get("context") or [])),
        "tags": cells.tags(case.get("tags")) or [],
        "output": case.get("actualOutput"),
        "checks": number_repeats([_check(metric) for metric in case.get("metricsData") or []]),
    }
    describe_by_metadata(trial, case.get("metadata") or case.get("additionalMetadata"))
    if calls := _calls(case.get("toolsCalled")):
        trial["tool_calls"] = calls
    if expected_calls := _calls(case.get("expectedTools")):
        trial["declared"] = {"expected_tools": expected_calls}
    if turns := [message for turn in case.get("turns") or [] for message in _messages(turn)]:
        trial["messages"] = turns
        # Not the first turn, which may be a greeting that all share.
        opening = next((turn for turn in turns if turn["role"] == "user"), turns[0])
        trial["input"] = trial["input"] or ("" if trial["case_id"] else opening["content"])
        transcripts.fill_from_transcript(trial)
    # runDuration and evaluationCost describe the grading, not the model.
    if case.get("completionTime") is not None:
        trial["latency_ms"] = case["completionTime"] * 1000
    if case.get("tokenCost") is not None:
        trial["cost"] = case["tokenCost"]
    return trial


def _calls(calls: list[Json] | None) -> list[ToolCall]:
    return [
        {"name": call["name"], "arguments": call.get("inputParameters") or call.get("input_parameters") or {}}
        for call in calls or []
    ]


def _messages(turn: Json) -> list[Message]:
    """In older files a turn is a whole exchange."""
    spoken = (
        [(turn["role"], turn.get("content"))]
        if "role" in turn
        else [("user", turn["input"]), ("assistant", turn.get("actualOutput"))]
    )
    messages: list[Message] = [{"role": role, "content": content or ""} for role, content in spoken]
    if calls := _calls(turn.get("toolsCalled")):
        messages[-1]["tool_calls"] = calls
    return messages


def _check(metric: Json) -> CheckResult:
    check: CheckResult = {"name": metric["name"], "judge": metric.get("evaluationModel")}
    # A metric that errored is recorded as a failure too.
    if metric.get("error"):
        return check | {"result": "incomplete", "reason": str(metric["error"])}
    if metric.get("success") is not None:
        check["result"] = cells.result(metric["success"])
    return check | {"score": cells.number(metric.get("score")), "reason": metric.get("reason")}


IMPORTER = Importer("DeepEval", _recognises, _read)
