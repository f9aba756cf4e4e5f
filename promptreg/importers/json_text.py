"""JSON as programs really write it."""

import re
from typing import Any

from pydantic_core import from_json

# JavaScript writes half of an emoji this way when a reply is cut inside one. No text can hold it.
_LONE_SURROGATE = re.compile(r"\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w|(\\ud[89a-f]\w\w)", re.IGNORECASE)


def parse_json(text: str | bytes) -> Any:
    """Raises ValueError with the cause in words."""
    try:
        return from_json(text)
    except ValueError as error:
        text = text if isinstance(text, str) else text.decode()
        mended = _LONE_SURROGATE.sub(lambda match: "\\ufffd" if match[1] else match[0], text)
        if mended != text:
            return parse_json(mended)
        if "recursion limit" in str(error):
            raise ValueError(
                "its JSON is nested more than 200 levels deep, which is past the limit."
            ) from None
        hint = " It looks cut off." if "EOF" in str(error) else ""
        raise ValueError(f"is not valid JSON: {error}.{hint}") from None


def json_or_text(text: str) -> Any:
    """The object or array that the text spells, or else the text."""
    if text.lstrip()[:1] in ("{", "["):
        try:
            return parse_json(text)
        except ValueError:
            pass
    return text
