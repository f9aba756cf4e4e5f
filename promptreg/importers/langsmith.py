"""LangSmith's experiment rows, as its to_pandas and get_test_results give them, in any table format."""

from collections import defaultdict
from typing import Any

from promptreg.errors import FileError
from promptreg.importers import cells, transcripts
from promptreg.importers.cases import identify, input_text, only_value
from promptreg.importers.reading import Importer, Reading, Trials, add_absent_checks
from promptreg.importers.source import Source
from promptreg.importers.tables.formats import first_row, open_table
from promptreg.model.run import RunDraft
from promptreg.model.trial import Trial

_GROUPS = {
    "inputs": "input",
    "input": "input",
    "outputs": "output",
    "reference": "expected",
    "feedback": "feedback",
}


def _is_header(name: str) -> bool:
    return ("." in name and name.partition(".")[0] in _GROUPS) or name in ("example_id", "execution_time")


def _recognises(source: Source) -> bool:
    if not (source.mentions("outputs.") or source.mentions("feedback.")):
        return False
    row = first_row(source, _is_header)
    return any(name.startswith(("inputs.", "input.")) for name in row) and (
        "execution_time" in row or any(name.startswith(("outputs.", "feedback.")) for name in row)
    )


def _read(reading: Reading) -> Trials:
    draft, trials = RunDraft(), []
    for number, row in open_table(reading.source, _is_header).rows():
        try:
            trials.append(_trial(row, number, reading, draft))
        except ValueError as error:
            raise FileError(reading.source.name, str(error), row=number) from None
    identify(trials)
    add_absent_checks(trials)
    return ((draft, trial) for trial in trials)


def _trial(row: dict[str, Any], number: int, reading: Reading, draft: RunDraft) -> Trial:
    groups: dict[str, dict[str, Any]] = defaultdict(dict)
    for column, value in row.items():
        group, _, key = column.partition(".")
        if key and group in _GROUPS and cells.text(value) is not None:
            groups[_GROUPS[group]][key] = value
    trial: Trial = {
        # `id` is the run's, and differs in every experiment.
        "case_id": cells.name(row.get("example_id")) or "",
        "source_row": number,
        "input": input_text(reading, draft, groups["input"]),
        "expected": cells.text(only_value(groups["expected"]) if groups["expected"] else None) or "",
        "error": cells.error(row.get("error")) or "",
        "checks": [],
    }
    transcripts.set_any_output(trial, only_value(groups["output"]) if groups["output"] else None)
    for name, value in groups["feedback"].items():
        if cells.is_blank(value):
            continue
        if check := cells.as_check(name, value):
            trial["checks"].append(check)
        else:
            reading.leave_out(name)
    if (seconds := cells.number(row.get("execution_time"), cells.only_mark)) is not None:
        trial["latency_ms"] = seconds * 1000
    return trial


IMPORTER = Importer("LangSmith", _recognises, _read)
