"""promptfoo's JSON, JSON Lines and YAML. Each pair of a prompt and a provider is a run."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

from promptreg.errors import FileError
from promptreg.importers import cells as values
from promptreg.importers import transcripts
from promptreg.importers.cases import describe_by_metadata, id_from, unshared_ids, variables_as_text
from promptreg.importers.promptfoo_checks import (
    checks_of,
    definitions_of,
    fails_as_a_whole,
    rating_of,
    whole_test_check,
    without_stack,
)
from promptreg.importers.reading import Importer, Rating, Reading, Trials
from promptreg.importers.source import Source
from promptreg.model.digests import canonical_json
from promptreg.model.run import RunDraft
from promptreg.model.trial import Trial
from promptreg.phrases import plural

Cell = dict[str, Any]
_PROVIDER_ERROR = 2
_LONGEST_NAME = 60
_CONNECTION_SETTING = re.compile(r"^api[A-Z]|^maxRetries$|^basePath$|^tools$")
RATER = "promptfoo rater"  # it records no name


def _body(document: Any) -> dict[str, Any] | None:
    """Version 1 has no wrapper."""
    if not isinstance(document, dict):
        return None
    body = document["results"] if isinstance(document.get("results"), dict) else document
    return body if isinstance(body.get("results"), list) and "version" in body and "stats" in body else None


def _is_cell(value: Any) -> bool:
    return isinstance(value, dict) and {"promptIdx", "testIdx", "success"} <= value.keys()


def _document(source: Source) -> Any:
    if source.is_yaml and source.mentions("success:") and source.mentions("vars:"):
        from promptreg.importers.documents import Document

        return source.parsed("yaml", lambda: Document(source).data)
    return source.document


def _recognises(source: Source) -> bool:
    return _body(_document(source)) is not None or _is_cell(source.first_object)


def _read(reading: Reading) -> Trials:
    source = reading.source
    body = _body(_document(source)) or {}
    numbered = list(enumerate(body["results"], 1) if body else source.json_lines())
    for number, cell in numbered:
        if not isinstance(cell, dict) or "success" not in cell:
            raise FileError(source.name, "is not one of promptfoo's results.", row=number)
    numbered.sort(key=lambda entry: (entry[1].get("promptIdx", 0), entry[1].get("testIdx", 0)))
    cells = [cell for _, cell in numbered]
    drafts = _drafts(cells, body, (_document(source) or {}).get("config") or {})
    attempts: Counter[tuple[RunDraft, str]] = Counter()
    definitions = [definitions_of(cell) for cell in cells]
    only_verdicts = body.get("version") == 1 and not any("gradingResult" in cell for cell in cells)
    case_ids = _case_ids(cells, definitions)
    scored_whole = {
        case_id
        for cell, case_id in zip(cells, case_ids, strict=True)
        if not cell["success"] and fails_as_a_whole(cell, checks_of(cell))
    }
    for (number, cell), checks, case_id in zip(numbered, definitions, case_ids, strict=True):
        draft = drafts[_column(cell)]
        attempts[draft, case_id] += 1
        trial: Trial = {"case_id": case_id, "trial": attempts[draft, case_id], "source_row": number}
        _describe_case(trial, cell, checks)
        _describe_reply(trial, _with_grading(cell) if only_verdicts else cell)
        if case_id in scored_whole and trial["checks"]:
            trial["checks"].append(whole_test_check(cell, trial["checks"]))
        if rating := rating_of(cell):
            rater = reading.scoring.rater or RATER
            reading.ratings.append(
                Rating(draft, case_id, trial["trial"], rater, rating[0], comment=rating[1])
            )
        yield draft, trial
    reading.notes += _notes(cells)
    if only_verdicts:
        reading.note("Version 1 does not record assertions, so each reply's result is taken at its word.")


def _with_grading(cell: Cell) -> Cell:
    """Version 1 has only `success`, and `error` for both a failure and a provider's error."""
    if (cell.get("response") or {}).get("output") is None:
        return cell
    result = {"pass": cell["success"], "score": int(cell["success"]), "reason": cell.get("error")}
    return cell | {"gradingResult": {"componentResults": [result]}}


def _provider(cell: Cell) -> dict[str, Any]:
    provider = cell.get("provider") or {}
    return provider if isinstance(provider, dict) else {"id": provider}


def _label(prompt: dict[str, Any] | str) -> str:
    if isinstance(prompt, str):
        return prompt
    return str(prompt.get("label") or prompt.get("display") or prompt.get("raw") or "")


def _column(cell: Cell) -> Any:
    return cell["promptIdx"] if "promptIdx" in cell else (_label(cell["prompt"]), _provider(cell).get("id"))


