"""Figures in plain words, the same in the terminal, on the pages and in reports."""

import json
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime

from promptreg.model.run import Cost, Counts, Estimate, Latency, ScoreSummary, Summary
from promptreg.model.trial import ToolCall

NOT_RECORDED = "not recorded"


def plural(count: int, noun: str, many: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else many or noun + 's'}"


def verb(count: int, one: str, many: str) -> str:
    return one if count == 1 else many


def listed(names: Sequence[str], most: int = 5) -> str:
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def percent(rate: float | None) -> str:
    """Never rounds to 0% or 100% a rate that is neither."""
    if rate is None:
        return "undefined"
    if 0 < rate < 0.0005:
        return "<0.1%"
    return ">99.9%" if 0.9995 <= rate < 1 else f"{rate:.1%}"


def number(value: float | None, *, signed: bool = False) -> str:
    if value is None:
        return "undefined"
    sign = "+" if signed and value else ""
    return format(value, f"{sign},.0f" if abs(value) >= 1000 else f"{sign}.3g").replace("-", "−")


def coefficient(value: float | None) -> str:
    return "undefined" if value is None else f"{value:.4f}".replace("-", "−")


def points(fraction: float, *, signed: bool = False) -> str:
    digits = 3 if 0 < abs(fraction) < 0.0005 else 1
    sign = "+" if signed and fraction else ""
    return f"{fraction * 100:{sign}.{digits}f} points".replace("-", "−")


def date(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y-%m-%d %H:%M} UTC"


def outcomes(counts: Counts) -> str:
    """Such as "41 of 50 pass, 6 fail, 3 incomplete"."""
    if counts.ungraded and counts.incomplete == counts.total:
        rest = counts.total - counts.ungraded
        return f"{counts.ungraded:,} of {counts.total:,} ungraded" + (
            f", {rest:,} incomplete" if rest else ""
        )
    ungraded = f" ({counts.ungraded:,} ungraded)" if counts.ungraded else ""
    return (
        f"{counts.passed:,} of {counts.total:,} pass, {counts.failed:,} fail, "
        f"{counts.incomplete:,} incomplete{ungraded}"
    )


def pass_counts(summary: Summary) -> str:
    trials, cases = summary.trials, summary.cases
    if trials.total == cases.total:
        return outcomes(cases)
    return outcomes(trials).replace(f"of {trials.total:,}", f"of {trials.total:,} trials", 1) + (
        f"; {plural(cases.total, 'case')}"
        + ", weighed equally" * (trials.total != cases.total * summary.repeats)
    )


def pass_rate(summary: Summary) -> str:
    return percent(summary.pass_rate.estimate) if summary.pass_rate else "no pass rate"


def rate_range(rate: Estimate) -> str:
    return f"{percent(rate.low)} to {percent(rate.high)}"


def difference_range(difference: Estimate) -> str:
    def end(value: float | None) -> str:
        return "unknown" if value is None else f"{points(abs(value))} {'worse' if value < 0 else 'better'}"

    return f"could be anywhere from {end(difference.low)} to {end(difference.high)}"


def difference(change: Estimate | None) -> str:
    if change is None:
        return "undefined: no pair is graded and complete on both sides"
    return (
        f"{points(change.estimate, signed=True)} on {plural(change.n, 'complete pair')}; "
        f"{difference_range(change)}"
    )


def score_difference(change: Estimate) -> str:
    text = f"{number(change.estimate, signed=True)} on {plural(change.n, 'pair')}"
    if change.low is None:
        return f"{text}; too few for an interval"
    few = " (under 30 pairs, so the interval is rough)" if change.n < 30 else ""
    return f"{text}; could be {number(change.low, signed=True)} to {number(change.high, signed=True)}{few}"


def score_change(before: ScoreSummary, after: ScoreSummary, change: Estimate) -> str:
    return (
        f"mean {number(before.mean)} ({plural(before.n, 'case')}) to {number(after.mean)} "
        f"({plural(after.n, 'case')}); {score_difference(change)}"
    )


def money(amount: float | None, currency: str | None) -> str:
    if amount is None:
        return NOT_RECORDED
    figure = f"{amount:,.2f}" if amount >= 1 or not amount else f"{amount:.8f}".rstrip("0")
    if 1e-4 <= amount < 1:
        figure = f"{amount:.3g}"
    return f"{figure} {currency}" if currency else figure


def duration(milliseconds: float | None) -> str:
    if milliseconds is None:
        return NOT_RECORDED
    return f"{milliseconds:,.0f} ms" if milliseconds < 1000 else f"{milliseconds / 1000:,.2f} s"


def cost(total: Cost | None, trials: int) -> str:
    if total is None:
        return NOT_RECORDED
    return f"{money(total.total, total.currency)} ({total.trials:,} of {plural(trials, 'trial')})"


def latency(measured: Latency | None, trials: int) -> str:
    if measured is None:
        return NOT_RECORDED
    return (
        f"median {duration(measured.median_ms)}, p95 {duration(measured.p95_ms)} "
        f"({measured.trials:,} of {plural(trials, 'trial')})"
    )


def growth(fraction: float | None) -> str:
    return "not comparable" if fraction is None else f"{fraction:+.1%}".replace("-", "−")


def tool_call(call: ToolCall) -> str:
    """Such as issue_refund(order="5678", amount=600)."""
    arguments = call["arguments"]
    if not isinstance(arguments, dict):
        return f"{call['name']}({json.dumps(arguments, ensure_ascii=False)})"
    named = (f"{name}={json.dumps(value, ensure_ascii=False)}" for name, value in arguments.items())
    return f"{call['name']}({', '.join(named)})"


def groups(counts: Mapping[str, int]) -> str:
    named = ", ".join(f"{count:,} {group.replace('_', ' ')}" for group, count in counts.items() if count)
    return f"{named or 'none'}, of {plural(sum(counts.values()), 'case')}"


def calibrations(by_check: Mapping[str, str]) -> str:
    return "; ".join(f"{check}: {words}" for check, words in by_check.items())


def share(count: int, of: int) -> str:
    return f"{count:,} of {of:,} ({percent(count / of)})" if of else "–"
