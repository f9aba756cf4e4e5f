"""What there is to label: for each case, one output from each side."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

from promptreg.compare.pairing import EDITED
from promptreg.model.run import Run
from promptreg.store.database import as_texts, parquet_folders
from promptreg.store.workspace import Workspace


@dataclass(frozen=True)
class Subject:
    """Two runs to compare, or one to grade alone."""

    workspace: Workspace
    baseline: Run | None
    candidate: Run

    @property
    def runs(self) -> list[Run]:
        return [self.candidate] if self.baseline is None else [self.baseline, self.candidate]

    @property
    def key(self) -> str:
        return ":".join(run.revision for run in self.runs)


class Item(NamedTuple):
    """Its lists have the baseline's entry first and the candidate's last."""

    key: str  # the same in any comparison that has this input and these outputs
    case_id: str
    outputs: list[str]
    rows: list[int]
    lengths: list[int]
    slices: list[str]


@dataclass(frozen=True)
class Population:
    items: list[Item]
    identical: list[str]  # cases whose two outputs are the same, and need no label
    unlabellable: list[str]  # cases that are missing, edited, errored or without an output on a side


# The draw among repeats hangs on the trial itself, so starting again or grading again cannot change it.
_DRAWN = """(
    SELECT case_id, "set", type, tags, definition, drawn.row, drawn.digest, drawn.length
    FROM (FROM {cases} WHERE {wanted}) LEFT JOIN (
        SELECT case_id, arg_min({{'row': row, 'digest': output_digest, 'length': output_length}},
            md5(case_id || ':' || trial || ':' || output_digest)) AS drawn
        FROM {outcomes} WHERE output_digest IS NOT NULL AND problem IS DISTINCT FROM 'error' AND {wanted}
        GROUP BY case_id
    ) USING (case_id))"""


def _key(outputs: str) -> str:
    """SQL for an item's key, in a query that joins two sides as b and c."""
    given = "regexp_extract(concat(c.definition, ' ', b.definition), 'input:(\\w+)', 1)"
    return f"sha256(to_json(list_concat([case_id, {given}], list_sort({outputs}))))[:32]"


def keys_among(
    workspace: Workspace,
    runs: Collection[Run],
    case_ids: Collection[str],
    holding: Collection[Run] | None = None,
) -> set[str]:
    """The keys of every item that these runs could make of these cases, with an output of one of `holding`."""
    holding = runs if holding is None else holding
    if not runs or not holding or not case_ids:
        return set()

    def outputs(of: Collection[Run]) -> str:
        trials = parquet_folders([workspace.tables(run.revision).folder for run in of])
        return f"""(SELECT DISTINCT case_id, definition, output_digest AS digest FROM {trials}
            WHERE digest IS NOT NULL AND case_id IN (SELECT unnest(texts($ids))))"""

    keys = workspace.db.rows(
        f"""SELECT {_key("[c.digest]")}, {_key("[b.digest, c.digest]")}
            FROM {outputs(runs)} b JOIN {outputs(holding)} c USING (case_id)""",
        ids=as_texts(case_ids),
    )
    return {key for pair in keys for key in pair}


def population(subject: Subject, case_ids: Collection[str] | None = None, seed: str = "") -> Population:
    """The items of these cases, or of all, in the order into which the seed shuffles them."""
    wanted = "true" if case_ids is None else "case_id IN (SELECT unnest(texts($ids)))"
    tables = [subject.workspace.tables(run.revision) for run in subject.runs]
    drawn = [_DRAWN.format(cases=run.cases, outcomes=run.outcomes, wanted=wanted) for run in tables]

    def each(column: str) -> str:
        return f"[b.{column}, c.{column}]" if subject.baseline else f"[c.{column}]"

    rows = subject.workspace.db.rows(
        f"""SELECT CASE WHEN b.digest IS NULL OR c.digest IS NULL OR {EDITED} THEN 'unlabellable'
                    WHEN {len(drawn)} > 1 AND b.digest = c.digest THEN 'identical' END,
                {_key(each("digest"))},
                case_id, {each("digest")}, {each("row")}, {each("length")},
                list_filter(list_concat(['set: ' || coalesce(c."set", b."set"), 'type: ' || coalesce(c.type, b.type)],
                    list_transform(coalesce(c.tags, b.tags), lambda tag: 'tag: ' || tag)), lambda name: name IS NOT NULL)
            FROM {drawn[0]} b FULL JOIN {drawn[-1]} c USING (case_id) ORDER BY md5($seed || case_id)""",
        ids=as_texts(case_ids or ()),
        seed=seed,
    )
    return Population(
        items=[Item._make(row[1:]) for row in rows if row[0] is None],
        identical=[row[2] for row in rows if row[0] == "identical"],
        unlabellable=[row[2] for row in rows if row[0] == "unlabellable"],
    )
