"""The raters themselves: how far they agree, and how each leans."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from itertools import combinations
from typing import Any

from promptreg.model.rubric import Criterion
from promptreg.phrases import coefficient, plural
from promptreg.review.board import Board
from promptreg.review.votes import NO_OPINION, Vote
from promptreg.stats.agreement import cohen_kappa, krippendorff_alpha


@dataclass(frozen=True)
class RaterPair:
    raters: tuple[str, str]
    agree: int
    n: int
    kappa: float | None


@dataclass(frozen=True)
class Agreement:
    alpha: float | None
    n: int  # questions that two or more people answered
    pairs: list[RaterPair]

    def in_words(self) -> list[str]:
        if not self.n:
            return []
        return [
            f"Agreement among people: alpha {coefficient(self.alpha)} on {plural(self.n, 'answer')} that two or more gave.",
            *(
                f"{' and '.join(p.raters)} agree on {p.agree:,} of {p.n:,}, kappa {coefficient(p.kappa)}."
                for p in self.pairs
            ),
        ]


@dataclass
class Share:
    count: int = 0
    of: int = 0

    def add(self, counts: bool) -> None:
        self.count += counts
        self.of += 1


@dataclass
class Lean:
    """Among a rater's preferences that were not ties."""

    left: Share = field(default_factory=Share)
    longer: Share = field(default_factory=Share)

    def add(self, board: Board, position: int, vote: Vote) -> None:
        if vote.value not in ("baseline", "candidate"):
            return
        if first := board.shown_first(position, vote.event):
            self.left.add(vote.value == first)
        before, after = board.items[position].lengths
        if before != after:
            self.longer.add((vote.value == "candidate") == (after > before))


@dataclass
class Rater:
    name: str
    labelled: int = 0
    saw_sides: int = 0
    lean: Lean = field(default_factory=Lean)


def agreement(board: Board, criterion: Criterion) -> Agreement:
    units: dict[tuple[int, str | None], dict[str, Any]] = defaultdict(dict)
    for position in board.votes:
        for vote in board.votes_on(position, criterion):
            if vote.is_blind_person and not vote.adjudicates and vote.value not in NO_OPINION:
                units[position, vote.side][vote.rater] = vote.value
    return agreement_on(list(units.values()), ordinal=criterion.type == "scale")


def agreement_on(units: list[dict[str, Any]], *, ordinal: bool) -> Agreement:
    """Each unit is one question's answers, by rater."""
    shared = defaultdict(list)
    for answers in units:
        for a, b in combinations(sorted(answers), 2):
            shared[a, b].append((answers[a], answers[b]))
    return Agreement(
        alpha=krippendorff_alpha([list(answers.values()) for answers in units], ordinal=ordinal),
        n=sum(len(answers) > 1 for answers in units),
        pairs=[
            RaterPair(names, sum(a == b for a, b in both), len(both), cohen_kappa(both, quadratic=ordinal))
            for names, both in sorted(shared.items())
        ],
    )


def people(board: Board) -> list[Rater]:
    raters: dict[str, Rater] = {}
    for position, votes in board.votes.items():
        seen: Counter[str] = Counter()
        for vote in votes:
            if vote.is_judge:
                continue
            rater = raters.get(vote.rater) or raters.setdefault(vote.rater, Rater(vote.rater))
            if not seen[vote.rater]:
                rater.labelled += 1
                rater.saw_sides += vote.saw_sides
            seen[vote.rater] += 1
            if vote.is_blind_person and vote.side is None:
                rater.lean.add(board, position, vote)
    return sorted(raters.values(), key=lambda rater: (-rater.labelled, rater.name))
