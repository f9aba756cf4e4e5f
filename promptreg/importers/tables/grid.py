"""From lines of cells, as in a sheet, to rows with named columns."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, zip_longest
from typing import Any

from promptreg.errors import FileError
from promptreg.importers.tables.table import IsHeader, Row, is_ruling
from promptreg.importers.tables.totals import without_totals

HEADER_WITHIN = 30


class Unended(list[str]):
    """The cells of a last line that has no line break."""


def _names(cells: Sequence[Any]) -> list[str]:
    return ["" if cell is None else str(cell).strip() for cell in cells]


def known_headers(cells: Sequence[Any], is_header: IsHeader) -> set[str]:
    return {name for name in _names(cells) if 0 < len(name) < 200 and is_header(name)}


def _header_index(top: list[Sequence[Any]], is_header: IsHeader) -> int:
    """The first line with two known headers that no later one betters; else the first of the widest."""
    fits = [len(known_headers(cells, is_header)) for cells in top]
    widths = [sum(map(bool, _names(cells))) for cells in top]
    is_plainly_header = [
        fit > 1 and (fit == width or 2 < fit > width / 2) for fit, width in zip(fits, widths, strict=True)
    ]
    for index, fit in enumerate(fits):
        # Details such as "Model, qwen, Date, 2026-01-02" are at most half known words.
        if fit <= widths[index] / 2 and any(is_plainly_header[index + 1 :]):
            continue
        # A line such as "Model, gpt-4o" above the table has a known word too, but is narrower than it.
        if fit and (widths[index] >= max(widths) or fit == max(fits) > 1):
            return index
    return widths.index(max(widths))


def _two_row_header(upper: list[str], lower: list[str], is_header: IsHeader) -> list[str] | None:
    """Such as "old" and "new", each merged over its own "answer" and "score"."""
    pairs = list(zip_longest(upper, lower, fillvalue=""))
    repeated = {name for name, count in Counter(lower).items() if count > 1 and name and is_header(name)}
    if not any(below in repeated and not above for above, below in pairs):
        return None
    names, group = [], ""
    for above, below in pairs:
        group = above or group
        stands_alone = below not in repeated and is_header(below)
        names.append(
            below if stands_alone else f"{group} {below}".strip() if below and below != above else above
        )
    filled = [name for name in names if name]
    return names if len(set(filled)) == len(filled) else None


def _header(top: list[Sequence[Any]], is_header: IsHeader) -> tuple[int, list[str]]:
    """Its last line, and its names."""
    start = _header_index(top, is_header)
    for lower in (start + 1, start):
        if 0 < lower < len(top) - 1 and (
            names := _two_row_header(_names(top[lower - 1]), _names(top[lower]), is_header)
        ):
            return lower, names
    return start, _names(top[start])


def named_rows(
    file: str, lines: Iterable[Sequence[Any]], is_header: IsHeader, notes: list[str]
) -> Iterator[Row]:
    """Passes over a title above the header, empty rows and columns, a repeated header, and totals at the foot."""
    numbered = ((n, cells) for n, cells in enumerate(lines, 1) if not all(map(is_ruling, cells)))
    top = list(islice(numbered, HEADER_WITHIN))
    if not top:
        return
    start, names = _header([cells for _, cells in top], is_header)
    header, names = top[start][1], _distinct(names)
    widths: set[int] = set()
    unnamed = [index for index, name in enumerate(names) if not name]
    for number, cells in without_totals(chain(top[start + 1 :], numbered), notes):
        if cells == header:
            continue
        if len(cells) > len(names) and _has_content(cells[len(names) :]):
            cause = f"has {len(cells)} cells, and the header {len(names)}. Quote any cell that holds the separator."
            raise FileError(file, cause, row=number)
        if type(cells) is Unended and len(cells) < len(names) and widths == {len(names)}:
            cause = f"ends after {len(cells)} of {len(names)} cells, so the file may be cut off. If it is whole, end it with a line break."
            raise FileError(file, cause, row=number)
        widths.add(len(cells))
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
