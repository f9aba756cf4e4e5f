"""Picks the table reader by a file's content."""

from contextlib import suppress
from typing import Any

from promptreg.errors import FileError
from promptreg.importers.source import Source
from promptreg.importers.tables import delimited, json_rows, parquet, workbook, yaml_rows
from promptreg.importers.tables.table import IsHeader, Table


def open_table(source: Source, is_header: IsHeader, *, keep_line_endings: bool = False) -> Table:
    """`is_header` knows the caller's column names, which tell the header from a title above it."""
    if source.is_workbook:
        return workbook.read(source, is_header)
    if source.is_parquet:
        return parquet.read(source)
    if source.is_json:
        return json_rows.read(source, is_header)
    if source.is_yaml:
        return yaml_rows.read(source, is_header)
    return delimited.read(source, is_header, keep_line_endings=keep_line_endings)


def first_row(source: Source, is_header: IsHeader) -> dict[str, Any]:
    """For telling a format by its columns. A fault is left for the file's reader to name."""
    with suppress(FileError):
        return next(open_table(source, is_header).rows(), (0, {}))[1]
    return {}
