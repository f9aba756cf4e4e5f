"""Scores, which can fall without any case failing."""

from collections.abc import Iterator, Sequence

from promptreg.compare.comparison import KEPT, SIDES, ScoreChange, Side
from promptreg.gate.evidence import Evidence
from promptreg.gate.findings import Finding
from promptreg.model.policy import ScoreRule
from promptreg.phrases import listed, number, plural, score_difference
from promptreg.stats.significance import holm, paired_t
from promptreg.store.database import as_texts

ALPHA = 0.05


def _direction(rule: ScoreRule) -> int:
    return -1 if rule.lower_is_better else 1


def _cases(evidence: Evidence, name: str, where: str, **parameters: float) -> list[str]:
    comparison = evidence.comparison
    return comparison.db.column(
        f"SELECT case_id FROM {comparison.score_pairs} WHERE name = $name AND {where} ORDER BY case_id",
        name=name,
        without=as_texts(evidence.set_aside),
        **parameters,
    )


def _worse(evidence: Evidence, name: str, rule: ScoreRule, by: float = 0) -> list[str]:
    return _cases(
        evidence, name, f"comparable AND {KEPT} AND -change * $sign > $by", sign=_direction(rule), by=by
    )


def score_drops(evidence: Evidence) -> Iterator[Finding]:
    changes = evidence.comparison.score_changes(without=evidence.set_aside)
    tested = {
        n: p
        for n, c in changes.items()
        if (p := paired_t(c.difference.n, c.difference.estimate, c.stderr)) is not None
    }
    for name, p_value in zip(tested, holm(list(tested.values())), strict=True):
        rule, difference = evidence.rules.scores.get(name, ScoreRule()), changes[name].difference
        drop, observed = -difference.estimate * _direction(rule), f"{name}: {score_difference(difference)}"
        if p_value > ALPHA or drop <= 0:
            yield Finding(
                "score_drop",
                "met",
                f'The score "{name}" did not worsen significantly.',
                f"p above {ALPHA}",
                observed,
            )
            continue
        allowed = [limit for limit in (rule.max_drop, rule.max_drop_per_case) if limit is not None]
        within = (allowed and round(drop, 12) <= min(allowed)) or _margin_is_shown(rule, changes[name])
        yield Finding(
            "score_drop",
            "note" if within else "needs-review",
            f'The score "{name}" worsened significantly{", within its limit" if within else ""}: {score_difference(difference)}.',
            f"p above {ALPHA}",
            observed,
            _worse(evidence, name, rule),
            "Read the cases that fell most. If lower is better for this score, or a drop is acceptable, declare it.",
        )
    for name in evidence.comparison.differently_judged:
        message = f'"{name}" was graded by different judges or rubrics on the two sides, so its scores are not compared.'
        yield Finding("different_judges", "needs-review", message, remedy="Grade both runs with one judge.")


def _margin_is_shown(rule: ScoreRule, change: ScoreChange) -> bool:
    low, high = change.difference.low, change.difference.high
    if rule.margin is None or low is None or high is None:
        return False
    return (high if rule.lower_is_better else -low) < rule.margin


def score_limits(evidence: Evidence) -> Iterator[Finding]:
    recorded = evidence.comparison.candidate.manifest.summary.scores
    # A rule with no limit counts too where nothing has its name, since the score that was meant lacks its direction.
    declared = {
        name: rule for name, rule in evidence.rules.scores.items() if rule.has_limit or name not in recorded
    }
    changes = evidence.comparison.score_changes(without=evidence.set_aside) if declared else {}
    for name, rule in declared.items():
        summary = evidence.comparison.summaries["candidate"].scores.get(name)
        if summary is None:
            yield Finding(
                "score_untested",
                "incomplete",
                f'The policy limits the score "{name}", which the candidate does not have.',
                observed="0 cases",
            )
            continue
        compares = (rule.max_drop, rule.max_drop_per_case, rule.margin) != (None, None, None)
        lacking = _cases(evidence, name, "(c IS NULL OR b IS NULL)" if compares else "c IS NULL")
        lacking = sorted({*lacking, *_partly_scored(evidence, name, SIDES if compares else SIDES[1:])})
        yield from _off_scale(evidence, name, rule)
        if len(lacking) > evidence.rules.max_incomplete:
            observed = f"{len(lacking):,} of {plural(evidence.comparison.total, 'case')}"
            message = f'The score "{name}" has a limit, and is missing from a trial in {observed}: {listed(lacking)}.'
            yield Finding(
                "score_missing",
                "incomplete",
                message,
                f"at most {evidence.rules.max_incomplete:,}",
                observed,
                lacking,
            )
        yield from _bounds(evidence, name, rule, summary.mean, summary.n, len(lacking))
        if compares and name not in changes:
            yield Finding(
                "score_untested",
                "incomplete",
                f'No complete pair has a comparable "{name}" on both sides.',
                observed="0 pairs",
            )
        elif compares:
            yield from _drops(evidence, name, rule, changes[name])


