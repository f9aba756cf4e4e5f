"""What blind reviews mean for the release. People's labels never enter the runs' own counts."""

from collections import Counter
from collections.abc import Iterator
from math import sqrt
from statistics import fmean, stdev

from promptreg.gate.evidence import Evidence
from promptreg.gate.findings import Finding, Standing
from promptreg.gate.rules.drops import drop_findings
from promptreg.gate.rules.scores import ALPHA
from promptreg.phrases import listed, plural, score_difference, verb
from promptreg.review.board import Board
from promptreg.review.outcome import outcome
from promptreg.review.status import ReviewStatus
from promptreg.review.tally import OutputTally, tally
from promptreg.stats.significance import paired_t
from promptreg.store.database import as_texts

_STANDINGS: dict[str, Standing] = {"worse": "blocked", "cleared": "met", "graded": "met"}
_DECIDED = ("cleared", "graded", "worse")


def blind_reviews(evidence: Evidence) -> Iterator[Finding]:
    for status in evidence.reviews:
        board, counts = status.board, status.deciding.in_words()
        message = f"{'Blind review' if board.review else 'Labels'} by {board.rubric.title}: {counts}. {status.outcome.sentence}"
        yield Finding(
            "blind_review",
            _STANDINGS.get(status.outcome.state, "note"),
            message,
            "not shown to be worse",
            counts,
        )
        counted = (
            tally(board, board.deciding, range(board.size), deciding_only=True)
            if board.deciding.per_output
            else None
        )
        if board.review and isinstance(counted, OutputTally):
            yield from _as_check_or_score(evidence, counted, is_complete=status.outcome.state == "graded")


def _as_check_or_score(evidence: Evidence, counted: OutputTally, *, is_complete: bool) -> Iterator[Finding]:
    """The tests wait for every label, because looking early and often would raise false alarms."""
    name = counted.criterion.name
    findings = {case: entry.triage.finding for (case, _), entry in evidence.triage.items()}
    for case_id in evidence.set_aside:
        counted.changes.pop(case_id, None)
    fallen = sorted(case_id for case_id, change in counted.changes.items() if change < 0)
    if not (difference := counted.difference):
        return
    if counted.criterion.type == "scale":
        changes = [float(change) for change in counted.changes.values()]
        p_value = paired_t(
            len(changes), fmean(changes), stdev(changes) / sqrt(len(changes)) if changes[1:] else None
        )
        if is_complete and p_value is not None and p_value <= ALPHA and difference.estimate < 0:
            observed = score_difference(difference)
            yield Finding(
                "review_score_drop",
                "needs-review",
                f'People\'s "{name}" fell significantly: {observed}.',
                f"p above {ALPHA}",
                observed,
                fallen,
            )
        return
    if is_complete:
        yield from drop_findings(
            Counter(counted.changes.values()),
            difference,
            fallen,
            what=f'People\'s pass rate on "{name}"',
            prefix="review_",
        )
        if not any(counted.values["candidate"]):
            yield Finding(
                "review_none_passes",
                "needs-review",
                f'People passed none of the candidate\'s outputs on "{name}".',
            )
    if unsettled := [case_id for case_id in fallen if findings.get(case_id) != "noise"]:
        blocks = evidence.rules.no_regressions or any(
            findings.get(case_id) == "confirmed" for case_id in unsettled
        )
        observed = f"{len(unsettled):,} of {plural(difference.n, 'labelled pair')}"
        message = f'People passed the baseline and failed the candidate on "{name}" in {observed}: {listed(unsettled)}.'
        yield Finding(
            "review_regressed_cases",
            "blocked" if blocks else "needs-review",
            message,
            "none",
            observed,
            unsettled,
            "Triage each on Compare.",
        )


def restarts(evidence: Evidence) -> Iterator[Finding]:
    superseded = [review for review in evidence.every_review if review.is_superseded]
    if not superseded:
        return
    states = [outcome(Board(evidence.subject, review.plan.rubric, review)).state for review in superseded]
    observed = plural(len(superseded), "earlier review")
    ended = ", ".join(f"{count} {state}" for state, count in Counter(states).items())
    message = f"{observed} of this comparison {verb(len(superseded), 'was', 'were')} superseded ({ended})."
    yield Finding(
        "superseded_reviews", "needs-review" if "worse" in states else "note", message, observed=observed
    )


def _decided(evidence: Evidence) -> list[ReviewStatus]:
    return [status for status in evidence.reviews if status.outcome.state in _DECIDED]


def required_review(evidence: Evidence) -> Iterator[Finding]:
    if not (required := evidence.rules.require_review):
        return
    decided = [status for status in _decided(evidence) if required in (True, status.board.rubric.name)]
    which = "a blind review" + ("" if required is True else f" by {required}")
    yield Finding(
        "require_review",
        "met" if decided else "needs-review",
        f"The policy requires {which}, and {'one' if decided else 'none'} is decided.",
        "1 decided",
        f"{len(decided)} decided of {plural(len(evidence.reviews), 'review')}",
        remedy="Start a review, and label until it is decided.",
    )


def ungraded_pairs(evidence: Evidence) -> Iterator[Finding]:
    comparison = evidence.comparison
    if not (total := comparison.groups["ungraded"]):
        return
    where = """"group" = 'ungraded' AND case_id NOT IN (SELECT unnest(texts($reviewed)))"""
    if limited := [name for name, rule in evidence.rules.scores.items() if rule.has_limit]:
        where += f" AND case_id NOT IN (SELECT case_id FROM {comparison.score_pairs} WHERE c IS NOT NULL AND has(texts($scores), name))"
    reviewed = [case_id for status in _decided(evidence) for case_id in _covered_by(status.board)]
    cases = comparison.case_ids(where, reviewed=as_texts(reviewed), scores=as_texts(limited))
    observed = f"{len(cases):,} of {plural(total, 'ungraded pair')}"
    yield Finding(
        "ungraded_pairs",
        "needs-review" if cases else "met",
        f"{observed} {verb(len(cases), 'is', 'are')} covered by no decided review and no declared score rule.",
        "none uncovered",
        f"{observed} uncovered",
        cases,
        "Label them in a blind review, or declare a limit on their scores.",
    )


def _covered_by(board: Board) -> list[str]:
    """An item that nobody could judge has been looked at, but not graded."""
    counted = (
        tally(board, board.deciding, range(board.size), deciding_only=True)
        if board.deciding.per_output
        else None
    )
    judged = (
        counted.changes
        if isinstance(counted, OutputTally)
        else (item.case_id for item in board.population.items)
    )
    return [*board.population.identical, *judged]
