"""Labels given the way the page gives them: from blinded items, through tokens."""

from uuid import uuid4

from promptreg.model.review import ReviewChoices
from promptreg.review.blinding import Blinder, token_for
from promptreg.review.board import Board
from promptreg.review.items import Subject
from promptreg.review.labelling import Action, apply
from promptreg.review.queue import Queue
from promptreg.review.reviews import start_review
from promptreg.review.rubric_library import find_rubric
from promptreg.review.status import ReviewStatus


def prefers(word):
    return lambda texts: ["A" if texts[0].startswith(word) else "B"]


class Desk:
    def __init__(self, project, runs, rubric=None, review=None, **choices):
        self.subject = Subject(project.workspace, *runs)
        self.review = review or start_review(
            self.subject, find_rubric(self.subject, rubric), ReviewChoices(**choices)
        )
        self.board = Board(self.subject, self.review.plan.rubric, self.review)

    def take(self, rater, count, adjudication=False):
        return Queue(self.board, self.review, adjudication=adjudication).take(rater, count)

    def act(self, rater, seat, type_="label", **fields):
        action = Action(
            **{"id": uuid4().hex, "type": type_, "rater": rater, "token": token_for(self.review, rater, seat)}
            | fields
        )
        apply(self.board, self.review, [action])
        return action

    def label(self, rater, count, answer, adjudication=False):
        seats = self.take(rater, count, adjudication)
        shown = Blinder(self.subject).show(
            [(self.board.items[seat.position], seat.swapped) for seat in seats]
        )
        return [
            self.act(rater, seat, values=answer([output.text for output in item.outputs]))
            for seat, item in zip(seats, shown, strict=True)
        ]

    @property
    def status(self):
        """Read afresh from the ledger."""
        return ReviewStatus(Board(self.subject, self.review.plan.rubric, self.review))
