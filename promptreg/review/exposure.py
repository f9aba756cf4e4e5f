"""Who has seen which case with its sides named. Their later labels on it are not blind."""

from dataclasses import dataclass

from promptreg.review.items import Subject
from promptreg.store.ledger import Event
from promptreg.store.people import People

CASE_OPENED = "case_opened"


@dataclass(frozen=True)
class Person:
    """Someone can open Compare before they give a name, so their browser is remembered too."""

    name: str | None
    browser: str | None = None


def note_opened(subject: Subject, case_id: str, person: Person) -> None:
    ledger = subject.workspace.ledger
    body = {"name": person.name, "browser": person.browser, "runs": [run.revision for run in subject.runs]}
    if (person.name or person.browser) and all(
        event.body != body for event in ledger.events(CASE_OPENED, case_id)
    ):
        ledger.append([Event.of(CASE_OPENED, case_id, body, key=[case_id, body])])


def has_opened(subject: Subject, case_id: str, person: Person) -> bool:
    """Knowing one side's output is enough to tell the two apart."""
    revisions = {run.revision for run in subject.runs}
    for event in subject.workspace.ledger.events(CASE_OPENED, case_id):
        name, browser = event.body["name"], event.body["browser"]
        name = name or People(subject.workspace.ledger).name_given(browser)
        same_name = bool(name and person.name and name.casefold() == person.name.casefold())
        if (same_name or (browser and browser == person.browser)) and revisions & set(event.body["runs"]):
            return True
    return False
