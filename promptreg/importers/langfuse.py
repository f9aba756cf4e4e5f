"""Langfuse's experiment items, from its API or SDK, in any table format. Each experiment is a run."""

from collections import defaultdict
from typing import Any

from promptreg.errors import FileError
from promptreg.importers import cells, transcripts
from promptreg.importers.cases import describe_by_metadata, describe_by_parameters, identify, input_text
from promptreg.importers.reading import Importer, Reading, Trials, add_absent_checks, number_repeats
from promptreg.importers.source import Source
from promptreg.importers.tables.formats import first_row, open_table
from promptreg.importers.tables.table import header_key
from promptreg.model.run import RunDraft
from promptreg.model.trial import CheckResult, Trial

Json = dict[str, Any]
_MARK = "experimentitemid"


def _is_header(name: str) -> bool:
    return header_key(name) in (_MARK, "experimentname", "input", "output", "expectedoutput", "scores")


def _keyed(fields: Json) -> Json:
    """The API writes camelCase, and the Python SDK snake_case."""
    return {header_key(name): value for name, value in fields.items()}


def _recognises(source: Source) -> bool:
    named = source.mentions("experimentItemId") or source.mentions("experiment_item_id")
    return named and _MARK in _keyed(first_row(source, _is_header))


def _read(reading: Reading) -> Trials:
    drafts: dict[tuple[str | None, str | None], RunDraft] = {}
    runs: dict[RunDraft, list[Trial]] = defaultdict(list)
    for number, row in open_table(reading.source, _is_header).rows():
        item = _keyed(row)
        name = cells.name(item.get("experimentname"))
        draft = drafts.setdefault((name, cells.name(item.get("experimentid"))), RunDraft(name))
        try:
            runs[draft].append(_trial(item, number, reading, draft))
        except ValueError as error:
            raise FileError(reading.source.name, str(error), row=number) from None
    page = reading.source.first_object.get("meta")
    if isinstance(page, dict) and (page.get("cursor") or page.get("totalPages", 1) > 1):
        cause = 'is one page of a longer listing, so items are missing. Join the "data" of every page into one list.'
        raise FileError(reading.source.name, cause)
    for draft, trials in runs.items():
        identify(trials)
        add_absent_checks(trials)
        yield from ((draft, trial) for trial in trials)


def _trial(item: Json, number: int, reading: Reading, draft: RunDraft) -> Trial:
    scores = map(_keyed, cells.structure(item.get("scores")) or [])
    trial: Trial = {
        "case_id": cells.name(item[_MARK]) or "",
        "source_row": number,
        "input": input_text(reading, draft, cells.loose_structure(cells.python_or_text(item.get("input")))),
        "expected": cells.text(item.get("expectedoutput")) or "",
        "checks": number_repeats([check for score in scores if (check := _check(score, reading))]),
    }
    transcripts.set_any_output(trial, item.get("output"))
    describe_by_metadata(trial, cells.loose_structure(item.get("experimentitemmetadata")))
    if isinstance(parameters := cells.loose_structure(item.get("experimentmetadata")), dict):
        describe_by_parameters(draft, parameters)
    if item.get("level") == "ERROR":
        trial["error"] = cells.text(item.get("statusmessage")) or "Langfuse marks this item as an error."
    start, end = cells.moment(item.get("starttime")), cells.moment(item.get("endtime"))
    if start:
        draft.recorded_at = min(start, draft.recorded_at or start)
    if start and end:
        trial["latency_ms"] = (end - start).total_seconds() * 1000
    return trial


def _check(score: Json, reading: Reading) -> CheckResult | None:
    name, value, kind = score["name"], score.get("value"), score.get("datatype")
    if kind == "BOOLEAN":
        return {"name": name, "result": cells.result(value), "reason": score.get("comment")}
    if kind == "CATEGORICAL":
        value = score.get("stringvalue", value)  # its number is only its place in a list
    check = None if kind in ("TEXT", "CORRECTION") else cells.as_check(name, value, score.get("comment"))
    if check is None:
        reading.leave_out(name)
    return check


IMPORTER = Importer("Langfuse", _recognises, _read)
