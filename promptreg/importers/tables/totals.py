"""Rows of totals and averages at the foot of a sheet, which are no cases."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest
from typing import Any

from promptreg.importers.tables.table import is_ruling

Line = tuple[int, Sequence[Any]]
_SUMS = re.compile(
    r"(?i)(((grand |sub)?totals?|sum|average|avg|mean)( score)?|pass rate|accuracy|overall|median|min|max|std\.? ?(dev)?"
    r"|[合总總小][计計]|[总總]分|平均([分值]|[得评評]分)?|均分|中位[数數]|[标標][准準]差|(通[过過]|[准準正][确確])率)\W*"
)
_FIGURE = re.compile(r"\s*[-+$€£¥]*[\d\s.,]+(%|/[\d\s]+)?\s*")
_ROUNDING = 0.051


def without_totals(lines: Iterable[Line], notes: list[str]) -> Iterator[Line]:
    held: list[Line] = []
    sums = _ColumnSums()
    for line in lines:
        if _is_total(line[1], sums, follows_one=bool(held)):
            held.append(line)
        else:
            sums.add(line[1])
            yield from (*held, line)
            held = []
    if held and (note := f"Left out: the totals on row {', '.join(str(n) for n, _ in held)}.") not in notes:
        notes.append(note)


class _ColumnSums:
    """Kept only while every row is a name and figures, where nothing but arithmetic tells a total from a case."""

    def __init__(self) -> None:
        self.totals: list[float] | None = []
        self.rows = self.width = 0

    def add(self, cells: Sequence[Any]) -> None:
        self.width = self.width or sum(not is_ruling(cell) for cell in cells)
        if self.totals is not None:
            figures, self.rows = _figures(cells), self.rows + 1
            self.totals = figures and [a + b for a, b in zip_longest(self.totals, figures, fillvalue=0.0)]

    def are_given_by(self, cells: Sequence[Any]) -> bool:
        figures = _figures(cells)
        if not self.totals or not figures or len(figures) != len(self.totals):
            return False
        return any(
            all(
                abs(figure - total * scale) <= _ROUNDING
                for figure, total in zip(figures, self.totals, strict=True)
            )
            for scale in (1, 1 / self.rows, 100 / self.rows)
        )


def _figures(cells: Sequence[Any]) -> list[float] | None:
    _, *filled = (cell for cell in cells if not is_ruling(cell))
    try:
        return [float(str(cell).replace(",", ".").rstrip("%")) for cell in filled]
    except ValueError:
        return None


def _is_total(cells: Sequence[Any], sums: _ColumnSums, *, follows_one: bool) -> bool:
    """A word such as Total, then only figures, which are fewer than a case has or else add up."""
    filled = (cell for cell in cells if not is_ruling(cell))
    if not _SUMS.fullmatch(str(next(filled)).strip()):
        return False
    figures = list(filled)
    if not figures or not all(_FIGURE.fullmatch(str(cell)) for cell in figures):
        return False
    return follows_one or len(figures) < sums.width - 1 or sums.are_given_by(cells)
