"""What differs between two texts, two JSON values or two lists of tool calls."""

import re
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import Any, Literal, NamedTuple

from rapidfuzz.distance import Indel

from promptreg.model.digests import canonical_json
from promptreg.model.trial import ToolCall

# Chinese and Japanese have no spaces between words, so each of their characters stands alone.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003134f"
_WORD = re.compile(rf"[^\W{_UNSPACED}]+|\s+|.", re.DOTALL)
_SENTENCE = re.compile(r"[^\n.。]*[\n.。]|[^\n.。]+")
# The time to align grows with the product of the lengths, so long texts are aligned in larger pieces.
_MOST_PIECES = 15_000


class Span(NamedTuple):
    text: str
    changed: bool


class KeyChange(NamedTuple):
    path: str
    kind: Literal["same", "changed", "removed", "added"]
    before: Any
    after: Any


def word_diff(before: str, after: str) -> tuple[list[Span], list[Span]]:
    """Each side as spans that join up to the whole of it."""
    for pattern in (_WORD, _SENTENCE):
        old, new = pattern.findall(before), pattern.findall(after)
        if max(len(old), len(new)) <= _MOST_PIECES:
            break
    else:
        old, new = [before], [after]
    left: list[Span] = []
    right: list[Span] = []
    for step in Indel.opcodes(*_numbered(old, new)):
        removed, added = (
            "".join(old[step.src_start : step.src_end]),
            "".join(new[step.dest_start : step.dest_end]),
        )
        _extend(left, removed, step.tag != "equal")
        _extend(right, added, step.tag != "equal")
    return left, right


def _numbered(*sequences: Sequence[str]) -> list[list[int]]:
    numbers: dict[str, int] = {}
    return [[numbers.setdefault(piece, len(numbers)) for piece in sequence] for sequence in sequences]


def _extend(spans: list[Span], text: str, changed: bool) -> None:
    # A space shared by two changed words reads better as part of one change.
    if changed and text and len(spans) > 1 and spans[-1] == Span(" ", False):
        text = spans.pop().text + text
    if text and spans and spans[-1].changed == changed:
        spans[-1] = Span(spans[-1].text + text, changed)
    elif text:
        spans.append(Span(text, changed))


def key_diff(before: Any, after: Any) -> list[KeyChange]:
    """By path, so that the order of keys makes no difference."""
    old, new = dict(_leaves(before, "")), dict(_leaves(after, ""))
    changes = []
    for path in old | new:
        if path not in new or path not in old:
            changes.append(
                KeyChange(path, "removed" if path in old else "added", old.get(path), new.get(path))
            )
        else:
            same = old[path] == new[path] and isinstance(old[path], bool) == isinstance(new[path], bool)
            changes.append(KeyChange(path, "same" if same else "changed", old[path], new[path]))
    return changes


def _leaves(value: Any, path: str) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict) and value:
        for key, item in value.items():
            step = canonical_json(key) if re.search(r"[.\[\"]|^$", key) else key
            yield from _leaves(item, f"{path}.{step}" if path else step)
    elif isinstance(value, list) and value:
        for index, item in enumerate(value):
            yield from _leaves(item, f"{path}[{index}]")
    else:
        yield path, value


def line_up(
    before: Sequence[ToolCall], after: Sequence[ToolCall]
) -> list[tuple[ToolCall | None, ToolCall | None]]:
    """Calls to the same tool stand opposite each other, in order."""
    rows: list[tuple[ToolCall | None, ToolCall | None]] = []
    old: list[ToolCall] = []
    new: list[ToolCall] = []
    for step in Indel.opcodes(
        *_numbered([call["name"] for call in before], [call["name"] for call in after])
    ):
        if step.tag == "equal":
            rows += zip_longest(old, new)
            rows += zip(
                before[step.src_start : step.src_end], after[step.dest_start : step.dest_end], strict=True
            )
            old, new = [], []
        else:
            old += before[step.src_start : step.src_end]
            new += after[step.dest_start : step.dest_end]
    return rows + list(zip_longest(old, new))
