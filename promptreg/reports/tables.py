"""Writes rows as a file in the format that its name asks for."""

import csv
import io
import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any
from uuid import uuid4

from promptreg.errors import PromptregError
from promptreg.importers.tables.table import guarded

if TYPE_CHECKING:
    import pyarrow as pa

Batches = Iterable["pa.RecordBatch | pa.Table"]
_EXCEL_ROWS, _EXCEL_CHARACTERS = 1_048_575, 32_767


@contextmanager
def replacing(path: Path, *, private: bool = False) -> Iterator[IO[bytes]]:
    """Writes beside the file and renames, so that a failure leaves what was there."""
    # A device such as /dev/stdout, or a link, is written through.
    direct = path.is_symlink() or (path.exists() and not path.is_file())
    aside = path if direct else path.with_name(f".{uuid4().hex}.tmp")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            if private and not direct:
                aside.touch(mode=0o600)
            with aside.open("wb") as file:
                yield file
            if not direct:
                aside.replace(path)
        finally:
            if not direct:
                aside.unlink(missing_ok=True)
    except OSError as error:
        raise PromptregError(f"{path} could not be written: {error.strerror}.") from error


def write_text(path: Path, text: str) -> None:
    with replacing(path) as file:
        file.write(text.encode())


def _rows(batches: Batches) -> Iterator[dict[str, Any]]:
    return (row for batch in batches for row in batch.to_pylist())


def _with_columns(batches: Batches) -> "tuple[pa.Schema, Batches]":
    rest = iter(batches)
    first = next(rest)
    return first.schema, chain([first], rest)


def _cell(value: Any) -> Any:
    return json.dumps(value, ensure_ascii=False, default=str) if isinstance(value, list | dict) else value


def _csv(batches: Batches, file: IO[bytes]) -> None:
    schema, batches = _with_columns(batches)
    # The byte-order mark is what makes Excel read Chinese as Chinese.
    text = io.TextIOWrapper(file, encoding="utf-8-sig", newline="")
    writer = csv.writer(text)
    for cells in chain([schema.names], (map(_cell, row.values()) for row in _rows(batches))):
        writer.writerow(guarded(cell) if isinstance(cell, str) else cell for cell in cells)
    text.detach()


def _json_lines(batches: Batches, file: IO[bytes]) -> None:
    file.writelines(
        f"{json.dumps(row, ensure_ascii=False, default=str)}\n".encode() for row in _rows(batches)
    )


def _json(batches: Batches, file: IO[bytes]) -> None:
    file.write(b"[")
    for index, row in enumerate(_rows(batches)):
        file.write(f"{',' if index else ''}\n{json.dumps(row, ensure_ascii=False, default=str)}".encode())
    file.write(b"\n]\n")


def _parquet(batches: Batches, file: IO[bytes]) -> None:
    import pyarrow.parquet as pq

    schema, batches = _with_columns(batches)
    with pq.ParquetWriter(file, schema) as writer:
        for batch in batches:
            writer.write(batch)


def _xlsx(batches: Batches, file: IO[bytes]) -> None:
    from xlsxwriter.exceptions import FileCreateError

    try:
        _write_sheet(batches, file)
    except FileCreateError as error:
        raise error.args[0] from None  # the OSError that it wraps


def _write_sheet(batches: Batches, file: IO[bytes]) -> None:
    import xlsxwriter

    schema, batches = _with_columns(batches)
    with xlsxwriter.Workbook(file, {"constant_memory": True}) as book:
        sheet = book.add_worksheet()
        sheet.freeze_panes(1, 0)
        for number, cells in enumerate(
            chain([schema.names], (map(_cell, row.values()) for row in _rows(batches)))
        ):
            for column, cell in enumerate(cells):
                if number > _EXCEL_ROWS or len(str(cell)) > _EXCEL_CHARACTERS:
                    raise PromptregError(
                        f"Row {number + 1} is past what a workbook can hold. Export as .csv or .parquet."
                    )
                if isinstance(cell, int | float | None):
                    sheet.write(number, column, cell)
                else:
                    sheet.write_string(number, column, str(cell))


_WRITERS: dict[str, Callable[[Batches, IO[bytes]], None]] = {
    ".csv": _csv,
    ".json": _json,
    ".jsonl": _json_lines,
    ".parquet": _parquet,
    ".xlsx": _xlsx,
}


def write_table(path: Path, batches: Batches) -> None:
    if (write := _WRITERS.get(path.suffix.lower())) is None:
        raise PromptregError(f"{path} should end in one of: {', '.join(_WRITERS)}.")
    with replacing(path) as file:
        write(batches, file)


def table_bytes(suffix: str, batches: Batches) -> bytes:
    content = io.BytesIO()
    _WRITERS[suffix](batches, content)
    return content.getvalue()


def batch_of(rows: Iterable[dict[str, Any]]) -> "list[pa.RecordBatch]":
    import pyarrow as pa

    return [pa.RecordBatch.from_pylist(list(rows))]
