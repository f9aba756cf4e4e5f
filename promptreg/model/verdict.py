"""A person's decision, with the evidence as it stood. It is not a deployment."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from promptreg.model.digests import short
from promptreg.model.record import Record

Choice = Literal["keep", "revise", "reject"]


class VerdictRecord(Record):
    choice: Choice
    by: str
    reason: str
    override: bool  # kept against a gate that did not pass
    suite: str
    gate: dict[str, Any]  # the gate's JSON: revisions, the policy and its digest, reasons and every count
    evidence: list[str]  # ids of the labels, reviews, triage and re-runs relied on
    supersedes: str | None = None


@dataclass(frozen=True)
class Verdict:
    id: str
    at: datetime
    record: VerdictRecord
    is_superseded: bool

    def side(self, side: str) -> dict[str, Any]:
        figures: dict[str, Any] = self.record.gate["comparison"][side]
        return figures

    @property
    def word(self) -> str:
        return self.record.choice + (" (override)" if self.record.override else "")

    def as_it_stood(self) -> str:
        gate = self.record.gate
        sides = [
            f"{name.capitalize()} {short(run['run_revision'])}: {counts['pass']:,} of {counts['total']:,} cases pass, "
            f"{counts['fail']:,} fail, {counts['incomplete']:,} incomplete."
            for name in ("baseline", "candidate")
            for run in [self.side(name)]
            for counts in [run["cases"]]
        ]
        pairs = ", ".join(
            f"{n:,} {group.replace('_', ' ')}" for group, n in gate["comparison"]["pairs"].items() if n
        )
        reviews = [
            f"{'Labels, outside any review' if review['state'] == 'no review' else 'Blind review'}: {review['tally']}."
            for review in gate["reviews"]
        ]
        triage = [f"Triaged: {len({entry['case'] for entry in gate['triage']}):,}."] if gate["triage"] else []
        stage = f" at stage {gate['stage']}" if gate["stage"] else ""
        said = f"The gate said {gate['status']}{stage}, by {gate['policy']['description']}."
        dataset = f"Dataset {short(self.side('candidate')['dataset_revision'])}."
        return " ".join([said, *sides, f"Pairs: {pairs or 'none'}.", *reviews, *triage, dataset])

    def to_json(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "at": self.at.isoformat(),
            "superseded": self.is_superseded,
            **self.record.model_dump(),
        }
