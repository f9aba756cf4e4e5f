"""Bundles, checking the workspace, and purging text."""

from typing import Annotated

import typer
from typer import Argument, Option

from promptreg.cli import options as o
from promptreg.cli.output import progress, say, say_json
from promptreg.errors import PromptregError


def bundle(
    output: o.Output,
    runs: Annotated[
        list[str] | None, Argument(metavar="[RUN]...", help="Default: everything, which is the backup.")
    ] = None,
    suite: Annotated[str | None, Option(help="Every run of this suite.")] = None,
    workspace: o.Workspace = None,
) -> None:
    """Write runs with their labels, triage and verdicts as one checksummed file, which "import" merges."""
    from promptreg.custody.bundles import write_bundle
    from promptreg.phrases import plural
    from promptreg.reports.tables import replacing
    from promptreg.store.catalog import Catalog

    project = o.project_at(workspace)
    if not Catalog(project.workspace).listings and not runs:
        raise PromptregError(f"There are no runs in {project.workspace.path} to bundle.")
    chosen = [project.run(run) for run in runs or ()] + (
        project.history(suite, everything=True) if suite else []
    )
    with replacing(output, private=True) as file:
        # Beside the bundle, so that a workspace on a full disk can still be backed up to another.
        written = write_bundle(project.workspace, file, output.parent, chosen if runs or suite else None)
    say(
        f"Wrote {plural(len(written.revisions), 'run')} and {plural(written.events, 'record')} to {output}. Its text is not masked."
    )
    for fault in written.damaged:
        say(f"{fault} Its files are left out.", err=True)
    raise typer.Exit(1 if written.damaged else 0)


def verify(as_json: o.Json = False, workspace: o.Workspace = None) -> None:
    """Check every run against its digest and every verdict against its evidence. Exits with 1 on damage."""
    from promptreg.custody import verifying
    from promptreg.phrases import plural

    with progress("Checking") as advance:
        verified = verifying.verify(o.project_at(workspace).workspace, advance)
    if as_json:
        say_json({"ok": not verified.faults, **vars(verified)})
    else:
        for fault in verified.faults:
            say(fault)
        found = plural(len(verified.faults), "fault") if verified.faults else "nothing is damaged"
        say(
            f"Checked the ledger, {plural(verified.runs, 'run')} and {plural(verified.verdicts, 'verdict')}: {found}."
        )
    raise typer.Exit(1 if verified.faults else 0)


def purge(
    run: o.RunName,
    yes: Annotated[bool, Option("--yes", help="Go ahead. It cannot be undone.")] = False,
    by: Annotated[str | None, Option(help="Who asked for it.")] = None,
    workspace: o.Workspace = None,
) -> None:
    """Remove a run's prompt, inputs, outputs and reasons for good. Its digests, counts and verdicts remain."""
    from promptreg.custody import purging
    from promptreg.store.catalog import Catalog

    store = o.project_at(workspace).workspace
    found = Catalog(store).get(run)
    if not yes:
        raise PromptregError(
            f"This removes the text of {Catalog.reference(found)} for good. Add --yes to go ahead."
        )
    purging.purge(store, found.revision, by)
    say(
        f"Purged the text of {Catalog.reference(found)}. Other runs of these cases, and earlier bundles, still hold theirs."
    )
