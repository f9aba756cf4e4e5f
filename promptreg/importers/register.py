"""promptreg's own register. Exported unmasked, it gives back the run with the same revision."""

import json
from collections.abc import Callable
from typing import Any, cast

from promptreg.errors import FileError
from promptreg.importers import cells
from promptreg.importers.reading import Importer, Reading, Trials
from promptreg.importers.source import Source
from promptreg.importers.tables.formats import first_row, open_table
from promptreg.importers.tables.table import Table, unguarded
from promptreg.model.run import RunDraft
from promptreg.model.trial import CheckResult, Trial

_MARKS = {"case_id", "run_revision", "output_state", "recorded_result"}
_READERS: dict[str, Callable[[Any], Any]] = {
    **dict.fromkeys(("case_id", "description", "input", "expected", "context", "set", "type"), cells.text),
    **dict.fromkeys(("error", "finish_reason", "currency", "cost_basis"), cells.text),
    **dict.fromkeys(("trial", "priority", "input_tokens", "output_tokens"), cells.whole_number),
    **dict.fromkeys(("latency_ms", "cost"), cells.number),
    **dict.fromkeys(("tags", "declared", "tool_calls", "messages"), cells.structure),
}


def _table(source: Source) -> Table:
    return open_table(source, _MARKS.__contains__, keep_line_endings=True)


def _recognises(source: Source) -> bool:
    return source.mentions("run_revision") and first_row(source, _MARKS.__contains__).keys() >= _MARKS


def _read(reading: Reading) -> Trials:
    table = _table(reading.source)
    drafts: dict[str, RunDraft] = {}
    trials: dict[tuple[RunDraft, str, int], Trial] = {}
    for number, row in table.rows():
        if table.delimiter:
            row = {column: unguarded(cell) for column, cell in row.items()}
        try:
            draft = drafts.setdefault(row["run_revision"], RunDraft(cells.name(row["run"])))
            if row["variant"]:
                draft.variant, draft.recorded_at = (
                    json.loads(row["variant"]),
                    cells.moment(row["recorded_at"]),
                )
            trial = _trial(row, number)
            checks = trials.setdefault((draft, trial["case_id"], trial["trial"]), trial)["checks"]
            if cells.text(row["check"]) and row["recorded_result"] != "absent":
                if any(check["name"] == cells.text(row["check"]) for check in checks):
                    raise ValueError(f'the check "{row["check"]}" of this trial is on an earlier row too.')
                checks.append(_check(row))
        except ValueError as error:
            raise FileError(reading.source.name, str(error), row=number) from None
    yield from ((draft, trial) for (draft, _, _), trial in trials.items())


def _trial(row: dict[str, Any], number: int) -> Trial:
    fields = {name: value for name, read in _READERS.items() if (value := read(row[name])) is not None}
    if model := cells.text(row["served_model"]):
        fields["model"] = model
    if row["output_state"] != "unrecorded":
        fields["output"] = None if row["output_state"] == "missing" else cells.text(row["output"]) or ""
    return cast(Trial, fields | {"source_row": number, "checks": []})


def _check(row: dict[str, Any]) -> CheckResult:
    result = row["recorded_result"] or row["result"]
    return {
        "name": str(cells.text(row["check"])),
        "result": None if cells.is_blank(result) else cells.result(result),
        "hard": cells.flag(row["hard"]),
        "reason": cells.text(row["evidence"]),
        "score": cells.number(row["score"]),
        "judge": cells.text(row["judge_configuration"]),
        "judgement": cells.text(row.get("judgement")),
    }


IMPORTER = Importer("register", _recognises, _read)
