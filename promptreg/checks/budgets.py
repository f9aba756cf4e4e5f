"""Checks on what one trial used. An unknown amount is never within a budget."""

from fnmatch import fnmatchcase
from typing import Literal

from pydantic import Field

from promptreg.checks.check import PASSED, Attempt, Check, Outcome, Texts, undecided, violated
from promptreg.phrases import listed


class _Budget(Check):
    max: float = Field(ge=0)

    def within(self, amount: float | None, what: str) -> Outcome:
        if amount is None:
            return undecided(f"The {what} is unknown.")
        if round(amount, 12) > self.max:
            return violated(f"The {what} is {amount:,.10g}, and the most allowed is {self.max:,.10g}.")
        return PASSED


class Cost(_Budget):
    """The trial cost at most this."""

    def evaluate(self, attempt: Attempt) -> Outcome:
        return self.within(attempt.cost, "cost")


class Tokens(_Budget):
    """The trial used at most this many tokens."""

    of: Literal["input", "output", "total"] = "total"

    def evaluate(self, attempt: Attempt) -> Outcome:
        read, written = attempt.input_tokens, attempt.output_tokens
        total = None if read is None or written is None else read + written
        return self.within(
            {"input": read, "output": written, "total": total}[self.of], f"number of {self.of} tokens"
        )


class Retries(_Budget):
    """The trial's requests were sent again at most this often."""

    def evaluate(self, attempt: Attempt) -> Outcome:
        return self.within(attempt.retries, "number of retries")


class Latency(_Budget):
    """The trial took at most this many milliseconds, without waits."""

    def evaluate(self, attempt: Attempt) -> Outcome:
        return self.within(attempt.latency_ms, "latency in ms")


class AllowedModels(Check):
    """The model that served is one of these. A * stands for any text."""

    value: Texts

    def evaluate(self, attempt: Attempt) -> Outcome:
        if not attempt.model:
            return undecided("The served model is unknown.")
        for served in attempt.model.split(" + "):
            if not any(fnmatchcase(served, allowed) for allowed in self.value):
                return violated(f"It was served by {served}, and only {listed(self.value)} may serve.")
        return PASSED
