"""The gate's rules. Each is a function from the evidence to its findings."""

from promptreg.gate.rules import (
    budgets,
    coverage,
    drift,
    drops,
    floors,
    invariants,
    judges,
    regressions,
    reviews,
    scores,
)

RULES = (
    invariants.hard_checks,
    invariants.first_priority,
    invariants.known_failures,
    coverage.same_cases,
    coverage.complete_results,
    coverage.declared_names,
    regressions.regressed_cases,
    drops.broad_drop,
    drops.declared_drop,
    floors.pass_rate_floors,
    floors.something_passes,
    scores.score_drops,
    scores.score_limits,
    budgets.cost,
    budgets.latency,
    reviews.blind_reviews,
    reviews.restarts,
    reviews.required_review,
    reviews.ungraded_pairs,
    judges.calibrated_judges,
    drift.served_model,
)
