"""One attempt at one case, as every importer yields it.

These are validated dictionaries and not models, which imports a third faster and feeds Arrow directly.
"""

from typing import Annotated, Any, Literal, Required

from pydantic import ConfigDict, Field, with_config
from typing_extensions import TypedDict

Result = Literal["pass", "fail", "incomplete"]
Count = Annotated[int, Field(ge=0, lt=2**63)]
Amount = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class ToolCall(TypedDict):
    name: str
    arguments: Any


class Message(TypedDict, total=False):
    role: Required[str]
    content: str
    tool_calls: list[ToolCall]
    name: str


class CheckResult(TypedDict, total=False):
    """A check with a score and no result anywhere in its run is a score with no threshold."""

    name: Required[str]
    result: Result | None
    hard: bool
    reason: str | None
    score: Annotated[float, Field(gt=-1e100, lt=1e100)] | None
    judge: str | None
    judgement: str | None  # the record of our own judge's call, as JSON


@with_config(ConfigDict(defer_build=True))
class Trial(TypedDict, total=False):
    """An absent `output` key means that the file records no outputs; None means that this one is missing."""

    case_id: Required[Annotated[str, Field(min_length=1)]]
    source_row: int
    trial: Count
    description: str
    input: str
    expected: str
    context: str
    declared: dict[str, Any]  # the rest of the case's definition, such as documents or check definitions
    set: str
    type: str
    priority: Count
    tags: list[str]
    output: str | None
    tool_calls: list[ToolCall]
    messages: list[Message]
    checks: list[CheckResult]
    error: str
    finish_reason: str
    model: str
    latency_ms: Amount
    cost: Amount
    currency: str
    cost_basis: Literal["billed", "estimated", "reported"]
    input_tokens: Count
    output_tokens: Count


SYSTEM_ROLES = ("system", "developer")
