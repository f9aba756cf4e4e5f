"""Where the difference comes from, and how each measure is spread."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from fractions import Fraction

from promptreg.compare.comparison import GRADED, SIDES, Comparison, Side
from promptreg.model.run import Estimate
from promptreg.stats.intervals import paired_difference
from promptreg.stats.significance import benjamini_hochberg, sign_flip_two_sided

DIMENSIONS = ("check", "set", "type", "tag")
MEASURES = {"Latency (ms)": "latency_ms", "Cost": "cost", "Output length (characters)": "output_length"}
_BINS = 30


@dataclass(frozen=True)
class Slice:
    name: str
    difference: Estimate
    stands_out: bool  # after allowing for the number of slices looked at


def slices(comparison: Comparison, dimension: str) -> list[Slice]:
    """Worst first."""
    pairs = f"(FROM {comparison.pairs} WHERE {GRADED})"
    if dimension == "check":
        before, after = (comparison.workspace.tables(comparison.run(side).revision).checks for side in SIDES)
        source = f"""SELECT name, b.passes, b.trials, c.passes, c.trials
            FROM {before} b JOIN {after} c USING (case_id, name) SEMI JOIN {pairs} USING (case_id)
            WHERE b.result IS NOT NULL AND c.result IS NOT NULL"""
    else:
        name = {"set": '"set"', "type": "type", "tag": "unnest(tags)"}[dimension]
        source = f"SELECT {name} AS name, b_passes, b_trials, c_passes, c_trials FROM {pairs}"
    differences: dict[str, Counter[Fraction]] = defaultdict(Counter)
    for name, b_passes, b_trials, c_passes, c_trials, count in comparison.db.rows(
        f"SELECT *, count(*) FROM ({source}) WHERE name IS NOT NULL GROUP BY ALL"
    ):
        differences[name][Fraction(c_passes, c_trials) - Fraction(b_passes, b_trials)] += count
    adjusted = benjamini_hochberg([sign_flip_two_sided(histogram) for histogram in differences.values()])
    found = [
        Slice(name, difference, p_value < 0.05)
        for (name, histogram), p_value in zip(differences.items(), adjusted, strict=True)
        if (difference := paired_difference(histogram))
    ]
    return sorted(found, key=lambda part: (part.difference.estimate, part.name))


@dataclass(frozen=True)
class Spread:
    start: float
    width: float
    counts: dict[Side, dict[int, int]]  # by bin


def spread(comparison: Comparison, measure: str, *, is_score: bool = False) -> Spread | None:
    """A histogram of each side on the same bins: of cases for a score, and of trials otherwise."""
    parts = []
    for side in SIDES:
        tables = comparison.workspace.tables(comparison.run(side).revision)
        column, table = (
            ("score", f"(FROM {tables.checks} WHERE name = $name)")
            if is_score
            else (MEASURES[measure], tables.outcomes)
        )
        parts.append(
            f"""SELECT '{side}' AS side, {column}::DOUBLE AS value FROM {table}
                SEMI JOIN {comparison.pairs} USING (case_id) WHERE {column} IS NOT NULL"""
        )
    rows = comparison.db.rows(
        f"""WITH measured AS ({" UNION ALL ".join(parts)}), bins AS (
                SELECT min(value) AS low, coalesce(nullif(max(value) - min(value), 0), 1) / {_BINS - 1} AS width
                FROM measured)
            SELECT low, width, side, round((value - low) / width)::INT, count(*) FROM measured, bins GROUP BY ALL""",
        name=measure,
    )
    counts = {side: {index: count for _, _, of, index, count in rows if of == side} for side in SIDES}
    return Spread(rows[0][0], rows[0][1], counts) if rows else None
