"""Plain tables, the native JSON Lines among them: a row is a trial, or one check of a trial."""

from collections.abc import Callable, Iterator
from datetime import datetime
from functools import cached_property
from itertools import chain, islice
from typing import Any, cast

from promptreg.errors import FileError
from promptreg.importers import cells, native
from promptreg.importers.headers import meaning
from promptreg.importers.json_text import json_or_text
from promptreg.importers.layout import Layout, UnclearColumns, lay_out
from promptreg.importers.reading import Importer, Reading, Trials, validated
from promptreg.importers.suggestion import suggest
from promptreg.importers.tables import json_rows
from promptreg.importers.tables.formats import open_table
from promptreg.importers.tables.table import header_key
from promptreg.importers.trial_fields import NUMBER_FIELDS, READERS, assemble
from promptreg.model.run import RunDraft
from promptreg.model.trial import Trial
from promptreg.phrases import listed

_COLUMNS_WITHIN = 1000
_RUN_FIELDS = {"system_prompt": "prompt", "asked_model": "model", "settings": "settings", "tools": "tools"}
_OF_THE_RUN = frozenset({*_RUN_FIELDS, "date", "commit"})

Step = tuple[str, str, Callable[[Any], Any]]


class _TableReader:
    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self._file = reading.source.name
        self._mapped = {header_key(column) for _, column in reading.mapping}
        self._paths = [column for _, column in reading.mapping if "." in column]
        self._table = open_table(reading.source, self._is_header)
        self._columns: dict[str, None] = {}
        self._plans: list[tuple[Layout, list[Step]]] = []
        self._drafts: dict[tuple[str | None, str | None], RunDraft] = {}
        self._readers = (
            READERS | dict.fromkeys(NUMBER_FIELDS, self._number) | {"score": self._score, "date": self._date}
        )
        self._is_native = False
        # A blank in one of these means something, so it is read too.
        self._blank_counts = ("output", "result", *(() if reading.scoring.pass_at is None else ("score",)))
        self._by_check: dict[tuple[RunDraft, str, int], Trial] = {}

    def _is_header(self, name: str) -> bool:
        return meaning(name) is not None or self._is_mapped(name)

    def _is_mapped(self, name: str) -> bool:
        return header_key(name) in self._mapped

    def trials(self) -> Trials:
        rows = self._rows()
        top = list(islice(rows, _COLUMNS_WITHIN))
        if not top:
            return
        try:
            self._plan({column: None for _, row in top for column in row})
        except UnclearColumns as unclear:
            raise self._with_suggestion(unclear, [row for _, row in top[:50]]) from None
        self._require_mapped(("case_id", "input", "output", "messages", "result"))
        rest = self._native_rows(top[-1][0]) if self._is_native else ((*row, False) for row in rows)
        for number, row, is_tidy in chain(((*row, False) for row in top), rest):
            if not row.keys() <= self._columns.keys():
                self._plan(row)
            for layout, steps in self._plans:
                tidy = row if is_tidy and self._is_native else None
                fields = tidy or self._fields(number, row, layout, steps)
                one_check = "check" in fields
                draft, trial = self._trial(number, layout, fields)
                trial = trial if tidy else validated(self._reading.source, trial)
                if not one_check:
                    yield draft, trial
                elif (earlier := self._merge(draft, trial)) is not None:
                    yield draft, earlier
        yield from ((draft, trial) for (draft, _, _), trial in self._by_check.items())
        self._finish()

    def _native_rows(self, after: int) -> Iterator[tuple[int, dict[str, Any], bool]]:
        source = self._reading.source
        for number, line in islice(enumerate(source.lines(), 1), after, None):
            if fields := native.tidy_fields(line):
                yield number, fields, True
            elif not line.isspace():
                yield from (
                    (*row, False)
                    for row in json_rows.objects(source, [(number, source.json_line(number, line))])
                )

    def _with_suggestion(self, unclear: UnclearColumns, rows: list[dict[str, Any]]) -> UnclearColumns:
        suggestion = suggest(rows, self._reading.mapping)
        try:
            lay_out(self._file, unclear.columns, suggestion)
        except FileError:
            return unclear
        return UnclearColumns(self._file, unclear.cause, unclear.columns, suggestion)

    def _number(self, value: Any) -> float | None:
        return cells.number(value, self._mark_for)

    def _score(self, value: Any) -> float | None:
        return self._reading.scoring.on_scale(self._number(value))

    def _date(self, value: Any) -> datetime | None:
        return cells.moment(value, lambda: self._day_comes_first)

    @cached_property
    def _day_comes_first(self) -> bool | None:
        return cells.day_comes_first(row.get(self._plans[0][0].columns["date"]) for _, row in self._rows())

    def _rows(self) -> Iterator[tuple[int, dict[str, Any]]]:
        if not self._paths:
            return self._table.rows()
        return ((number, _with_paths(row, self._paths)) for number, row in self._table.rows())

    def _plan(self, columns: dict[str, Any]) -> None:
        self._columns |= dict.fromkeys(columns)
        layouts = lay_out(self._file, list(self._columns), self._reading.mapping)
        self._plans = [
            (layout, [(field, column, self._readers[field]) for field, column in layout.columns.items()])
            for layout in layouts
        ]
        self._is_native = (
            self._reading.source.is_json_lines
            and not self._reading.mapping
            and self._columns.keys() <= native.FIELDS
        )

    def _fields(self, number: int, row: dict[str, Any], layout: Layout, steps: list[Step]) -> dict[str, Any]:
        fields = {}
        for field, column, read in steps:
            value = row.get(column)
            if value is None and not (field in self._blank_counts and column in row):
                continue
            try:
                value = read(value)
            except ValueError as error:
                raise FileError(self._file, str(error), row=number, column=column) from None
            if value is not None or field in self._blank_counts:
                fields[field] = value
        if "cost" in fields and (currency := cells.currency_of(row[layout.columns["cost"]])):
            fields.setdefault("currency", currency)
        for field, column in layout.own_checks:
            try:
                value = self._readers[field](row.get(column))
            except ValueError as error:
                raise FileError(self._file, str(error), row=number, column=column) from None
            if value is not None or field in self._blank_counts:
                fields.setdefault("checks", []).append({"name": column, field: value})
        if layout.joined_inputs:
            parts = (cells.text(row.get(column)) for column in layout.joined_inputs)
            if joined := "\n\n".join(part for part in parts if part):
                fields["input"] = joined
        return fields

    def _trial(self, number: int, layout: Layout, fields: dict[str, Any]) -> tuple[RunDraft, Trial]:
        key = (fields.pop("run", None), layout.name)
        if "run" in layout.columns and key[0] is None:
            raise FileError(
                self._file, "names no run, though other rows do.", row=number, column=layout.columns["run"]
            )
        if (draft := self._drafts.get(key)) is None:
            draft = self._drafts[key] = RunDraft(name="-".join(filter(None, key)) or None)
        if "case_id" not in fields and "case_id" in layout.columns:
            raise FileError(self._file, "the id is blank.", row=number, column=layout.columns["case_id"])
        try:
            assemble(fields)
        except ValueError as error:
            raise FileError(self._file, str(error), row=number) from None
        if not _OF_THE_RUN.isdisjoint(fields):
            self._describe_run(draft, fields)
        fields["source_row"] = number
        return draft, cast(Trial, fields)

    def _describe_run(self, draft: RunDraft, fields: dict[str, Any]) -> None:
        for field, part in _RUN_FIELDS.items():
            self._reading.describe(draft, part, fields.pop(field, None))
        if when := fields.pop("date", None):
            draft.recorded_at = min(when, draft.recorded_at or when)
        draft.commit = fields.pop("commit", draft.commit)

    def _merge(self, draft: RunDraft, trial: Trial) -> Trial | None:
        """Gathers the rows of a trial's checks. Returns a row that does not fit, for the store to refuse."""
        first = self._by_check.setdefault((draft, trial["case_id"], trial.get("trial", 1)), trial)
        if first is trial:
            return None
        names = {check["name"] for check in first["checks"]}
        if any(check["name"] in names for check in trial["checks"]) or any(
            trial.get(field) and first.get(field) and trial.get(field) != first.get(field)
            for field in ("input", "output")
        ):
            return trial
        first["checks"] += trial["checks"]
        merged = cast(dict[str, Any], first)
        merged.update({field: value for field, value in trial.items() if merged.get(field) in (None, "")})
        return None

    def _require_mapped(self, fields: tuple[str, ...] | None = None) -> None:
        known = {header_key(column) for column in self._columns}
        for field, column in self._reading.mapping:
            if column and header_key(column) not in known and (fields is None or field in fields):
                cause = f'has no column "{column}" for {field}. Its columns are: {listed(list(self._columns), 40)}.'
                raise FileError(self._file, cause)

    def _finish(self) -> None:
        self._require_mapped()
        notes = self._reading.notes
        notes += self._table.notes
        used = {
            column
            for layout, _ in self._plans
            for column in (
                *layout.columns.values(),
                *layout.joined_inputs,
                *(c for _, c in layout.own_checks),
            )
        }
        used |= {path.partition(".")[0] for path in self._paths}
        columns = self._plans[0][0].columns
        if meaning(reference := columns.get("expected", "")) == ("output", None) and not self._is_mapped(
            reference
        ):
            notes.append(
                f'Read "{reference}" as the reference answer, and "{columns.get("output")}" as the output.'
            )
        if unused := [column for column in self._columns if column not in used]:
            notes.append(f"Columns left out: {listed(unused, 12)}. Bring one in with --map FIELD=COLUMN.")

    @cached_property
    def _decimal_mark(self) -> str | None:
        columns = {column for _, steps in self._plans for field, column, _ in steps if field in NUMBER_FIELDS}
        columns |= {column for layout, _ in self._plans for _, column in layout.own_checks}
        return cells.decimal_mark(row.get(column) for _, row in self._rows() for column in sorted(columns))

    def _mark_for(self, digits: str) -> str | None:
        # With nothing else to go by, 1.234 is a decimal, except where semicolons hint at decimal commas.
        return self._decimal_mark or ("." if "." in digits and self._table.delimiter != ";" else None)


def _with_paths(row: dict[str, Any], paths: list[str]) -> dict[str, Any]:
    """Adds a column for each dotted path, such as response.choices.0.text, that the row has."""
    for path in paths:
        value: Any = row
        for step in path.split("."):
            value = json_or_text(value) if isinstance(value, str) else value
            if isinstance(value, dict) and step in value:
                value = value[step]
            elif (
                isinstance(value, list)
                and step.removeprefix("-").isdecimal()
                and -len(value) <= int(step) < len(value)
            ):
                value = value[int(step)]
            else:
                break
        else:
            row.setdefault(path, value)
    return row


IMPORTER = Importer("table", lambda _: True, lambda reading: _TableReader(reading).trials(), validates=True)
