"""Listing and managing stored runs."""

from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from promptreg.cli import options as o
from promptreg.cli.output import say, say_json, say_table

if TYPE_CHECKING:
    pass

app = typer.Typer(help="List the runs, or rename, archive, purge or delete one.")


@app.callback(invoke_without_command=True)
def runs(
    context: typer.Context,
    suite: Annotated[str | None, Option(help="Only this suite's runs.")] = None,
    as_json: o.Json = False,
    workspace: o.Workspace = None,
) -> None:
    """List the runs, newest first."""
    if context.invoked_subcommand:
        return
    from promptreg.gate.verdicts import latest_by_candidate
    from promptreg.reports.listings import run_row
    from promptreg.store.catalog import Catalog

    store = o.project_at(workspace).workspace
    found = Catalog(store).runs(suite)
    if as_json:
        say_json({"runs": [run.to_json() for run in found]})
    elif found:
        verdicts = latest_by_candidate(store)
        say_table([run_row(run, verdicts.get(run.revision)) for run in found])
    else:
        say(f'No runs in {store.path}. Add some with "promptreg import FILE", or try "promptreg demo".')
