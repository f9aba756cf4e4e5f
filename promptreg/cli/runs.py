"""Listing and managing stored runs."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from promptreg.cli import options as o
from promptreg.cli.output import say, say_json, say_table
from promptreg.model.digests import short

if TYPE_CHECKING:
    from promptreg.model.run import Run
    from promptreg.store.workspace import Workspace

Stored = Annotated[str, Argument(metavar="RUN", help="A name, SUITE/NAME or the start of a revision.")]
app = typer.Typer(help="List the runs, or rename, archive or delete one.")


@app.callback(invoke_without_command=True)
def runs(
    context: typer.Context,
    suite: Annotated[str | None, Option(help="Only this suite's runs.")] = None,
    archived: Annotated[bool, Option("--archived", help="List the archived runs instead.")] = False,
    as_json: o.Json = False,
    workspace: o.Workspace = None,
) -> None:
    """List the runs, newest first."""
    if context.invoked_subcommand:
        return
    from promptreg.gate.verdicts import latest_by_candidate
    from promptreg.reports.listings import run_rows, runs_json
    from promptreg.store.catalog import Catalog

    store = o.project_at(workspace).workspace
    found = [run for run in Catalog(store).runs(suite) if run.listing.archived == archived]
    if as_json:
        say_json({"runs": runs_json(store, found)})
    elif found:
        verdicts = latest_by_candidate(store)
        say_table(run_rows(store, found, verdicts))
    elif archived:
        say("No run is archived.")
    else:
        say(f'No runs in {store.path}. Add some with "promptreg import FILE", or try "promptreg demo".')


def _stored(reference: str, workspace: Path | None) -> "tuple[Workspace, Run]":
    """Never a file, which would be imported only to be changed."""
    from promptreg.store.catalog import Catalog

    store = o.project_at(workspace).workspace
    return store, Catalog(store).get(reference)


@app.command()
def rename(
    run: Stored, name: Annotated[str, Argument(help="The new name.")], workspace: o.Workspace = None
) -> None:
    """Give a run another name. Its labels and verdicts stay with it."""
    from promptreg.custody.housekeeping import rename_run

    store, found = _stored(run, workspace)
    rename_run(store, found, name)
    say(f"Renamed {found.suite}/{found.name} to {name.strip()}.")


@app.command()
def archive(run: Stored, workspace: o.Workspace = None) -> None:
    """Hide a run from the lists, and keep all of it."""
    from promptreg.custody.housekeeping import archive_run

    store, found = _stored(run, workspace)
    archive_run(store, found)
    say(f'Archived {found.suite}/{found.name}. "promptreg runs --archived" lists it.')


@app.command()
def restore(run: Stored, workspace: o.Workspace = None) -> None:
    """Bring an archived run back to the lists."""
    from promptreg.custody.housekeeping import archive_run

    store, found = _stored(run, workspace)
    archive_run(store, found, archived=False)
    say(f"Restored {found.suite}/{found.name}.")


@app.command()
def delete(
    run: Stored,
    force: Annotated[bool, Option("--force", help="Even if a verdict or a review rests on it.")] = False,
    workspace: o.Workspace = None,
) -> None:
    """Remove a run's trials for good."""
    from promptreg.custody.housekeeping import delete_run

    store, found = _stored(run, workspace)
    delete_run(store, found, force=force)
    say(f"Deleted {found.suite}/{found.name} ({short(found.revision)}).")
