"""LangSmith's experiment rows, as its to_pandas and get_test_results give them, in any table format."""

from collections import defaultdict
from typing import Any

from promptreg.errors import FileError
from promptreg.importers import cells, transcripts
from promptreg.importers.cases import identify, input_text, only_value
from promptreg.importers.reading import Importer, Reading, Trials, add_absent_checks
from promptreg.importers.source import Source
from promptreg.importers.tables.formats import first_row, open_table
from promptreg.importers.tables.table import header_key
from promptreg.model.run import RunDraft
from promptreg.model.trial import Trial

_GROUPS = {
    "inputs": "input",
    "input": "input",
    "outputs": "output",
    "reference": "expected",
    "feedback": "feedback",
}


def _group(column: str) -> str | None:
    group, _, key = column.partition(".")
    return _GROUPS.get(group.lower()) if key else None


def _is_header(name: str) -> bool:
    return _group(name) is not None or header_key(name) in ("exampleid", "executiontime")


def _recognises(source: Source) -> bool:
    if not (source.mentions("outputs.") or source.mentions("feedback.")):
        return False
    row = first_row(source, _is_header)
    groups, keys = set(map(_group, row)), set(map(header_key, row))
    return ("input" in groups or "exampleid" in keys) and bool(
        "executiontime" in keys or groups & {"output", "feedback"}
    )


def _read(reading: Reading) -> Trials:
    draft, trials = RunDraft(), []
    table = open_table(reading.source, _is_header)
    for number, row in table.rows():
        try:
            trials.append(_trial(row, number, reading, draft))
        except ValueError as error:
            raise FileError(reading.source.name, str(error), row=number) from None
    reading.notes += table.notes
    identify(trials)
    add_absent_checks(trials)
    return ((draft, trial) for trial in trials)


def _trial(row: dict[str, Any], number: int, reading: Reading, draft: RunDraft) -> Trial:
    groups: dict[str, dict[str, Any]] = defaultdict(dict)
    for column, value in row.items():
        if (group := _group(column)) and cells.text(value) is not None:
            groups[group][column.partition(".")[2]] = cells.python_or_text(value)
    row = {header_key(column): value for column, value in row.items()}
    trial: Trial = {
        # `id` is the run's, and differs in every experiment.
        "case_id": cells.name(row.get("exampleid")) or "",
        "source_row": number,
        "input": input_text(reading, draft, groups["input"]),
        "expected": cells.text(only_value(groups["expected"]) if groups["expected"] else None) or "",
        "error": cells.error(row.get("error")) or "",
        "checks": [],
    }
    transcripts.set_any_output(trial, only_value(groups["output"]) if groups["output"] else None)
    for name, value in sorted(groups["feedback"].items()):
        if cells.is_blank(value):
            continue
        if check := cells.as_check(name, value):
            trial["checks"].append(check)
        else:
            reading.leave_out(name)
    if (seconds := cells.number(row.get("executiontime"), cells.only_mark)) is not None:
        trial["latency_ms"] = seconds * 1000
    return trial


IMPORTER = Importer("LangSmith", _recognises, _read)