def _partly_scored(evidence: Evidence, name: str, sides: Sequence[Side]) -> Iterator[str]:
    """Cases whose score is the mean of only some of their repeats."""
    comparison = evidence.comparison
    for run in map(comparison.run, sides):
        if run.manifest.summary.trials.total > run.manifest.summary.cases.total:
            yield from comparison.db.column(
                f"""SELECT case_id FROM {comparison.workspace.tables(run.revision).trials}
                    SEMI JOIN {comparison.pairs} USING (case_id) GROUP BY case_id
                    HAVING count(list_filter(checks, lambda c: c.name = $name)[1].score) BETWEEN 1 AND count(*) - 1""",
                name=name,
            )


def _off_scale(evidence: Evidence, name: str, rule: ScoreRule) -> Iterator[Finding]:
    if rule.scale is None:
        return
    low, high = rule.scale
    if cases := _cases(
        evidence, name, "(least(b, c) < $low - 1e-9 OR greatest(b, c) > $high + 1e-9)", low=low, high=high
    ):
        scale = f"{number(low)} to {number(high)}"
        observed = f"{len(cases):,} of {plural(evidence.comparison.total, 'case')}"
        message = (
            f'The score "{name}" is outside its declared scale of {scale} in {observed}: {listed(cases)}.'
        )
        yield Finding("score_off_scale", "incomplete", message, scale, observed, cases, "Correct the scale.")


def _bounds(
    evidence: Evidence, name: str, rule: ScoreRule, mean: float, n: int, lacking: int
) -> Iterator[Finding]:
    for key, sign, words in (("min", 1, "at least"), ("max", -1, "at most")):
        if (bound := getattr(rule, key)) is not None:
            limit, observed = (
                f"{name}: {words} {number(bound)}",
                f"mean {number(mean)} on {plural(n, 'case')}",
            )
            message = f'The score "{name}" has {observed}, and must be {words} {number(bound)}.'
            if round((mean - bound) * sign, 12) >= 0:
                yield Finding(f"score_{key}", "met", message, limit, observed)
            else:
                best = rule.scale and (mean * n + rule.scale[sign > 0] * lacking) / (n + lacking)
                stays_broken = not lacking or (best is not None and (best - bound) * sign < 0)
                cases = _cases(evidence, name, "(c - $bound) * $sign < 0", bound=bound, sign=sign)
                yield Finding(
                    f"score_{key}",
                    "blocked" if stays_broken else "incomplete",
                    message,
                    limit,
                    observed,
                    cases,
                )
        if (bound := getattr(rule, f"{key}_per_case")) is not None:
            cases = _cases(evidence, name, "round((c - $bound) * $sign, 12) < 0", bound=bound, sign=sign)
            yield _per_case(f"score_{key}_per_case", name, f"{words} {number(bound)}", cases, n)


def _drops(evidence: Evidence, name: str, rule: ScoreRule, change: ScoreChange) -> Iterator[Finding]:
    observed = score_difference(change.difference)
    if rule.max_drop is not None:
        fell = round(-change.difference.estimate * _direction(rule), 12) > rule.max_drop
        message = f'The score "{name}" moved {observed}. It may worsen by {number(rule.max_drop)}.'
        cases = _worse(evidence, name, rule) if fell else []
        yield Finding(
            "score_max_drop",
            "blocked" if fell else "met",
            message,
            f"{name}: {number(rule.max_drop)}",
            observed,
            cases,
        )
    if rule.max_drop_per_case is not None:
        cases = _worse(evidence, name, rule, rule.max_drop_per_case)
        yield _per_case(
            "score_max_drop_per_case",
            name,
            f"worse by at most {number(rule.max_drop_per_case)}",
            cases,
            change.difference.n,
        )
    if rule.margin is not None:
        shown = _margin_is_shown(rule, change)
        message = f'A worsening of "{name}" by {number(rule.margin)} is {"" if shown else "not "}ruled out: {observed}.'
        yield Finding(
            "score_margin",
            "met" if shown else "needs-review",
            message,
            f"{name}: {number(rule.margin)}",
            observed,
            remedy="Add cases.",
        )


def _per_case(rule: str, name: str, limit: str, cases: list[str], n: int) -> Finding:
    observed = f"{len(cases):,} of {plural(n, 'case')}"
    message = f'The score "{name}" must be {limit} in every case, and is not in {observed}' + (
        f": {listed(cases)}." if cases else "."
    )
    return Finding(rule, "blocked" if cases else "met", message, f"{name}: {limit}", observed, cases)
