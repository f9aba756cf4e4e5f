"""Opening the dashboard."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from promptreg.cli import options as o
from promptreg.cli.importing import PassAt, Rater, Scale, say_imported
from promptreg.cli.output import progress, say

Port = Annotated[int | None, Option(min=1, max=65535, help="Default: 8501, or the next that is free.")]
NoBrowser = Annotated[bool, Option("--no-browser", help="Do not open a browser.")]


def ui(
    files: Annotated[
        list[Path] | None, Argument(help="Files to import first. Two runs open as a comparison.")
    ] = None,
    port: Port = None,
    host: Annotated[
        str, Option(help="The address to listen on. Any but loopback needs sign-in.")
    ] = "127.0.0.1",
    public_url: Annotated[
        str | None, Option(help="The address that people use, behind a proxy. It needs sign-in.")
    ] = None,
    no_browser: NoBrowser = False,
    mapping: o.Mapping = None,
    scale: Scale = None,
    pass_at: PassAt = None,
    rater: Rater = None,
    workspace: o.Workspace = None,
) -> None:
    """Open the dashboard."""
    from promptreg.ui.server import require_sign_in_to_share, serve

    project, landing = o.project_at(workspace), None
    require_sign_in_to_share(project.workspace, host, public_url)
    if files:
        with progress("Reading") as advance:
            imported = project.import_runs(
                *files, mapping=mapping or (), scale=scale, pass_at=pass_at, rater=rater, progress=advance
            )
        say_imported(imported)
        landing = (imported.runs[0], imported.runs[1]) if imported.runs[1:] else None
    serve(
        project.workspace,
        host=host,
        port=port,
        public_url=public_url,
        open_browser=not no_browser,
        landing=landing,
    )


def demo(
    port: Port = None,
    no_browser: NoBrowser = False,
    workspace: Annotated[Path | None, Option(help="Default: the folder demo inside your workspace.")] = None,
) -> None:
    """Open the dashboard on a synthetic refund agent, apart from your own runs."""
    from promptreg.demo import load_demo
    from promptreg.ui.server import serve

    if workspace is None:
        own = o.project_at(None).workspace
        own.create()
        workspace = own.path / "demo"
    project = o.project_at(workspace)
    landing = load_demo(project)
    say(f"The demo's data is synthetic. Its workspace is {project.workspace.path}.")
    serve(
        project.workspace,
        port=port,
        open_browser=not no_browser,
        landing=landing,
        banner="Demo: all data is synthetic",
    )
