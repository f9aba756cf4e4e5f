"""Everything that a lead is told about one rubric's labels."""

from collections import Counter
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

from promptreg.model.review import UNREADABLE
from promptreg.phrases import listed, plural
from promptreg.review import calibration, raters
from promptreg.review.board import Board
from promptreg.review.outcome import Outcome, claim, outcome
from promptreg.review.queue import Queue
from promptreg.review.tally import Tally, tally, tally_by_slice
from promptreg.review.votes import standing


@dataclass(frozen=True)
class Remark:
    case_id: str
    rater: str
    comment: str | None
    flagged: bool
    answers: str
    first: str | None  # the side that this rater saw as A, unless the item may yet come back to them


class ReviewStatus:
    def __init__(self, board: Board) -> None:
        self.board = board

    @cached_property
    def outcome(self) -> Outcome:
        return outcome(self.board)

    @cached_property
    def tallies(self) -> dict[str, Tally]:
        return {criterion.name: tally(self.board, criterion) for criterion in self.board.criteria}

    @property
    def deciding(self) -> Tally:
        return self.tallies[self.board.deciding.name]

    @cached_property
    def slices(self) -> dict[str, Tally]:
        return tally_by_slice(self.board, self.board.deciding)

    @cached_property
    def agreement(self) -> raters.Agreement:
        return raters.agreement(self.board, self.board.deciding)

    @cached_property
    def people(self) -> list[raters.Rater]:
        return raters.people(self.board)

    @cached_property
    def judges(self) -> list[calibration.Calibration]:
        return calibration.calibrations(self.board)

    @cached_property
    def apart(self) -> Counter[str]:
        """People's answers to the deciding question that are left out of the tally, or cannot decide."""
        board = self.board
        counts: Counter[str] = Counter()
        for position in board.votes:
            for vote in board.votes_on(position, board.deciding):
                if vote.is_judge:
                    continue
                if vote.value == UNREADABLE:
                    counts["incomplete"] += 1
                elif vote.saw_sides:
                    counts["saw_sides"] += 1
                    counts[f"saw_sides:{vote.value}"] += 1
                elif not board.may_decide(vote):
                    counts["imported_earlier"] += 1
        return counts

    def terms(self) -> str:
        """What was fixed when the review started."""
        board = self.board
        if board.review is None:
            return f"Rubric {board.rubric.title}."
        choices = board.review.plan.choices
        cases = f"{choices.cases} cases" + (f" of the set {choices.set}" if choices.set else "")
        cases += f", a random {choices.sample:,} of them" if choices.sample == board.size else ""
        question = f" Question: is the candidate {claim(board.review)}?" if board.stopping else ""
        helped = f" Shortened by the judge {choices.judge}." if choices.judge else ""
        closed = " Closed." if board.review.ended_at else ""
        return f"Rubric {board.rubric.title}; {cases}; {plural(choices.raters, 'rater')} an item.{question}{helped}{closed}"

    def left_out(self) -> list[str]:
        found, apart, outside = self.board.population, self.apart, len(self.board.items) - self.board.size
        choices = ", ".join(
            f"{n:,} {key.partition(':')[2]}" for key, n in sorted(apart.items()) if ":" in key
        )
        counts = {
            f"Identical outputs, needing no label: {plural(len(found.identical), 'pair')}.": found.identical,
            f"Errored, missing or edited, so not labelled: {plural(len(found.unlabellable), 'case')}.": found.unlabellable,
            f"Counted apart, because the rater had opened the case on Compare: {plural(apart['saw_sides'], 'label')} ({choices}).": apart[
                "saw_sides"
            ],
            f"Imported before the review started, so counted but not deciding: {plural(apart['imported_earlier'], 'label')}.": apart[
                "imported_earlier"
            ],
            f"Counted too, but not deciding: {plural(outside, 'labelled item')} outside this review's cases.": outside,
            f"With no readable choice: {plural(apart['incomplete'], 'label')}.": apart["incomplete"],
            f"Awaiting adjudication: {plural(len(self.board.disputed), 'disagreement')}.": self.board.review
            and self.board.disputed,
        }
        return [sentence for sentence, applies in counts.items() if applies]

    @property
    def holding(self) -> dict[str, list[int]]:
        """The positions that each person holds."""
        review, held = self.board.review, dict[str, list[int]]()
        for lease in Queue(self.board, review).holders() if review and not review.ended_at else ():
            held.setdefault(lease.rater, []).append(lease.position)
        return held

    def hold_up(self) -> str | None:
        """What the decision is waiting for."""
        board = self.board
        if self.outcome.state != "undecided" or not board.review or board.review.ended_at:
            return None
        first = (
            board.stopping.counted
            if board.stopping and board.stopping.counted < board.size
            else next(p for p in range(board.size) if p not in board.full)
        )
        holders = [name for name, positions in self.holding.items() if first in positions]
        who = f"is held by {listed(holders)}" if holders else "nobody holds"
        behind = sum(position > first for position in board.full)
        waiting = (
            f" {plural(behind, 'labelled item')} behind it cannot count until then."
            if behind and board.stopping
            else ""
        )
        return f"The decision waits on item {first + 1:,} of the shuffled order, which {who}.{waiting}"

    @cached_property
    def remarks(self) -> list[Remark]:
        board, remarks = self.board, []
        for position, events in board.events.items():
            for event in standing(events):
                label = event.body
                if (label.get("comment") or label.get("flagged")) and label.get("kind") != "judge":
                    votes = [vote for vote in board.votes[position] if vote.event is event]
                    answers = ", ".join(
                        f"{' '.join(filter(None, (v.criterion, v.side)))}: {v.value}" for v in votes
                    )
                    remarks.append(
                        Remark(
                            board.items[position].case_id,
                            label["rater"],
                            label.get("comment"),
                            label.get("flagged", False),
                            answers or "skipped",
                            board.shown_first(position, event) if votes else None,
                        )
                    )
        return sorted(remarks, key=lambda remark: (not remark.flagged, remark.case_id))

    def to_json(self) -> dict[str, Any]:
        board, review = self.board, self.board.review
        figures, holding = self.deciding.to_json(), self.holding
        figures["items"] |= {
            "identical": len(board.population.identical),
            "unlabellable": len(board.population.unlabellable),
            "disputed": len(board.disputed),
        }
        return {
            "rubric": {
                "name": board.rubric.name,
                "version": board.rubric.version,
                "revision": board.rubric.revision,
            },
            "review": review
            and {"id": review.id, "closed": bool(review.ended_at), **review.plan.choices.model_dump()},
            "decision": asdict(self.outcome),
            **figures,
            "apart": {key: self.apart[key] for key in ("saw_sides", "imported_earlier", "incomplete")},
            "criteria": {name: counted.to_json() for name, counted in self.tallies.items()},
            "slices": {name: counted.to_json() for name, counted in self.slices.items()},
            "agreement": asdict(self.agreement),
            "raters": [
                asdict(rater) | {"holding": len(holding.get(rater.name, ()))} for rater in self.people
            ],
            "judges": [judge.to_json() for judge in self.judges],
            "comments": [asdict(remark) for remark in self.remarks],
        }
