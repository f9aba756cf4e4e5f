"""One sample of an Inspect log as a trial."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from promptreg.importers import cells, transcripts
from promptreg.importers.cases import describe_by_metadata, turns_as_text
from promptreg.importers.reading import Reading
from promptreg.model.run import RunDraft
from promptreg.model.trial import SYSTEM_ROLES, CheckResult, Result, Trial

Json = dict[str, Any]
_GRADES: dict[str, tuple[Result, float]] = {
    "C": ("pass", 1),
    "I": ("fail", 0),
    "N": ("fail", 0),
    "P": ("fail", 0.5),
}
_ATTACHMENT = "attachment://"


@dataclass(frozen=True)
class Plan:
    """What the log's header says about every sample."""

    draft: RunDraft
    model: str
    judges: dict[str, str]  # by scorer
    has_template: bool


def trial_of(sample: Json, reading: Reading, plan: Plan) -> Trial:
    if attachments := sample.get("attachments"):
        parts = ("input", "target", "messages", "output", "scores")
        sample = sample | {part: _resolved(sample.get(part), attachments) for part in parts}
    trial: Trial = {"case_id": cells.name(sample["id"]) or "", "trial": sample.get("epoch", 1)}
    _describe_case(trial, sample)
    _describe_reply(trial, sample, plan.model)
    _describe_conversation(trial, sample, reading, plan)
    trial["checks"] = [
        check
        for name, score in (sample.get("scores") or {}).items()
        for check in _checks(
            name, score.get("value"), score.get("explanation"), plan.judges.get(name), reading
        )
    ]
    return trial


def _resolved(value: Any, attachments: Json) -> Any:
    if isinstance(value, str):
        return (
            attachments.get(value.removeprefix(_ATTACHMENT), value)
            if value.startswith(_ATTACHMENT)
            else value
        )
    if isinstance(value, dict):
        return {key: _resolved(item, attachments) for key, item in value.items()}
    return [_resolved(item, attachments) for item in value] if isinstance(value, list) else value


def _describe_case(trial: Trial, sample: Json) -> None:
    question, target = sample["input"], sample.get("target")
    trial["input"] = question if isinstance(question, str) else turns_as_text(transcripts.messages(question))
    if target:
        trial["expected"] = "\n".join(target) if isinstance(target, list) else target
    if declared := {part: sample[part] for part in ("choices", "files", "setup") if sample.get(part)}:
        trial["declared"] = declared
    describe_by_metadata(trial, sample.get("metadata"))


def _describe_reply(trial: Trial, sample: Json, model: str) -> None:
    output = sample.get("output") or {}
    trial["output"] = output.get("completion") or None
    if choices := output.get("choices"):
        if trial["output"] is None:
            trial["output"] = transcripts.messages([choices[0]["message"]])[-1]["content"]
        trial["finish_reason"] = choices[0].get("stop_reason") or ""
        trial["model"] = output.get("model") or ""
    limit = (sample.get("limit") or {}).get("type")
    if error := (sample.get("error") or {}).get("message") or output.get("error"):
        trial["error"] = error
    elif sample.get("error") or sample.get("invalidation"):
        trial["error"] = "Marked as invalid." if sample.get("invalidation") else "error"
    elif limit in ("time", "working", "operator"):
        trial["error"] = f"Stopped by the {limit} limit."
    elif limit:
        trial["finish_reason"] = "length"
    if usage := (sample.get("model_usage") or {}).get(model) or output.get("usage"):
        cached = (usage.get("input_tokens_cache_read") or 0) + (usage.get("input_tokens_cache_write") or 0)
        trial["input_tokens"] = (usage.get("input_tokens") or 0) + cached
        trial["output_tokens"] = usage.get("output_tokens") or 0
        if usage.get("total_cost") is not None:
            trial["cost"], trial["currency"], trial["cost_basis"] = usage["total_cost"], "USD", "estimated"


def _describe_conversation(trial: Trial, sample: Json, reading: Reading, plan: Plan) -> None:
    given = sample.get("messages") or []
    for turn in given:
        if turn["role"] == "tool" and turn.get("error") and not turn.get("content"):
            turn["content"] = f"Error: {turn['error'].get('message')}"
    turns = transcripts.messages(given)
    if (
        turns
        and turns[0]["role"] in SYSTEM_ROLES
        and given[0].get("source") != "input"
        and not plan.has_template
    ):
        reading.describe(plan.draft, "prompt", turns[0]["content"])
    if calls := [call for turn in turns for call in turn.get("tool_calls", ())]:
        trial["tool_calls"] = calls
    is_one_reply = sum(turn["role"] == "assistant" and turn.get("source") != "input" for turn in given) <= 1
    if calls or not is_one_reply:
        trial["messages"] = turns
    # The sample's time includes its scoring, so it is used only where one call's time is not the whole.
    seconds = (sample.get("output") or {}).get("time") if is_one_reply else sample.get("total_time")
    if seconds is not None and "error" not in trial:
        trial["latency_ms"] = seconds * 1000
    first_call = next((event for event in sample.get("events") or () if event.get("event") == "model"), None)
    if first_call:
        reading.describe(plan.draft, "tools", first_call.get("tools") or [])


def _checks(
    name: str, value: Any, reason: str | None, judge: str | None, reading: Reading
) -> Iterator[CheckResult]:
    if isinstance(value, dict | list):
        for key, part in value.items() if isinstance(value, dict) else enumerate(value, 1):
            yield from _checks(f"{name}.{key}", part, reason, judge, reading)
        return
    if isinstance(value, str) and value in _GRADES:
        result, score = _GRADES[value]
        yield {"name": name, "result": result, "score": score, "reason": reason, "judge": judge}
    elif check := cells.as_check(name, value, reason, judge):
        yield check
    else:
        reading.leave_out(name)
