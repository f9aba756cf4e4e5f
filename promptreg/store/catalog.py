"""Which runs the workspace lists, and finding one by what a person types."""

import re
from collections.abc import Collection
from typing import Any

from pydantic_core import to_jsonable_python

from promptreg.errors import DamagedRun, PromptregError
from promptreg.model.digests import short
from promptreg.model.run import Listing, Run
from promptreg.phrases import listed
from promptreg.store.ledger import Event
from promptreg.store.workspace import Workspace

_LISTED, _CHANGED = "run_listed", "run_changed"


def _bodies(workspace: Workspace, listing_id: str | None = None) -> dict[str, dict[str, Any]]:
    """Each listing with its later changes, of which the last to name a field wins."""
    bodies = {event.id: event.body for event in workspace.ledger.events(_LISTED)}
    for event in workspace.ledger.events(_CHANGED, listing_id):
        if event.subject in bodies:
            bodies[event.subject] |= event.body
    return bodies


def list_run(workspace: Workspace, listing: Listing, *, after: str | None = None) -> str:
    """Returns the listing's id. A run that was deleted comes back as it is listed now.

    `after` is a listing that took the name since this run last had it, which makes this one a new entry.
    """
    key = [listing.suite, listing.name, listing.revision, *([after] if after else [])]
    event = Event.of(_LISTED, listing.revision, listing, key=key)
    with workspace.ledger.transaction():
        if not workspace.ledger.append([event]) and _bodies(workspace, event.id)[event.id].get("deleted"):
            change_run(workspace, event.id, **listing.model_dump(), deleted=False)
    return event.id


def change_run(workspace: Workspace, listing_id: str, **fields: Any) -> None:
    """Sets fields of a listing, or `deleted`. Its id stays the same."""
    with workspace.ledger.transaction():
        current = _bodies(workspace, listing_id)[listing_id] if fields else {}
        if changed := {
            name: new for name, new in to_jsonable_python(fields).items() if current.get(name) != new
        }:
            workspace.ledger.append([Event.of(_CHANGED, listing_id, changed)])


class Catalog:
    """The workspace's runs as they stand when it is made. A run's manifest is read only when asked for."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self.damaged: dict[str, str] = {}
        listings = [
            (id_, Listing.model_validate(body))
            for id_, body in _bodies(workspace).items()
            if not body.pop("deleted", False)
        ]
        self.listings = dict(sorted(listings, key=lambda entry: entry[1].recorded_at)[::-1])

    def run(self, listing_id: str) -> Run:
        listing = self.listings[listing_id]
        return Run(listing_id, listing, self._workspace.manifest(listing.revision))

    def runs(self, suite: str | None = None, *, revisions: Collection[str] | None = None) -> list[Run]:
        """Newest first. A run whose manifest cannot be read is left out, and named in `damaged`."""
        runs, damaged = [], {}
        for id_, listing in self.listings.items():
            if suite not in (None, listing.suite) or (
                revisions is not None and listing.revision not in revisions
            ):
                continue
            try:
                runs.append(self.run(id_))
            except DamagedRun as error:
                damaged[id_] = f"{listing.suite}/{listing.name}: {error}"
        self.damaged = damaged
        return runs

    def current(self) -> dict[str, Listing]:
        """Those that a person would pick from: no re-runs, and nothing archived."""
        return {
            id_: run for id_, run in self.listings.items() if run.role != "confirmation" and not run.archived
        }

    def by_revision(self, revision: str, suite: str | None = None) -> Run:
        """Under its name in this suite, if it has one there."""
        ids = [id_ for id_, listing in self.listings.items() if listing.revision == revision]
        if not ids:
            raise PromptregError(f"Run {short(revision)} is no longer in the workspace.")
        return self.run(min(ids, key=lambda id_: self.listings[id_].suite != suite))

    def suites(self) -> list[str]:
        return list(dict.fromkeys(listing.suite for listing in self.listings.values()))

    def find(self, reference: str) -> Run | None:
        """By name, SUITE/NAME, NAME@REVISION, or the start of a revision."""
        matches = self._named(reference)
        name, _, prefix = reference.rpartition("@")
        if not matches and re.fullmatch("[0-9a-f]{4,}", prefix):
            among = self._named(name) if name else list(self.listings)
            matches = [id_ for id_ in among if self.listings[id_].revision.startswith(prefix)]
            revisions = sorted({self.listings[id_].revision[: len(prefix) + 4] for id_ in matches})
            if len(revisions) > 1:
                raise PromptregError(
                    f'"{reference}" starts several revisions: {listed(revisions)}. Give more of it.'
                )
        elif len(suites := sorted({self.listings[id_].suite for id_ in matches})) > 1:
            choices = [f"{suite}/{reference}" for suite in suites]
            raise PromptregError(
                f'"{reference}" names runs in several suites. Choose one of: {listed(choices)}.'
            )
        return self.run(matches[0]) if matches else None

    def _named(self, reference: str) -> list[str]:
        listings = self.listings.items()
        return [id_ for id_, run in listings if reference == f"{run.suite}/{run.name}"] or [
            id_ for id_, run in listings if reference == run.name
        ]

    def get(self, reference: str) -> Run:
        if run := self.find(reference):
            return run
        names = list(dict.fromkeys(listing.name for listing in self.listings.values()))
        hint = f"Its newest runs are {listed(names)}" if names else 'Add runs with "promptreg import FILE"'
        raise PromptregError(f'No run or file is called "{reference}" in {self._workspace.path}. {hint}.')

    @staticmethod
    def reference(run: Run) -> str:
        """A name for the run that keeps its meaning when newer runs take the same name."""
        return f"{run.suite}/{run.name}@{short(run.revision)}"
