"""Renaming, archiving and deleting runs. Each is an event in the ledger, so it survives a merge."""

import shutil

from promptreg.errors import PromptregError
from promptreg.gate.verdicts import list_verdicts
from promptreg.model.run import Run
from promptreg.phrases import plural
from promptreg.review.reviews import close_review, list_reviews
from promptreg.store.catalog import Catalog, change_run
from promptreg.store.workspace import Workspace


def rename_run(workspace: Workspace, run: Run, name: str) -> None:
    if not (name := " ".join(name.split())) or name.startswith("@"):
        raise PromptregError("A run needs a name, and one that does not start with @.")
    others = (other for id_, other in Catalog(workspace).listings.items() if id_ != run.id)
    if name != run.name and any((other.suite, other.name) == (run.suite, name) for other in others):
        raise PromptregError(f'Another run of {run.suite} is called "{name}". Choose a name of its own.')
    change_run(workspace, run.id, name=name)


def archive_run(workspace: Workspace, run: Run, *, archived: bool = True) -> None:
    change_run(workspace, run.id, archived=archived)


def what_rests_on(workspace: Workspace, run: Run) -> str | None:
    """In words. Nothing does while the same run is also listed under another name."""
    if _other_listings(workspace, run):
        return None
    verdicts = sum(
        run.revision in (verdict.side(side)["run_revision"] for side in ("baseline", "candidate"))
        for verdict in list_verdicts(workspace)
    )
    reviews = sum(run.revision in (r.plan.baseline, r.plan.candidate) for r in list_reviews(workspace))
    parts = [plural(count, noun) for count, noun in ((verdicts, "verdict"), (reviews, "review")) if count]
    if run.listing.role == "confirmation":
        parts.append("the confirmation of a comparison")
    return " and ".join(parts) or None


def delete_run(workspace: Workspace, run: Run, *, force: bool = False) -> None:
    """Removes the run's files. Labels and verdicts stay in the ledger, and apply again if it is imported again."""
    with workspace.staging() as aside, workspace.ledger.transaction():
        if not force and (resting := what_rests_on(workspace, run)):
            raise PromptregError(
                f"{run.suite}/{run.name} is the evidence for {resting}. Archive it to hide it, or delete it with --force."
            )
        change_run(workspace, run.id, deleted=True)
        if _other_listings(workspace, run):
            return
        for review in list_reviews(workspace):
            if not review.ended_at and run.revision in (review.plan.baseline, review.plan.candidate):
                close_review(workspace, review)
        # Moved while other writers are kept out, so that an import of the same run cannot land in between.
        if (folder := workspace.tables(run.revision).folder).exists():
            shutil.move(folder, aside)


def _other_listings(workspace: Workspace, run: Run) -> bool:
    listings = Catalog(workspace).listings.items()
    return any(listing.revision == run.revision and id_ != run.id for id_, listing in listings)
