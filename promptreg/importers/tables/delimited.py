"""CSV and its relatives. The standard library reads them, because it leaves every cell as typed."""

import csv
import io
from collections.abc import Iterator
from contextlib import closing, suppress
from itertools import dropwhile, islice

from promptreg.errors import FileError
from promptreg.importers import limits
from promptreg.importers.source import Source
from promptreg.importers.tables.grid import HEADER_WITHIN, Unended, known_headers, named_rows
from promptreg.importers.tables.table import IsHeader, Table

_DELIMITERS = ",;\t|"


def read(source: Source, is_header: IsHeader, *, keep_line_endings: bool = False) -> Table:
    csv.field_size_limit(limits.MOST_CELL_CHARACTERS)
    delimiter = max(_DELIMITERS, key=lambda candidate: _fit(source, candidate, is_header))
    notes: list[str] = []
    return Table(
        lambda: named_rows(source.name, lines(source, delimiter, keep_line_endings), is_header, notes),
        delimiter,
        notes,
    )


def _fit(source: Source, delimiter: str, is_header: IsHeader) -> tuple[int, int]:
    """The right separator splits some early line into known headers."""
    top: list[list[str]] = []
    with suppress(csv.Error):
        top.extend(
            islice(filter(any, csv.reader(io.StringIO(source.opening), delimiter=delimiter)), HEADER_WITHIN)
        )
    return max((len(known_headers(cells, is_header)) for cells in top), default=0), len(top[0]) if top else 0


def _is_unquoted(source: Source) -> bool:
    """Scripts join cells with tabs and quote nothing. Then each line is a whole row, which quoting would break."""
    rows = source.opening.split("\n")
    rows = [row for row in rows[: -1 if len(rows) > 1000 else None] if row.strip()]
    rows = list(dropwhile(lambda row: "\t" not in row, rows))
    if len({row.count("\t") for row in rows}) != 1:
        return False
    with suppress(csv.Error):
        return sum(1 for _ in csv.reader(rows, delimiter="\t", strict=True)) != len(rows)
    return not rows[-1].count('"') % 2 or source.opening.endswith("\n")  # else it was cut off inside a cell


def lines(source: Source, delimiter: str, keep_line_endings: bool = False) -> Iterator[list[str]]:
    number = 0
    with closing(source.lines(keep_line_endings=keep_line_endings)) as file:
        # Typed by hand, a file has a space after every separator, in the header too.
        padded = any(
            f"{delimiter} " in line and line.count(f"{delimiter} ") == line.count(delimiter)
            for line in source.first_lines[:1]
        )
        is_unquoted, last = delimiter == "\t" and '"' in source.opening and _is_unquoted(source), ""
        try:
            for cells in csv.reader(
                (last := line for line in file),
                delimiter=delimiter,
                strict=True,
                skipinitialspace=padded,
                quoting=csv.QUOTE_NONE if is_unquoted else csv.QUOTE_MINIMAL,
            ):
                number += 1
                yield cells if last.endswith(("\n", "\r")) else Unended(cells)
        except csv.Error as error:
            cause = f"has a stray quotation mark ({error}). Inside a quoted cell, write one as two."
            if "end of data" in str(error):
                cause = "opens a quoted cell that never closes. The file may be cut off."
            elif "field limit" in str(error):
                cause = (
                    f"has a cell of over {limits.MOST_CELL_CHARACTERS:,} characters, which is past the limit."
                )
            raise FileError(source.name, cause, row=number + 1) from None
