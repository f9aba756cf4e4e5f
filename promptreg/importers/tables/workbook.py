"""Excel workbooks."""

import re
from contextlib import suppress
from typing import Any, NamedTuple

from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from promptreg.errors import FileError
from promptreg.importers import limits
from promptreg.importers.source import Source
from promptreg.importers.tables.grid import HEADER_WITHIN, known_headers, named_rows
from promptreg.importers.tables.table import IsHeader, Table
from promptreg.phrases import listed, plural

_FILLED_CELL = re.compile(rb"""\sr=["']([A-Z]{1,7})(\d{1,10})["'][^<>]*(?<!/)>""")
_FORMULA_CELL = re.compile(rb"""<c r="([A-Z]{1,7})(\d{1,10})"[^<>]*><f[^<>]*>[^<]*</f>(?:<v>([^<]*))?""")


class Sheet(NamedTuple):
    lines: list[list[Any]]
    is_hidden: bool = False
    uncalculated: int = 0


def read(source: Source, is_header: IsHeader) -> Table:
    sheets = source.parsed("sheets", lambda: _sheets(source))
    chosen = _named(source, sheets) if source.sheet else _likeliest(source, sheets, is_header)
    others = [name for name, sheet in sheets.items() if sheet.lines and name != chosen]
    notes = (
        [f'Read the sheet "{chosen}". Sheets left out: {listed(others)}. --sheet names another.']
        if others
        else []
    )
    sheet = sheets.get(chosen, Sheet([]))
    if sheet.uncalculated:
        notes.append(
            f"Read as blank: {plural(sheet.uncalculated, 'formula')} with no calculated value. "
            "To have the values, open the workbook and save it."
        )
    return Table(lambda: named_rows(source.name, sheet.lines, is_header, notes), notes=notes)


def _named(source: Source, sheets: dict[str, Sheet]) -> str:
    if name := next(
        (name for name in sheets if name.casefold() == str(source.sheet).strip().casefold()), None
    ):
        return name
    raise FileError(
        source.name, f'has no sheet "{source.sheet}". Its sheets are: {listed(list(sheets), 20)}.'
    )


def _likeliest(source: Source, sheets: dict[str, Sheet], is_header: IsHeader) -> str:
    """A legend beside the table has a known header or two of its own. A second table shares the first one's."""
    headers = {
        name: max(
            (known_headers(cells, is_header) for cells in sheet.lines[:HEADER_WITHIN]), key=len, default=set()
        )
        for name, sheet in sheets.items()
        if not sheet.is_hidden
    }
    chosen = max(headers, key=lambda name: (len(headers[name]), len(sheets[name].lines)), default="")
    tables = [
        name
        for name, known in headers.items()
        if len(known) > 1 and (len(known & headers[chosen]) > 1 or len(known) >= min(3, len(headers[chosen])))
    ]
    if len(tables) > 1:
        raise FileError(
            source.name, f"has tables on several sheets ({listed(tables)}). Choose one with --sheet."
        )
    return chosen


def _sheets(source: Source) -> dict[str, Sheet]:
    limits.require_size(source.name, source.size, limits.MOST_BYTES_READ_WHOLE, "as a workbook")
    uncalculated = _scan(source) if source.is_zip else {}
    try:
        with source.binary() as file:
            book = CalamineWorkbook.from_filelike(file)
        sheets = {}
        for number, sheet in enumerate(book.sheets_metadata, 1):
            lines: list[list[Any]] = book.get_sheet_by_name(sheet.name, load_merged_cells=False).to_python(
                skip_empty_area=False
            )
            formulas = uncalculated.get(f"xl/worksheets/sheet{number}.xml", [])
            for row, column in formulas:
                with suppress(IndexError):
                    lines[row - 1][column - 1] = ""
            sheets[sheet.name] = Sheet(lines, sheet.visible != SheetVisibleEnum.Visible, len(formulas))
        return sheets
    except CalamineError as error:
        cause = f"is not a workbook that can be read ({error}). It may be cut off, or a zip of other files: unpack those first."
        raise FileError(source.name, cause) from None


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("@")) * 26**place for place, letter in enumerate(reversed(letters)))


def _scan(source: Source) -> dict[str, list[tuple[int, int]]]:
    """For each part, the places of formulas that were never calculated: a script that writes one stores 0 or nothing."""
    from promptreg.importers.archives import open_zip, read_member

    uncalculated, awaits_calculation = {}, False
    with open_zip(source, limits.MOST_BYTES_READ_WHOLE) as archive:
        for name in archive.namelist():
            content = read_member(archive, name)
            awaits_calculation |= b'fullCalcOnLoad="1"' in content
            if b"sheetData" in content:
                _require_modest_extent(source, content)
                formulas = _FORMULA_CELL.findall(content) if b"</f>" in content else []
                if all(value in (b"", b"0") for _, _, value in formulas):
                    uncalculated[name] = [(int(row), _column_number(column)) for column, row, _ in formulas]
    return uncalculated if awaits_calculation else {}


def _require_modest_extent(source: Source, sheet: bytes) -> None:
    """A sheet is held as a full rectangle, so one stray cell far from the rest would ask for gigabytes."""
    cells = _FILLED_CELL.findall(sheet)
    last = max({column for column, _ in cells}, key=lambda column: (len(column), column), default=b"")
    rows = max((int(row) for _, row in cells), default=0)
    if rows * _column_number(last) > limits.MOST_SHEET_CELLS:
        raise FileError(
            source.name,
            f"has a sheet that reaches column {last.decode()} and row {rows:,}, which is past the limit of "
            f"{limits.MOST_SHEET_CELLS:,} cells. Delete any stray cell, or save the sheet as CSV.",
        )
