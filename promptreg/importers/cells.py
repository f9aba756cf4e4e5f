"""One cell's value, as people and programs write it. A reader gives None for a blank, or raises ValueError."""

import json
import re
from ast import literal_eval
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import UTC, date, datetime
from decimal import Decimal
from functools import cache
from math import isfinite, isnan
from typing import Any
from unicodedata import normalize
from uuid import UUID

from promptreg.importers.json_text import json_or_text, parse_json
from promptreg.importers.transcripts import as_text
from promptreg.model.trial import CheckResult, Result

_NOTHING = {"", "-", "—", "–", "na", "n/a", "#n/a", "nan", "null", "none", "无"}
_NO_ERROR = {"false", "no", "0", "0.0", "否"}
_CURRENCIES = {"€": "EUR", "£": "GBP", "¥": "¥"}  # the last is both the yuan and the yen
_RESULT_WORDS: dict[Result, str] = {
    "pass": "pass passed true yes y ok correct success 1 1.0 1,0 ✓ ✔ ✅ √ 通过 通過 是 对 對 正确 正確 合格 成功",
    "fail": "fail failed false no n incorrect wrong failure 0 0.0 0,0 ✗ ✘ ❌ × 不通过 未通过 不通過 未通過 否 错 錯 "
    "错误 錯誤 不正确 不合格 失败 失敗",
    "incomplete": "incomplete error timeout skip skipped pending ungraded 未完成 超时 跳过 待定",
}
_RESULTS = {word: result for result, words in _RESULT_WORDS.items() for word in words.split()}
_PRIORITIES = {"critical": 1, "high": 1, "medium": 2, "normal": 2, "low": 3, "高": 1, "中": 2, "低": 3}
_PLAIN_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?")
_EITHER_WAY = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")


def _word(value: Any) -> str:
    return normalize("NFKC", as_text(value)).replace("\ufe0f", "").strip().casefold()


def is_blank(value: Any) -> bool:
    return value is None or (isinstance(value, str | float) and _word(value) in _NOTHING)


def text(value: Any) -> str | None:
    if type(value) is str:
        return value or None
    if value is None or (type(value) is float and isnan(value)):
        return None
    if type(value) is float and value.is_integer() and abs(value) < 1e15:
        return str(int(value))  # a workbook holds 7 as 7.0
    if isinstance(value, UUID | Decimal):
        return str(value)
    return value.isoformat() if isinstance(value, date) else as_text(value)


def name(value: Any) -> str | None:
    """An id or a name: as typed, less the space around it."""
    return (value if type(value) is str else text(value) or "").strip() or None


def error(value: Any) -> str | None:
    if isinstance(value, dict):
        value = value.get("message") or value
    return None if not value or is_blank(value) or _word(value) in _NO_ERROR else as_text(value)


def result(value: Any) -> Result:
    if type(value) is str and value in _RESULTS:
        return _RESULTS[value]
    if is_blank(value):
        return "incomplete"
    if (found := _RESULTS.get(re.sub(r"(?<=^[01])[.,]0+$", "", _word(value)))) is None:
        raise ValueError(
            f'"{as_text(value)[:60]}" is not a result. Write pass, fail or incomplete; for a number, map the '
            "column to score."
        )
    return found


def as_check(
    name: str, value: Any, reason: str | None = None, judge: str | None = None
) -> CheckResult | None:
    """What another tool's grader said: a number is a score, true or "pass" a result, and a blank is undecided."""
    check: CheckResult = {"name": name, "reason": reason, "judge": judge}
    with suppress(ValueError):
        if type(value) is not bool:
            return check | {"score": number(value, only_mark)}
    with suppress(ValueError):
        return check | {"result": result(value)}
    return None


def only_mark(digits: str) -> str:
    """For numbers that a program wrote, which have no separator of thousands."""
    return "," if "," in digits else "."


def flag(value: Any) -> bool:
    if type(value) is bool or is_blank(value):
        return value is True
    if _RESULTS.get(_word(value), "incomplete") == "incomplete":
        raise ValueError(f'"{as_text(value)[:60]}" is neither true nor false.')
    return _RESULTS[_word(value)] == "pass"


def decimal_mark(cells: Iterable[Any]) -> str | None:
    """The mark that the first telling number among these cells uses."""
    for cell in cells:
        if isinstance(cell, str) and not _EITHER_WAY.fullmatch(digits := _digits(cell)):
            marks = re.findall("[.,]", digits)
            if marks and re.fullmatch(r"[+-]?[\d.,]+", digits):
                return str(marks[-1]) if marks.count(marks[-1]) == 1 else ",."[marks[-1] == ","]
    return None


def _digits(cell: str) -> str:
    return re.sub(r"[\s'’$€£¥%]", "", _word(cell)).replace("−", "-").removesuffix("分")


