"""Checks on an output that should be JSON."""

import re
from functools import cached_property
from typing import Any, Self

from pydantic import Field, model_validator
from pydantic_core import from_json

from promptreg.checks.check import PASSED, Attempt, Check, Outcome, failed, shown
from promptreg.checks.values import ABSENT, Condition, at_path, schema_fault, validator_for

_FENCED = re.compile(r"`{3,} ?(?:json)?(.*[^`])`{3,}", re.DOTALL | re.IGNORECASE)


class _OnJson(Check):
    allow_fence: bool = Field(default=False, description="Accept a Markdown code fence around the JSON.")

    def evaluate(self, attempt: Attempt) -> Outcome:
        text = attempt.output.strip()
        if fenced := _FENCED.fullmatch(text):
            if not self.allow_fence:
                return failed(f"The JSON is in a code fence, and allow_fence is off: {shown(text)}.")
            text = fenced[1]
        try:
            value = from_json(text, allow_inf_nan=False)
        except ValueError as error:
            return failed(f"The output is not JSON ({error}): {shown(text)}.")
        return self.inspect(value)

    def inspect(self, value: Any) -> Outcome:
        raise NotImplementedError


class JsonSchema(_OnJson):
    """The output is JSON that fits the schema."""

    shape: dict[str, Any] = Field(alias="schema")

    @cached_property
    def validator(self) -> Any:
        return validator_for(self.shape)

    @model_validator(mode="after")
    def _schema_is_sound(self) -> Self:
        _ = self.validator
        return self

    def inspect(self, value: Any) -> Outcome:
        fault = schema_fault(self.validator, value)
        return failed(f"The JSON breaks the schema {fault}: {shown(value)}.") if fault else PASSED


class JsonValue(_OnJson, Condition):
    """The output is JSON with a value at the path, which meets the condition if one is given."""

    path: str

    def inspect(self, value: Any) -> Outcome:
        found = at_path(value, self.path)
        if found is ABSENT:
            return failed(f"Nothing is at {self.path} in {shown(value)}.")
        return (
            PASSED
            if self.holds(found)
            else failed(f"{self.path} is {shown(found)}, and should be {self.in_words()}.")
        )
