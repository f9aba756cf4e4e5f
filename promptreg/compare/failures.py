"""The candidate's failures, gathered by check and reason."""

from dataclasses import dataclass

from promptreg.compare.comparison import Comparison


@dataclass(frozen=True)
class FailureGroup:
    check: str
    is_hard: bool
    reason: str | None  # of one of its cases; the others differ at most in numbers and quotations
    cases: int
    regressed: int
    examples: list[str]


def failure_groups(comparison: Comparison, most: int = 50) -> list[FailureGroup]:
    """Broken invariants first, then the largest."""
    trials = comparison.workspace.tables(comparison.candidate.revision).trials
    rows = comparison.db.rows(
        f"""WITH failing AS (FROM {comparison.all_pairs} WHERE c_failed IS NOT NULL AND (selected OR c_broken IS NOT NULL)),
            results AS (SELECT case_id, unnest(list_filter(checks, lambda c: c.result = 'fail')) AS c
                FROM {trials} SEMI JOIN failing USING (case_id)),
            by_case AS (
                SELECT case_id, c.name, has(c_broken, c.name) AS hard, has(regressed_checks, c.name) AS regressed,
                    min(c.reason) AS reason
                FROM results JOIN failing USING (case_id) WHERE has(c_failed, c.name) GROUP BY ALL)
            SELECT name, hard, arg_min(reason, case_id), count(*), count(*) FILTER (regressed), min(case_id, 5)
            FROM by_case GROUP BY name, hard, regexp_replace(reason, '"[^"]*"|[0-9]+', '', 'g')
            ORDER BY hard DESC, count(*) DESC, name, 3 LIMIT $most""",
        most=most,
    )
    return [FailureGroup(*row) for row in rows]
