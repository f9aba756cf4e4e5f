"""Writing to the terminal. Users' and models' text never acts on it."""

import json
import re
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import typer

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
# GitHub Actions reads a line of a log that starts with two colons as a command.
_WORKFLOW_COMMAND = re.compile(r"(?m)^(\s*):(?=:)|#(?=#\[)")
_COLOURS = {"blocked": "red", "incomplete": "yellow", "needs-review": "yellow", "no-regression": "green"}


def harmless(text: str) -> str:
    return _WORKFLOW_COMMAND.sub(lambda match: f"{match[0]} ", _CONTROL.sub("\ufffd", text))


def say(text: str = "", *, status: str | None = None, err: bool = False) -> None:
    prefix = f"{typer.style(status, fg=_COLOURS.get(status), bold=True)}: " if status else ""
    typer.echo(prefix + harmless(text), err=err)


def say_json(data: Any) -> None:
    # Bytes, so that the JSON is UTF-8 whatever the terminal's encoding.
    typer.echo(json.dumps(data, ensure_ascii=False, indent=2, default=str).encode())


def say_table(rows: Sequence[Mapping[str, Any]]) -> None:
    """Columns are never cut short, since an id or a count that is cut is a wrong one."""
    from rich.cells import cell_len

    lines = [list(rows[0]), *(["" if cell is None else str(cell) for cell in row.values()] for row in rows)]
    lines = [[harmless(" ".join(cell.split())) for cell in line] for line in lines]
    widths = [min(80, max(map(cell_len, column))) for column in zip(*lines, strict=True)]
    for number, line in enumerate(lines):
        text = "  ".join(
            cell + " " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True)
        )
        typer.secho(text.rstrip(), bold=not number)


@contextmanager
def progress(title: str) -> Iterator[Callable[[str, int, int | None], None]]:
    """Yields a function of what is under way, how many are done, and of how many."""
    if not sys.stderr.isatty():
        yield lambda what, done, total: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
    )
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(title, total=None)
        yield lambda what, done, total: bar.update(
            task, description=harmless(what), completed=done, total=total
        )
