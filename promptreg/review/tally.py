"""What people's blind labels add up to, one criterion at a time."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

from promptreg.model.review import CANNOT_JUDGE
from promptreg.model.rubric import Criterion
from promptreg.model.run import Estimate
from promptreg.phrases import difference, percent, plural, rate_range, score_difference
from promptreg.review.board import WORTH, Board
from promptreg.review.votes import Vote, settled
from promptreg.stats import intervals


@dataclass
class PreferenceTally:
    total: int
    majority: Counter[str] = field(default_factory=Counter)
    ballots: Counter[tuple[str, ...]] = field(default_factory=Counter)  # each item's votes

    def add(self, votes: list[Vote]) -> None:
        if (choice := settled(votes, "preference")) is not None:
            self.majority[choice] += 1
            opinions = tuple(vote.value for vote in votes if vote.value in WORTH and not vote.adjudicates)
            self.ballots[opinions or (choice,)] += 1
        elif any(vote.value == CANNOT_JUDGE for vote in votes):
            self.majority[CANNOT_JUDGE] += 1

    @property
    def labelled(self) -> int:
        return self.majority.total()

    @property
    def win_rate(self) -> Estimate | None:
        means: Counter[Fraction] = Counter()
        for choices, count in self.ballots.items():
            means[sum((WORTH[choice] for choice in choices), Fraction()) / len(choices)] += count
        return intervals.win_rate(means)

    def in_words(self) -> str:
        counts = self.majority
        unjudged = f", {counts[CANNOT_JUDGE]:,} cannot judge" if counts[CANNOT_JUDGE] else ""
        return (
            f"{counts['candidate']:,} for the candidate, {counts['baseline']:,} for the baseline, "
            f"{plural(counts['tie'], 'tie')}{unjudged}; {self.labelled:,} of {self.total:,} labelled"
        )

    def interval_in_words(self) -> str:
        if not (rate := self.win_rate):
            return "no win rate yet"
        averaged = (
            " (each the mean of its raters)" if any(len(choices) > 1 for choices in self.ballots) else ""
        )
        return f"win rate {percent(rate.estimate)} on {plural(rate.n, 'item')}{averaged}, could be {rate_range(rate)}"

    def to_json(self) -> dict[str, Any]:
        return {
            "items": {
                "total": self.total,
                "labelled": self.labelled,
                CANNOT_JUDGE: self.majority[CANNOT_JUDGE],
            },
            "majority": {choice: self.majority[choice] for choice in ("baseline", "candidate", "tie")},
            "win_rate": self.win_rate and self.win_rate.model_dump(),
        }


@dataclass
class OutputTally:
    """For a pass/fail or a scale. A pass counts as 1 and a failure as 0."""

    total: int
    criterion: Criterion
    labelled: int = 0
    values: dict[str, list[Fraction]] = field(default_factory=lambda: defaultdict(list))
    changes: dict[str, Fraction] = field(default_factory=dict)  # by case id

    def add(self, case_id: str, votes: list[Vote]) -> None:
        self.labelled += bool(votes)
        found = {}
        for side in ("baseline", "candidate"):
            value = settled([vote for vote in votes if vote.side == side], self.criterion.type)
            if value is not None:
                found[side] = Fraction({"pass": 1, "fail": 0}.get(value, value)).limit_denominator(1000)
                self.values[side].append(found[side])
        if len(found) == 2:
            self.changes[case_id] = found["candidate"] - found["baseline"]

    def mean(self, side: str) -> float | None:
        return float(sum(self.values[side]) / len(self.values[side])) if self.values[side] else None

    @property
    def difference(self) -> Estimate | None:
        points = self.criterion.points or (0, 1)
        return intervals.paired_difference(Counter(self.changes.values()), max(points) - min(points))

    def side_in_words(self, side: str) -> str:
        values = self.values[side]
        if self.criterion.type == "pass_fail":
            return f"{int(sum(values)):,} of {len(values):,} pass"
        return (
            f"mean {self.mean(side):.2f} of {max(self.criterion.points)} on {plural(len(values), 'item')}"
            if values
            else "no labels"
        )

    def in_words(self) -> str:
        sides = [
            f"{side} {self.side_in_words(side)}" for side in ("baseline", "candidate") if self.values[side]
        ]
        return "; ".join([*sides, f"{self.labelled:,} of {self.total:,} labelled"])

    def interval_in_words(self) -> str:
        if not (change := self.difference):
            return "no pair to compare"
        return (
            f"difference {(difference if self.criterion.type == 'pass_fail' else score_difference)(change)}"
        )

    def to_json(self) -> dict[str, Any]:
        signs = Counter((change > 0) - (change < 0) for change in self.changes.values())
        return {
            "items": {"total": self.total, "labelled": self.labelled},
            "majority": {"baseline": signs[-1], "candidate": signs[1], "tie": signs[0]},
            **{
                side: {"mean": self.mean(side), "n": len(self.values[side])}
                for side in ("baseline", "candidate")
            },
            "difference": self.difference and self.difference.model_dump(),
        }


Tally = PreferenceTally | OutputTally


def tally(
    board: Board, criterion: Criterion, positions: Iterable[int] | None = None, *, deciding_only: bool = False
) -> Tally:
    chosen = range(len(board.items)) if positions is None else list(positions)
    counted: Tally = (
        OutputTally(len(chosen), criterion) if criterion.per_output else PreferenceTally(len(chosen))
    )
    for position in sorted(board.votes) if positions is None else chosen:
        votes = [
            vote
            for vote in board.votes_on(position, criterion)
            if vote.is_blind_person and (not deciding_only or board.may_decide(vote))
        ]
        if isinstance(counted, OutputTally):
            counted.add(board.items[position].case_id, votes)
        else:
            counted.add(votes)
    return counted


def tally_by_slice(board: Board, criterion: Criterion) -> dict[str, Tally]:
    members = defaultdict(list)
    for position, item in enumerate(board.items):
        for name in item.slices:
            members[name].append(position)
    return {name: tally(board, criterion, positions) for name, positions in sorted(members.items())}
