"""Starting, locking, running and grading a suite."""

import atexit
import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Argument, Option

from promptreg.cli import options as o
from promptreg.cli.deciding import conclude
from promptreg.cli.output import progress, say, say_json

if TYPE_CHECKING:
    from promptreg.running import Ran

INTERRUPTED = 130
SuitePath = Annotated[Path, Argument(metavar="SUITE", help="The suite's YAML file.")]
MaxCost = Annotated[float | None, Option(min=0, help="Stop before spending more than this, in US dollars.")]
Resume = Annotated[
    bool, Option("--resume", help="Go on with an unfinished run. No finished call is repeated.")
]


def init(folder: Annotated[Path, Argument(help="Where to write it.")] = Path()) -> None:
    """Write a small suite that runs at once, with no key."""
    from promptreg.runner.starter import write_starter

    files = write_starter(folder)
    say(f"Wrote {', '.join(map(str, files))}.")
    say(f"Next: promptreg run {files[0]}")


def lock(
    suite: SuitePath,
    by: Annotated[str, Option(help="Who reviewed the cases.")],
    data: Annotated[Literal["synthetic", "approved", "redacted"], Option(help="What the cases' data is.")],
) -> None:
    """Freeze a suite's cases and policy in a file for git."""
    from promptreg.model.digests import short
    from promptreg.phrases import plural
    from promptreg.reports.tables import write_text
    from promptreg.runner.locking import lock_path, lock_text, make_lock
    from promptreg.runner.suite_file import SuiteFile

    read = SuiteFile(suite)
    made = make_lock(read, by, data)
    write_text(lock_path(read), lock_text(made))
    say(
        f"Locked {plural(len(made.cases), 'case')} ({short(made.dataset_revision)}) and the policy. Commit {lock_path(read)}."
    )


def run(
    suite: SuitePath,
    stage: o.Stage = None,
    sets: Annotated[list[str] | None, Option("--set", help="Only cases in this set. Repeatable.")] = None,
    tags: Annotated[list[str] | None, Option("--tag", help="Only cases with this tag. Repeatable.")] = None,
    priority: Annotated[
        int | None, Option(min=0, help="Only cases of this priority or a more urgent one.")
    ] = None,
    variants: Annotated[
        list[str] | None,
        Option("--variant", help="Only this variant. Repeatable; the first is the baseline."),
    ] = None,
    baseline_ref: Annotated[
        str | None, Option(metavar="REF", help="Take the baseline variant from git.")
    ] = None,
    baseline: Annotated[str | None, Option(metavar="RUN", help="Reuse a stored run as the baseline.")] = None,
    pilot: Annotated[
        int | None, Option(min=1, help="Run this many cases, and project the whole cost.")
    ] = None,
    max_cost: MaxCost = None,
    concurrency: Annotated[int | None, Option(min=1, help="Trials at once, in place of the suite's.")] = None,
    resume: Resume = False,
    retry_incomplete: Annotated[
        bool, Option("--retry-incomplete", help="Redo what errored in the last runs.")
    ] = False,
    confirm: Annotated[bool, Option(help="Re-run regressed cases, to tell a regression from noise.")] = True,
    gate: Annotated[bool, Option(help="With --no-gate, only store the runs.")] = True,
    triage: o.TriageFile = None,
    as_json: o.Json = False,
    markdown: o.Markdown = None,
    junit: o.Junit = None,
    html: o.Html = None,
    redact: o.Redact = True,
    patterns: o.Patterns = None,
    no_text: o.NoText = False,
    workspace: o.Workspace = None,
) -> None:
    """Run a suite's variants, confirm regressions, and gate. It prints and exits as gate does."""
    mask = o.masker(redact, patterns, no_text)
    with _working(as_json), progress("Running") as advance:
        ran = o.project_at(workspace).run_suite(
            suite,
            baseline=baseline,
            triage=triage,
            progress=advance,
            announce=lambda text: say(text, status="note", err=True),
            stage=stage,
            sets=sets or [],
            tags=tags or [],
            priority=priority,
            variants=variants or [],
            baseline_ref=baseline_ref,
            pilot=pilot,
            max_cost=max_cost,
            concurrency=concurrency,
            resume=resume,
            retry_incomplete=retry_incomplete,
            confirm=confirm,
            gate=gate,
        )
    _say_spending(ran)
    if ran.gates:
        conclude(ran.gates, mask, as_json=as_json, markdown=markdown, junit=junit, html=html)
    _say_runs(ran, as_json, workspace)


