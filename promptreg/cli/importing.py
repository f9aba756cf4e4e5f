"""Bringing runs in."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from promptreg.cli import options as o
from promptreg.cli.output import progress, say, say_json

if TYPE_CHECKING:
    from promptreg.importers.importing import Imported


def import_(
    files: Annotated[list[Path], Argument(help="Files, folders or glob patterns.")],
    name: Annotated[str | None, Option(help="The run's name, or a prefix where there are several.")] = None,
    suite: Annotated[
        str | None, Option(help='The suite that the runs belong to. Default: "default".')
    ] = None,
    mapping: o.Mapping = None,
    policy: o.Policy = None,
    encoding: o.Encoding = None,
    as_json: o.Json = False,
    workspace: o.Workspace = None,
) -> None:
    """Store the runs in these files: all of them, or none."""
    with progress("Reading") as advance:
        imported = o.project_at(workspace).import_runs(
            *files,
            name=name,
            suite=suite,
            mapping=mapping or (),
            policy=policy,
            encoding=encoding,
            progress=advance,
        )
    if as_json:
        runs = [run.to_json() | {"added": run.id in imported.added} for run in imported.runs]
        say_json({"runs": runs, "notes": imported.notes})
    else:
        say_imported(imported)


def say_imported(imported: "Imported") -> None:
    for line in (*imported.in_words(), *imported.notes):
        say(line)
