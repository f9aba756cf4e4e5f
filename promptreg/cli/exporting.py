"""Taking results out, as a register or by SQL."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from promptreg.cli import options as o
from promptreg.cli.output import say, say_json, say_table

if TYPE_CHECKING:
    pass


def export(
    run: o.RunName,
    output: o.Output,
    redact: o.Redact = True,
    patterns: o.Patterns = None,
    no_text: o.NoText = False,
    workspace: o.Workspace = None,
) -> None:
    """Write a run's register: a row for each case, trial and check, as .csv, .json, .jsonl, .parquet or .xlsx."""
    from promptreg.reports.register import register_batches
    from promptreg.reports.tables import write_table

    project, mask = o.project_at(workspace), o.masker(redact, patterns, no_text)
    write_table(output, register_batches(project.workspace, project.run(run), mask))
    say(f"Wrote {output}. {mask.in_words()}")


def sql(
    query: Annotated[str, Argument(help="One SELECT over the views runs, results, labels and verdicts.")],
    output: Annotated[
        Path | None, Option("--output", "-o", help="Write the rows to this file, unmasked.")
    ] = None,
    as_json: o.Json = False,
    workspace: o.Workspace = None,
) -> None:
    """Query the workspace, read-only."""
    from promptreg.reports.tables import write_table
    from promptreg.reports.views import query_views

    table = query_views(o.project_at(workspace).workspace, query)
    if output:
        write_table(output, [table])
    elif as_json:
        say_json({"columns": table.column_names, "rows": table.to_pylist()})
    else:
        say_table(table.to_pylist() or [dict.fromkeys(table.column_names)])
