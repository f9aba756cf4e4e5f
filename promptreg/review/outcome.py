"""Where a review stands: decided, or what it still needs."""

from collections import Counter
from dataclasses import dataclass
from fractions import Fraction
from typing import Literal

from promptreg.model.review import Review
from promptreg.phrases import percent, plural, points
from promptreg.review.board import Board
from promptreg.review.stopping import StoppingRule
from promptreg.review.tally import PreferenceTally, tally
from promptreg.stats.intervals import win_rate

# graded: a pass/fail or a scale has all its labels, and the gate tests them as it does a check or a score.
State = Literal["no review", "undecided", "cleared", "worse", "no clear difference", "graded"]


@dataclass(frozen=True)
class Outcome:
    state: State
    sentence: str
    counted: int = 0
    more_needed: int | None = None


def outcome(board: Board) -> Outcome:
    review = board.review
    if review is None:
        return Outcome("no review", "No review was started before these labels, so they decide nothing.")
    if not board.size:
        return Outcome(
            "cleared",
            f"All {plural(len(board.population.identical), 'pair')} have identical outputs, so none needs a label.",
        )
    if board.stopping:
        return _by_preference(board, review, board.stopping)
    done = len(board.full)
    if done == board.size:
        return Outcome("graded", f"All {plural(done, 'item')} have their labels.", done)
    state = "Closed" if review.ended_at else "Undecided"
    return Outcome(
        "undecided",
        f"{state}: {done:,} of {board.size:,} items have their blind labels.",
        done,
        board.size - done,
    )


def claim(review: Review) -> str:
    choices = review.plan.choices
    if choices.question == "better":
        return "better"
    return f"no worse, within a margin of {points(choices.margin)} of win rate"


def _by_preference(board: Board, review: Review, rule: StoppingRule) -> Outcome:
    after = f"after {rule.counted:,} of {board.size:,}"
    if rule.winner and (decided := _decided(board, review, rule, after)):
        return decided
    if not rule.winner and rule.counted == board.size and (sighted := board.size - len(board.full)):
        lacking = f"{sighted:,} of {plural(board.size, 'item')} lack a blind label, since their raters had seen the sides"
        sentence = (
            f"Closed undecided: {lacking}."
            if review.ended_at
            else f"Undecided: {lacking}. Someone else can give it."
        )
        return Outcome("undecided", sentence, len(board.full), sighted)
    if rule.winner or rule.counted == board.size:
        return Outcome(
            "no clear difference",
            f"No clear difference {after}: the candidate was not shown to be {claim(review)}.",
            rule.counted,
        )
    if review.ended_at:
        return Outcome("undecided", f"Closed undecided {after}.", rule.counted)
    left = board.size - rule.counted
    if rule.counted < 10:
        return Outcome(
            "undecided", f"Undecided {after}; too early to say how many more are needed.", rule.counted
        )
    more = rule.forecast()
    needed = (
        f"roughly {more:,} more are needed"
        if more
        else f"it is close, and may need all {left:,} that are left"
    )
    return Outcome("undecided", f"Undecided {after}; {needed}.", rule.counted, more or left)


def _decided(board: Board, review: Review, rule: StoppingRule, after: str) -> Outcome | None:
    """The first decision is final, unless the labels as they now stand, corrected or added to, rule it out."""
    counted = tally(board, board.deciding, range(board.size), deciding_only=True)
    now = counted.win_rate if isinstance(counted, PreferenceTally) else None
    low, high = (now.low or 0, 1 if now.high is None else now.high) if now else (0, 1)
    threshold = review.plan.choices.threshold
    reversal = f"Decided {after} for the {rule.winner}, but later labels put the win rate at {percent(low)} to {percent(high)}."
    if rule.winner == "candidate":
        if high < threshold:
            return Outcome("worse", reversal, rule.counted)
        return Outcome("cleared", f"Decided {after}: the candidate is {claim(review)}.", rule.counted)
    if low > 0.5:
        return Outcome("no clear difference", reversal, rule.counted)
    then = win_rate(
        Counter(
            Fraction(won / (won + lost)).limit_denominator(1000) for won, lost in rule.history if won + lost
        )
    )
    if high >= 0.5 and then and then.high is not None:
        high = then.high
    sentence = f"Decided {after}: the candidate is worse; its win rate is at most {percent(high)}."
    return Outcome("worse", sentence, rule.counted) if high < 0.5 else None
