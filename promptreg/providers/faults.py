"""What a failed request means: try again, give this trial up, or stop the run."""

import json
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any

from promptreg.errors import PromptregError
from promptreg.redaction import without_keys

_SPENT = ("insufficient_quota", "enforced_spend_limit_reached", "credit balance is too low", "usage limits")
_LONGEST_MESSAGE = 500


class AccessDenied(PromptregError):
    """A bad key or a spent quota, which every further call would meet too."""


class Fault(Exception):
    def __init__(self, message: str, *, passing: bool = False, wait: float | None = None) -> None:
        super().__init__(safe_message(message))
        self.passing, self.wait = passing, wait


class Unreachable(Fault):
    def __init__(self, cause: BaseException) -> None:
        while cause.__cause__:
            cause = cause.__cause__
        super().__init__(f"The connection failed: {cause or type(cause).__name__}", passing=True)


def safe_message(text: str) -> str:
    # Cut after the keys are out, so that no part of one is left.
    cleaned: str = without_keys(text.encode(errors="replace").decode())
    return cleaned[:_LONGEST_MESSAGE]


def parsed(status: int, headers: Mapping[str, str], body: bytes) -> Any:
    """The JSON of a successful response."""
    try:
        data = json.loads(body)
    except (ValueError, RecursionError):
        text = body.decode(errors="replace")
        if status < 300:
            raise Fault(f"The reply is not JSON: {text}", passing=True) from None
        data = text
    if status >= 300:
        raise fault_for(status, headers, data.get("error", data) if isinstance(data, dict) else data)
    return data


def fault_inside(error: Any) -> Fault:
    """For an error that came in an HTTP 200. OpenRouter gives the real status as its code."""
    code = error.get("code") if isinstance(error, dict) else None
    return fault_for(code if isinstance(code, int) else 502, {}, error, "An error inside HTTP 200")


def fault_for(status: int, headers: Mapping[str, str], error: Any, title: str | None = None) -> Fault:
    said = error.get("message", error) if isinstance(error, dict) else error
    message, wait = f"{title or f'HTTP {status}'}: {said}", _asked_wait(headers)
    # OpenRouter's 403 can also mean that moderation refused this one input.
    if status == 401 or (
        status == 403 and not any(w in str(error).lower() for w in ("moderat", "flagged", "guardrail"))
    ):
        raise AccessDenied(f"The provider refused the key. Check api_key_env. {safe_message(message)}")
    if (status == 402 and wait is None) or any(sign in str(error) for sign in _SPENT):
        raise AccessDenied(f"The provider's quota or credit is spent. {safe_message(message)}")
    passing = status in (402, 408, 409, 429) or status >= 500
    told = {"true": True, "false": False}.get(headers.get("x-should-retry", ""))
    return Fault(message, passing=passing if told is None else told, wait=wait)


def _asked_wait(headers: Mapping[str, str]) -> float | None:
    for header, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        with suppress(KeyError, ValueError):
            return max(0, float(headers[header]) * unit)
    with suppress(KeyError, ValueError):
        return max(0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    return None
