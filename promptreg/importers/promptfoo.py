"""promptfoo's JSON and JSON Lines. Each pair of a prompt and a provider is a run."""

import re
from collections import Counter, defaultdict
from typing import Any

from promptreg.errors import FileError
from promptreg.importers import cells as values
from promptreg.importers import transcripts
from promptreg.importers.promptfoo_checks import checks_of, definitions_of
from promptreg.importers.reading import Importer, Reading, Trials
from promptreg.importers.source import Source
from promptreg.importers.trial_fields import id_from
from promptreg.model.digests import canonical_json
from promptreg.model.run import RunDraft
from promptreg.model.trial import Trial
from promptreg.phrases import plural

Cell = dict[str, Any]
_PROVIDER_ERROR = 2
_LONGEST_NAME = 60
_CONNECTION_SETTING = re.compile(r"^api[A-Z]|^maxRetries$|^basePath$|^tools$")
_STACK_FRAME = re.compile(r"\n\s+at .*")


def _body(document: Any) -> dict[str, Any] | None:
    """Version 1 has no wrapper."""
    if not isinstance(document, dict):
        return None
    body = document["results"] if isinstance(document.get("results"), dict) else document
    return body if isinstance(body.get("results"), list) and "version" in body and "stats" in body else None


def _is_cell(value: Any) -> bool:
    return isinstance(value, dict) and {"promptIdx", "testIdx", "success"} <= value.keys()


def _recognises(source: Source) -> bool:
    if source.is_json_lines:
        return _is_cell(next(source.json_lines())[1])
    return _body(source.document) is not None or _is_cell(source.document)


def _read(reading: Reading) -> Trials:
    source = reading.source
    body = _body(source.document) or {}
    numbered = list(enumerate(body["results"], 1) if body else source.json_lines())
    for number, cell in numbered:
        if not isinstance(cell, dict) or "success" not in cell:
            raise FileError(source.name, "is not one of promptfoo's results.", row=number)
    numbered.sort(key=lambda entry: (entry[1].get("promptIdx", 0), entry[1].get("testIdx", 0)))
    cells = [cell for _, cell in numbered]
    drafts = _drafts(cells, body, (source.document or {}).get("config") or {})
    attempts: Counter[tuple[RunDraft, str]] = Counter()
    for (number, cell), case_id in zip(numbered, _case_ids(cells), strict=True):
        draft = drafts[_column(cell)]
        attempts[draft, case_id] += 1
        trial: Trial = {"case_id": case_id, "trial": attempts[draft, case_id], "source_row": number}
        _describe_case(trial, cell)
        _describe_reply(trial, cell)
        yield draft, trial
    reading.notes += _notes(cells)


def _provider(cell: Cell) -> dict[str, Any]:
    provider = cell.get("provider") or {}
    return provider if isinstance(provider, dict) else {"id": provider}


def _label(prompt: dict[str, Any]) -> str:
    return str(prompt.get("label") or prompt.get("display") or prompt.get("raw") or "")


def _column(cell: Cell) -> Any:
    return cell["promptIdx"] if "promptIdx" in cell else (_label(cell["prompt"]), _provider(cell).get("id"))


def _drafts(cells: list[Cell], body: dict[str, Any], config: dict[str, Any]) -> dict[Any, RunDraft]:
    prompts = body.get("prompts") or body.get("table", {}).get("head", {}).get("prompts") or []
    templates = {_label(prompt): prompt.get("raw") for prompt in prompts if isinstance(prompt, dict)}
    columns: dict[Any, Cell] = {}
    for cell in cells:
        columns.setdefault(_column(cell), cell)
    labels = [_label(cell["prompt"]) for cell in columns.values()]
    drafts = {}
    for (column, cell), label in zip(columns.items(), labels, strict=True):
        provider = _provider(cell)
        is_name = 0 < len(label) <= _LONGEST_NAME and not re.search(r"\n|\{\{", label)
        name = label if is_name else f"prompt {list(dict.fromkeys(labels)).index(label) + 1}"
        if labels.count(label) > 1:
            name += f" ({provider.get('label') or provider.get('id')})"
        settings = _settings(provider, config)
        listed_here = isinstance(column, int) and column < len(prompts)
        variant = {
            "prompt": prompts[column].get("raw") if listed_here else templates.get(label),
            "model": provider.get("id"),
            "settings": settings and {k: v for k, v in settings.items() if not _CONNECTION_SETTING.search(k)},
            "tools": (settings or {}).get("tools"),
        }
        drafts[column] = RunDraft(name, variant, values.moment(body.get("timestamp")))
    return drafts


