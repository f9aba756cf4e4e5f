"""pydantic's errors in the user's words."""

from difflib import get_close_matches
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from promptreg.errors import PromptregError

Model = TypeVar("Model", bound=BaseModel)


def validated(model: type[Model], data: Any, what: str) -> Model:
    """For data that comes from options or from Python, and so has no lines."""
    try:
        return model.model_validate(data)
    except ValidationError as error:
        location, cause = explain(error, model)
        raise PromptregError(f"{what}: {'.'.join(map(str, location))}: {cause}") from None


def explain(error: ValidationError, model: type[BaseModel]) -> tuple[tuple[str | int, ...], str]:
    """Where the first fault is, and its cause. A misspelt key comes before the missing one that it leaves."""
    fault = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
    if fault["type"] == "extra_forbidden":
        schema = model.model_json_schema()
        known = {
            key for part in (schema, *schema.get("$defs", {}).values()) for key in part.get("properties", ())
        }
        near = get_close_matches(str(fault["loc"][-1]), known - {fault["loc"][-1]}, 1)
        return fault["loc"], "there is no such key here." + (f' Did you mean "{near[0]}"?' if near else "")
    if fault["type"] in ("model_type", "dict_type"):
        return fault["loc"], 'should be keys with values, such as "key: value".'
    if fault["type"] == "missing":
        return fault["loc"], "is required."
    return fault["loc"], fault["msg"].removeprefix("Value error, ").removeprefix("Input ").rstrip(".") + "."
