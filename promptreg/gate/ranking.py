"""Several candidates against one baseline: quality beside cost."""

from collections.abc import Sequence
from dataclasses import dataclass

from promptreg import phrases
from promptreg.compare.spending import Growth, cost_growth, latency_growth
from promptreg.gate.findings import REASONS
from promptreg.gate.gate import Gate


@dataclass(frozen=True)
class Ranked:
    gate: Gate
    cost: Growth | None
    latency: Growth | None

    def in_words(self) -> dict[str, str]:
        comparison = self.gate.comparison
        spending = {
            title: f"{phrases.growth(change.fraction)} on {phrases.plural(change.cases, 'case')}"
            if change
            else phrases.NOT_RECORDED
            for title, change in (("Cost of a trial", self.cost), ("p95 latency", self.latency))
        }
        return {
            "Candidate": comparison.candidate.name,
            "Gate": self.gate.status,
            "Counts": phrases.pass_counts(comparison.summaries["candidate"]),
            "Difference": phrases.difference(comparison.difference),
            **spending,
        }


def rank(gates: Sequence[Gate]) -> list[Ranked]:
    """By the gate's status first, so that no gain outranks a broken invariant; then by quality, then by cost."""

    def place(entry: Ranked) -> tuple[int, float, float]:
        difference, growth = entry.gate.comparison.difference, entry.cost.fraction if entry.cost else None
        status = ["no-regression", *reversed(REASONS)].index(entry.gate.status)
        return status, -difference.estimate if difference else 2, float("inf") if growth is None else growth

    return sorted(
        (Ranked(gate, cost_growth(gate.comparison), latency_growth(gate.comparison)) for gate in gates),
        key=place,
    )
