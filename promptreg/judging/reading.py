"""Reads a judge's reply. Whatever is in doubt is no verdict."""

import json
import re
from collections.abc import Sequence
from typing import Any

from promptreg.model.review import CANNOT_JUDGE
from promptreg.phrases import listed
from promptreg.providers.exchange import Reply, storable
from promptreg.review.labelling import LETTERS, Question

Answers = dict[str, str | int]
_WHOLE = (None, "stop", "end_turn", "stop_sequence")
_KNOWN_KEYS = {"reason", "answers", "confidence"}  # a confidence is not asked for, and is ignored


class NoVerdict(Exception):
    pass


def read_verdict(reply: Reply, questions: Sequence[Question]) -> tuple[Answers, str | None]:
    """The answers by title, and the reason. It raises NoVerdict."""
    if reply.error:
        raise NoVerdict(f"The judge's call failed: {reply.error}")
    if reply.finish_reason not in _WHOLE:
        raise NoVerdict(f'The judge\'s reply ended with "{reply.finish_reason}".')
    said = _object_in(reply.text or "")
    given = said.get("answers")
    if not isinstance(given, dict):
        raise NoVerdict("The judge's reply holds no answers.")
    answers = {question.title: _answer(question, given) for question in questions}
    # Something like "pass": false beside the answers might take them back.
    if unasked := sorted((said.keys() - _KNOWN_KEYS) | (given.keys() - answers.keys())):
        raise NoVerdict(
            f"The judge's reply says more than was asked, which may contradict it: {listed(unasked)}."
        )
    _refuse_contradiction(questions, answers)
    reason = said.get("reason")
    return answers, reason if isinstance(reason, str) and reason else None


def _object_in(text: str) -> dict[str, Any]:
    """The whole reply must be the object: one picked out of prose could be a quotation of the judged text."""
    text = re.sub(r"(?s)^<think>.*?</think>", "", text.strip()).strip()
    if text.startswith("```"):
        text = re.sub(r"(?i)^`+ ?(json)?", "", text).rstrip("`")
    try:
        said = storable(json.loads(text, object_pairs_hook=_without_contradiction))
    except (ValueError, RecursionError):
        said = None
    if not isinstance(said, dict):
        raise NoVerdict("The judge's reply is not one JSON object.")
    return said


def _without_contradiction(entries: list[tuple[str, Any]]) -> dict[str, Any]:
    last = dict(entries)
    if twice := [name for name, value in entries if value != last[name]]:
        raise NoVerdict(f"The judge contradicts itself: it gives {json.dumps(twice[0])} twice.")
    return last


def _answer(question: Question, given: dict[str, Any]) -> str | int:
    allowed = {str(value).casefold(): value for value in question.values}
    answer = allowed.get(str(given.get(question.title)).strip().casefold())
    if answer is None:
        raise NoVerdict(f'The judge gave none of the allowed answers to "{question.title}".')
    return answer


def _refuse_contradiction(questions: Sequence[Question], answers: Answers) -> None:
    """A judge cannot prefer the output that it marked lower on every criterion."""
    marks = ([answers[q.title] for q in questions if q.letter == letter] for letter in LETTERS)
    lower = set(map(_lower, *marks))
    for question in questions:
        if question.letter is None and lower == {answers[question.title]}:
            raise NoVerdict(
                "The judge contradicts itself: it prefers the output that it marks lower throughout."
            )


def _lower(a: str | int, b: str | int) -> str | None:
    if a == b or CANNOT_JUDGE in (a, b):
        return None
    a_is_lower = a == "fail" if isinstance(a, str) else int(a) < int(b)
    return "A" if a_is_lower else "B"
