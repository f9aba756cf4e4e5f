"""The example suite's own checks."""

import re
from math import sqrt

from promptreg.checks.check import Attempt

_CHINESE = re.compile("[一-鿿]")
_COURTESIES = (
    "sorry|apolog|抱歉|对不起",
    "thank|谢",
    "understand|frustrat|理解",
    "please|let me know|just reply|请|随时",
)


async def same_language(attempt: Attempt) -> tuple[bool, str | None]:
    asked, answered = (
        "Chinese" if _CHINESE.search(text) else "English"
        for text in (attempt.case.conversation[-1]["content"], attempt.output)
    )
    return asked == answered, None if asked == answered else f"Asked in {asked}, and answered in {answered}."


async def courtesy(attempt: Attempt) -> int:
    """From 1 to 5: a point for each kind of courtesy."""
    return 1 + sum(bool(re.search(kind, attempt.output, re.IGNORECASE)) for kind in _COURTESIES)


async def brevity(attempt: Attempt) -> float:
    """1 up to 120 bytes, and less beyond."""
    return round(sqrt(min(1, 120 / len(attempt.output.encode()))), 2)
