"""What a person says about a file's scores: their scale, the pass mark, and who gave them."""

import re
from dataclasses import dataclass
from math import isfinite

from promptreg.errors import PromptregError
from promptreg.model.trial import CheckResult

_NUMBER = r"\s*(-?\d+(?:\.\d+)?)\s*"


@dataclass(frozen=True)
class Scoring:
    scale: tuple[float, float] | None = None
    pass_at: float | None = None
    rater: str | None = None

    def __post_init__(self) -> None:
        if self.pass_at is not None and not (isfinite(self.pass_at) and self._holds(self.pass_at)):
            raise PromptregError(f"--pass-at {self.pass_at:g} is not on the scale.")

    def _holds(self, score: float) -> bool:
        return self.scale is None or self.scale[0] <= score <= self.scale[1]

    def on_scale(self, score: float | None) -> float | None:
        if self.scale and score is not None and not self._holds(score):
            raise ValueError(
                f"the score {score:g} is outside the scale {self.scale[0]:g}..{self.scale[1]:g}."
            )
        return score

    def grade(self, check: CheckResult) -> None:
        """Gives a result to a score that has none."""
        if check.get("result") is None:
            score = self.on_scale(check.get("score"))
            if self.pass_at is not None:
                check["result"] = (
                    "incomplete" if score is None else "pass" if score >= self.pass_at else "fail"
                )


def parse_scale(text: str | None) -> tuple[float, float] | None:
    if not text:
        return None
    match = re.fullmatch(rf"{_NUMBER}(?:\.\.|-|–|~|to){_NUMBER}", text)
    if not match or float(match[1]) >= float(match[2]):
        raise PromptregError(
            f'--scale takes the lowest and the highest score, such as 1..5, and got "{text}".'
        )
    return float(match[1]), float(match[2])
