"""One run's status against the list of cases that it should hold, with no workspace."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from promptreg.phrases import listed


def _is_id(value: Any) -> bool:
    return isinstance(value, str) and bool(value.strip())


def _as_list(values: Any) -> list[Any] | None:
    if hasattr(values, "columns"):
        values = values.to_dict("records")  # a pandas frame
    return (
        list(values)
        if isinstance(values, Iterable) and not isinstance(values, str | bytes | Mapping)
        else None
    )


def _repeated(ids: list[str]) -> list[str]:
    return [case_id for case_id, count in Counter(ids).items() if count > 1]


def _incomplete(reason: str) -> dict[str, Any]:
    return {"status": "incomplete", "reason": reason}


def summarize_regression(results: Any, expected_case_ids: Any = None) -> dict[str, Any]:
    """The status of rows of `case_id` and `result`, given every case id that they should cover.

    The status is `incomplete`, with a `reason`, unless each expected case has exactly one pass or fail.
    It is then `regression` or `checks-passed`, with `failed_cases` and `evaluated`.
    """
    if expected_case_ids is None:
        return _incomplete("The inventory of expected cases is missing.")
    expected = _as_list(expected_case_ids)
    if expected is None or not all(map(_is_id, expected)):
        return _incomplete(
            "The inventory is malformed: it must be a list of case ids, each a text that is not blank."
        )
    if not expected:
        return _incomplete("The inventory is empty.")
    if repeated := _repeated(expected):
        return _incomplete(f"The inventory has duplicate ids: {listed(repeated)}.")
    rows = _as_list(results)
    if rows is None:
        return _incomplete("The results are malformed: they must be a list of rows.")
    for number, row in enumerate(rows, 1):
        if not isinstance(row, Mapping) or not _is_id(row.get("case_id")) or "result" not in row:
            return _incomplete(f"Row {number} is malformed: it needs a case_id and a result.")
        if not isinstance(row["result"], str) or row["result"] not in ("pass", "fail", "incomplete"):
            return _incomplete(f"Row {number} has the unknown result {row['result']!r}.")
    found = {row["case_id"]: row["result"] for row in rows}
    if unexpected := sorted(found.keys() - set(expected)):
        return _incomplete(f"The results hold unexpected ids: {listed(unexpected)}.")
    if repeated := _repeated([row["case_id"] for row in rows]):
        return _incomplete(f"The results hold duplicate ids: {listed(repeated)}.")
    failed = [case_id for case_id in expected if found.get(case_id) == "fail"]
    undecided = [case_id for case_id in expected if found.get(case_id) not in ("pass", "fail")]
    figures = {"failed_cases": failed, "evaluated": len(expected) - len(undecided)}
    if undecided:
        return _incomplete(f"These cases are missing or incomplete: {listed(undecided)}.") | figures
    return {"status": "regression" if failed else "checks-passed"} | figures
