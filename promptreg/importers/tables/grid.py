"""From lines of cells, as in a sheet, to rows with named columns."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any

from promptreg.errors import FileError
from promptreg.importers.tables.table import IsHeader, Row

HEADER_WITHIN = 30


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


def named_rows(file: str, lines: Iterable[Sequence[Any]], is_header: IsHeader) -> Iterator[Row]:
    """Passes over a title above the header, empty rows and columns, and a header that is repeated."""
    numbered = ((n, cells) for n, cells in enumerate(lines, 1) if _has_content(cells))
    top = list(islice(numbered, HEADER_WITHIN))
    if not top:
        return
    start = _header_index([cells for _, cells in top], is_header)
    header = top[start][1]
    names = _distinct(_names(header))
    unnamed = [index for index, name in enumerate(names) if not name]
    for number, cells in chain(top[start + 1 :], numbered):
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


def _has_content(cells: Sequence[Any]) -> bool:
    return any(cell.strip() if isinstance(cell, str) else cell is not None for cell in cells)


def _distinct(names: list[str]) -> list[str]:
    seen: Counter[str] = Counter()
    distinct = []
    for name in names:
        seen[name] += 1
        distinct.append(f"{name} ({seen[name]})" if name and seen[name] > 1 else name)
    return distinct
