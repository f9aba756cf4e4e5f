"""What all of the server's sessions share. Runs never change, so only the ledger can outdate any of it."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from functools import cache
from typing import Any, Generic, TypeVar

from promptreg.api import Project
from promptreg.compare.browsing import Browser
from promptreg.compare.comparison import Comparison
from promptreg.compare.failures import FailureGroup, failure_groups
from promptreg.compare.pairing import Scope
from promptreg.gate.gate import Gate, evaluate
from promptreg.model.review import Review
from promptreg.model.run import Run
from promptreg.review.board import Board
from promptreg.review.exposure import CASE_OPENED
from promptreg.review.reviews import subject_of
from promptreg.store.catalog import Catalog
from promptreg.store.ledger import now
from promptreg.store.workspace import Workspace

Value = TypeVar("Value")


class Recent(Generic[Value]):
    """Keeps the last few values. Unlike Streamlit's caches it neither hashes nor copies them."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._entries: OrderedDict[Hashable, tuple[threading.Lock, dict[Any, Value]]] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, key: Hashable, make: Callable[[], Value], version: Hashable = None) -> Value:
        """A new `version` replaces the key's value. Sessions that ask at once share one making of it."""
        with self._lock:
            making, made = self._entries.setdefault(key, (threading.Lock(), {}))
            self._entries.move_to_end(key)
            if len(self._entries) > self._most:
                self._entries.popitem(last=False)
        with making:
            if version not in made:
                made.clear()
                made[version] = make()
            return made[version]


_catalogs: Recent[Catalog] = Recent(1)
_comparisons: Recent[Comparison] = Recent(6)
_gates: Recent[Gate] = Recent(6)
_browsers: Recent[Browser] = Recent(2)
_failures: Recent[list[FailureGroup]] = Recent(6)
_boards: Recent[Board] = Recent(8)


@cache
def project() -> Project:
    return Project()


def ledger_version() -> int:
    return project().workspace.ledger.last_number(ignoring=CASE_OPENED)


def catalog() -> Catalog:
    return _catalogs.get(None, lambda: Catalog(project().workspace), ledger_version())


def _comparison(workspace: Workspace, baseline: Run, candidate: Run, scope: Scope) -> Comparison:
    key = (scope, *((run.id, run.name, bool(run.manifest.purged)) for run in (baseline, candidate)))
    return _comparisons.get(key, lambda: Comparison(workspace, baseline, candidate, scope))


def gate(baseline: Run, candidate: Run, stage: str | None = None) -> Gate:
    return _gates.get(
        (baseline.id, candidate.id, stage),
        lambda: evaluate(project().workspace, baseline, candidate, stage=stage, compare=_comparison),
        (ledger_version(), now().date()),
    )


def browser(comparison: Comparison) -> Browser:
    return _browsers.get(comparison.all_pairs, lambda: Browser(comparison))


def failures(comparison: Comparison) -> list[FailureGroup]:
    return _failures.get(comparison.all_pairs, lambda: failure_groups(comparison))


def board(review: Review) -> Board:
    def make() -> Board:
        return Board(subject_of(project().workspace, review), review.plan.rubric, review)

    return _boards.get(review.id, make, review.ended_at)
