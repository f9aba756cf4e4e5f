"""Picks the table reader by a file's content."""

from promptreg.importers.source import Source
from promptreg.importers.tables import delimited, json_rows, parquet, workbook
from promptreg.importers.tables.table import IsHeader, Table


def open_table(source: Source, is_header: IsHeader, *, keep_line_endings: bool = False) -> Table:
    """`is_header` knows the caller's column names, which tell the header from a title above it."""
    if source.is_workbook:
        return workbook.read(source, is_header)
    if source.is_parquet:
        return parquet.read(source)
    if source.is_json:
        return json_rows.read(source, is_header)
    return delimited.read(source, is_header, keep_line_endings=keep_line_endings)
