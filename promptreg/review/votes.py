"""Labels in the ledger, and the votes on an item that they leave in force."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from promptreg.model.review import CANNOT_JUDGE, TIE, UNREADABLE, Label
from promptreg.model.rubric import Rubric
from promptreg.review.items import Item
from promptreg.store.ledger import Event

LABELLED = "labelled"
NO_OPINION = (CANNOT_JUDGE, UNREADABLE)


def label_subject(rubric: Rubric, item: Item) -> str:
    # The case id lets a comparison find its labels without working out the key of every item.
    return f"{rubric.revision}/{item.key}/{item.case_id}"


def label_event(rubric: Rubric, item: Item, label: Label, key: Any) -> Event:
    return Event.of(LABELLED, label_subject(rubric, item), label, key=key)


class Vote(NamedTuple):
    """One answer, in the terms of this comparison: a preference is "baseline", "candidate" or "tie"."""

    rater: str
    criterion: str
    side: str | None  # whose output a pass/fail or a scale is about
    value: Any
    event: Event

    @property
    def is_judge(self) -> bool:
        return self.event.body.get("kind") == "judge"

    @property
    def adjudicates(self) -> bool:
        return bool(self.event.body.get("adjudicates"))

    @property
    def saw_sides(self) -> bool:
        return bool(self.event.body.get("saw_sides"))

    @property
    def is_blind_person(self) -> bool:
        return not self.is_judge and not self.saw_sides


def sides_of(item: Item) -> dict[str, str]:
    """From each output's digest to its side."""
    return dict(zip(reversed(item.outputs), ("candidate", "baseline"), strict=False))


def standing(events: Sequence[Event]) -> list[Event]:
    withdrawn = {event.body.get("supersedes") for event in events}
    return [event for event in events if event.id not in withdrawn]


def votes_in(item: Item, events: Sequence[Event]) -> list[Vote]:
    """Each rater's latest answer to each question, in the order in which the raters first answered."""
    sides = sides_of(item)
    votes: dict[tuple[Any, ...], Vote] = {}
    for event in standing(events):
        label = event.body
        for answer in label.get("answers", ()):
            side, value = sides.get(answer.get("output")), answer["value"]
            question = (
                label["rater"],
                label.get("kind"),
                label.get("adjudicates"),
                answer["criterion"],
                side,
            )
            # What someone said blind is not replaced by what they say once they have seen the sides.
            if question not in votes or votes[question].saw_sides or not label.get("saw_sides"):
                votes[question] = Vote(
                    label["rater"], answer["criterion"], side, sides.get(value, value), event
                )
    return list(votes.values())


def settled(votes: Iterable[Vote], criterion_type: str) -> Any:
    """What people's votes on one question come to. An adjudication has the last word. None is no opinion."""
    opinions = [vote for vote in votes if vote.value not in NO_OPINION]
    values = [vote.value for vote in opinions if vote.adjudicates][-1:] or [vote.value for vote in opinions]
    if len(values) < 2:
        return values[0] if values else None
    if criterion_type == "scale":
        return sum(values) / len(values)
    if criterion_type == "pass_fail":
        return "fail" if 2 * values.count("fail") >= len(values) else "pass"
    (commonest, most), *others = Counter(values).most_common(2)
    return TIE if others and others[0][1] == most else commonest
