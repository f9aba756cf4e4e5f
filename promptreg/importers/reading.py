"""What every importer is given, and what it gives back."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from pydantic import TypeAdapter, ValidationError

from promptreg.errors import FileError, PromptregError
from promptreg.importers.scoring import Scoring
from promptreg.importers.source import Source
from promptreg.model.run import RunDraft
from promptreg.model.trial import CheckResult, Trial

Trials = Iterator[tuple[RunDraft, Trial]]
_TRIAL = TypeAdapter(Trial)


@dataclass(frozen=True)
class Rating:
    """What a person or a judge said of one output or, with `rival`, of two."""

    run: RunDraft
    case_id: str
    trial: int
    rater: str
    value: str | float | None  # pass, fail or a score; against a rival, above 0 where `run` is the better
    criterion: str = "overall"
    comment: str | None = None
    rival: RunDraft | None = None
    is_judge: bool = False


@dataclass
class Reading:
    source: Source
    mapping: Sequence[tuple[str, str]] = ()  # (field, column), in the order given
    scoring: Scoring = field(default_factory=Scoring)
    companions: Sequence[Source] = ()  # the other files of a format that takes several
    notes: list[str] = field(default_factory=list)  # what was left out, or is counted differently
    ratings: list[Rating] = field(default_factory=list)
    unreadable: set[str] = field(
        default_factory=set
    )  # checks with values that say neither pass, fail nor a score
    _varying: set[tuple[RunDraft, str]] = field(default_factory=set)

    def describe(self, draft: RunDraft, part: str, value: Any) -> None:
        """Records a part of the variant that each row states. It stays only if they all agree."""
        if value is None or (draft, part) in self._varying or draft.variant.setdefault(part, value) == value:
            return
        del draft.variant[part]
        self._varying.add((draft, part))
        self.note(f"Not recorded for the run, because it differs between rows: the {part}.")

    def leave_out(self, check: str) -> None:
        self.unreadable.add(check)
        self.note(f'Left out: values of "{check}" that are neither a result nor a number.')

    def note(self, note: str) -> None:
        if note not in self.notes:
            self.notes.append(note)


@dataclass(frozen=True)
class Importer:
    name: str
    recognises: Callable[[Source], bool]
    read: Callable[[Reading], Trials]
    reads_files_together: bool = False
    validates: bool = False  # its own trials, so that none is validated twice


@contextmanager
def refusing_what_is_malformed(source: Source, format_name: str) -> Iterator[None]:
    """Another tool's file can have any value in any place, and its reader does not test each one."""
    try:
        yield
    except PromptregError:
        raise
    except MemoryError:
        raise FileError(source.name, "needs more memory than this process may use. Split it.") from None
    except (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError) as error:
        cause = f"was read as {format_name}, but a part of it is missing or misshapen ({repr(error)[:200]})."
        raise FileError(source.name, cause) from error


def validated(source: Source, trial: Trial) -> Trial:
    try:
        return _TRIAL.validate_python(trial)
    except ValidationError as error:
        fault = error.errors()[0]
        cause = f"{fault['msg'].removeprefix('Input ')}, and is {str(fault['input'])[:60]}."
        raise FileError(
            source.name, cause, row=trial.get("source_row"), column=str(fault["loc"][0])
        ) from None


def number_repeats(checks: list[CheckResult]) -> list[CheckResult]:
    """Makes names distinct: contains, contains 2, contains 3."""
    taken = {check["name"] for check in checks}
    if len(taken) < len(checks):
        seen: Counter[str] = Counter()
        for check in checks:
            name = check["name"]
            seen[name] += 1
            if seen[name] > 1:
                while f"{name} {seen[name]}" in taken:
                    seen[name] += 1
                check["name"] = f"{name} {seen[name]}"
    return checks


def add_absent_checks(trials: Sequence[Trial], planned: Sequence[str] = ()) -> None:
    """For a tool that gives every trial the same checks, where one that is absent must not read as a pass."""
    names = {check["name"]: None for trial in trials for check in trial.get("checks", ())}
    names |= dict.fromkeys(planned)
    for trial in trials:
        checks = trial.setdefault("checks", [])
        if len(checks) < len(names):
            present = {check["name"] for check in checks}
            checks += [{"name": name} for name in names if name not in present]
