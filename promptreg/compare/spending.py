"""The change in cost and latency, on the cases for which both sides measured it."""

from dataclasses import dataclass

from promptreg.compare.comparison import Comparison


@dataclass(frozen=True)
class Growth:
    baseline: float
    candidate: float
    cases: int

    @property
    def fraction(self) -> float | None:
        if not self.baseline:
            return None if self.candidate else 0.0
        return round(self.candidate / self.baseline - 1, 12)


def cost_growth(comparison: Comparison) -> Growth | None:
    """Of the mean cost of a trial."""
    before, after = (summary.cost for summary in comparison.summaries.values())
    if not before or not after or len({before.currency, after.currency} - {None}) > 1:
        return None
    return _growth(comparison, "cost", "favg(cost)")


def latency_growth(comparison: Comparison) -> Growth | None:
    """Of the 95th percentile."""
    if not all(summary.latency for summary in comparison.summaries.values()):
        return None
    return _growth(comparison, "latency_ms", "quantile_cont(latency_ms, 0.95)")


def _growth(comparison: Comparison, column: str, figure: str) -> Growth | None:
    before, after = (
        f"SELECT case_id, {column} FROM {comparison.workspace.tables(run.revision).outcomes} WHERE {column} IS NOT NULL"
        for run in (comparison.baseline, comparison.candidate)
    )
    baseline, candidate, cases = comparison.db.row(
        f"""WITH b AS ({before}), c AS ({after}), shared AS (
                SELECT case_id FROM {comparison.pairs} SEMI JOIN b USING (case_id) SEMI JOIN c USING (case_id)
                WHERE "group" <> 'edited')
            SELECT (SELECT {figure} FROM b SEMI JOIN shared USING (case_id)),
                (SELECT {figure} FROM c SEMI JOIN shared USING (case_id)), (SELECT count(*) FROM shared)"""
    )
    return Growth(baseline, candidate, cases) if cases else None
