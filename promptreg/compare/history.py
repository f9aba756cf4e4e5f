"""Cases across a suite's runs. Every function takes the runs oldest first."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from promptreg.compare.changes import Aspect, what_differs
from promptreg.compare.pairing import EDITED
from promptreg.model.digests import short
from promptreg.model.run import Run
from promptreg.phrases import date
from promptreg.store.database import parquet_folders
from promptreg.store.workspace import Workspace


@dataclass(frozen=True)
class Cell:
    run: Run
    result: str  # pass, fail, incomplete, ungraded, or edited where the case then had another definition
    passes: int
    fails: int
    trials: int
    failed: list[str] | None

    def in_words(self) -> dict[str, str]:
        return {
            "Date": date(self.run.listing.recorded_at),
            "Run": self.run.name,
            "Revision": short(self.run.revision),
            "Result": self.result,
            "Trials that pass": f"{self.passes} of {self.trials}",
            "Failed checks": ", ".join(self.failed or ()),
        }

    def to_json(self) -> dict[str, Any]:
        run = {
            "name": self.run.name,
            "run_revision": self.run.revision,
            "recorded_at": self.run.listing.recorded_at.isoformat(),
        }
        return run | {
            "result": self.result,
            "passes": self.passes,
            "trials": self.trials,
            "failed": self.failed or [],
        }


@dataclass(frozen=True)
class Trail:
    """One case in each run that holds it."""

    case_id: str
    cells: list[Cell]

    def cell_in(self, run: Run) -> Cell | None:
        return next((cell for cell in self.cells if cell.run.id == run.id), None)

    @property
    def _decided(self) -> list[Cell]:
        return [cell for cell in self.cells if cell.result in ("pass", "fail")]

    @property
    def last_break(self) -> tuple[Cell, Cell] | None:
        """The last pass before its latest stretch of failures, and the first of those failures."""
        # A pull request runs its base commit again before each of its own, which mends nothing.
        firsts: dict[Any, Cell] = {}
        for cell in self._decided:
            firsts.setdefault(
                (cell.run.listing.commit or cell.run.id, cell.run.manifest.variant_digest, cell.result), cell
            )
        breaks = [(a, b) for a, b in pairwise(firsts.values()) if (a.result, b.result) == ("pass", "fail")]
        return breaks[-1] if breaks else None

    @property
    def is_failing(self) -> bool:
        return bool(self._decided) and self._decided[-1].result == "fail"

    @property
    def is_flaky(self) -> bool:
        """It both passed and failed with nothing changed. Where runs do not say what changed, it flipped often."""
        results = defaultdict(set)
        undescribed = []
        for cell in self._decided:
            manifest = cell.run.manifest
            if manifest.variant.prompt_digest is None:
                undescribed.append(cell.result)
            else:
                results[manifest.variant_digest, *manifest.served_models].add(cell.result)
        return (
            any(cell.passes and cell.fails for cell in self._decided)
            or any(len(seen) > 1 for seen in results.values())
            or sum(a != b for a, b in pairwise(undescribed)) > 2
        )

    @property
    def changes(self) -> list[Aspect]:
        return what_differs(self.last_break[0].run, self.last_break[1].run) if self.last_break else []

    def _title(self, run: Run) -> str:
        if run.listing.commit:
            return f"{run.name} (commit {short(run.listing.commit)})"
        is_shared = sum(cell.run.name == run.name for cell in self.cells) > 1
        return f"{run.name}@{short(run.revision)}" if is_shared else run.name

    def in_words(self) -> str:
        if self.last_break:
            since = "" if self.is_failing else " It has passed again since."
            passed, failed = (self._title(cell.run) for cell in self.last_break)
            return f"Last passed in {passed}, and first failed in {failed}.{since}"
        if not self._decided:
            return "It has never been graded as it is now defined."
        failures = sum(cell.result == "fail" for cell in self._decided)
        if self.is_failing:
            return f"It has never passed as it is now defined: {failures} of {len(self._decided)} graded runs fail."
        return f"It has never gone from pass to fail: {len(self._decided) - failures} of {len(self._decided)} graded runs pass."

    def to_json(self) -> dict[str, Any]:
        last_pass, first_failure = (
            (cell.to_json() for cell in self.last_break) if self.last_break else (None, None)
        )
        return {
            "case_id": self.case_id,
            "summary": self.in_words(),
            "flaky": self.is_flaky,
            "last_pass": last_pass,
            "first_failure": first_failure,
            "changes": [vars(aspect) | {"state": aspect.state} for aspect in self.changes],
            "runs": [cell.to_json() for cell in self.cells],
        }


def _cells(workspace: Workspace, runs: Sequence[Run], where: str) -> str:
    """A case's definition is followed back from the newest run that holds it."""
    folders = [workspace.tables(run.revision).folder / "cases" for run in runs]
    return f"""WITH b AS (SELECT * FROM {parquet_folders(folders)} WHERE {where}),
        c AS (SELECT case_id, arg_max(definition, place) AS definition FROM b GROUP BY case_id),
        cells AS (SELECT case_id, place,
                CASE WHEN {EDITED} THEN 'edited' WHEN ungraded = trials THEN 'ungraded' ELSE result END AS result,
                passes, fails, trials, failed
            FROM b JOIN c USING (case_id))"""


def _trails(runs: Sequence[Run], rows: list[tuple[Any, ...]]) -> list[Trail]:
    trails: dict[str, Trail] = {}
    for case_id, place, *figures in rows:
        trails.setdefault(case_id, Trail(case_id, [])).cells.append(Cell(runs[place], *figures))
    return list(trails.values())


def trail_of(workspace: Workspace, runs: Sequence[Run], case_id: str) -> Trail | None:
    rows = (
        workspace.db.rows(f"{_cells(workspace, runs, 'case_id = $id')} FROM cells ORDER BY place", id=case_id)
        if runs
        else []
    )
    return next(iter(_trails(runs, rows)), None)


def unsteady_trails(workspace: Workspace, runs: Sequence[Run], most: int) -> tuple[list[Trail], int]:
    """The cases that failed a trial in these runs, those that broke most lately first, and how many there are."""
    if not runs:
        return [], 0
    folders = parquet_folders([workspace.tables(run.revision).folder / "cases" for run in runs])
    rows = workspace.db.rows(
        f"""{_cells(workspace, runs, f"case_id IN (SELECT case_id FROM {folders} WHERE fails > 0 OR result = 'fail')")},
            ranked AS (
                SELECT case_id, count(*) OVER () AS total, row_number() OVER (ORDER BY
                    arg_max(result, place) FILTER (result IN ('pass', 'fail')) = 'fail' AND bool_or(result = 'pass') DESC NULLS LAST,
                    bool_or(passes > 0) DESC, max(place) FILTER (result = 'pass') DESC NULLS LAST, case_id) AS rank
                FROM cells GROUP BY case_id)
            SELECT cells.*, total FROM cells JOIN ranked USING (case_id) WHERE rank <= $most ORDER BY rank, place""",
        most=most,
    )
    return _trails(runs, [row[:-1] for row in rows]), rows[0][-1] if rows else 0
