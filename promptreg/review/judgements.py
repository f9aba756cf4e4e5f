"""The record of every call to a judge: a check's is in its run, and a pair's in the ledger."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from promptreg.model.judge import Judgement
from promptreg.model.rubric import Rubric
from promptreg.review.items import Item, Subject, population
from promptreg.review.votes import label_subject, sides_of
from promptreg.store.ledger import Event
from promptreg.store.workspace import Workspace

JUDGED = "judged"


def judgement_event(rubric: Rubric, item: Item, judge: str, first: str, judgement: Judgement) -> Event:
    """`first` is the digest of the output that the judge saw as A."""
    body = {"judge": judge, "first": first, "judgement": judgement.model_dump(mode="json")}
    return Event.of(JUDGED, label_subject(rubric, item), body)


def judgement_in(event: Event) -> Judgement:
    return Judgement.model_validate(event.body["judgement"])


def judgement_events(workspace: Workspace, rubric: Rubric, items: Sequence[Item]) -> list[Event]:
    return workspace.ledger.events_about(JUDGED, (label_subject(rubric, item) for item in items))


def judgement_rows(subject: Subject) -> list[dict[str, Any]]:
    """Of the pairs, oldest first and with those that were tried again; or of one run's checks."""
    return list(_of_pairs(subject) if subject.baseline else _of_checks(subject))


def _of_pairs(subject: Subject) -> Iterator[dict[str, Any]]:
    items = {item.key: item for item in population(subject).items}
    ledger = subject.workspace.ledger
    about = [name for name in ledger.subjects(JUDGED) if name.split("/")[1] in items]
    for event in ledger.events_about(JUDGED, about):
        item = items[event.subject.split("/")[1]]
        yield {
            "case_id": item.case_id,
            "judge": event.body["judge"],
            "first": sides_of(item)[event.body["first"]],
            "at": event.at.isoformat(),
            **judgement_in(event).model_dump(),
        }


def _of_checks(subject: Subject) -> Iterator[dict[str, Any]]:
    trials = subject.workspace.tables(subject.candidate.revision).trials
    for case_id, trial, check, judgement in subject.workspace.db.rows(
        f"""SELECT case_id, trial, c.name, c.judgement FROM (SELECT row, case_id, trial, unnest(checks) AS c FROM {trials})
            WHERE c.judgement IS NOT NULL ORDER BY row, c.name"""
    ):
        yield {"case_id": case_id, "trial": trial, "check": check, **json.loads(judgement)}
