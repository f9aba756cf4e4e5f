"""Bringing runs in."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from promptreg.cli import options as o
from promptreg.cli.output import progress, say, say_json

if TYPE_CHECKING:
    from promptreg.importers.importing import Imported

_EACH = "Give it once, or once for each run."
Scale = Annotated[str | None, Option(metavar="LOW..HIGH", help="The scale of the scores, such as 1..5.")]
PassAt = Annotated[float | None, Option(help="The lowest score that passes.")]
Rater = Annotated[
    str | None, Option(help="Who gave the file's scores or ratings, which become their labels.")
]


def import_(
    files: Annotated[list[Path], Argument(help="Files, folders or glob patterns.")],
    name: Annotated[str | None, Option(help="The run's name, or a prefix where there are several.")] = None,
    suite: Annotated[
        str | None, Option(help='The suite that the runs belong to. Default: "default".')
    ] = None,
    mapping: o.Mapping = None,
    policy: o.Policy = None,
    scale: Scale = None,
    pass_at: PassAt = None,
    rater: Rater = None,
    date: Annotated[str | None, Option(help="When the run was made, such as 2026-12-31.")] = None,
    commit: Annotated[str | None, Option(help="The commit that was tested.")] = None,
    model: Annotated[list[str] | None, Option(help=f"The model that was asked. {_EACH}")] = None,
    prompt_file: Annotated[list[Path] | None, Option(help=f"A file that holds the prompt. {_EACH}")] = None,
    settings: Annotated[
        list[str] | None, Option(help=f"The model's settings, as JSON or a JSON or YAML file. {_EACH}")
    ] = None,
    encoding: o.Encoding = None,
    sheet: Annotated[str | None, Option(help="The sheet of a workbook to read.")] = None,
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
            sheet=sheet,
            scale=scale,
            pass_at=pass_at,
            rater=rater,
            date=date,
            commit=commit,
            model=model,
            prompt_file=prompt_file,
            settings=settings,
            progress=advance,
        )
    if as_json:
        from promptreg.reports.listings import runs_json

        figures = zip(imported.runs, runs_json(o.project_at(workspace).workspace, imported.runs), strict=True)
        runs = [described | {"added": run.id in imported.added} for run, described in figures]
        say_json({"runs": runs, "notes": imported.notes})
    else:
        say_imported(imported)


def say_imported(imported: "Imported") -> None:
    for line in (*imported.in_words(), *imported.notes):
        say(line)
