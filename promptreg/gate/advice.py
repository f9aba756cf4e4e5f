"""The gate's result in a lead's words: what to do, and how far the evidence reaches."""

from collections.abc import Sequence
from typing import NamedTuple

from promptreg.gate.evidence import Evidence
from promptreg.gate.findings import Finding, Status
from promptreg.model.policy import ScoreRule
from promptreg.phrases import number, percent, plural, points, verb
from promptreg.review.tally import PreferenceTally
from promptreg.stats.intervals import cases_to_show, padded_difference


class Suggestion(NamedTuple):
    word: str
    why: str


def reach(evidence: Evidence) -> str:
    """Such as "on these 120 cases, of which 6 fail on both sides; rules out a drop above 3.2 points"."""
    comparison = evidence.comparison
    failing = comparison.groups["both_fail"]
    parts = ["on this 1 case" if comparison.total == 1 else f"on these {comparison.total:,} cases"]
    if (difference := evidence.difference) and difference.low is not None:
        parts[0] += f", of which {failing:,} {verb(failing, 'fails', 'fail')} on both sides"
        ruled_out = f"a drop above {points(-difference.low)}" if difference.low < 0 else "any drop"
        return f"{parts[0]}; rules out {ruled_out}"
    for status in evidence.reviews:
        counted = status.deciding
        if not isinstance(counted, PreferenceTally):
            parts.append(f"by people's labels, {counted.in_words()}")
        elif rate := counted.win_rate:
            parts.append(
                f"people's labels on {plural(rate.n, 'pair')} put its win rate at {percent(rate.low)} to {percent(rate.high)}"
            )
    for name, change in comparison.scores.items():
        low, high = (number(end, signed=True) for end in (change.difference.low, change.difference.high))
        parts.append(
            f'the score "{name}" changed by {low} to {high} on {plural(change.difference.n, "pair")}'
        )
    return "; ".join(parts)


def _gains(evidence: Evidence) -> list[str]:
    """The measures whose whole interval is on the better side."""
    gains = []
    if (difference := evidence.comparison.difference) and (difference.low or 0) > 0:
        gains.append("the pass rate")
    for name, change in evidence.comparison.scores.items():
        lower_is_better = evidence.rules.scores.get(name, ScoreRule()).lower_is_better
        if (change.difference.high or 0) < 0 if lower_is_better else (change.difference.low or 0) > 0:
            gains.append(f'the score "{name}"')
    for status in evidence.reviews:
        counted, review = status.deciding, status.board.review
        if review and status.outcome.state in ("cleared", "graded") and status.board.size:
            estimate, even = (
                (counted.win_rate, 0.5) if isinstance(counted, PreferenceTally) else (counted.difference, 0)
            )
            asked_better = status.board.stopping and review.plan.choices.question == "better"
            if asked_better or (estimate and (estimate.low or 0) > even):
                gains.append("the blind review")
    return gains


def suggest(evidence: Evidence, status: Status, findings: Sequence[Finding]) -> Suggestion:
    if status == "blocked":
        return Suggestion("advise against", "It breaks a rule that the release must meet.")
    if status == "incomplete":
        return Suggestion("get more evidence", "Results are missing, and missing evidence is never a pass.")
    gains = " and ".join(_gains(evidence))
    worsened = (
        evidence.regressions["open"]
        or evidence.set_aside
        or any(
            finding.rule.endswith(("score_drop", "regressed_cases", "significant_drop"))
            and finding.status != "met"
            for finding in findings
        )
    )
    if gains and worsened:
        return Suggestion("weigh it", f"It is better on {gains}, and has regressions.")
    if status == "needs-review":
        return Suggestion("get more evidence", "A question is still open.")
    if gains:
        return Suggestion("adopt", f"It is clearly better on {gains}, and nothing regressed.")
    if worsened:
        return Suggestion(
            "equivalent",
            "What got worse is within the declared limits or was accepted. Decide on cost or simplicity.",
        )
    return Suggestion("equivalent", "No difference was shown. Decide on cost or simplicity.")


def what_it_can_show(evidence: Evidence) -> str:
    caveat = "No finite set proves anything about inputs that it does not hold."
    if not evidence.difference:
        return f"No pair is graded and complete, so these runs say nothing about the pass rate. {caveat}"
    n = evidence.difference.n
    best = padded_difference(n, 0, 0)
    smallest = -best.low if best and best.low else 1
    finer = next((margin for margin in (0.1, 0.05, 0.02, 0.01) if margin < smallest), None)
    more = f" Ruling out {points(finer)} takes at least {cases_to_show(finer):,}." if finer else ""
    return f"With identical results, {plural(n, 'pair')} could rule out a drop above {points(smallest)}, and no smaller one.{more} {caveat}"
