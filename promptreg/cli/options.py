"""Arguments and options that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

if TYPE_CHECKING:
    from promptreg.api import Project
    from promptreg.redaction import Masker

_RUN = "a name, SUITE/NAME, the start of a revision, @baseline, or a file that holds one run"

Workspace = Annotated[
    Path | None,
    Option("--workspace", help="The workspace folder. Default: PROMPTREG_WORKSPACE, else ./.promptreg."),
]
Json = Annotated[bool, Option("--json", help="Print one JSON object and nothing else.")]
RunName = Annotated[str, Argument(metavar="RUN", help=f"The run: {_RUN}.")]
Baseline = Annotated[str, Argument(help=f"The baseline run: {_RUN}.")]
Candidate = Annotated[str, Argument(help="The candidate run.")]
Policy = Annotated[Path | None, Option("--policy", help="A policy file, or a suite with a policy block.")]
Stage = Annotated[
    str | None, Option("--stage", help="Use a stage's sets and rules: pr, merge, canary or your own.")
]
TriageFile = Annotated[Path | None, Option("--triage", help='A file written by "triage export".')]
Mapping = Annotated[
    list[str] | None, Option("--map", metavar="FIELD=COLUMN", help="Read a field from this column.")
]
Encoding = Annotated[
    str | None, Option("--encoding", help="The file's encoding, where it is detected wrongly.")
]
Output = Annotated[Path, Option("--output", "-o", help="The file to write.")]
Redact = Annotated[bool, Option("--redact/--no-redact", help="Mask secrets and personal details.")]
Patterns = Annotated[list[str] | None, Option("--mask", metavar="REGEX", help="Also mask what matches this.")]
NoText = Annotated[bool, Option("--no-text", help="Leave out all text, for a public place.")]
Markdown = Annotated[Path | None, Option("--markdown", help="Write a Markdown report to this file.")]
Junit = Annotated[Path | None, Option("--junit", help="Write JUnit XML to this file.")]
Html = Annotated[Path | None, Option("--html", help="Write a self-contained HTML report to this file.")]


def project_at(workspace: Path | None) -> "Project":
    from promptreg.api import Project

    return Project(workspace)


def masker(redact: bool, patterns: list[str] | None, no_text: bool) -> "Masker":
    from promptreg.redaction import Masker

    return Masker(patterns or (), enabled=redact, no_text=no_text)
