"""From lines of cells, as in a sheet, to rows with named columns."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any

from promptreg.errors import FileError
from promptreg.importers.tables.table import IsHeader, Row

Line = tuple[int, Sequence[Any]]
HEADER_WITHIN = 30
_SUMS = re.compile(r"(?i)((grand |sub)?totals?|sum|average|avg|mean|[合总總小][计計]|平均[分值]?|均分)\W*")
_FIGURE = re.compile(r"[\d\s.,%$€£¥/+-]*")
_RULE = re.compile(r"\s*(```\w*|[-—–:=]*)\s*")


def _names(cells: Sequence[Any]) -> list[str]:
    return ["" if cell is None else str(cell).strip() for cell in cells]


def header_fit(cells: Sequence[Any], is_header: IsHeader) -> int:
    return len({name for name in _names(cells) if 0 < len(name) < 200 and is_header(name)})


def _header_index(top: list[Sequence[Any]], is_header: IsHeader) -> int:
    """The first line with two known headers that no later one betters; else the first of the widest."""
    fits = [header_fit(cells, is_header) for cells in top]
    widths = [sum(map(bool, _names(cells))) for cells in top]
    for index, fit in enumerate(fits):
        # A line such as "Model, gpt-4o" above the table has a known word too, but is narrower than it.
        if fit and (widths[index] >= max(widths) or fit == max(fits) > 1):
            return index
    return widths.index(max(widths))


def named_rows(
    file: str, lines: Iterable[Sequence[Any]], is_header: IsHeader, notes: list[str]
) -> Iterator[Row]:
    """Passes over a title above the header, empty rows and columns, a repeated header, and totals at the foot."""
    numbered = ((n, cells) for n, cells in enumerate(lines, 1) if not all(map(_is_ruling, cells)))
    top = list(islice(numbered, HEADER_WITHIN))
    if not top:
        return
    start = _header_index([cells for _, cells in top], is_header)
    header = top[start][1]
    names = _distinct(_names(header))
    unnamed = [index for index, name in enumerate(names) if not name]
    for number, cells in _without_totals(chain(top[start + 1 :], numbered), names, notes):
        if cells == header:
            continue
        if len(cells) > len(names) and _has_content(cells[len(names) :]):
            cause = f"has {len(cells)} cells, and the header {len(names)}. Quote any cell that holds the separator."
            raise FileError(file, cause, row=number)
        row = dict(zip(names, cells, strict=False))
        if unnamed:
            row.pop("", None)
            row.update({f"column {i + 1}": cells[i] for i in unnamed if _has_content(cells[i : i + 1])})
        yield number, row


def _is_ruling(cell: Any) -> bool:
    """Blank, dashes, or the fence around a table that was copied from a chat."""
    return cell is None or (isinstance(cell, str) and bool(_RULE.fullmatch(cell)))


def _without_totals(lines: Iterable[Line], names: list[str], notes: list[str]) -> Iterator[Line]:
    held: list[Line] = []
    for line in lines:
        if _is_total(line[1], sum(map(bool, names))):
            held.append(line)
        else:
            yield from (*held, line)
            held = []
    if held and (note := f"Left out: the totals on row {', '.join(str(n) for n, _ in held)}.") not in notes:
        notes.append(note)


def _is_total(cells: Sequence[Any], columns: int) -> bool:
    """A word such as Total, then only figures, with some column left blank."""
    filled = (cell for cell in cells if not _is_ruling(cell))
    if not _SUMS.fullmatch(str(next(filled)).strip()):
        return False
    figures = list(filled)
    return 0 < len(figures) < columns - 1 and all(_FIGURE.fullmatch(str(cell)) for cell in figures)


def _has_content(cells: Sequence[Any]) -> bool:
    return any(cell.strip() if isinstance(cell, str) else cell is not None for cell in cells)


def _distinct(names: list[str]) -> list[str]:
    seen: Counter[str] = Counter()
    distinct = []
    for name in names:
        seen[name] += 1
        distinct.append(f"{name} ({seen[name]})" if name and seen[name] > 1 else name)
    return distinct
