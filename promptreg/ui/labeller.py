"""Labelling. Nothing that reaches the browser from here can tell the two sides apart."""

from itertools import groupby
from typing import Any

import streamlit as st
from pydantic import ValidationError

from promptreg.errors import PromptregError
from promptreg.model.review import CANNOT_JUDGE, Review
from promptreg.reports import html
from promptreg.review.blinding import Blinder, review_id_in, seat_for, token_for
from promptreg.review.board import Board
from promptreg.review.labelling import LONGEST_COMMENT, Action, Question, apply, questions_of
from promptreg.review.queue import Queue
from promptreg.review.reviews import list_reviews
from promptreg.ui import access, shared, show

_KEY = "labeller"
_MOST_AHEAD = 8
_KEYS = {"A": "a", "B": "b", "tie": "t", "pass": "p", "fail": "f", CANNOT_JUDGE: "x"}
_WORDS = {
    "A": "A is better",
    "B": "B is better",
    "tie": "Tie",
    "pass": "Pass",
    "fail": "Fail",
    CANNOT_JUDGE: "Cannot judge",
}


@show.fragment("label")
def labeller(review_id: str | None, adjudication: bool = False) -> None:
    """With no review it only saves what is still pending in this browser."""
    visitor = access.visitor()
    reviews = {review.id: review for review in list_reviews(shared.project().workspace)}
    data: dict[str, Any] = {
        "rater": visitor.person.name,
        "longestComment": LONGEST_COMMENT,
        **_save(reviews, visitor),
    }
    review = reviews.get(review_id or "")
    if review and visitor.person.name:
        try:
            data |= _work(shared.board(review), review, visitor.person.name, adjudication)
        except PromptregError as error:  # the component stays, so that it goes on sending what is pending
            data["problem"] = str(error)
    show.component("labeller")(key=_KEY, data=data, on_outbox_change=lambda: None)


def _save(reviews: dict[str, Review], visitor: access.Visitor) -> dict[str, Any]:
    """Only what is in the ledger is reported as saved. `foreign` is for another workspace or another person."""
    saved, foreign, mine, problem = [], [], [], None
    for sent in ((st.session_state.get(_KEY) or {}).get("outbox") or {}).get("actions", ()):
        try:
            action = Action.model_validate(sent)
        except ValidationError:
            continue
        review = reviews.get(review_id_in(action.token))
        may_send = not visitor.is_signed_in or action.rater == visitor.person.name
        if review and may_send and seat_for(review, action.rater, action.token):
            mine.append((review.id, action))
        else:
            foreign.append(action.id)
    applied = st.session_state.setdefault("actions_applied", set())
    for review_id, batch in groupby(mine, key=lambda entry: entry[0]):
        actions = [action for _, action in batch]
        try:
            if new := [action for action in actions if action.id not in applied]:
                apply(shared.board(reviews[review_id]), reviews[review_id], new, visitor.person.browser)
            saved += [action.id for action in actions]
        except PromptregError as error:
            problem = str(error)
    st.session_state["actions_applied"] = set(saved)
    return {"saved": saved, "foreign": foreign, "problem": problem}


def _work(board: Board, review: Review, rater: str, adjudication: bool) -> dict[str, Any]:
    # Items are fetched ahead so that the next is there at once, but few are held when few are left.
    ahead = 1 if adjudication else max(2, min(_MOST_AHEAD, (board.size - len(board.full)) // 10))
    board.refresh()
    seats = [] if review.ended_at else Queue(board, review, adjudication=adjudication).take(rater, ahead)
    tokens = {token_for(review, rater, seat): seat for seat in seats}
    drawn = {
        token: markup for token, markup in st.session_state.get("items_drawn", {}).items() if token in tokens
    }
    new = [token for token in tokens if token not in drawn]
    shown = Blinder(board.subject).show(
        [(board.items[tokens[token].position], tokens[token].swapped) for token in new]
    )
    drawn |= {
        token: str(html.part("case", "blind_item", item)) for token, item in zip(new, shown, strict=True)
    }
    st.session_state["items_drawn"] = drawn
    return {
        "queue": f"{review.id}:{rater}:{adjudication}",
        "items": [{"token": token, "html": drawn[token]} for token in tokens],
        "questions": [_question(question) for question in questions_of(board)],
        "mine": _adjudicated_by(board, rater) if adjudication else len(board.done_by[rater]),
        "done": len(board.full),
        "total": board.size,
        "banner": _banner(board, review, adjudication),
        "whenEmpty": _when_empty(board, review, rater, adjudication),
    }


def _adjudicated_by(board: Board, rater: str) -> int:
    return sum(
        any(vote.adjudicates and vote.rater == rater for vote in votes) for votes in board.votes.values()
    )


def _banner(board: Board, review: Review, adjudication: bool) -> str | None:
    if adjudication:
        return f"Adjudicating: {len(board.disputed):,} left on which reviewers disagreed. Your answer settles each."
    if board.stopping and board.stopping.winner and not review.ended_at:
        return "This review has enough labels for a decision. You can stop, or go on to narrow the result."
    return None


def _when_empty(board: Board, review: Review, rater: str, adjudication: bool) -> str:
    if review.is_superseded:
        return "A newer review has taken this one's place. Its labels are kept. Choose the new one above."
    if review.ended_at:
        return "This review is closed. Its labels are kept."
    if adjudication:
        return (
            "Others are holding the disagreements that are left."
            if board.disputed
            else "No disagreement is left."
        )
    if len(board.full | board.done_by[rater]) < board.size:
        return "Others are holding the items that are left. Any that they leave will appear here."
    return "You are done: no item is left for you."


def _question(question: Question) -> dict[str, Any]:
    criterion = question.criterion
    options = [
        {
            "value": value,
            "key": _KEYS.get(str(value), str(value)),
            "label": _WORDS.get(str(value)) or criterion.points[int(value)],
        }
        for value in question.values
    ]
    return {
        "title": question.title,
        "text": criterion.question,
        "letter": question.letter,
        "options": options,
    }
