import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any
from unicodedata import normalize

Row = tuple[int, dict[str, Any]]  # with its number as an editor or a spreadsheet shows it
IsHeader = Callable[[str], bool]


@dataclass
class Table:
    rows: Callable[[], Iterator[Row]]
    delimiter: str | None = None
    notes: list[str] = field(default_factory=list)


_RULE = re.compile(r"\s*(```\w*|[-—–:=]*)\s*")


def is_ruling(cell: Any) -> bool:
    """Blank, dashes, or the fence around a table that was copied from a chat."""
    return cell is None or (isinstance(cell, str) and bool(_RULE.fullmatch(cell)))


def header_key(header: str) -> str:
    """A header without its case, spacing or punctuation."""

    return "".join(filter(str.isalnum, normalize("NFKC", header).casefold()))


# A spreadsheet runs a CSV cell that starts like this as a formula. A plain negative number is harmless.
_FORMULA = re.compile(r"'*(?!-\d+(\.\d+)?\Z)\s*[=+\-@]|'*[\t\r]")


def guarded(cell: str) -> str:
    return f"'{cell}" if _FORMULA.match(cell) else cell


def unguarded(cell: str) -> str:
    return cell[1:] if cell[:1] == "'" and _FORMULA.match(cell[1:]) else cell