def _settings(provider: dict[str, Any], config: dict[str, Any]) -> dict[str, Any] | None:
    declared = config.get("providers")
    matches = [
        entry.get("config") or {}
        for entry in (declared if isinstance(declared, list) else [declared])
        if isinstance(entry, dict)
        and entry.get("id") == provider.get("id")
        and (entry.get("label") or "") == (provider.get("label") or "")
    ]
    return matches[0] if len(matches) == 1 else None


def _variables(cell: Cell) -> dict[str, Any]:
    given = (cell.get("testCase") or {}).get("vars") or cell.get("vars") or {}
    return {name: value for name, value in sorted(given.items()) if not name.startswith("_")}


def _case_ids(cells: list[Cell]) -> list[str]:
    """promptfoo has no case id. Each case takes the first of these names that no other case shares."""
    choices = []
    for cell in cells:
        test = cell.get("testCase") or {}
        given = values.name((test.get("metadata") or {}).get("case_id"))
        described = values.name(test.get("description"))
        variables = canonical_json(_variables(cell))
        whole = id_from(canonical_json([given, described, variables, definitions_of(cell)]))
        choices.append([given, described, id_from(variables), whole])
    holders = defaultdict(set)
    for names in choices:
        for name in names:
            holders[name].add(names[-1])
    return [next(name for name in names if name and len(holders[name]) == 1) for names in choices]


def _describe_case(trial: Trial, cell: Cell) -> None:
    variables = {name: transcripts.as_text(value) for name, value in _variables(cell).items()}
    if len(variables) == 1:
        (trial["input"],) = variables.values()
    elif variables:
        trial["input"] = "\n\n".join(f"{name}: {value}" for name, value in variables.items())
    if not (test := cell.get("testCase")):
        return
    trial["declared"] = {"checks": definitions_of(cell)}
    if description := values.name(test.get("description")):
        trial["description"] = description
    metadata = dict(test.get("metadata") or {})
    if set_name := values.name(metadata.pop("set", None)):
        trial["set"] = set_name
    if kind := values.name(metadata.pop("type", None)):
        trial["type"] = kind
    if type(metadata.get("priority")) is int:
        trial["priority"] = metadata.pop("priority")
    tags = (values.tags(metadata.pop("tags", None)) or []) + [
        f"{key}:{value}"
        for key, value in metadata.items()
        if key != "case_id" and isinstance(value, str) and len(value) <= _LONGEST_NAME
    ]
    if tags:
        trial["tags"] = sorted(tags)


def _describe_reply(trial: Trial, cell: Cell) -> None:
    response = cell.get("response") or {}
    transcripts.set_reply(trial, response.get("output"))
    trial["checks"] = checks_of(cell)
    # `error` also holds the reason of an ordinary failure.
    errored = cell.get("failureReason") == _PROVIDER_ERROR or (
        cell.get("error") and not cell.get("gradingResult")
    )
    if errored or response.get("error"):
        trial["error"] = _STACK_FRAME.sub("", str(cell.get("error") or response.get("error") or "error"))
    if finish_reason := response.get("finishReason"):
        trial["finish_reason"] = finish_reason
    if cell.get("latencyMs") is not None and not response.get("cached") and "error" not in trial:
        trial["latency_ms"] = cell["latencyMs"]
    if cell.get("cost"):  # 0 is its "unknown"
        trial["cost"], trial["currency"], trial["cost_basis"] = cell["cost"], "USD", "estimated"
    usage = response.get("tokenUsage") or {}
    if usage.get("prompt") or usage.get("completion"):
        trial["input_tokens"], trial["output_tokens"] = usage.get("prompt") or 0, usage.get("completion") or 0


def _notes(cells: list[Cell]) -> list[str]:
    passes = sum(bool(cell["success"]) for cell in cells)
    errors = sum(cell.get("failureReason") == _PROVIDER_ERROR for cell in cells)
    notes = [
        f"promptfoo counts {passes:,} pass, {len(cells) - passes - errors:,} fail, {plural(errors, 'error')}. "
        "Here a reply that is empty, cut off or has no assertion, or whose judge failed, is incomplete, and a "
        "person's rating overturns no check."
    ]
    if cached := sum(bool((cell.get("response") or {}).get("cached")) for cell in cells):
        notes.append(
            f"Latency is left out for {plural(cached, 'cached reply', 'cached replies')}: it was not measured."
        )
    return notes


IMPORTER = Importer("promptfoo", _recognises, _read)