def grade(
    run: o.RunName,
    suite: SuitePath,
    name: Annotated[str | None, Option(help="The new run's name. Default: RUN-graded.")] = None,
    max_cost: MaxCost = None,
    resume: Resume = False,
    as_json: o.Json = False,
    workspace: o.Workspace = None,
) -> None:
    """Apply a suite's checks to a stored run's outputs, without calling the model, and store a new run."""
    with _working(as_json), progress("Grading") as advance:
        ran = o.project_at(workspace).grade(
            run, suite, name=name, max_cost=max_cost, resume=resume, progress=advance
        )
    _say_spending(ran)
    _say_runs(ran, as_json, workspace)


@contextmanager
def _working(as_json: bool) -> Iterator[None]:
    """Ends a run that stopped midway, and keeps what the user's own code prints out of the JSON."""
    # Finished trials pile up and hold no cycles, so the usual rate of collection only walks them again.
    thresholds = gc.get_threshold()
    gc.set_threshold(100_000, 20, 100)
    atexit.register(gc.freeze)  # and the collection at exit would walk them once more
    from promptreg.gate.findings import EXIT_CODES
    from promptreg.runner.spending import Stopped

    try:
        with redirect_stdout(sys.stderr):
            yield
    except Stopped as stop:
        if as_json:
            reason = {"rule": "stopped", "status": "incomplete", "message": str(stop), "cases": []}
            say_json({"status": "incomplete", "reasons": [reason], "comparison": None})
        say(str(stop), status="incomplete", err=as_json)
        raise typer.Exit(EXIT_CODES["incomplete"]) from None
    except KeyboardInterrupt:
        say("Interrupted. The finished calls are kept: add --resume to go on.", err=True)
        raise typer.Exit(INTERRUPTED) from None
    finally:
        gc.set_threshold(*thresholds)


def _say_spending(ran: "Ran") -> None:
    from promptreg.phrases import plural

    for note in ran.notes:
        say(note, status="note", err=True)
    for title, spent in (("model", ran.model), ("judge", ran.judge)):
        if spent.calls:
            say(f"{plural(spent.calls, f'{title} call')}; cost {spent.in_words()}.", err=True)


def _say_runs(ran: "Ran", as_json: bool, workspace: Path | None) -> None:
    from promptreg.model.digests import short
    from promptreg.phrases import calibrations, money, pass_counts, plural
    from promptreg.reports.listings import runs_json

    described = list(zip(ran.runs, runs_json(o.project_at(workspace).workspace, ran.runs), strict=True))
    if as_json:
        runs = [figures | {"parent": run.listing.parent} for run, figures in described]
        say_json({"runs": runs} | ({"projection": ran.projection} if ran.projection else {}))
        return
    for run, figures in described:
        parent = f", from {short(run.listing.parent)}" if run.listing.parent else ""
        say(
            f"Stored {run.suite}/{run.name} ({short(run.revision)}{parent}): {pass_counts(run.manifest.summary)}."
        )
        if figures["calibration"]:
            say(f"Judges: {calibrations(figures['calibration'])}.")
    if whole := ran.projection:
        model, judge = (
            "unknown" if whole[part] is None else money(whole[part], "USD")
            for part in ("model_cost", "judge_cost")
        )
        say(
            f"Projected for {plural(whole['trials'], 'trial')} of {plural(whole['cases'], 'case')}, before re-runs: "
            f"model {model}, judge {judge}. A pilot is not gated."
        )
