"""A guess at which column is which, from the headers and the first rows. It is only ever shown, never applied."""

import re
from collections.abc import Callable, Sequence
from typing import Any

from promptreg.importers import cells, transcripts
from promptreg.importers.headers import PER_RUN, meaning
from promptreg.importers.json_text import json_or_text

Row = dict[str, Any]
_HINTS = {
    "expected": r"expect|referen|gold|truth|target|ideal|参考|标准|期望|预期",
    "score": r"score|rating|grade|分",
    "result": r"result|pass|correct|reward|success|verdict|status|结果|通过",
    "output": r"output|answer|respons|reply|complet|predict|generat|回答|回复|答复|输出|答案",
    "input": r"input|question|prompt|query|instruct|request|问|输入",
}
_ID = re.compile(r"(?i)(^|[\W_])(id|idx|index|no|key|ref)\W*$|编号|序号")
_MOST_DEPTH = 4


def flattened(row: Row, prefix: str = "", depth: int = 0) -> Row:
    """With a dotted path for each nested field."""
    flat: Row = {}
    for key, given in row.items():
        value = json_or_text(given) if isinstance(given, str) and not depth and not _is_output(key) else given
        if isinstance(value, list) and value and isinstance(value[0], dict) and "role" not in value[0]:
            value = value if meaning(key) else {"0": value[0]}
        if isinstance(value, dict) and value and depth < _MOST_DEPTH and (depth or not _stands_whole(key)):
            flat |= flattened(value, f"{prefix}{key}.", depth + 1)
        else:
            flat[f"{prefix}{key}"] = given
    return flat


def _is_output(header: str) -> bool:
    return bool(re.search(_HINTS["output"], header, re.IGNORECASE))


def _stands_whole(header: str) -> bool:
    return (meaning(header) or ("output",))[0] not in ("output", "input", "result")


def _all_read(read: Callable[[Any], Any], values: list[Any]) -> bool:
    try:
        return all(read(value) is not None for value in values)
    except ValueError:
        return False


def _field_of(column: str, values: list[Any]) -> str | None:
    if known := meaning(column):
        return known[0]
    if _ID.search(column):
        return "case_id" if "." not in column else None
    if any(
        turn["role"] == "assistant" for value in values for turn in transcripts.as_conversation(value) or ()
    ):
        return "messages"
    fits = {"score": _all_read(cells.number, values), "result": _all_read(cells.result, values)}
    is_text = _is_text(values) and not re.search(r"(?i)\.(role|type|model|object|finish_reason)$", column)
    return next(
        (f for f, hint in _HINTS.items() if re.search(hint, column, re.IGNORECASE) and fits.get(f, is_text)),
        None,
    )


def _is_text(values: list[Any]) -> bool:
    return not _all_read(cells.number, values) and not _all_read(cells.result, values)


def suggest(rows: Sequence[Row], mapping: Sequence[tuple[str, str]] = ()) -> list[tuple[str, str]]:
    """A whole mapping, which starts from what was given."""
    flat = [flattened(row) for row in rows]
    given: dict[str, list[str]] = {}
    for field, column in mapping:
        given.setdefault(field, []).append(column)
    columns = {
        column: [row[column] for row in flat if not cells.is_blank(row.get(column))]
        for column in dict.fromkeys(column for row in flat for column in row)
        if all(column != taken for _, taken in mapping)
    }
    guessed: dict[str, list[str]] = {}
    spare, top = [], {column for row in rows for column in row}
    for column, values in columns.items():
        if guess := _field_of(column, values):
            guessed.setdefault(guess, []).append(column)
        elif _is_text(values) and column in top:
            spare.append(column)
    # A nested field is a weaker guess, for what no whole column supplies.
    for field, names in list(guessed.items()):
        is_wanted = field in ("input", "output", "result") and "messages" not in guessed
        guessed[field] = [name for name in names if name in top] or (names[:1] if is_wanted else [])
    chosen = {field: names for field, names in guessed.items() if names} | given
    if spare and not chosen.keys() & {"input", "messages"} and (spare[1:] or "output" in chosen):
        chosen["input"] = [spare.pop(0)]
    if spare and not chosen.keys() & {"output", "messages"}:
        chosen["output"] = spare if len(spare) <= 2 else spare[-1:]
    graded = [meaning(name) for field in ("result", "score") for name in chosen.get(field, ())]
    if len(chosen.get("output", ())) == 1 and {0, 1} <= {means[1] for means in graded if means}:
        chosen["output"] = [""]  # one column cannot be both sides' output, and their results say more
    runs = len(chosen.get("output", [""]))
    suggestion = []
    for field in dict.fromkeys(["case_id", "input", "output", *chosen]):
        names = chosen.get(field, [])
        if field in ("result", "score") and 1 < runs != len(names):
            names = [""] if names else []
        elif field not in ("input", "output") and not (field in PER_RUN and len(names) == runs):
            names = names if field in ("result", "score") else names[:1]
        suggestion += [(field, name) for name in names]
    return suggestion
