"""A run's figures. Pages, commands and reports all get them from here."""

from collections import Counter
from fractions import Fraction

from promptreg.model.run import Cost, Counts, Latency, ScoreSummary, Summary
from promptreg.stats import intervals
from promptreg.store.database import Database


def steady(value: float) -> float:
    """Drops the last digits of a float sum, which depend on the order of its terms."""
    return float(f"{value:.12g}") if abs(value) > 1e-12 else 0.0


def summarize(db: Database, *, cases: str, checks: str, outcomes: str) -> Summary:
    """Takes table expressions, so that it serves a whole run and a part of one alike."""
    groups = db.rows(f"SELECT trials, passes, fails, ungraded, result, count(*) FROM {cases} GROUP BY ALL")
    case_counts: Counter[str] = Counter()
    trial_counts: Counter[str] = Counter()
    shapes: Counter[tuple[int, int]] = Counter()
    fractions: Counter[Fraction] = Counter()
    repeats: Counter[int] = Counter()
    for trials, passes, fails, ungraded, result, n in groups:
        case_counts[result] += n
        case_counts["ungraded"] += n * (ungraded == trials)
        case_counts["flaky"] += n * bool(passes and fails)
        trial_counts.update(
            {
                "pass": n * passes,
                "fail": n * fails,
                "incomplete": n * (trials - passes - fails),
                "ungraded": n * ungraded,
            }
        )
        shapes[trials, passes] += n
        fractions[Fraction(passes, trials)] += n
        repeats[trials] += n
    graded = trial_counts["pass"] + trial_counts["fail"] > 0
    cost, currency, costed, latencies, timed = db.row(
        f"""SELECT fsum(cost), max(currency), count(cost), quantile_cont(latency_ms, [0.5, 0.95]),
            count(latency_ms) FROM {outcomes}"""
    )
    scores = db.rows(
        f"""SELECT name, favg(score), stddev_samp(score) / sqrt(count(*)), count(*)
            FROM {checks} WHERE score IS NOT NULL GROUP BY name ORDER BY name"""
    )
    return Summary(
        cases=_counts(case_counts),
        trials=_counts(trial_counts),
        flaky=case_counts["flaky"],
        repeats=max(repeats, key=lambda trials: (repeats[trials], trials), default=0),
        pass_rate=intervals.pass_rate(fractions) if graded else None,
        pass_hat_k=intervals.pass_hat_k(shapes) if graded else [],
        scores={
            name: ScoreSummary(mean=steady(mean), stderr=stderr and steady(stderr), n=n)
            for name, mean, stderr, n in scores
        },
        cost=Cost(total=steady(cost), currency=currency, trials=costed) if costed else None,
        latency=Latency(median_ms=latencies[0], p95_ms=latencies[1], trials=timed) if timed else None,
    )


def _counts(results: Counter[str]) -> Counts:
    return Counts(
        total=results["pass"] + results["fail"] + results["incomplete"],
        passed=results["pass"],
        failed=results["fail"],
        incomplete=results["incomplete"],
        ungraded=results["ungraded"],
    )
