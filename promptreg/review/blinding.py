"""Keeps from a rater everything that could tell the two sides apart."""

import hmac
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple

from promptreg.model.review import Review
from promptreg.model.trial import Message, ToolCall
from promptreg.review.items import Item, Subject
from promptreg.review.likeness import recorded_alike
from promptreg.store.trials import trials_at

# A rater's count of the candidate on the left never strays further than this from the count on the right.
_MOST_IMBALANCE = 2
_EDGE_BEFORE, _EDGE_AFTER = r"(?<![A-Za-z0-9])", r"(?![A-Za-z0-9])"
# A family's name is an ordinary word or a person's name until a version follows it.
_KNOWN_MODEL_ID = (
    r"(?:chat)?gpt[- ]?\d[a-z]?(?:[-.][a-z0-9]+)*|o[134]-(?:mini|pro|preview)(?:-[a-z0-9]+)*"
    r"|claude[- ](?:\d(?:[-.]\d)?[- ])?(?:opus|sonnet|haiku)(?: \d(?:\.\d)?)?(?:[-.][a-z0-9]+)*"
    r"|(?:claude|gemini|gemma|llama|qwen|mistral|mixtral|deepseek|glm|ernie|grok|kimi|doubao|phi)"
    r"(?:-[a-z]+-?[a-z]?\d|-?[a-z]?\d(?!\d{3}))[a-z0-9]*(?:[-.][a-z0-9]+)*"
    r"|(?:(?:claude|gemini|gemma|llama|grok|glm|ernie) \d\.\d|(?:qwen|deepseek|mixtral|(?-i:Llama)) [rv]?\d(?:\.\d)?)"
    r"(?: (?:pro|flash|ultra|max|turbo|\d+b))*"
)
_HYPHENS = str.maketrans(dict.fromkeys("\u2010\u2011\u2013", "-") | {"\u00a0": " ", "\u202f": " "})


class Seat(NamedTuple):
    """An item as one rater is shown it. `swapped` puts the candidate first."""

    position: int
    swapped: bool
    adjudicates: bool = False


@dataclass(frozen=True)
class BlindOutput:
    text: str
    tool_calls: list[ToolCall]
    messages: list[Message]


@dataclass(frozen=True)
class BlindItem:
    """All that a rater may see. Pages, workbooks and judges are built from this alone."""

    input: str | None
    expected: str | None
    context: str | None
    documents: Any
    outputs: list[BlindOutput]


def _sign(review: Review, *parts: Any) -> str:
    return hmac.new(review.plan.seed.encode(), json.dumps(parts).encode(), "sha256").hexdigest()[:20]


def token_for(review: Review, rater: str, seat: Seat) -> str:
    """Names the seat to the server, which has the secret seed, and to nobody else."""
    return f"{review.id}-{seat.position}-{_sign(review, rater, *seat)}"


def review_id_in(token: str) -> str:
    return token.partition("-")[0]


def seat_for(review: Review, rater: str, token: str) -> Seat | None:
    if not (match := re.fullmatch(r"[0-9a-f]+-([0-9]{1,9})-[0-9a-f]+", token)):
        return None
    seats = (
        Seat(int(match[1]), swapped, adjudicates)
        for swapped in (False, True)
        for adjudicates in (False, True)
    )
    return next((seat for seat in seats if hmac.compare_digest(token_for(review, rater, seat), token)), None)


def draw_side(review: Review, rater: str, position: int, imbalance: int) -> bool:
    """A secret coin, unless it is time to even out. `imbalance` is the rater's swapped seats less the others."""
    if review.plan.baseline is None:
        return False
    if abs(imbalance) >= _MOST_IMBALANCE:
        return imbalance < 0
    return int(_sign(review, "side", rater, position), 16) % 2 == 1


def _is_an_id(name: str) -> bool:
    """Unlike "small", "baseline" or "v2", which an answer may well use as words."""
    has_letter, has_digit = re.search("[A-Za-z]", name), re.search(r"\d", name)
    unwordlike = re.search(r"\w[_/:]\w|[a-z][A-Z]|^[A-Z]{12,}$", name)
    return bool(has_letter and len(name) > 3 and " " not in name and (has_digit or unwordlike))


class Blinder:
    def __init__(self, subject: Subject) -> None:
        self._subject = subject
        models = {
            m for run in subject.runs for m in (run.manifest.variant.model, *run.manifest.served_models) if m
        }
        models |= {re.split("[:/]", model)[-1] for model in models}
        names = {name for name in models if _is_an_id(name) or re.search(r"[A-Za-z]-[A-Za-z]", name)}
        names |= {run.name for run in subject.runs if _is_an_id(run.name)}
        # A model writes its own id with spaces too, as in "Gemini 3 Pro".
        own = [
            "[- ]".join(map(re.escape, name.split("-")))
            if name in models and _is_an_id(name)
            else re.escape(name)
            for name in sorted(names, key=len, reverse=True)
        ]
        self._model_id = re.compile(
            f"{_EDGE_BEFORE}(?:{'|'.join([*own, _KNOWN_MODEL_ID])}){_EDGE_AFTER}", re.IGNORECASE
        )
        self._prompts = [
            p for run in subject.runs if (p := (run.manifest.variant.prompt or "").strip()) and len(p) > 15
        ]

    def mask(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {self.mask(key): self.mask(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.mask(item) for item in value]
        if not isinstance(value, str):
            return value
        for prompt in self._prompts:
            value = value.replace(prompt, "[system prompt]")
        # Models write their own names with unbreakable hyphens and spaces. The text keeps its own.
        spans = (found.span() for found in self._model_id.finditer(value.translate(_HYPHENS)))
        edges = [0, *chain.from_iterable(spans), len(value)]
        return "[model]".join(value[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))

    def show(self, seats: Sequence[tuple[Item, bool]]) -> list[BlindItem]:
        """Each item with its outputs in the order that its flag gives."""
        stored = [
            trials_at(self._subject.workspace, run.revision, [item.rows[index] for item, _ in seats])
            for index, run in enumerate(self._subject.runs)
        ]
        shown = []
        for item, swapped in seats:
            trials = [of_run[row] for of_run, row in zip(stored, item.rows, strict=True)]
            given, turns = recorded_alike(trials)
            # Either both are drawn as a conversation, or neither is.
            is_one_reply = all([turn["role"] for turn in own] == ["assistant"] for own in turns)
            outputs = [
                BlindOutput(
                    own[0].get("content", ""),
                    own[0].get("tool_calls") or self.mask(trial.tool_calls or []),
                    [],
                )
                if is_one_reply
                else BlindOutput(self.mask(trial.output or ""), self.mask(trial.tool_calls or []), own)
                for trial, own in zip(trials, self.mask(turns), strict=True)
            ]
            shown.append(
                BlindItem(
                    input=given,
                    expected=next((t.expected for t in trials if t.expected), None),
                    context=next((t.context for t in trials if t.context), None),
                    documents=next(
                        (t.declared["documents"] for t in trials if t.declared and "documents" in t.declared),
                        None,
                    ),
                    outputs=outputs[::-1] if swapped else outputs,
                )
            )
        return shown
