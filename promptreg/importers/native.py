"""A row that is already a trial, as a program writes the native file. Checked in one call, it skips the cell readers.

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
    trial: Count
    description: str
    input: Annotated[str, Field(pattern=r"\A[^\[]")]
    expected: str
    context: str
    set: Name
    type: Name
    priority: Count
    tags: list[Name]
    output: Annotated[str, Field(min_length=1)]
    tool_calls: list[_Call]
    checks: list[_Check]
    result: Result
    finish_reason: Name
    model: Name
    latency_ms: Amount
    cost: Amount
    currency: Name
    input_tokens: Count
    output_tokens: Count


_validate = TypeAdapter(_Row).validator.validate_python


def tidy_fields(row: dict[str, Any]) -> dict[str, Any] | None:
    """None for a row that needs the cell readers."""
    if None in row.values():
        row = {
            name: value for name, value in row.items() if value is not None or name in ("output", "result")
        }
    try:
        fields: dict[str, Any] = _validate(row)
    except ValidationError:
        return None
    if "checks" in fields:
        number_repeats(fields["checks"])
    if len(fields.get("tags", ())) > 1:
        fields["tags"] = sorted(set(fields["tags"]))
    return fields