def number(value: Any, file_mark: Callable[[str], str | None] = lambda _: ".") -> float | None:
    """`file_mark` gives the file's decimal mark, for a cell such as 1,234 that could be read either way."""
    if type(value) in (float, int, bool):
        return _finite(value)
    if is_blank(value):
        return None
    cell = as_text(value)
    digits = _digits(cell)
    mark = file_mark(digits) if _EITHER_WAY.fullmatch(digits) else decimal_mark([cell]) or "."
    if mark is None:
        raise ValueError(
            f'"{cell}" could be a decimal or a number of thousands. Write it '
            "with no separator of thousands and, if it is a decimal, add a zero."
        )
    whole, point, fraction = digits.partition(mark)
    if re.fullmatch(r"[+-]?\d{1,3}([.,]\d{3})+", whole):
        whole = re.sub("[.,]", "", whole)
    digits = whole + ("." if point else "") + fraction
    if not _PLAIN_NUMBER.fullmatch(digits):
        raise ValueError(f'"{cell[:60]}" is not a number.')
    return _finite(float(f"{digits}e-2") if "%" in cell and "e" not in digits else float(digits))


def currency_of(amount: Any) -> str | None:
    signs = _word(amount) if isinstance(amount, str) else ""
    return next((code for sign, code in _CURRENCIES.items() if sign in signs), None)


def _finite(value: float) -> float | None:
    if abs(value) > 1e100:
        raise ValueError("the number is infinite, or too large to be meant.")
    return float(value) if isfinite(value) else None


def whole_number(value: Any) -> int | None:
    if type(value) is int:
        return value
    amount = number(value, lambda digits: "," if "." in digits else ".")
    if amount is not None and not amount.is_integer():
        raise ValueError(f'"{value}" is not a whole number.')
    return None if amount is None else int(amount)


def priority(value: Any) -> int | None:
    if isinstance(value, str):
        return _PRIORITIES.get(_word(value)) or whole_number(_word(value).removeprefix("p"))
    return whole_number(value)


def structure(value: Any) -> Any:
    """JSON, which a sheet holds as text."""
    if not isinstance(value, str):
        return text(value) and value if type(value) is float else value
    if is_blank(value):
        return None
    if not _is_python(value):
        return parse_json(value)
    if (read := python_or_text(value)) is value:
        raise ValueError(
            "a cell holds Python objects as they print, which cannot be read. Save the table as JSON."
        )
    return read


def _is_python(cell: str) -> bool:
    return cell.startswith(("[{'", "{'"))


def python_or_text(value: Any) -> Any:
    """pandas saves a nested value to a sheet as Python would print it."""
    if isinstance(value, str) and _is_python(value):
        with suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
            return parse_json(json.dumps(literal_eval(value)))
    return value


def loose_structure(value: Any) -> Any:
    return json_or_text(value) or None if isinstance(value, str) else value


def tags(value: Any) -> list[str] | None:
    if isinstance(value, str):
        value = json_or_text(value)
    if not isinstance(value, list):
        value = [item.strip(" '\"") for item in re.split("[,;|，；、]", (text(value) or "").strip("[]"))]
    return sorted({tag for item in value if (tag := name(item))}) or None


def day_comes_first(dates: Iterable[Any]) -> bool | None:
    """As the telling dates among these cells have it, if they agree."""
    parts = (re.match(r"\s*(\d\d?)[./-](\d\d?)[./-]\d", cell) for cell in dates if isinstance(cell, str))
    telling = {int(found[1]) > 12 for found in parts if found and max(map(int, found.groups())) > 12}
    return telling.pop() if len(telling) == 1 else None


def moment(value: Any, day_first: Callable[[], bool | None] = lambda: None) -> datetime | None:
    """A time with no zone is taken as UTC. `day_first` gives the file's order, for a cell such as 3/4/2026."""
    if is_blank(value):
        return None
    try:
        cell = str(name(value))
        order = day_first() if re.match(r"\d\d?[./-]", cell) else None
        when = value if isinstance(value, datetime) else _parse_moment(cell, order)
        return when.astimezone(UTC) if when.tzinfo else when.replace(tzinfo=UTC)
    except (OverflowError, OSError):
        raise ValueError(f'"{value}" is not a date. Write it as 2026-12-31.') from None


@cache
def _parse_moment(cell: str, day_first: bool | None) -> datetime:
    from dateutil.parser import parse

    if re.fullmatch(r"\d{10}(\.\d+)?|\d{13}", cell):
        return datetime.fromtimestamp(float(cell) / (1000 if cell.isdigit() and len(cell) == 13 else 1), UTC)
    spelt = re.sub("[年月]", "-", cell).replace("日", " ")
    could_be_day_first = day_first is not False and not re.match(r"\d{4}", spelt)
    try:
        # Two defaults, so that a part that the cell leaves out shows as a difference.
        one = parse(spelt, default=datetime(2000, 1, 1), dayfirst=bool(day_first))  # noqa: DTZ001
        other = parse(spelt, default=datetime(2004, 3, 3), dayfirst=could_be_day_first)  # noqa: DTZ001
    except ValueError:
        raise ValueError(f'"{cell[:60]}" is not a date. Write it as 2026-12-31.') from None
    if one != other:
        raise ValueError(
            f'"{cell}" could be more than one date. Write it as year-month-day, such as 2026-12-31.'
        )
    when: datetime = one
    return when
