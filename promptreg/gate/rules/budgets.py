"""Ceilings on cost and latency, and on their growth."""

from collections.abc import Callable, Iterator
from functools import partial

from promptreg.compare.comparison import Comparison
from promptreg.compare.spending import Growth, cost_growth, latency_growth
from promptreg.gate.evidence import Evidence
from promptreg.gate.findings import Finding, Standing
from promptreg.phrases import NOT_RECORDED, duration, growth, money, percent, plural

Show = Callable[[float], str]


def cost(evidence: Evidence) -> Iterator[Finding]:
    spent = evidence.comparison.summaries["candidate"].cost
    show = partial(money, currency=spent.currency if spent else None)
    measured = (spent.total, spent.trials) if spent else None
    yield from _ceiling(evidence, "max_cost", "The total cost", measured, show)
    yield from _growth(evidence, "max_cost_growth", "The cost of a trial", cost_growth, "cost", show)


def latency(evidence: Evidence) -> Iterator[Finding]:
    timed = evidence.comparison.summaries["candidate"].latency
    measured = (timed.p95_ms, timed.trials) if timed else None
    yield from _ceiling(evidence, "max_p95_latency_ms", "The p95 latency", measured, duration)
    yield from _growth(evidence, "max_latency_growth", "The p95 latency", latency_growth, "latency", duration)


def _standing(evidence: Evidence, is_over: bool, unmeasured: int) -> Standing:
    return "blocked" if is_over else "incomplete" if unmeasured > evidence.rules.max_incomplete else "met"


def _ceiling(
    evidence: Evidence, rule: str, what: str, measured: tuple[float, int] | None, show: Show
) -> Iterator[Finding]:
    if (limit := getattr(evidence.rules, rule)) is None:
        return
    trials = evidence.comparison.summaries["candidate"].trials.total
    if measured is None:
        yield Finding(
            rule,
            "incomplete",
            f"{what} has a ceiling, but is {NOT_RECORDED}.",
            show(limit),
            f"0 of {plural(trials, 'trial')}",
        )
        return
    value, covered = measured
    observed = f"{show(value)} ({covered:,} of {plural(trials, 'trial')})"
    status = _standing(evidence, value > limit, trials - covered)
    yield Finding(
        rule,
        status,
        f"{what} is {observed}, and its ceiling {show(limit)}.",
        show(limit),
        observed,
        remedy="Record it for every trial." if status == "incomplete" else "",
    )


def _growth(
    evidence: Evidence,
    rule: str,
    what: str,
    measure: Callable[[Comparison], Growth | None],
    figure: str,
    show: Show,
) -> Iterator[Finding]:
    limit = getattr(evidence.rules, rule)
    if limit is None and evidence.stage != "canary":
        return
    change, total = measure(evidence.comparison), evidence.comparison.total
    allowed = "" if limit is None else f"+{percent(limit)}"
    if change is None:
        message = f"{what} cannot be compared: it is not recorded alike on both sides."
        yield Finding(
            rule, "note" if limit is None else "incomplete", message, allowed, f"0 of {plural(total, 'case')}"
        )
        return
    covered = f"{change.cases:,} of {plural(total, 'case')}"
    observed = f"{show(change.baseline)} to {show(change.candidate)}, {growth(change.fraction)} ({covered})"
    if limit is None:
        yield Finding(rule, "note", f"{what} went from {observed}.", allowed, observed)
        return
    unmeasured, trials = max(
        (side.trials.total - getattr(side, figure).trials, side.trials.total)
        for side in evidence.comparison.summaries.values()
    )
    observed += (
        f", with {unmeasured:,} of {plural(trials, 'trial')} not measured on one side" if unmeasured else ""
    )
    is_over = change.fraction is None or change.fraction > limit
    status = _standing(evidence, is_over, max(unmeasured, total - change.cases))
    yield Finding(
        rule, status, f"{what} went from {observed}, and may grow by {percent(limit)}.", allowed, observed
    )
