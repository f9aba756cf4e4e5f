"""How far a judge model agrees with people on the same items."""

from collections import Counter
from dataclasses import asdict, dataclass, field
from fractions import Fraction
from typing import Any, NamedTuple

from promptreg.model.run import Estimate
from promptreg.phrases import coefficient, percent, rate_range, share
from promptreg.review.board import Board
from promptreg.review.raters import Lean, Share
from promptreg.review.votes import NO_OPINION, settled
from promptreg.stats.agreement import kappa_interval
from promptreg.stats.intervals import pass_rate


class Compared(NamedTuple):
    case_id: str
    people: Any
    judge: Any
    reason: str | None  # the judge's
    side: str | None = None  # whose output, where the question is about one


@dataclass
class Calibration:
    """On the rubric's deciding criterion, against the majority of the people who labelled each item blind."""

    name: str
    of_pairs: bool = True
    verdicts: Counter[Any] = field(default_factory=Counter)
    incomplete: int = 0
    compared: list[Compared] = field(default_factory=list)
    lean: Lean = field(default_factory=Lean)
    people_longer: Share = field(default_factory=Share)
    consistent: Share = field(default_factory=Share)  # of the items judged in both orders

    @property
    def answers(self) -> list[tuple[Any, Any]]:
        return [(entry.people, entry.judge) for entry in self.compared]

    @property
    def agree(self) -> int:
        return sum(people == judge for people, judge in self.answers)

    @property
    def disagreements(self) -> list[Compared]:
        return [entry for entry in self.compared if entry.people != entry.judge]

    @property
    def agreement(self) -> Estimate | None:
        return pass_rate({Fraction(1): self.agree, Fraction(0): len(self.compared) - self.agree})

    @property
    def kappa(self) -> Estimate | None:
        return kappa_interval(self.answers)

    def detects(self, answer: Any) -> tuple[Share, Share]:
        """Sensitivity and specificity for one answer, taking the people's as the truth."""
        hits = [judge == answer for people, judge in self.answers if people == answer]
        passes = [judge != answer for people, judge in self.answers if people != answer]
        return Share(sum(hits), len(hits)), Share(sum(passes), len(passes))

    @property
    def classes(self) -> list[Any]:
        return sorted({answer for pair in self.answers for answer in pair}, key=str)

    @property
    def confusion(self) -> dict[str, dict[str, int]]:
        """By what people said, then by what the judge said."""
        counts = Counter(self.answers)
        return {
            str(people): {str(said): counts[people, said] for said in self.classes} for people in self.classes
        }

    def figures(self) -> dict[str, str]:
        figures = {}
        if agreement := self.agreement:
            figures["Agreement with people"] = (
                f"{share(self.agree, agreement.n)}, could be {rate_range(agreement)}"
            )
            kappa = self.kappa
            reach = (
                f", could be {coefficient(kappa.low)} to {coefficient(kappa.high)}"
                if kappa and kappa.low is not None
                else ""
            )
            figures["Kappa"] = f"{coefficient(kappa.estimate if kappa else None)} on {agreement.n:,}{reach}"
        for answer in self.classes:
            found, spared = self.detects(answer)
            figures[f'When people say "{answer}"'] = (
                f"sensitivity {share(found.count, found.of)}, specificity {share(spared.count, spared.of)}"
            )
        consistent, longer, people = self.consistent, self.lean.longer, self.people_longer
        if self.of_pairs:
            figures["Same verdict in both orders"] = (
                share(consistent.count, consistent.of) if consistent.of else "not recorded"
            )
        if longer.of:
            beside = f"; people on its items {share(people.count, people.of)}" if people.of else ""
            figures["Chose the longer answer"] = share(longer.count, longer.of) + beside
        return figures

    def verdicts_in_words(self) -> str:
        counts = [f"{count:,} {value}" for value, count in sorted(self.verdicts.items(), key=str)]
        changed = self.consistent.of - self.consistent.count
        order = f" ({changed:,} of {self.consistent.of:,} changed with the order)" if changed else ""
        return ", ".join([*counts, f"{self.incomplete:,} incomplete"]) + order

    def in_words(self) -> str:
        if not self.agreement:
            return "uncalibrated"
        return (
            f"agrees with people on {self.agree:,} of {len(self.compared):,} ({percent(self.agreement.estimate)}), "
            f"kappa {coefficient(self.kappa.estimate if self.kappa else None)}"
        )

    def to_json(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "calibration": self.in_words(),
            "verdicts": {str(value): count for value, count in self.verdicts.items()},
            "agree": self.agree,
            "compared": len(self.compared),
            "incomplete": self.incomplete,
            "kappa": self.kappa and self.kappa.estimate,
            "kappa_interval": self.kappa and self.kappa.model_dump(),
            "agreement_interval": self.agreement and self.agreement.model_dump(),
            "confusion": self.confusion,
            "detects": {
                str(answer): dict(
                    zip(("sensitivity", "specificity"), map(asdict, self.detects(answer)), strict=True)
                )
                for answer in self.classes
            },
            "consistent": asdict(self.consistent),
            "longer": asdict(self.lean.longer),
            "people_longer": asdict(self.people_longer),
        }


def nearest_point(answer: Any) -> Any:
    """Several people's mean on a scale, as a point that a judge could have given."""
    return int(answer + 0.5) if isinstance(answer, float) else answer


def calibrations(board: Board) -> list[Calibration]:
    judges: dict[str, Calibration] = {}
    for position in sorted(board.votes):
        votes = board.votes_on(position, board.deciding)
        for verdict in (vote for vote in votes if vote.is_judge):
            judge = judges.get(verdict.rater) or judges.setdefault(verdict.rater, Calibration(verdict.rater))
            consistent = verdict.event.body.get("consistent")
            if consistent is not None and verdict.side != "baseline":  # once for a pair
                judge.consistent.add(consistent)
            if verdict.value in NO_OPINION:
                judge.incomplete += 1
                continue
            judge.verdicts[verdict.value] += 1
            judge.lean.add(board, position, verdict)
            blind = [vote for vote in votes if vote.is_blind_person and vote.side == verdict.side]
            people = settled(blind, board.deciding.type)
            if people is not None:
                case_id, reason = board.items[position].case_id, verdict.event.body.get("comment")
                judge.compared.append(
                    Compared(case_id, nearest_point(people), verdict.value, reason, verdict.side)
                )
                Lean(longer=judge.people_longer).add(board, position, verdict._replace(value=people))
    return sorted(judges.values(), key=lambda judge: judge.name)
