"""A check written by the user, as a Python function."""

import asyncio
from collections.abc import Callable
from copy import deepcopy
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from pydantic import Field, model_validator

from promptreg.checks.check import Attempt, Check, Outcome, shown, undecided
from promptreg.providers import user_code


class PythonCheck(Check):
    """Calls a function with the attempt. It returns true or false, or a score; either may come with a reason."""

    function: str = Field(description="FILE.py:NAME, from the suite's folder.")
    min_score: float | None = None
    score_only: bool = Field(default=False, description="Record the score, and decide nothing.")
    timeout: float = Field(default=60, gt=0)
    _function: Callable[..., Any]

    @model_validator(mode="after")
    def _is_sound(self) -> Self:
        if self.score_only and (self.hard or self.min_score is not None):
            raise ValueError("a check with score_only can have no min_score, and cannot be hard")
        return self

    @property
    def decides(self) -> bool:
        return not self.score_only

    def prepare(self, folder: Path) -> None:
        self._function = user_code.load_function(self.function, folder)

    async def evaluate(self, attempt: Attempt) -> Outcome:
        # A copy, so that the function cannot change what is stored.
        own = replace(attempt, tool_calls=deepcopy(attempt.tool_calls), turns=deepcopy(attempt.turns))
        try:
            async with asyncio.timeout(self.timeout):
                returned = await user_code.call(self._function, own)
        except (Exception, SystemExit) as error:
            return undecided(f"{self.function} raised {user_code.described(error)}")
        value, reason = returned if isinstance(returned, tuple) and len(returned) == 2 else (returned, None)
        return self._outcome(
            value.item() if getattr(value, "shape", None) == () else value, reason and str(reason), attempt
        )

    def _outcome(self, value: Any, reason: str | None, attempt: Attempt) -> Outcome:
        if isinstance(value, bool) and self.decides:
            seen = None if value else f"{self.function} returned False for {shown(attempt.output)}."
            return Outcome("pass" if value else "fail", reason or seen)
        if not isinstance(value, int | float) or not abs(value) < 1e100:
            return undecided(
                reason or f"{self.function} returned {value!r:.80}, which is neither a result nor a score."
            )
        if self.score_only:
            return Outcome(None, reason, float(value))
        if self.min_score is None:
            return undecided(
                f"{self.function} returned the score {value:g}. Give the check min_score or score_only."
            )
        if value >= self.min_score:
            return Outcome("pass", reason, float(value))
        return Outcome(
            "fail", reason or f"The score is {value:g}, and needs {self.min_score:g}.", float(value)
        )
