"""Excel workbooks."""

import re
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook

from promptreg.errors import FileError
from promptreg.importers import limits
from promptreg.importers.source import Source
from promptreg.importers.tables.grid import HEADER_WITHIN, header_fit, named_rows
from promptreg.importers.tables.table import IsHeader, Table
from promptreg.phrases import listed

Sheet = list[list[Any]]
_FILLED_CELL = re.compile(rb"""\sr=["']([A-Z]{1,7})(\d{1,10})["'][^<>]*(?<!/)>""")


def read(source: Source, is_header: IsHeader) -> Table:
    sheets = source.parsed("sheets", lambda: _sheets(source))
    fits = {
        name: max((header_fit(cells, is_header) for cells in lines[:HEADER_WITHIN]), default=0)
        for name, lines in sheets.items()
    }
    if len(tables := [name for name, fit in fits.items() if fit > 1]) > 1:
        raise FileError(
            source.name, f"has tables on several sheets ({listed(tables)}). Save each as its own file."
        )
    chosen = max(sheets, key=lambda name: (fits[name], len(sheets[name])), default="")
    others = [name for name, lines in sheets.items() if lines and name != chosen]
    notes = [f'Read the sheet "{chosen}". Sheets left out: {listed(others)}.'] if others else []
    return Table(lambda: named_rows(source.name, sheets.get(chosen, []), is_header, notes), notes=notes)


def _sheets(source: Source) -> dict[str, Sheet]:
    limits.require_size(source.name, source.size, limits.MOST_BYTES_READ_WHOLE, "as a workbook")
    if source.is_zip:
        _require_modest_extent(source)
    try:
        with source.binary() as file:
            book = CalamineWorkbook.from_filelike(file)
        return {
            sheet.name: book.get_sheet_by_name(sheet.name, load_merged_cells=False).to_python(
                skip_empty_area=False
            )
            for sheet in book.sheets_metadata
        }
    except CalamineError as error:
        cause = f"is not a workbook that can be read ({error}). It may be cut off, or a zip of other files: unpack those first."
        raise FileError(source.name, cause) from None


def _require_modest_extent(source: Source) -> None:
    """A sheet is held as a full rectangle, so one stray cell far from the rest would ask for gigabytes."""
    from promptreg.importers.archives import open_zip, read_member

    with open_zip(source, limits.MOST_BYTES_READ_WHOLE) as archive:
        for name in archive.namelist():
            content = read_member(archive, name)
            cells = _FILLED_CELL.findall(content) if b"sheetData" in content else []
            last = max({column for column, _ in cells}, key=lambda column: (len(column), column), default=b"")
            columns = sum((letter - ord("@")) * 26**place for place, letter in enumerate(reversed(last)))
            rows = max((int(row) for _, row in cells), default=0)
            if rows * columns > limits.MOST_SHEET_CELLS:
                raise FileError(
                    source.name,
                    f"has a sheet that reaches column {last.decode()} and row {rows:,}, which is past the limit of "
                    f"{limits.MOST_SHEET_CELLS:,} cells. Delete any stray cell, or save the sheet as CSV.",
                )
