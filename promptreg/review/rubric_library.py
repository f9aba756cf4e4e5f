"""The rubrics that ship with promptreg, and those that a workspace has saved."""

from functools import cache
from pathlib import Path

from promptreg.errors import PromptregError
from promptreg.importers.source import Source
from promptreg.model.rubric import Rubric
from promptreg.review.items import Subject
from promptreg.store.ledger import Event
from promptreg.store.workspace import Workspace

DEFAULT_RUBRIC = "overall-preference"
RUBRIC_SAVED = "rubric_saved"


def read_rubric(source: Source) -> Rubric:
    from promptreg.importers.documents import Document

    return Document(source).as_model(Rubric)


@cache
def shipped_rubrics() -> dict[str, Rubric]:
    rubrics = [
        read_rubric(Source(path, encoding="utf-8"))
        for path in (Path(__file__).parent / "rubrics").glob("*.yaml")
    ]
    return {
        rubric.name: rubric
        for rubric in sorted(rubrics, key=lambda rubric: (rubric.name != DEFAULT_RUBRIC, rubric.name))
    }


def saved_rubrics(workspace: Workspace) -> dict[str, Rubric]:
    """By revision, oldest first."""
    return {
        event.subject: Rubric.model_validate(event.body) for event in workspace.ledger.events(RUBRIC_SAVED)
    }


def latest_rubrics(workspace: Workspace) -> dict[str, Rubric]:
    saved = sorted(saved_rubrics(workspace).values(), key=lambda rubric: rubric.version)
    return shipped_rubrics() | {rubric.name: rubric for rubric in saved}


def save_rubric(workspace: Workspace, rubric: Rubric) -> None:
    """A name and a version mean one wording for good, because labels answer that wording."""
    with workspace.ledger.transaction():
        known = [
            r
            for r in (*shipped_rubrics().values(), *saved_rubrics(workspace).values())
            if r.name == rubric.name
        ]
        if all(r.revision != rubric.revision for r in known) and any(
            r.version == rubric.version for r in known
        ):
            newest = max(r.version for r in known)
            raise PromptregError(
                f"The rubric {rubric.title} exists with other wording. Give this one version {newest + 1}."
            )
        workspace.ledger.append([Event.of(RUBRIC_SAVED, rubric.revision, rubric, key=rubric.revision)])


def find_rubric(subject: Subject, reference: str | None) -> Rubric:
    """By name, which means its latest version, or by the path of its file."""
    reference = reference or (DEFAULT_RUBRIC if subject.baseline else "factuality")
    return rubric_among(latest_rubrics(subject.workspace), reference)


def rubric_among(rubrics: dict[str, Rubric], reference: str, folder: Path = Path()) -> Rubric:
    if reference in rubrics:
        return rubrics[reference]
    if (folder / reference).is_file():
        return read_rubric(Source(folder / reference))
    raise PromptregError(f'No rubric or file is called "{reference}". The rubrics are: {", ".join(rubrics)}.')
