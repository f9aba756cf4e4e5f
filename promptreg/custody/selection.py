"""Which events belong with some runs, so that a bundle of them says nothing about the others."""

from collections.abc import Sequence
from itertools import permutations

from promptreg.gate.reruns import RERUN
from promptreg.gate.triage import change_between
from promptreg.model.run import Run
from promptreg.review.items import keys_among
from promptreg.review.judgements import JUDGED
from promptreg.review.rubric_library import RUBRIC_SAVED
from promptreg.review.votes import LABELLED
from promptreg.store.catalog import Catalog
from promptreg.store.ledger import Event
from promptreg.store.workspace import Workspace


def events_of(
    workspace: Workspace, catalog: Catalog, runs: Sequence[Run], events: list[Event]
) -> tuple[set[str], list[Event]]:
    """The revisions to bundle, which take in the runs' re-runs, and their events."""
    revisions = {run.revision for run in runs}
    # Whatever the baseline was, since a hard check that broke in a re-run must not be left behind.
    reruns = [
        event for event in events if event.kind == RERUN and event.subject.partition(":")[2] in revisions
    ]
    fresh = {
        revision
        for event in reruns
        for revision in event.body["runs"][0 if event.subject.partition(":")[0] in revisions else -1 :]
    }
    listed = {listing.revision for listing in catalog.listings.values()}
    revisions |= fresh & listed
    names = {
        *revisions,
        *(id_ for id_, listing in catalog.listings.items() if listing.revision in revisions),
        *(run.manifest.outputs_digest for run in runs),
        *(change_between(*pair) for pair in permutations(runs, 2)),
    }
    chosen = {event.id for event in events if set(event.subject.split(":")) <= names}
    chosen |= {event.id for event in reruns}
    chosen |= {event.id for event in events if event.subject in chosen}  # such as the closing of a review
    labels = {event.id: event.subject.split("/", 2) for event in events if event.kind in (LABELLED, JUDGED)}
    items = keys_among(workspace, runs, {case_id for _, _, case_id in labels.values()})
    chosen |= {id_ for id_, (_, item, _) in labels.items() if item in items}
    return revisions, [event for event in events if event.id in chosen or event.kind == RUBRIC_SAVED]
