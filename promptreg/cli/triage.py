"""Triage of regressed cases."""

from typing import Annotated

import typer
from typer import Argument, Option

from promptreg.cli import options as o
from promptreg.cli.output import say

app = typer.Typer(help="Say what a regressed case is, and hand that to CI.", no_args_is_help=True)


@app.command("set")
def set_(
    baseline: o.Baseline,
    candidate: o.Candidate,
    finding: Annotated[
        str, Argument(help="confirmed, noise, accepted or wrong-test; or open, to take triage back.")
    ],
    cases: Annotated[list[str], Argument(help="Case ids.")],
    by: Annotated[str, Option(help="Who looked at the cases.")],
    check: Annotated[str | None, Option(help="Only this check. Default: each that regressed.")] = None,
    cause: Annotated[
        str | None, Option(help="prompt, model, tool-schema, retrieval, memory, policy, judge or harness.")
    ] = None,
    note: Annotated[str | None, Option(help="What was seen.")] = None,
    follow_up: Annotated[
        list[str] | None, Option(help="update-expectation, add-safety-rule, add-tool-rule or add-to-gate.")
    ] = None,
    workspace: o.Workspace = None,
) -> None:
    """Record what these cases are. It holds when the same change is run again, and lifts no hard check."""
    from promptreg.gate.triage import record_triage
    from promptreg.phrases import plural

    comparison = o.project_at(workspace).compare(baseline, candidate)
    count = record_triage(
        comparison,
        cases,
        check=check,
        finding=None if finding == "open" else finding,
        cause=cause,
        note=note,
        follow_ups=follow_up or [],
        by=by,
    )
    say(f"Recorded {finding} for {plural(count, 'case')}.")


@app.command()
def export(
    baseline: o.Baseline, candidate: o.Candidate, output: o.Output, workspace: o.Workspace = None
) -> None:
    """Write the comparison's triage as a small YAML file for git, which "gate --triage" reads."""
    from promptreg.gate.triage import triage_file
    from promptreg.reports.tables import write_text

    write_text(output, triage_file(o.project_at(workspace).compare(baseline, candidate)))
    say(f"Wrote {output}.")


@app.command()
def cases(
    baseline: o.Baseline,
    candidate: o.Candidate,
    output: o.Output,
    case: Annotated[
        list[str] | None, Option(help="A case id. Default: those confirmed, or marked add-to-gate.")
    ] = None,
    workspace: o.Workspace = None,
) -> None:
    """Write chosen failures as cases for the failure-replay set, in JSON Lines."""
    from promptreg.errors import PromptregError
    from promptreg.phrases import plural
    from promptreg.reports.replay import chosen_for_replay, replay_cases
    from promptreg.reports.tables import write_text

    evidence = o.project_at(workspace).gate(baseline, candidate).evidence
    if not (chosen := case or chosen_for_replay(evidence)):
        raise PromptregError("No case was confirmed in triage or marked add-to-gate. Name cases with --case.")
    write_text(output, replay_cases(evidence, chosen))
    say(f"Wrote {plural(len(chosen), 'case')} to {output}.")
