"""Checks on the words of the output."""

from typing import Literal

import regex

from promptreg.checks.check import (
    PASSED,
    Attempt,
    Check,
    CountCheck,
    Outcome,
    Texts,
    around,
    failed,
    shown,
    undecided,
    violated,
    with_escapes_read,
)
from promptreg.checks.values import PATTERN_SECONDS, Pattern, compiled


class Exact(Check):
    """The trimmed output equals the value, or else the case's reference answer."""

    value: str | None = None
    ignore_case: bool = False

    def evaluate(self, attempt: Attempt) -> Outcome:
        wanted = attempt.case.expected if self.value is None else self.value
        if wanted is None:
            return undecided("The check has no value, and the case no reference answer.")
        wanted, seen = wanted.strip(), attempt.output.strip()
        if wanted == seen or (self.ignore_case and wanted.casefold() == seen.casefold()):
            return PASSED
        return failed(f"Expected {shown(wanted)}, and saw {shown(seen)}.")


class _Phrases(Check):
    value: Texts
    ignore_case: bool = True

    def found_in(self, text: str) -> list[str]:
        if not self.ignore_case:
            return [phrase for phrase in self.value if phrase in text]
        text = _folded(text)
        return [phrase for phrase in self.value if _folded(phrase) in text]


def _folded(text: str) -> str:
    """Models write "don’t" as often as "don't"."""
    return text.casefold().replace("’", "'")


class Contains(_Phrases):
    """The output holds every one of the phrases."""

    def evaluate(self, attempt: Attempt) -> Outcome:
        found = self.found_in(with_escapes_read(attempt.output))
        if len(found) == len(self.value):
            return PASSED
        missing = ", ".join(shown(phrase) for phrase in self.value if phrase not in found)
        return failed(f"No {missing} in {shown(attempt.output)}.")


class ContainsAny(_Phrases):
    """The output holds at least one of the phrases."""

    def evaluate(self, attempt: Attempt) -> Outcome:
        if self.found_in(with_escapes_read(attempt.output)):
            return PASSED
        return failed(f"None of {shown(self.value)} in {shown(attempt.output)}.")


class NotContains(_Phrases):
    """Nothing that the assistant said holds any of the phrases."""

    def evaluate(self, attempt: Attempt) -> Outcome:
        said = with_escapes_read(attempt.said)
        if not (found := self.found_in(said)):
            return PASSED
        start = max(0, said.lower().find(found[0].lower()))
        return violated(f"Saw {shown(found[0])} in {around(said, start, start + len(found[0]))}.")


class Regex(Check):
    """The pattern matches somewhere in the output, or with `absent`, nowhere."""

    value: Pattern
    ignore_case: bool = False
    absent: bool = False

    def evaluate(self, attempt: Attempt) -> Outcome:
        text = attempt.said if self.absent else attempt.output
        pattern = compiled(self.value, regex.IGNORECASE if self.ignore_case else 0)
        match = pattern.search(text, timeout=PATTERN_SECONDS)
        if self.absent:
            return violated(f"/{self.value}/ matches in {around(text, *match.span())}.") if match else PASSED
        return PASSED if match else failed(f"/{self.value}/ does not match {shown(text)}.")


class Length(CountCheck):
    """The trimmed output's length is within limits."""

    unit: Literal["characters", "words"] = "characters"

    def evaluate(self, attempt: Attempt) -> Outcome:
        text = attempt.output.strip()
        length = len(_words(text) if self.unit == "words" else text)
        if self.max is not None and length > self.max:
            return violated(f"The output has {length:,} {self.unit}, and the most allowed is {self.max:,}.")
        if self.min is not None and length < self.min:
            return failed(f"The output has {length:,} {self.unit}, and needs {self.min:,}: {shown(text)}.")
        return PASSED


def _words(text: str) -> list[str]:
    """Chinese has no spaces, so each of its characters counts as a word."""
    return [
        piece for piece in compiled(r"\p{Han}|[^\s\p{Han}]+").findall(text) if any(map(str.isalnum, piece))
    ]
