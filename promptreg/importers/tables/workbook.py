"""Excel workbooks."""

from typing import Any

from python_calamine import CalamineError, CalamineWorkbook

from promptreg.errors import FileError
from promptreg.importers.source import Source
from promptreg.importers.tables.grid import HEADER_WITHIN, header_fit, named_rows
from promptreg.importers.tables.table import IsHeader, Table
from promptreg.phrases import listed


def read(source: Source, is_header: IsHeader) -> Table:
    try:
        with source.binary() as file:
            book = CalamineWorkbook.from_filelike(file)
        sheets: dict[str, list[list[Any]]] = {
            name: book.get_sheet_by_name(name).to_python(skip_empty_area=False) for name in book.sheet_names
        }
    except CalamineError as error:
        raise FileError(
            source.name, f"is not a workbook that can be read ({error}). It may be cut off."
        ) from None
    fits = {
        name: max((header_fit(cells, is_header) for cells in lines[:HEADER_WITHIN]), default=0)
        for name, lines in sheets.items()
    }
    if len(tables := [name for name, fit in fits.items() if fit > 1]) > 1:
        raise FileError(
            source.name, f"has tables on several sheets ({listed(tables)}). Save each as its own file."
        )
    lines = sheets[max(sheets, key=lambda name: (fits[name], bool(sheets[name])))] if sheets else []
    return Table(lambda: named_rows(source.name, lines, is_header))
