"""A fall of the pass rate across many cases."""

from collections.abc import Iterator
from fractions import Fraction

from promptreg import phrases
from promptreg.gate.evidence import Evidence
from promptreg.gate.findings import Finding, Standing
from promptreg.model.run import Estimate
from promptreg.phrases import plural, points
from promptreg.stats.intervals import Histogram, cases_to_show
from promptreg.stats.significance import sign_flip_drop

# With the 1% that confirming single cases spends, false blocks stay within 5%.
ALPHA = 0.04
LARGE_DROP = 0.05


def _observed(difference: Estimate) -> str:
    return f"{points(difference.estimate, signed=True)} on {plural(difference.n, 'pair')}"


def _fell_over(difference: Estimate, limit: float) -> bool:
    return round(-difference.estimate, 12) > limit


def drop_findings(
    differences: Histogram,
    difference: Estimate,
    cases: list[str],
    *,
    what: str,
    prefix: str = "",
    margin_is_shown: bool = False,
) -> Iterator[Finding]:
    """Serves the runs' own checks and people's pass/fail labels alike."""
    p_value = sign_flip_drop(differences)
    observed = f"{_observed(difference)}, p = {p_value:.2g}"
    if p_value <= ALPHA:
        status: Standing = "note" if margin_is_shown else "blocked"
        message = f"{what} fell by more than chance explains: {observed}."
        yield Finding(f"{prefix}significant_drop", status, message, f"p above {ALPHA}", observed, cases)
    else:
        yield Finding(
            f"{prefix}significant_drop",
            "met",
            f"{what} did not fall significantly.",
            f"p above {ALPHA}",
            observed,
        )
    fell = _fell_over(difference, LARGE_DROP)
    yield Finding(
        f"{prefix}large_drop",
        "needs-review" if fell else "met",
        f"{what} {'fell' if fell else 'did not fall'} over {points(LARGE_DROP)}: {_observed(difference)}.",
        points(LARGE_DROP),
        _observed(difference),
        cases if fell else (),
        "Add cases or repeats, or triage the cases that fell.",
    )


def _fallen(evidence: Evidence) -> list[str]:
    if not any(difference < Fraction(0) for difference in evidence.differences):
        return []
    aside = set(evidence.set_aside)
    return [
        c
        for c in evidence.comparison.case_ids("complete AND c_passes * b_trials < b_passes * c_trials")
        if c not in aside
    ]


def broad_drop(evidence: Evidence) -> Iterator[Finding]:
    if evidence.difference:
        yield from drop_findings(
            evidence.differences,
            evidence.difference,
            _fallen(evidence),
            what="The pass rate",
            margin_is_shown=evidence.margin_is_shown,
        )


def declared_drop(evidence: Evidence) -> Iterator[Finding]:
    rules, difference = evidence.rules, evidence.difference
    for rule, limit in (("max_drop", rules.max_drop), ("margin", rules.margin)):
        if limit is not None and difference is None:
            yield Finding(
                rule,
                "incomplete",
                f"{rule} cannot be tested: no pair is graded and complete.",
                points(limit),
                "0 pairs",
            )
    if difference is None:
        return
    if rules.max_drop is not None:
        fell = _fell_over(difference, rules.max_drop)
        message = f"The pass rate moved {_observed(difference)}; the largest drop allowed is {points(rules.max_drop)}."
        yield Finding(
            "max_drop",
            "blocked" if fell else "met",
            message,
            points(rules.max_drop),
            _observed(difference),
            _fallen(evidence) if fell else (),
        )
    if rules.margin is not None:
        shown = evidence.margin_is_shown
        observed = phrases.difference(difference)
        yield Finding(
            "margin",
            "met" if shown else "needs-review",
            f"A drop of {points(rules.margin)} is {'' if shown else 'not '}ruled out: {observed}.",
            points(rules.margin),
            observed,
            remedy=f"Add cases. Even with identical results, this margin takes {cases_to_show(rules.margin):,}.",
        )
