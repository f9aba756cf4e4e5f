"""What every importer is given, and what it gives back."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from promptreg.importers.source import Source
from promptreg.model.run import RunDraft
from promptreg.model.trial import CheckResult, Trial

Trials = Iterator[tuple[RunDraft, Trial]]


@dataclass
class Reading:
    source: Source
    mapping: Sequence[tuple[str, str]] = ()  # (field, column), in the order given
    notes: list[str] = field(default_factory=list)  # what was left out, or is counted differently


@dataclass(frozen=True)
class Importer:
    name: str
    recognises: Callable[[Source], bool]
    read: Callable[[Reading], Trials]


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
