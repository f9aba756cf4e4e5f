"""What a person can say about the files that they import."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any

from promptreg.errors import PromptregError
from promptreg.importers import cells
from promptreg.importers.json_text import parse_json
from promptreg.importers.scoring import Scoring, parse_scale
from promptreg.importers.source import Source
from promptreg.model.run import RunDraft
from promptreg.phrases import plural

File = str | Path | Source


@dataclass(frozen=True)
class ImportOptions:
    """`model`, `prompt_file` and `settings` each take one value for all runs, or a list with one for each."""

    name: str | None = None
    suite: str | None = None
    mapping: Sequence[tuple[str, str]] = ()
    scale: str | None = None
    pass_at: float | None = None
    rater: str | None = None
    date: str | datetime | None = None
    commit: str | None = None
    model: str | Sequence[str] | None = None
    prompt_file: File | Sequence[File] | None = None
    settings: File | dict[str, Any] | Sequence[File | dict[str, Any]] | None = None
    prefix_with_file: bool = False
    progress: Callable[[str, int, int | None], None] = lambda file, trials, total: None

    @cached_property
    def scoring(self) -> Scoring:
        return Scoring(parse_scale(self.scale), self.pass_at, cells.name(self.rater))

    @cached_property
    def recorded_at(self) -> datetime | None:
        try:
            return cells.moment(self.date)
        except ValueError as error:
            raise PromptregError(f"--date: {error}") from None

    def supply(self, drafts: Sequence[RunDraft]) -> list[str]:
        """Fills in what the runs lack. Returns a note on each option that a file's own record overrules."""
        overruled = []
        for option, part, values in (
            ("--model", "model", _each(self.model)),
            ("--prompt-file", "prompt", [_prompt(file) for file in _each(self.prompt_file)]),
            ("--settings", "settings", [_settings(given) for given in _each(self.settings)]),
        ):
            if len(values) not in (0, 1, len(drafts)):
                raise PromptregError(
                    f"{option} is given {len(values)} times for {plural(len(drafts), 'run')}. Give it once, or once for each run."
                )
            for index, draft in enumerate(drafts if values else ()):
                value = values[index % len(values)]
                draft.variant[part] = draft.variant.get(part) or value
                overruled += [option] * (draft.variant[part] != value)
        for draft in drafts:
            for option, part, value in (
                ("--date", "recorded_at", self.recorded_at),
                ("--commit", "commit", cells.name(self.commit)),
            ):
                setattr(draft, part, getattr(draft, part) or value)
                overruled += [option] * (value not in (None, getattr(draft, part)))
        return [f"{option} is not used where a file records its own." for option in dict.fromkeys(overruled)]


def _each(given: Any) -> list[Any]:
    return list(given) if isinstance(given, list | tuple) else [given] if given else []


def _source(file: File) -> Source:
    return file if isinstance(file, Source) else Source(file)


def _prompt(file: File) -> str:
    with _source(file).text() as text:
        return text.read()


def _settings(given: File | dict[str, Any]) -> dict[str, Any]:
    from promptreg.importers.documents import Document

    settings: Any = given
    if isinstance(given, str) and given.lstrip().startswith("{"):
        try:
            settings = parse_json(given)
        except ValueError as error:
            raise PromptregError(f"--settings {error}") from None
    elif isinstance(given, Path | Source) or (isinstance(given, str) and Path(given).is_file()):
        settings = Document(_source(given)).data
    if not isinstance(settings, dict):
        raise PromptregError(
            '--settings takes an object such as {"temperature": 0}, or a JSON or YAML file of one.'
        )
    return settings
