"""pydantic-evals' reports, as EvaluationReportAdapter writes them. A file is one run."""

import re
from collections import defaultdict
from typing import Any

from promptreg.importers import cells, transcripts
from promptreg.importers.cases import describe_by_metadata, describe_by_parameters, identify, input_text
from promptreg.importers.reading import Importer, Reading, Trials, number_repeats
from promptreg.importers.source import Source
from promptreg.model.run import RunDraft
from promptreg.model.trial import CheckResult, Trial
from promptreg.phrases import listed, plural

Json = dict[str, Any]
_POSITION = re.compile(r"Case \d+")
# A crash has the evaluator's name, which need not be that of its results, so it is a check of its own.
_RAN = " ran"
_REPEAT = re.compile(r" \[(\d+)/\d+\]$")


def _recognises(source: Source) -> bool:
    report = source.first_object
    if not isinstance(cases := report.get("cases"), list):
        return False
    if not cases:
        return "failures" in report
    return isinstance(cases[0], dict) and {"assertions", "task_duration"} <= cases[0].keys()


def _read(reading: Reading) -> Trials:
    report, draft = reading.source.first_object, RunDraft()
    describe_by_parameters(draft, report.get("experiment_metadata") or {})
    failures = report.get("failures") or []
    numbered = sorted(enumerate([*report["cases"], *failures], 1), key=lambda entry: _repeat(entry[1]))
    trials = [_trial(case, number, reading, draft) for number, case in numbered]
    identify(trials)
    _clear_other_repeats(trials)
    if failures:
        reading.note(
            f"pydantic-evals' averages leave out {plural(len(failures), 'task')} that raised. Here each is incomplete."
        )
    if labels := sorted({name for case in report["cases"] for name in case.get("labels") or ()}):
        reading.note(f"Left out, being neither results nor numbers: the labels {listed(labels)}.")
    return ((draft, trial) for trial in trials)


def _repeat(case: Json) -> int:
    suffix = _REPEAT.search(case["name"]) if case.get("source_case_name") else None
    return int(suffix[1]) if suffix else 1


def _trial(case: Json, number: int, reading: Reading, draft: RunDraft) -> Trial:
    name = cells.name(case.get("source_case_name") or case["name"]) or ""
    trial: Trial = {
        "case_id": "" if _POSITION.fullmatch(name) else name,
        "source_row": number,
        "input": input_text(reading, draft, case["inputs"]),
        "expected": cells.text(case.get("expected_output")) or "",
        "checks": number_repeats(_checks(case)),
    }
    describe_by_metadata(trial, case.get("metadata"))
    transcripts.set_reply(trial, case.get("output"))
    if "error_message" in case:
        trial["error"] = case["error_message"] or "error"
    if case.get("task_duration") is not None:
        trial["latency_ms"] = case["task_duration"] * 1000
    metrics = case.get("metrics") or {}
    if "input_tokens" in metrics:
        trial["input_tokens"], trial["output_tokens"] = (
            metrics["input_tokens"],
            metrics.get("output_tokens", 0),
        )
    if "cost" in metrics:
        trial["cost"], trial["currency"], trial["cost_basis"] = metrics["cost"], "USD", "estimated"
    return trial


def _checks(case: Json) -> list[CheckResult]:
    """By their keys, because the names inside repeat."""
    checks = [
        cells.as_check(name, result["value"], result.get("reason"), _judge(result)) or {"name": name}
        for kind in ("assertions", "scores")
        for name, result in (case.get(kind) or {}).items()
    ]
    for failure in case.get("evaluator_failures") or []:
        checks.append(
            {"name": failure["name"] + _RAN, "result": "incomplete", "reason": failure.get("error_message")}
        )
    return checks


def _clear_other_repeats(trials: list[Trial]) -> None:
    """An evaluator that crashed in one repeat of a case did run in its other graded repeats."""
    crashes: dict[str, set[str]] = defaultdict(set)
    for trial in trials:
        crashes[trial["case_id"]] |= {c["name"] for c in trial["checks"] if c.get("result") == "incomplete"}
    for trial in trials:
        if any(check.get("result") in ("pass", "fail") for check in trial["checks"]):
            ran = crashes[trial["case_id"]] - {check["name"] for check in trial["checks"]}
            trial["checks"] += [
                {"name": name, "result": "pass"} for name in sorted(ran) if name.endswith(_RAN)
            ]


def _judge(result: Json) -> str | None:
    arguments = (result.get("source") or {}).get("arguments")
    return cells.name(arguments.get("model")) if isinstance(arguments, dict) else None


IMPORTER = Importer("pydantic-evals", _recognises, _read)
