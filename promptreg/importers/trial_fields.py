"""How each native field is read from a cell, and how a row's fields make a trial."""

from collections.abc import Callable
from typing import Any, cast

from promptreg.importers import cells, transcripts
from promptreg.importers.cases import id_from, turns_as_text
from promptreg.importers.headers import FIELDS
from promptreg.importers.json_text import json_or_text
from promptreg.importers.reading import number_repeats
from promptreg.importers.tables.table import header_key
from promptreg.model.digests import canonical_json
from promptreg.model.trial import SYSTEM_ROLES, CheckResult, Message, ToolCall, Trial

NUMBER_FIELDS = ("score", "latency_ms", "cost")
_DECLARED = frozenset({"variables", "documents", "tenant", "role", "fixtures"})
_ONE_CHECK = frozenset({"check", "result", "score", "hard", "reason"})
_CHECK_KEYS = frozenset({"name", "result", "hard", "reason", "score", "judge"})
_CHECK_SYNONYMS = {
    **dict.fromkeys(("pass", "passed", "ispass", "success", "ok", "outcome", "verdict", "status"), "result"),
    **dict.fromkeys(("message", "explanation", "evidence"), "reason"),
    "check": "name",
    "ishard": "hard",
}


def _input(value: Any) -> str | list[Message] | None:
    if type(value) is str and value[:1] != "[":
        return value or None
    parsed = json_or_text(value) if isinstance(value, str) else value
    if transcripts.is_conversation(parsed):
        return transcripts.messages(parsed)
    return canonical_json(value) if isinstance(value, dict) else cells.text(value)


def _output(value: Any) -> Any:
    return value if isinstance(value, str | list | dict) else cells.text(value)


def _listed(value: Any) -> list[Any]:
    value = value if type(value) is list else cells.structure(value)
    return value if isinstance(value, list) else [] if value is None else [value]


def _tool_calls(value: Any) -> list[ToolCall] | None:
    return [transcripts.tool_call(call) for call in _listed(value)] or None


def _messages(value: Any) -> list[Message] | None:
    turns = cells.structure(value)
    return None if turns is None else transcripts.messages(turns)


def _checks(value: Any) -> list[CheckResult] | None:
    return number_repeats([_check(check) for check in _listed(value)]) or None


def _check(given: Any) -> CheckResult:
    if type(given) is not dict:
        raise ValueError('a check must be an object such as {"name": "polite", "result": "pass"}.')
    if not given.keys() <= _CHECK_KEYS:
        given = _with_usual_keys(given)
    name = cells.name(given.get("name")) or cells.name(given.get("type"))
    if name is None:
        raise ValueError('a check has no "name".')
    check: CheckResult = {"name": name}
    if (result := given.get("result")) is not None:
        check["result"] = cells.result(result)
    if (hard := given.get("hard")) and cells.flag(hard):
        check["hard"] = True
    if (score := given.get("score")) is not None:
        check["score"] = cells.number(score)
    if reason := given.get("reason"):
        check["reason"] = cells.text(reason)
    if judge := given.get("judge"):
        check["judge"] = cells.text(judge)
    return check


def _with_usual_keys(given: dict[str, Any]) -> dict[str, Any]:
    check = {header_key(key): item for key, item in given.items()}
    for synonym, key in _CHECK_SYNONYMS.items():
        if synonym in check and key not in check:
            check[key] = check.pop(synonym)
    # Read as a mere score, a check that says it failed would let its trial pass.
    unread = [key for key in check.keys() - _CHECK_KEYS if type(check[key]) is bool]
    if unread and "result" not in check:
        raise ValueError(f'a check has "{min(unread)}" and no "result". Give it "result": "pass" or "fail".')
    return check


READERS: dict[str, Callable[[Any], Any]] = {
    **dict.fromkeys(FIELDS, cells.name),
    **dict.fromkeys(("description", "expected", "context", "reason", "system_prompt"), cells.text),
    **dict.fromkeys(("trial", "input_tokens", "output_tokens"), cells.whole_number),
    **dict.fromkeys(("variables", "documents", "fixtures", "settings", "tools"), cells.loose_structure),
    "input": _input,
    "output": _output,
    "tool_calls": _tool_calls,
    "messages": _messages,
    "checks": _checks,
    "result": cells.result,
    "hard": cells.flag,
    "priority": cells.priority,
    "tags": cells.tags,
    "error": cells.error,
    "date": cells.moment,
}


def assemble(fields: dict[str, Any]) -> None:
    """Rewrites the short and the alternative forms in place, leaving a trial's own fields."""
    trial = cast(Trial, fields)
    if type(fields.get("input")) is list:
        # The system prompt is the variant's. Left in the input, a new prompt would make every case "edited".
        trial["input"] = turns_as_text(_lift_system_prompt(fields, fields["input"]))
    if isinstance(fields.get("output"), list | dict):
        transcripts.set_reply(trial, fields["output"])
    if "messages" in fields:
        _lift_system_prompt(fields, trial["messages"])
        transcripts.fill_from_transcript(trial)
    if "case_id" not in fields:
        opening = next((m["content"] for m in trial.get("messages", ()) if m["role"] == "user"), None)
        if not (question := trial.get("input") or opening):
            raise ValueError("has neither an id nor an input.")
        trial["case_id"] = id_from(question)
    if not _DECLARED.isdisjoint(fields):
        trial["declared"] = {part: fields.pop(part) for part in sorted(_DECLARED & fields.keys())}
    if not _ONE_CHECK.isdisjoint(fields):
        short = {field: fields.pop(field) for field in _ONE_CHECK & fields.keys()}
        if short.get("hard") and "check" not in short:
            trial["checks"] = [
                check | {"hard": True} if check.get("result") else check for check in trial.get("checks", ())
            ]
        trial["checks"] = number_repeats([*trial.get("checks", ()), *_short_checks(short)])


def _lift_system_prompt(fields: dict[str, Any], turns: list[Message]) -> list[Message]:
    if turns and turns[0]["role"] in SYSTEM_ROLES:
        fields.setdefault("system_prompt", turns[0]["content"])
        return turns[1:]
    return turns


def _short_checks(short: dict[str, Any]) -> list[CheckResult]:
    if "check" in short:
        return [cast(CheckResult, {"name": short.pop("check"), **short})]
    has_score, score = "score" in short, short.pop("score", None)
    checks = [cast(CheckResult, {"name": "result", **short})] if "result" in short else []
    if has_score:
        checks.append({"name": "score", "score": score, "reason": None if checks else short.get("reason")})
    return checks