def run_names(columns: Sequence[tuple[str, str | None]]) -> list[str]:
    """From each column's prompt label and provider. A label that is the prompt's whole text gives way to a number."""
    seen: Counter[tuple[str, str | None]] = Counter()
    prompts = []
    for label, provider in columns:
        # Functions in one file share its text as their label.
        seen[label, provider] += 1
        prompts.append((label, seen[label, provider]))
    names = []
    for (label, provider), prompt in zip(columns, prompts, strict=True):
        is_name = 0 < len(label) <= _LONGEST_NAME and not re.search(r"\n|\{\{", label)
        name = label if is_name else f"prompt {list(dict.fromkeys(prompts)).index(prompt) + 1}"
        names.append(f"{name} ({provider})" if provider and prompts.count(prompt) > 1 else name)
    return names


def _drafts(cells: list[Cell], body: dict[str, Any], config: dict[str, Any]) -> dict[Any, RunDraft]:
    table = body["table"] if isinstance(body.get("table"), dict) else {}
    prompts = [
        p for p in body.get("prompts") or table.get("head", {}).get("prompts") or [] if isinstance(p, dict)
    ]
    templates = {_label(prompt): prompt.get("raw") for prompt in prompts}
    columns: dict[Any, Cell] = {}
    for cell in cells:
        columns.setdefault(_column(cell), cell)
    labels = [_label(cell["prompt"]) for cell in columns.values()]
    providers = [_provider(cell) for cell in columns.values()]
    names = run_names(
        [(label, p.get("label") or p.get("id")) for label, p in zip(labels, providers, strict=True)]
    )
    drafts, pairings = {}, list(zip(labels, providers, strict=True))
    for place, (column, (label, provider), name) in enumerate(zip(columns, pairings, names, strict=True)):
        declared, pairing = _declared_settings(provider, config), (label, provider)
        # One provider listed with several settings has a column for each, in their order.
        nth = pairings[:place].count(pairing) if len(declared) > 1 else 0
        settings = declared[nth] if len(declared) in (1, pairings.count(pairing)) else None
        listed_here = isinstance(column, int) and column < len(prompts)
        variant = {
            "prompt": prompts[column].get("raw")
            if listed_here
            else templates.get(label, label if "{{" in label else None),
            "model": provider.get("id"),
            "settings": settings and {k: v for k, v in settings.items() if not _CONNECTION_SETTING.search(k)},
            "tools": (settings or {}).get("tools"),
        }
        drafts[column] = RunDraft(name, variant, values.moment(body.get("timestamp")))
    return drafts


def _declared_settings(provider: dict[str, Any], config: dict[str, Any]) -> list[dict[str, Any]]:
    declared = config.get("providers")
    return [
        entry.get("config") or {}
        for entry in (declared if isinstance(declared, list) else [declared])
        if isinstance(entry, dict)
        and entry.get("id") == provider.get("id")
        and (entry.get("label") or "") == (provider.get("label") or "")
    ]


def _variables(cell: Cell) -> dict[str, Any]:
    given = (cell.get("testCase") or {}).get("vars") or cell.get("vars") or {}
    return {name: value for name, value in sorted(given.items()) if not name.startswith("_")}


def _case_ids(cells: list[Cell], definitions: list[Any]) -> list[str]:
    """promptfoo has no case id. Each case takes the first of these names that no other case shares."""
    choices = []
    for cell, checks in zip(cells, definitions, strict=True):
        test = cell.get("testCase") or {}
        given = values.name((test.get("metadata") or {}).get("case_id"))
        described = values.name(test.get("description"))
        variables = canonical_json(_variables(cell))
        whole = id_from(canonical_json([given, described, variables, checks]))
        choices.append([given, described, id_from(variables), whole])
    return unshared_ids(choices)


def _describe_case(trial: Trial, cell: Cell, checks: list[Any]) -> None:
    trial["input"] = variables_as_text(_variables(cell))
    if test := cell.get("testCase"):
        trial["declared"] = {"checks": checks}
        trial["description"] = values.name(test.get("description")) or ""
        describe_by_metadata(trial, test.get("metadata"))


def _describe_reply(trial: Trial, cell: Cell) -> None:
    response = cell.get("response") or {}
    transcripts.set_reply(trial, response.get("output"))
    trial["checks"] = checks_of(cell)
    # `error` also holds the reason of an ordinary failure.
    errored = cell.get("failureReason") == _PROVIDER_ERROR or (
        cell.get("error") and not cell.get("gradingResult")
    )
    if errored or response.get("error"):
        trial["error"] = without_stack(str(cell.get("error") or response.get("error") or "error"))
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
    errors = sum(cell.get("failureReason") == _PROVIDER_ERROR and not cell["success"] for cell in cells)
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
