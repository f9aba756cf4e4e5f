"""A line that is already a trial, as a program writes the native file. Parsed and checked in one call, it skips the cell readers.

Anything that those would tidy or refuse fails this check and goes to them, so both ways give the same trial.
"""

from typing import Annotated, Any, Required

from pydantic import ConfigDict, Field, StringConstraints, TypeAdapter, ValidationError, with_config
from typing_extensions import TypedDict

from promptreg.importers.reading import number_repeats
from promptreg.model.trial import Amount, Count, Result

_STRICT = ConfigDict(strict=True, extra="forbid")
Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Number = Annotated[float, Field(gt=-1e100, lt=1e100)]


@with_config(_STRICT)
class _Check(TypedDict, total=False):
    name: Required[Name]
    result: Result | None
    hard: bool
    reason: str | None
    score: Number | None
    judge: Name | None


@with_config(_STRICT)
class _Call(TypedDict):
    name: str
    arguments: dict[str, Any]


@with_config(_STRICT)
class _Row(TypedDict, total=False):
    case_id: Required[Name]
    trial: Count | None
    description: str | None
    input: Annotated[str, Field(pattern=r"\A[^\[]")]
    expected: str | None
    context: str | None
    set: Name | None
    type: Name | None
    priority: Count | None
    tags: list[Name] | None
    output: Annotated[str, Field(min_length=1)]
    tool_calls: list[_Call] | None
    checks: list[_Check] | None
    result: Result
    error: None
    finish_reason: Name | None
    model: Name | None
    latency_ms: Amount | None
    cost: Amount | None
    currency: Name | None
    input_tokens: Count | None
    output_tokens: Count | None


FIELDS = _Row.__annotations__.keys()
_validate = TypeAdapter(_Row).validator.validate_json


def tidy_fields(line: str) -> dict[str, Any] | None:
    """None for a line that needs the cell readers."""
    try:
        fields: dict[str, Any] = _validate(line)
    except ValidationError:
        return None
    if None in fields.values():
        fields = {name: value for name, value in fields.items() if value is not None}
    if "checks" in fields:
        number_repeats(fields["checks"])
    if len(fields.get("tags", ())) > 1:
        fields["tags"] = sorted(set(fields["tags"]))
    return fields
