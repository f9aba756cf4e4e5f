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
    if rule.winner == "candidate":
        return Outcome("cleared", f"Decided {after}: the candidate is {claim(review)}.", rule.counted)
    if rule.winner == "baseline" and (high := _below_half(board, rule)) is not None:
        return Outcome(
            "worse",
            f"Decided {after}: the candidate is worse; its win rate is at most {percent(high)}.",
            rule.counted,
        )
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


def _below_half(board: Board, rule: StoppingRule) -> float | None:
    """The top of the win rate's interval, if that is below ½ now or was when the review was decided."""
    now = tally(board, board.deciding, range(board.size), deciding_only=True)
    then = Counter(
        Fraction(won / (won + lost)).limit_denominator(1000) for won, lost in rule.history if won + lost
    )
    rates = (now.win_rate if isinstance(now, PreferenceTally) else None, win_rate(then))
    return next((rate.high for rate in rates if rate and rate.high is not None and rate.high < 0.5), None)
