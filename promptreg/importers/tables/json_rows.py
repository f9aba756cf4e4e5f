"""JSON Lines, a JSON array of objects, or an object that wraps one."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from promptreg.errors import FileError
from promptreg.importers.headers import meaning
from promptreg.importers.source import Source
from promptreg.importers.tables.table import IsHeader, Row, Table
from promptreg.phrases import listed

_INSIDE_A_TRIAL = ("checks", "messages", "tool_calls", "documents", "tools", "input")


def read(source: Source, is_header: IsHeader) -> Table:
    if source.is_json_lines:
        return Table(lambda: objects(source, source.json_lines()))
    return from_value(source, source.document, is_header)


def from_value(
    source: Source,
    value: Any,
    is_header: IsHeader,
    row_at: Callable[[tuple[Any, ...]], int] = lambda path: path[-1] + 1,
) -> Table:
    rows = (
        (_by_column(source, value, is_header) or _unwrapped(source, value, is_header))
        if isinstance(value, dict)
        else value
    )
    if not isinstance(rows, list):
        raise FileError(source.name, "holds no table. It should be a list of objects, one for each trial.")
    key = next((key for key in value if value[key] is rows), None) if isinstance(value, dict) else None
    path = () if key is None else (key,)
    if key is None and isinstance(value, dict):
        return Table(lambda: objects(source, enumerate(rows, 1)))
    beside = [str(name) for name in value if name != key] if path else []
    notes = [f'Left out, since they stand beside "{key}": {listed(beside, 12)}.'] if beside else []
    return Table(
        lambda: objects(source, ((row_at((*path, i)), row) for i, row in enumerate(rows))), notes=notes
    )


def _by_column(source: Source, document: dict[str, Any], is_header: IsHeader) -> list[dict[str, Any]] | None:
    """The rows of a table that is stored column by column, as pandas and Hugging Face write it."""
    columns = list(document.values())
    if isinstance(document.get("columns"), list) and all(
        type(row) is list for row in document.get("data") or [0]
    ):
        rows = [dict(zip(document["columns"], row, strict=True)) for row in document["data"]]
        return _with_index(rows, document.get("index") or [])
    if len(columns) < 2:
        return None
    if all(type(column) is dict for column in columns):
        labels = list(dict.fromkeys(label for column in columns for label in column))
        # One trial's input and output can both be objects, but its result or score cannot.
        has_results = any((meaning(str(name)) or ("",))[0] in ("result", "score") for name in document)
        if has_results or all(str(label).isdecimal() for label in labels):
            return _with_index(
                [{name: column.get(label) for name, column in document.items()} for label in labels], labels
            )
    if all(type(column) is list and column for column in columns) and any(
        is_header(str(name)) and not isinstance(column[0], dict) for name, column in document.items()
    ):
        if len(lengths := {len(column) for column in columns}) == 1:
            return [dict(zip(document, row, strict=True)) for row in zip(*columns, strict=True)]
        if not any(isinstance(column[0], dict) for column in columns):
            raise FileError(
                source.name, f"has columns of different lengths, from {min(lengths)} to {max(lengths)}."
            )
    return None


def _with_index(rows: list[dict[str, Any]], labels: list[Any]) -> list[dict[str, Any]]:
    """Labels that are words are the ids. Numbers may be mere places, so they are a column that --map can name."""
    if not rows or not labels or list(map(str, labels)) == list(map(str, range(len(rows)))):
        return rows
    is_id = not all(str(label).isdecimal() for label in labels) and ("case_id", None) not in map(
        meaning, rows[0]
    )
    return [{"id" if is_id else "index": label} | row for label, row in zip(labels, rows, strict=True)]


def _unwrapped(source: Source, document: dict[str, Any], is_header: IsHeader) -> list[Any]:
    """The rows under a key such as "results". With none, the object is itself the one row."""
    keys = [
        key
        for key, value in document.items()
        if key not in _INSIDE_A_TRIAL
        and isinstance(value, list)
        and value
        and isinstance(value[0], dict)
        and "role" not in value[0]
    ]
    known = [key for key in keys if sum(is_header(str(name)) for name in document[key][0]) > 1]
    # Rows with unusual names are still rows, unless the object around them is itself a trial.
    keys = known or (keys if sum(map(is_header, document)) < 2 else [])
    if len(keys) > 1:
        raise FileError(
            source.name, f"holds several tables ({listed(keys)}). Save the one you want by itself."
        )
    return document[keys[0]] if keys else [document]


def objects(source: Source, values: Iterable[tuple[int, Any]]) -> Iterator[Row]:
    for number, value in values:
        if type(value) is not dict and value is not None:
            raise FileError(source.name, 'is not an object such as {"case_id": …, "output": …}.', row=number)
        if value:
            yield number, value
