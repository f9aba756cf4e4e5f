"""What a person, or fresh trials, made of a regressed case."""

from typing import Literal

from pydantic import Field

from promptreg.model.record import Record

Finding = Literal["confirmed", "noise", "accepted", "wrong-test"]
Cause = Literal["prompt", "model", "tool-schema", "retrieval", "memory", "policy", "judge", "harness"]
FollowUp = Literal["update-expectation", "add-safety-rule", "add-tool-rule", "add-to-gate"]
FINDING_WORDS = {
    "confirmed": "confirmed",
    "noise": "noise",
    "accepted": "accepted change",
    "wrong-test": "wrong test",
}


class Triage(Record):
    case: str
    check: str | None = None  # None is the case itself, where no single check regressed
    finding: Finding | None  # None opens the case again
    cause: Cause | None = None
    note: str | None = None
    follow_ups: list[FollowUp] = Field(default=[])
    by: str = Field(min_length=1)
    applies_to: str  # a digest of the case's definition and of the two variants


class TriageFile(Record):
    triage: list[Triage]


class Rerun(Record):
    """Fresh trials of one regressed case on both sides."""

    case: str
    outcome: Literal["confirmed", "noise", "open"]
    rounds: int
    baseline_passes: int
    candidate_passes: int
    broken: list[str] = Field(default=[])  # hard checks that the candidate broke in these trials

    def in_words(self) -> str:
        return (
            f"{'still open' if self.outcome == 'open' else self.outcome}: baseline {self.baseline_passes} of "
            f"{self.rounds}, candidate {self.candidate_passes} of {self.rounds}"
        )


class Confirmation(Record):
    reruns: list[Rerun]
    runs: list[str]  # the revisions that hold the fresh trials, the candidate's last
    baseline_variant: str | None = None  # its digest
