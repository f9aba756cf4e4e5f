"""Looking into JSON, and matching users' patterns: what several families of checks share."""

import operator
import re
from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from functools import lru_cache
from math import isfinite
from typing import Annotated, Any, Self

import regex
from pydantic import AfterValidator, model_validator

from promptreg.model.digests import canonical_json
from promptreg.model.record import Record

PATTERN_SECONDS = 1
ABSENT: Any = object()
_LIMITS = {"min": operator.ge, "max": operator.le, "above": operator.gt, "below": operator.lt}
_LIMIT_WORDS = {"min": "at least", "max": "at most", "above": "above", "below": "below"}


@lru_cache(maxsize=4096)
def compiled(pattern: str, flags: int = 0) -> "regex.Pattern[str]":
    try:
        return regex.compile(pattern, flags)
    except regex.error as error:
        raise ValueError(f"is not a regular expression: {error}") from None


Pattern = Annotated[str, AfterValidator(lambda pattern: compiled(pattern).pattern)]


def at_path(value: Any, path: str) -> Any:
    """Follows a path such as items[0].price or $.items.0.price."""
    for step in re.findall(r"[^.\[\]]+", re.sub(r"^\$(?=[.\[]|$)|(?<=\[)['\"]|['\"](?=\])", "", path)):
        if isinstance(value, dict) and step in value:
            value = value[step]
        elif (
            isinstance(value, list) and re.fullmatch(r"-?\d+", step) and -len(value) <= int(step) < len(value)
        ):
            value = value[int(step)]
        else:
            return ABSENT
    return value


def matches(wanted: Any, seen: Any, *, subset: bool = False) -> bool:
    """Equality as JSON has it, where true is not 1. With `subset`, an object may have further keys."""
    if isinstance(wanted, dict) and isinstance(seen, dict):
        return (subset or wanted.keys() == seen.keys()) and all(
            key in seen and matches(item, seen[key], subset=subset) for key, item in wanted.items()
        )
    if isinstance(wanted, list) and isinstance(seen, list):
        return len(wanted) == len(seen) and all(
            matches(one, other, subset=subset) for one, other in zip(wanted, seen, strict=True)
        )
    return bool(wanted == seen) and isinstance(wanted, bool) == isinstance(seen, bool)


class Condition(Record):
    """On one value."""

    equals: Any = None
    min: float | None = None
    max: float | None = None
    above: float | None = None
    below: float | None = None

    @property
    def limits(self) -> dict[str, float]:
        return {name: limit for name in _LIMITS if (limit := getattr(self, name)) is not None}

    @model_validator(mode="after")
    def _can_hold(self) -> Self:
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError("min is above max")
        return self

    def holds(self, value: Any) -> bool | None:
        """None where the value is absent, or a limit meets something that is no number."""
        if value is ABSENT:
            return None
        if "equals" in self.model_fields_set and not matches(self.equals, value):
            return False
        if not self.limits:
            return True
        number = _number(value)
        return (
            None
            if number is None
            else all(_LIMITS[name](number, limit) for name, limit in self.limits.items())
        )

    def in_words(self) -> str:
        equal = [canonical_json(self.equals)] if "equals" in self.model_fields_set else []
        return " and ".join(
            equal + [f"{_LIMIT_WORDS[name]} {limit:.15g}" for name, limit in self.limits.items()]
        )


def _number(value: Any) -> float | None:
    """Models often quote a number, and "600" must not slip past a limit of 500."""
    if type(value) is int:
        return value
    with suppress(ValueError):
        if type(value) in (float, str) and isfinite(number := float(value)):
            return number
    return None


def _pattern_keyword(validator: Any, pattern: str, instance: Any, schema: Any) -> Iterator[Exception]:
    from jsonschema import ValidationError

    if isinstance(instance, str) and not compiled(pattern).search(instance, timeout=PATTERN_SECONDS):
        yield ValidationError(f"{instance!r} does not match {pattern!r}")


def _multiple_keyword(validator: Any, step: float, instance: Any, schema: Any) -> Iterator[Exception]:
    """By the numbers as written: in floating point, 19.99 is no multiple of 0.01."""
    from jsonschema import ValidationError

    if validator.is_type(instance, "number") and Fraction(str(instance)) % Fraction(str(step)):
        yield ValidationError(f"{instance!r} is not a multiple of {step}")


def validator_for(schema: dict[str, Any]) -> Any:
    from jsonschema import Draft202012Validator, SchemaError, validators
    from referencing import Registry

    dialect = validators.validator_for(schema, default=Draft202012Validator)
    try:
        dialect.check_schema(schema, format_checker=None)
    except SchemaError as error:
        raise ValueError(f"is not a JSON Schema: {error.message}") from None
    # With an empty registry, no reference is ever fetched.
    return validators.extend(dialect, {"pattern": _pattern_keyword, "multipleOf": _multiple_keyword})(
        schema, registry=Registry()
    )


def schema_fault(validator: Any, value: Any) -> str | None:
    error = next(validator.iter_errors(value), None)
    return None if error is None else f"at {error.json_path}, {error.message[:200]}"
