"""The promptreg command."""

import gc
import io
import os
import sys
import traceback
from typing import Annotated

import typer

from promptreg.cli import (
    custody,
    deciding,
    exporting,
    history,
    importing,
    judging,
    review,
    running,
    runs,
    schemas,
    serving,
    triage,
    users,
)
from promptreg.cli import options as o
from promptreg.cli.output import say
from promptreg.errors import PromptregError

USAGE_ERROR = 2
# Python's own exit code for a crash is 1, which here would read as "blocked".
CRASH = 70

app = typer.Typer(
    no_args_is_help=True, add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False
)
for command in (
    serving.demo,
    serving.ui,
    running.init,
    running.run,
    running.lock,
    running.grade,
    importing.import_,
    deciding.compare,
    deciding.gate,
    judging.judge,
    judging.judgements,
    deciding.verdict,
    deciding.verdicts,
    history.history,
    exporting.export,
    exporting.sql,
    custody.bundle,
    custody.verify,
    custody.purge,
    schemas.schema,
):
    app.command(command.__name__.rstrip("_"))(command)
for name, group in {"runs": runs, "review": review, "triage": triage, "user": users}.items():
    app.add_typer(group.app, name=name)


def _version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        say(f"promptreg {version('promptreg')}")
        raise typer.Exit


@app.callback()
def _root(
    workspace: o.Workspace = None,
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """May this prompt or model change ship, and on what evidence?"""
    if workspace:
        os.environ["PROMPTREG_WORKSPACE"] = str(workspace)


def main(arguments: list[str] | None = None) -> None:
    # Commands build hundreds of thousands of small records, which the default threshold walks again and again.
    gc.set_threshold(50_000, 5, 5)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    try:
        app(arguments, prog_name="promptreg")
    except PromptregError as error:
        say(str(error), status="error", err=True)
        sys.exit(USAGE_ERROR)
    except MemoryError:
        say("This needs more memory than the process may use.", status="error", err=True)
        sys.exit(USAGE_ERROR)
    except Exception:
        traceback.print_exc()
        sys.exit(CRASH)
