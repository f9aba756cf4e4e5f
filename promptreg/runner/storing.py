"""Stores the runs that a suite made: all of them, or none."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import Literal

from promptreg.model.conditions import Conditions
from promptreg.model.run import Listing, Manifest, Run, Variant
from promptreg.model.trial import Trial
from promptreg.runner.conditions import conditions_event
from promptreg.store.catalog import Catalog, list_run
from promptreg.store.ledger import now
from promptreg.store.workspace import Workspace
from promptreg.store.writer import RunWriter


@dataclass(frozen=True)
class NewRun:
    suite: str
    name: str
    variant: Variant
    trials: Sequence[Trial]
    role: Literal["run", "pilot", "confirmation"] = "run"
    parent: str | None = None
    commit: str | None = None
    conditions: Conditions | None = None


def write_run(folder: Path, name: str, variant: Variant, trials: Iterable[Trial]) -> Manifest:
    with closing(RunWriter(folder, name)) as writer:
        for trial in trials:
            writer.add(trial.copy())  # the writer turns what it is given into a row
        return writer.finish(variant)


def store_runs(
    workspace: Workspace,
    runs: Sequence[NewRun],
    before_listing: Callable[[list[Manifest]], None] = lambda manifests: None,
    at: datetime | None = None,
) -> list[Run]:
    """`before_listing` runs in the same transaction, and can add events to it."""
    started, ids = at or now(), []
    with workspace.staging() as staging:

        def write(number: int, run: NewRun) -> Manifest:
            return write_run(staging / str(number), run.name, run.variant, run.trials)

        with ThreadPoolExecutor(2) as threads:  # DuckDB grades one run while Python writes the next
            manifests = list(threads.map(write, range(len(runs)), runs))
        with workspace.ledger.transaction():
            before_listing(manifests)
            known = Catalog(workspace).listings
            for number, (run, manifest) in enumerate(zip(runs, manifests, strict=True)):
                workspace.keep(staging / str(number), manifest.revision)
                listing = Listing(
                    suite=run.suite,
                    name=run.name,
                    revision=manifest.revision,
                    recorded_at=started + timedelta(microseconds=number),
                    role=run.role,
                    parent=None if run.parent == manifest.revision else run.parent,
                    commit=run.commit,
                    source_format="suite",
                )
                ids.append(_list(workspace, listing, known))
                if run.conditions:
                    workspace.ledger.append([conditions_event(manifest.revision, run.conditions)])
    catalog = Catalog(workspace)
    return [catalog.run(id_) for id_ in ids]


def _list(workspace: Workspace, listing: Listing, known: dict[str, Listing]) -> str:
    """A steady target can give an earlier run again. Its name must then mean it, and history keep both."""
    namesakes = {
        id_: one.revision
        for id_, one in known.items()
        if (one.suite, one.name) == (listing.suite, listing.name)
    }
    if listing.revision not in namesakes.values():
        return list_run(workspace, listing)
    newest = next(iter(namesakes))
    return newest if namesakes[newest] == listing.revision else list_run(workspace, listing, after=newest)
