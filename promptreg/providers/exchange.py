"""A request and its reply, in one shape for every protocol."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, Required

from pydantic import Field
from pydantic_core import PydanticSerializationError, from_json, to_json
from typing_extensions import TypedDict

from promptreg.model.record import Record
from promptreg.model.suite import Case, Tool
from promptreg.model.trial import Amount, Message
from promptreg.redaction import without_known_keys

KEY_REMOVED = "[API key removed]"
REFUSAL = "refusal"  # the finish reason of a reply that the provider itself marks as one
Tokens = Annotated[int, Field(ge=0, lt=2**48)]


class Call(TypedDict):
    id: str
    name: str
    arguments: Any


class Turn(TypedDict, total=False):
    role: Required[str]
    content: Required[str]
    tool_calls: list[Call]
    tool_call_id: str
    name: str
    native: Any  # an assistant's turn as its provider wrote it, which goes back unchanged


@dataclass(slots=True)
class Request:
    model: str | None
    messages: list[Turn]
    system: str | None = None
    settings: dict[str, Any] = field(default_factory=dict)
    tools: Sequence[Tool] = ()
    case: Case | None = None  # an agent is told of the case and the trial; a model is not
    trial: int = 1


class Reply(Record):
    """A failed call is a reply too, with `error` set and whatever text did arrive."""

    text: str | None = None
    tool_calls: list[Call] | None = None  # waiting for an answer
    steps: list[Message] | None = None  # what an agent did by itself before this reply
    native: Any = None
    finish_reason: str | None = None
    model: str | None = None
    error: str | None = None
    passing: bool = False  # the error may clear by itself
    cached: bool = False
    retries: int = 0
    latency_ms: Amount | None = None
    input_tokens: Tokens | None = None
    output_tokens: Tokens | None = None
    cost: Amount | None = None  # US dollars
    cost_basis: Literal["billed", "estimated", "reported"] | None = None


def storable(value: Any) -> Any:
    """JSON data less the keys in use, and less half characters, which no file can hold."""
    try:
        text = to_json(value, fallback=str).decode()
    except PydanticSerializationError:
        text = json.dumps(value, ensure_ascii=False, default=str).encode(errors="replace").decode()
    if without_known_keys(text) != text:
        # A mark of its own, so that a check can tell an echoed key from a model that wrote "[removed]".
        pieces = (without_known_keys(piece) for piece in text.split("[removed]"))
        text = "[removed]".join(piece.replace("[removed]", KEY_REMOVED) for piece in pieces)
    return from_json(text)


def arguments_from(value: Any) -> Any:
    """A model can write arguments that are not JSON. They are kept as written, for the checks to see."""
    if not isinstance(value, str):
        return value
    try:
        return json.loads(value or "{}")
    except (ValueError, RecursionError):
        return value
