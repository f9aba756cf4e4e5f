"""The list of cases: filtered, worst first, and a page at a time."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from promptreg.compare.comparison import SIDES, Comparison, Side
from promptreg.compare.search import TextIndex
from promptreg.store.database import as_texts
from promptreg.store.trials import StoredTrial, trials_of_case

_FLAKY = "(b_passes > 0 AND b_fails > 0) OR (c_passes > 0 AND c_fails > 0)"
# Ways to pick cases that cut across the groups.
MARKS = {"broken": "c_broken IS NOT NULL", "flaky": _FLAKY}
_WORST_FIRST = """c_broken IS NULL, NOT coalesce(priority <= 1 AND c_result = 'fail', false), "group",
    c_passes / c_trials - b_passes / b_trials, priority, c_first_row, b_first_row"""


@dataclass(frozen=True)
class CaseFilter:
    group: str | None = None
    check: str | None = None  # that did not pass on one side or both
    set: str | None = None
    tag: str | None = None
    text: str | None = None
    ids: tuple[str, ...] | None = None
    score: str | None = None  # sorts by the drop in it


@dataclass(frozen=True)
class Pair:
    """One row of the table of pairs. `of` reads one side's column."""

    row: dict[str, Any]

    @property
    def case_id(self) -> str:
        return str(self.row["case_id"])

    @property
    def group(self) -> str:
        return str(self.row["group"])

    def of(self, side: Side, column: str) -> Any:
        return self.row[f"{side[0]}_{column}"]

    def is_flaky(self, side: Side) -> bool:
        return bool(self.of(side, "passes") and self.of(side, "fails"))

    def result(self, side: Side) -> str:
        if self.of(side, "trials") is None:
            return "missing"
        return (
            "ungraded"
            if self.of(side, "ungraded") == self.of(side, "trials")
            else str(self.of(side, "result"))
        )


class CaseList:
    """The cases that pass a filter, numbered once so that paging and finding one are lookups."""

    def __init__(self, browser: "Browser", wanted: CaseFilter) -> None:
        self._comparison = comparison = browser.comparison
        self._db = comparison.db
        tests = {
            MARKS.get(wanted.group or "", '"group"::VARCHAR = $group'): wanted.group,
            "has(list_concat(b_failed, c_failed, b_undecided, c_undecided), $check)": wanted.check,
            '"set" = $set': wanted.set,
            "has(tags, $tag)": wanted.tag,
            "case_id IN (SELECT unnest(texts($ids)))": wanted.ids is not None,
        }
        if wanted.text:
            tests[f"case_id IN ({browser.text.matching('$text')})"] = True
        where = " AND ".join(f"({test})" for test, applies in tests.items() if applies) or "true"
        source, change, order = comparison.pairs, "NULL::DOUBLE", _WORST_FIRST
        if wanted.score:
            changes = (
                f"SELECT case_id, change FROM {comparison.score_pairs} WHERE name = $score AND comparable"
            )
            source += f" LEFT JOIN ({changes}) USING (case_id)"
            change, order = (
                "change",
                f"change {'DESC' if wanted.score in comparison.scope.lower_is_better else 'ASC'} NULLS LAST, {order}",
            )
        self._table = self._db.drop_with(self, self._db.new_name("listed"))
        self._db.run(
            f"""CREATE TABLE {self._table} AS SELECT case_id, {change} AS score_change FROM {source}
                WHERE {where} ORDER BY {order}""",
            **vars(wanted) | {"ids": as_texts(wanted.ids or ())},
        )
        (self.total,) = self._db.row(f"SELECT count(*) FROM {self._table}")
        self._pages: dict[tuple[int, int], list[Pair]] = {}

    def index_of(self, case_id: str) -> int | None:
        found = self._db.column(f"SELECT rowid FROM {self._table} WHERE case_id = $id", id=case_id)
        return found[0] if found else None

    @cached_property
    def case_ids(self) -> list[str]:
        return self._db.column(f"SELECT case_id FROM {self._table} ORDER BY rowid")

    def page(self, start: int, size: int) -> list[Pair]:
        if (start, size) not in self._pages:
            before, after = (
                self._comparison.workspace.tables(self._comparison.run(s).revision).cases for s in SIDES
            )
            records = self._db.records(
                f"""WITH page AS (SELECT rowid AS place, * FROM {self._table} WHERE rowid >= $start AND rowid < $stop),
                    previews AS (SELECT case_id, max(preview) AS preview FROM (
                        SELECT case_id, preview FROM {after} UNION ALL SELECT case_id, preview FROM {before}
                    ) SEMI JOIN page USING (case_id) GROUP BY case_id)
                    FROM page JOIN {self._comparison.all_pairs} USING (case_id) JOIN previews USING (case_id)
                    ORDER BY place""",
                start=start,
                stop=start + size,
            )
            self._pages = {(start, size): [Pair(record) for record in records]}
            return [Pair(record) for record in records]
        return self._pages[start, size]


class Browser:
    def __init__(self, comparison: Comparison) -> None:
        self.comparison = comparison
        self.text = TextIndex(comparison)

    def cases(self, wanted: CaseFilter) -> CaseList:
        return CaseList(self, wanted)

    @cached_property
    def marks(self) -> dict[str, int]:
        counts = ", ".join(f"count(*) FILTER ({test})" for test in MARKS.values())
        return dict(
            zip(MARKS, self.comparison.db.row(f"SELECT {counts} FROM {self.comparison.pairs}"), strict=True)
        )

    @cached_property
    def choices(self) -> dict[str, dict[str, int]]:
        """For each filter, its values and how many cases have each."""
        values = {
            "check": "unnest(list_distinct(list_concat(b_failed, c_failed, b_undecided, c_undecided)))",
            "set": '"set"',
            "tag": "unnest(tags)",
        }
        return {
            name: dict(
                self.comparison.db.rows(
                    f"""SELECT value, count(*) FROM (SELECT {value} AS value FROM {self.comparison.pairs})
                    WHERE value IS NOT NULL GROUP BY value ORDER BY value"""
                )
            )
            for name, value in values.items()
        }


def find_pair(comparison: Comparison, case_id: str) -> Pair | None:
    records = comparison.db.records(f"FROM {comparison.all_pairs} WHERE case_id = $id", id=case_id)
    return Pair(records[0]) if records else None


def trials_of(comparison: Comparison, pair: Pair) -> dict[Side, list[StoredTrial]]:
    return {
        side: trials_of_case(
            comparison.workspace,
            comparison.run(side).revision,
            pair.case_id,
            (pair.of(side, "first_row"), pair.of(side, "last_row")),
        )
        if pair.of(side, "trials")
        else []
        for side in SIDES
    }
