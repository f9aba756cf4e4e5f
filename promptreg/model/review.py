"""A blind review's plan, and the labels that raters give."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from pydantic import Field

from promptreg.model.record import Record
from promptreg.model.rubric import Rubric

TIE = "tie"
CANNOT_JUDGE = "cannot_judge"
UNREADABLE = "incomplete"  # an imported choice or a judge's reply that says nothing usable


class ReviewChoices(Record):
    """Fixed when the review starts, so that nobody can pick the question after seeing the answers."""

    cases: Literal["all", "ungraded", "regressed"] = "all"
    set: str | None = None
    sample: int | None = Field(default=None, ge=1)
    raters: int = Field(default=1, ge=1, le=15)
    question: Literal["better", "no-worse"] = "no-worse"
    margin: float = Field(default=0.05, gt=0, lt=0.5)
    judge: str | None = None  # whose verdicts, as they stand at the start, help it to stop sooner

    @property
    def threshold(self) -> float:
        """The win rate that the candidate has to be shown to exceed."""
        return 0.5 if self.question == "better" else 0.5 - self.margin


class ReviewPlan(Record):
    suite: str
    baseline: str | None  # a run revision; None when one run is graded alone
    candidate: str
    rubric: Rubric
    choices: ReviewChoices
    case_ids: list[str] | None  # None is every case
    seed: str
    by: str | None = None


@dataclass(frozen=True)
class Review:
    id: str
    plan: ReviewPlan
    started_at: datetime
    ended_at: datetime | None
    is_superseded: bool


class Answer(Record):
    """A preference's value is the digest of the chosen output, never a side. Other answers name their output."""

    criterion: str
    value: str | int
    output: str | None = None


class Label(Record):
    rater: str
    kind: Literal["human", "judge"] = "human"
    answers: list[Answer] = Field(default=[])
    comment: str | None = None
    flagged: bool = False
    first: str | None = None  # the digest of the output that was shown first
    origin: Literal["page", "workbook", "import", "judge"] = "page"
    adjudicates: bool = False
    saw_sides: bool = False
    consistent: bool | None = None  # whether a judge said the same in both orders
    supersedes: str | None = None
