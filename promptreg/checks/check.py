"""What a check is given, and what it gives back."""

import json
import re
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, ClassVar, NamedTuple, Self

from pydantic import BeforeValidator, Field, model_validator

from promptreg.model.record import Record
from promptreg.model.suite import Case, ProviderSpec
from promptreg.model.trial import Message, Result, ToolCall
from promptreg.providers.exchange import Reply
from promptreg.providers.provider import Provider

_JSON_ESCAPES = re.compile(r'(?:\\(?:u[0-9A-Fa-f]{4}|["\\/bfnrt]))+')
# As in: await attempt.ask(spec, lambda provider: provider.complete(request)). The call is journalled,
# and its cost is counted apart from the model's.
Ask = Callable[[ProviderSpec, Callable[[Provider], Awaitable[Reply]]], Awaitable[Reply]]
Texts = Annotated[
    list[Annotated[str, Field(min_length=1)]],
    BeforeValidator(lambda value: [value] if isinstance(value, str) else value, str | list[str]),
    Field(min_length=1),
]


@dataclass(slots=True)
class Attempt:
    """One trial, as a check sees it. None is unknown."""

    case: Case
    output: str
    tool_calls: Sequence[ToolCall] = ()
    turns: Sequence[Message] = ()  # those after the case's input, where there was more than one
    unanswered: int = 0  # how many of the last tool calls were made together, and got no answer
    finish_reason: str | None = None
    model: str | None = None
    latency_ms: float | None = None
    cost: float | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    retries: int | None = None
    is_whole: bool = True  # false once it errored or was cut off
    asked_model: str | None = None
    ask: Ask | None = None  # set for a check that calls a model

    @property
    def said(self) -> str:
        """All of the assistant's words, those between tool calls too."""
        earlier = (turn.get("content", "") for turn in self.turns if turn["role"] == "assistant")
        return "\n".join([*(text for text in earlier if text and text != self.output), self.output])


class Outcome(NamedTuple):
    result: Result | None  # None is a score with no threshold
    reason: str | None = None
    score: float | None = None
    judge: str | None = None
    stands: bool = False  # no further output could mend this failure
    judgement: str | None = None


PASSED = Outcome("pass")


def failed(reason: str) -> Outcome:
    """Something is lacking. A reply that was cut off might have gone on to supply it."""
    return Outcome("fail", reason)


def violated(reason: str) -> Outcome:
    """Something forbidden was seen, which counts even in a reply that was cut off."""
    return Outcome("fail", reason, stands=True)


def undecided(reason: str) -> Outcome:
    return Outcome("incomplete", reason)


class Check(Record):
    calls_a_model: ClassVar[bool] = False  # such a check is never hard, and is not spent on a broken trial

    type: str
    name: Annotated[str, Field(min_length=1)] | None = None
    hard: bool = False

    @model_validator(mode="after")
    def _may_be_hard(self) -> Self:
        if self.hard and self.calls_a_model:
            raise ValueError(f"a {self.type} check rests on a model's opinion, so it cannot be hard")
        return self

    @property
    def decides(self) -> bool:
        """False for one that only gives a score."""
        return True

    @property
    def loaded(self) -> str:
        """A digest of what `prepare` loaded for a model to read, so that no reply is reused once that changes."""
        return ""

    def prepare(self, folder: Path) -> None:
        """Loads what it needs from the suite's folder, before anything is spent. It may raise PromptregError."""

    def evaluate(self, attempt: Attempt) -> Outcome | Awaitable[Outcome]:
        raise NotImplementedError


class CountCheck(Check):
    """Holds a count within limits."""

    min: int | None = Field(default=None, ge=0)
    max: int | None = Field(default=None, ge=0)

    @model_validator(mode="after")
    def _has_a_limit(self) -> Self:
        if self.min is None and self.max is None:
            raise ValueError("needs min or max")
        return self


def shown(value: Any, most: int = 160) -> str:
    """A value for a reason: quoted, on one line, and short."""
    if isinstance(value, str):
        return json.dumps(value if len(value) <= most else f"{value[:most]}…", ensure_ascii=False)
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= most else f"{text[:most]}…"


def around(text: str, start: int, end: int) -> str:
    return shown(("…" if start > 40 else "") + text[max(0, start - 40) : end + 40])


def escapes_read(text: str) -> str:
    """As whoever parses its JSON will see it."""
    if "\\" not in text:
        return text
    return (
        _JSON_ESCAPES.sub(lambda match: json.loads(f'"{match[0]}"'), text).encode(errors="replace").decode()
    )


def with_escapes_read(text: str) -> str:
    """Both readings, to search in."""
    return text if (read := escapes_read(text)) == text else f"{text}\n{read}"
