"""A judge model's verdicts are evidence only as far as they have been checked against people."""

from collections import Counter
from collections.abc import Iterator

from promptreg.gate.evidence import Evidence
from promptreg.gate.findings import Finding, Standing
from promptreg.model.judge import SERVED_AS
from promptreg.model.policy import JudgeRule
from promptreg.phrases import percent, plural
from promptreg.review.board import Board
from promptreg.review.calibration import Calibration
from promptreg.review.votes import NO_OPINION

CALIBRATION = "judge_calibration"


def calibrated_judges(evidence: Evidence) -> Iterator[Finding]:
    required = evidence.rules.judges
    used = [
        (
            f"The judge {judge.name} on {status.board.rubric.title}: {judge.in_words()}.",
            judge,
            judge.name in in_use,
        )
        for status in evidence.reviews
        if status.judges
        for in_use in [_in_use(status.board)]
        for judge in status.judges
        if judge.verdicts  # an attempt that gave none is no evidence in use
    ]
    used += [
        (one.in_words(), one.calibration, True) for one in evidence.check_judges if not one.is_similarity
    ]
    limit = f"{percent(required.min_agreement)} on {plural(required.min_labels, 'label')}" if required else ""
    demand = f" The policy requires {limit}." if required else ""
    remedy = "Calibrate the judge with a blind review of a random sample."
    for sentence, judge, is_held in used:
        if is_held:
            yield Finding(
                CALIBRATION,
                _standing(judge, required),
                sentence + demand,
                limit,
                judge.in_words(),
                remedy=remedy,
            )
        else:
            yield Finding(CALIBRATION, "note", sentence, observed=judge.in_words())
    if required and not used:
        message = "The policy limits judges, but no judge graded these runs."
        yield Finding(CALIBRATION, "incomplete", message, limit, "0 judges")
    for one in evidence.check_judges:
        if one.is_similarity:
            message = (
                f'"{one.check}" is {one.calibration.name}: an uncalibrated hint, which can miss a negation.'
            )
            yield Finding("similarity", "note", message)


def _in_use(board: Board) -> set[str | None]:
    """The pair judge that ran last, and one that shortens the review. Those tried before decide nothing."""
    votes = (
        vote
        for votes in board.votes.values()
        for vote in votes
        if vote.is_judge and vote.value not in NO_OPINION
    )
    last = max(votes, key=lambda vote: vote.event.at, default=None)
    return {last.rater if last else None, board.review.plan.choices.judge if board.review else None}


def _standing(judge: Calibration, required: JudgeRule | None) -> Standing:
    if required is None:
        return "note"
    if judge.agreement is None or judge.agreement.n < required.min_labels:
        return "incomplete"
    return "met" if round(judge.agreement.estimate, 12) >= required.min_agreement else "blocked"


def steady_judges(evidence: Evidence) -> Iterator[Finding]:
    """Two runs can name the same judges and still have met different ones on any one case."""
    comparison = evidence.comparison
    for check, names in comparison.candidate.manifest.judges.items():
        asked, served_by = Counter(name.partition(SERVED_AS)[0] for name in names).most_common(1)[0]
        if served_by > 1 and check not in comparison.differently_judged:
            message = f'"{check}" was graded by {served_by} different served models within one run: {asked}.'
            yield Finding(
                "different_judges",
                "needs-review",
                message,
                remedy="Pin the judge, and grade both runs again.",
            )
