"""Purges a run: its own text, and what judges said of it, which can quote that text."""

from collections.abc import Iterator
from dataclasses import replace

from promptreg.review.items import keys_among
from promptreg.review.judgements import JUDGED
from promptreg.review.votes import LABELLED
from promptreg.store.catalog import Catalog
from promptreg.store.ledger import Event
from promptreg.store.text_removal import remove_text
from promptreg.store.workspace import Workspace

PURGED = "run_purged"


def purge(workspace: Workspace, revision: str, by: str | None = None) -> None:
    workspace.ledger.append([Event.of(PURGED, revision, {"by": by}, key=revision)])
    finish_purges(workspace)


def finish_purges(workspace: Workspace) -> None:
    """Also those that a merge has just brought in or undone, or that a crash cut short."""
    purged = [one for one in workspace.ledger.subjects(PURGED) if workspace.tables(one).folder.is_dir()]
    if purged:
        workspace.ledger.overwrite(_without_judges_words(workspace, purged))
    for revision in purged:
        if not workspace.manifest(revision).purged:
            remove_text(workspace, revision)


def _without_judges_words(workspace: Workspace, purged: list[str]) -> Iterator[Event]:
    calls = workspace.ledger.events(JUDGED)
    labels = [
        event
        for event in workspace.ledger.events(LABELLED)
        if event.body.get("kind") == "judge" and event.body.get("comment")
    ]
    if not calls and not labels:
        return
    runs = Catalog(workspace).runs()
    case_ids = {event.subject.split("/", 2)[2] for event in calls + labels}
    items = keys_among(workspace, runs, case_ids, holding=[run for run in runs if run.revision in purged])
    # A call names the output that it showed first, which finds a pair whose other run was deleted.
    outputs = {
        output
        for revision in purged
        for output in workspace.db.column(f"SELECT output_digest FROM {workspace.tables(revision).outcomes}")
    }
    items |= {event.subject.split("/")[1] for event in calls if event.body["first"] in outputs}
    for event in (event for event in calls + labels if event.subject.split("/")[1] in items):
        if judgement := event.body.get("judgement"):
            silent = {"reply": None, "reason": None, "problem": judgement["problem"] and "purged"}
            if judgement | silent != judgement:
                yield replace(event, body=event.body | {"judgement": judgement | silent})
        else:
            yield replace(event, body=event.body | {"comment": None})
