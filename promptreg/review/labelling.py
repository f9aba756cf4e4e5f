"""Turns what a rater did with a blinded item into a label."""

from collections.abc import Sequence
from typing import Any, Literal

from pydantic import Field

from promptreg.errors import PromptregError
from promptreg.model.record import Record
from promptreg.model.review import CANNOT_JUDGE, TIE, Answer, Label, Review
from promptreg.model.rubric import Criterion
from promptreg.review.blinding import Seat, seat_for
from promptreg.review.board import Board
from promptreg.review.exposure import Person, has_opened
from promptreg.review.queue import Queue
from promptreg.review.votes import LABELLED, label_event
from promptreg.store.ledger import Event

LETTERS = "AB"
LONGEST_COMMENT = 10_000


class Question(Record):
    """One thing to answer: a preference, or a criterion for the output with one letter."""

    criterion: Criterion
    letter: str | None

    @property
    def title(self) -> str:
        return f"{self.criterion.name} {self.letter}" if self.letter else self.criterion.name

    @property
    def values(self) -> list[str | int]:
        by_type: dict[str, list[str | int]] = {
            "preference": ["A", "B", TIE],
            "pass_fail": ["pass", "fail"],
            "scale": [*sorted(self.criterion.points)],
        }
        return [*by_type[self.criterion.type], CANNOT_JUDGE]


class Action(Record):
    """Its id is made by the sender, so sending it again changes nothing."""

    id: str = Field(max_length=100)
    type: Literal["label", "skip", "undo"]
    rater: str
    token: str
    values: list[str | int] = Field(default=[])  # one for each question
    comment: str = Field(default="", max_length=LONGEST_COMMENT)
    flagged: bool = False
    undoes: str | None = None


def questions_of(board: Board) -> list[Question]:
    letters = LETTERS[: len(board.subject.runs)]
    return [
        Question(criterion=criterion, letter=letter)
        for criterion in board.criteria
        for letter in (letters if criterion.per_output else [None])
    ]


def event_id_of(token: str, action_id: str) -> str:
    return Event.of(LABELLED, "", {}, key=[token, action_id]).id


def apply(
    board: Board,
    review: Review,
    actions: Sequence[Action],
    browser: str | None = None,
    origin: Literal["page", "workbook"] = "page",
) -> int:
    """Saves all of the actions or none, and returns how many labels were new."""
    ledger = board.subject.workspace.ledger
    added = 0
    # Events are made inside the transaction, so that their times run in the order in which they are saved.
    with board.lock, ledger.transaction():
        for action in actions:
            seat = seat_for(review, action.rater, action.token)
            if seat is None:
                raise PromptregError(f"This item was not given to {action.rater} in this review.")
            item = board.items[seat.position]
            shown = item.outputs[::-1] if seat.swapped else item.outputs
            label = Label(
                rater=action.rater,
                answers=_answers(board, action.values, shown) if action.type == "label" else [],
                comment=action.comment.strip() or None,
                flagged=action.flagged,
                first=shown[0],
                origin=origin,
                adjudicates=seat.adjudicates,
                saw_sides=has_opened(board.subject, item.case_id, Person(action.rater, browser)),
                supersedes=action.undoes and event_id_of(action.token, action.undoes),
            )
            is_new = True
            if action.type != "skip" or label.comment or label.flagged:
                is_new = bool(
                    ledger.append([label_event(board.rubric, item, label, [action.token, action.id])])
                )
                added += is_new
            if is_new:
                _move(Queue(board, review, adjudication=seat.adjudicates), action, seat)
    return added


def _move(queue: Queue, action: Action, seat: Seat) -> None:
    {"label": queue.finish, "skip": queue.skip, "undo": queue.hold}[action.type](action.rater, seat)


def _answers(board: Board, values: Sequence[Any], shown: list[str]) -> list[Answer]:
    questions = questions_of(board)
    if len(values) != len(questions) or any(
        v not in q.values for q, v in zip(questions, values, strict=True)
    ):
        raise PromptregError(f"These answers do not fit the rubric {board.rubric.title}.")
    return answers_of(questions, values, shown)


def answers_of(questions: Sequence[Question], values: Sequence[Any], shown: list[str]) -> list[Answer]:
    """`shown` holds the digests of the outputs that were A and B."""
    outputs = dict(zip(LETTERS, shown, strict=False))
    return [
        Answer(
            criterion=question.criterion.name,
            value=outputs.get(value, value),
            output=outputs.get(question.letter or ""),
        )
        for question, value in zip(questions, values, strict=True)
    ]
