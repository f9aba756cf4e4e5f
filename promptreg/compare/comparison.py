"""A comparison and its figures."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

from promptreg.compare.pairing import GROUPS, Scope, create_pairs
from promptreg.model.run import Estimate, Run, Summary
from promptreg.stats import intervals
from promptreg.store.database import as_texts
from promptreg.store.summary import steady, summarize
from promptreg.store.workspace import Workspace

if TYPE_CHECKING:
    import pandas as pd

Side = Literal["baseline", "candidate"]
SIDES: tuple[Side, Side] = ("baseline", "candidate")
GRADED = """complete AND "group" <> 'ungraded'"""
KEPT = "case_id NOT IN (SELECT unnest(texts($without)))"


@dataclass(frozen=True)
class ScoreChange:
    difference: Estimate
    stderr: float | None
    higher: int
    same: int
    lower: int


class Comparison:
    """`pairs` and `all_pairs` are SQL tables: the cases in scope, and every case."""

    def __init__(
        self, workspace: Workspace, baseline: Run, candidate: Run, scope: Scope | None = None
    ) -> None:
        self.workspace, self.db = workspace, workspace.db
        self.baseline, self.candidate, self.scope = baseline, candidate, scope or Scope()
        self.all_pairs = self.db.drop_with(self, create_pairs(workspace, baseline, candidate, self.scope))
        self.pairs = self.all_pairs if self.scope.sets is None else f"(FROM {self.all_pairs} WHERE selected)"

    def run(self, side: Side) -> Run:
        return self.baseline if side == "baseline" else self.candidate

    def case_ids(self, where: str, **parameters: Any) -> list[str]:
        return self.db.column(
            f"SELECT case_id FROM {self.pairs} WHERE {where} ORDER BY case_id", **parameters
        )

    @cached_property
    def groups(self) -> dict[str, int]:
        return dict.fromkeys(GROUPS, 0) | dict(
            self.db.rows(f'SELECT "group", count(*) FROM {self.pairs} GROUP BY 1')
        )

    @cached_property
    def broken(self) -> dict[str, list[str]]:
        """For each hard check, the cases in which the candidate broke it. A stage hides none."""
        return dict(
            self.db.rows(
                f"""SELECT name, list(case_id ORDER BY case_id)
                FROM (SELECT case_id, unnest(c_broken) AS name FROM {self.all_pairs}) GROUP BY name ORDER BY name"""
            )
        )

    @property
    def total(self) -> int:
        return sum(self.groups.values())

    @cached_property
    def summaries(self) -> dict[Side, Summary]:
        return {side: self._summary(side) for side in SIDES}

    def _summary(self, side: Side) -> Summary:
        run, s = self.run(side), side[0]
        (failing,) = self.db.row(f"SELECT count(*) FROM {self.pairs} WHERE {s}_result = 'fail'")
        if self.scope.sets is None and failing == run.manifest.summary.cases.failed:
            return run.manifest.summary
        tables = self.workspace.tables(run.revision)
        columns = ", ".join(
            f"{s}_{name} AS {name}" for name in ("trials", "passes", "fails", "ungraded", "result")
        )
        return summarize(
            self.db,
            cases=f"(SELECT {columns} FROM {self.pairs} WHERE {s}_trials IS NOT NULL)",
            checks=f"(FROM {tables.checks} SEMI JOIN {self.pairs} USING (case_id))",
            outcomes=f"(FROM {tables.outcomes} SEMI JOIN {self.pairs} USING (case_id))",
        )

    def differences(self, without: Collection[str] = ()) -> Counter[Fraction]:
        """How many graded, complete pairs have each difference of pass fractions."""
        rows = self.db.rows(
            f"""SELECT b_passes, b_trials, c_passes, c_trials, count(*) FROM {self.pairs}
                WHERE {GRADED} AND {KEPT} GROUP BY ALL""",
            without=as_texts(without),
        )
        differences: Counter[Fraction] = Counter()
        for b_passes, b_trials, c_passes, c_trials, count in rows:
            differences[Fraction(c_passes, c_trials) - Fraction(b_passes, b_trials)] += count
        return differences

    @cached_property
    def difference(self) -> Estimate | None:
        return intervals.paired_difference(self.differences())

    @cached_property
    def differently_judged(self) -> list[str]:
        """Checks whose scores come from different judges or rubrics on the two sides, and are not compared."""
        before, after = self.baseline.manifest.judges, self.candidate.manifest.judges
        return sorted(name for name in before.keys() & after.keys() if before[name] != after[name])

    @cached_property
    def score_pairs(self) -> str:
        """A table of each case's scores, `b` and `c`. Only a `comparable` row enters a difference."""
        table = self.db.new_name("scores")
        before, after = (
            f"(SELECT case_id, name, score FROM {self.workspace.tables(run.revision).checks} WHERE score IS NOT NULL)"
            for run in (self.baseline, self.candidate)
        )
        self.db.run(
            f"""CREATE TABLE {table} AS
                SELECT case_id, name, b.score AS b, c.score AS c, round(c.score - b.score, 12) AS change,
                    complete AND change IS NOT NULL AND NOT has(texts($unlike), name) AS comparable
                FROM {before} b FULL JOIN {after} c USING (case_id, name) JOIN {self.pairs} USING (case_id)""",
            unlike=as_texts(self.differently_judged),
        )
        return self.db.drop_with(self, table)

    def score_changes(self, without: Collection[str] = ()) -> dict[str, ScoreChange]:
        if not self.baseline.manifest.summary.scores.keys() & self.candidate.manifest.summary.scores.keys():
            return {}
        rows = self.db.rows(
            f"""SELECT name, count(*), fsum(change), fsum(change * change), stddev_samp(change) / sqrt(count(*)),
                    count(*) FILTER (change > 0), count(*) FILTER (change = 0), count(*) FILTER (change < 0)
                FROM {self.score_pairs} WHERE comparable AND {KEPT} GROUP BY name ORDER BY name""",
            without=as_texts(without),
        )
        changes = {}
        for name, n, total, squares, stderr, *directions in rows:
            stderr = stderr and steady(stderr)
            span = dict(self.scope.score_spans).get(name) or self.candidate.listing.score_span(name)
            padded = intervals.padded_difference(n, steady(total), steady(squares), span) if span else None
            difference = padded or intervals.t_interval(n, steady(total / n), stderr)
            changes[name] = ScoreChange(difference, stderr, *directions)
        return changes

    @cached_property
    def scores(self) -> dict[str, ScoreChange]:
        return self.score_changes()

    def directions(self, score: str) -> str:
        """Such as "12 better, 30 same, 8 worse"."""
        change = self.scores[score]
        better, worse = (
            (change.lower, change.higher)
            if score in self.scope.lower_is_better
            else (change.higher, change.lower)
        )
        return f"{better:,} better, {change.same:,} same, {worse:,} worse"

    def to_frame(self) -> "pd.DataFrame":
        """A row for each case: its group, and each side's result and counts."""
        sides = ", ".join(
            f"{side[0]}_{column}{cast} AS {side}_{column}"
            for side in SIDES
            for column, cast in (("result", "::VARCHAR"), ("passes", ""), ("fails", ""), ("trials", ""))
        )
        return self.db.frame(
            f"""SELECT case_id, "group"::VARCHAR AS "group", "set", type, priority, tags, {sides}, regressed_checks,
                c_broken AS broken_hard_checks FROM {self.pairs} ORDER BY case_id"""
        )

    def to_json(self) -> dict[str, Any]:
        return {
            **{side: self.run(side).to_json(self.summaries[side]) for side in SIDES},
            "pairs": self.groups,
            "broken_hard_checks": self.broken,
            "differently_judged": self.differently_judged,
            "difference": self.difference and self.difference.model_dump(),
            "scores": {
                name: change.difference.model_dump()
                | {"higher": change.higher, "same": change.same, "lower": change.lower}
                for name, change in self.scores.items()
            },
        }
