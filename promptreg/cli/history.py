"""A suite, or one of its cases, over time."""

from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from promptreg.cli import options as o
from promptreg.cli.output import say, say_json, say_table
from promptreg.errors import PromptregError

if TYPE_CHECKING:
    from promptreg.compare.history import Trail


def history(
    suite: Annotated[str, Argument(help="The suite's name.")],
    case: Annotated[
        str | None, Option(help="Follow this case: its last pass, first failure and what changed.")
    ] = None,
    everything: Annotated[bool, Option("--all", help="Include pilots and rejected candidates.")] = False,
    as_json: o.Json = False,
    workspace: o.Workspace = None,
) -> None:
    """Show a suite's runs over time, or when one case broke."""
    from promptreg.compare.history import trail_of
    from promptreg.gate.verdicts import latest_by_candidate
    from promptreg.reports.listings import run_rows, runs_json

    project = o.project_at(workspace)
    runs = project.history(suite, everything=everything)
    if case is not None:
        if (trail := trail_of(project.workspace, runs, case)) is None:
            raise PromptregError(
                f'No run of {suite} has a case "{case}". Pilots and rejected candidates count only with --all.'
            )
        say_json(trail.to_json()) if as_json else _say_trail(trail)
        return
    verdicts = latest_by_candidate(project.workspace)
    if as_json:
        say_json(
            {
                "runs": [
                    figures | {"verdict": verdicts[run.revision].word if run.revision in verdicts else None}
                    for run, figures in zip(runs, runs_json(project.workspace, runs), strict=True)
                ]
            }
        )
    elif runs:
        say_table(run_rows(project.workspace, runs, verdicts))
    else:
        say(f"{suite} has only pilots and rejected candidates. Add --all to see them.")


def _say_trail(trail: "Trail") -> None:
    from difflib import unified_diff

    from promptreg.compare.changes import in_words
    from promptreg.reports.html_text import readable

    say(f"{trail.case_id}: {trail.in_words()}" + (" It is flaky." if trail.is_flaky else ""))
    if trail.changes:
        say(f"Between those two runs. {in_words(trail.changes)}")
    for aspect in trail.changes:
        if aspect.state == "changed":
            say(f"\n{aspect.name}:")
            before, after = (readable(value).splitlines() for value in (aspect.before, aspect.after))
            for line in list(unified_diff(before, after, n=0, lineterm=""))[2:]:
                if not line.startswith("@@"):
                    say(f"  {line}")
    say()
    say_table([cell.in_words() for cell in trail.cells])
