"""The read-only SQL views: runs, results, labels and verdicts."""

import re
from collections.abc import Iterator
from contextlib import closing
from typing import Any
from uuid import uuid4

import pyarrow as pa

from promptreg.errors import PromptregError
from promptreg.gate.verdicts import list_verdicts
from promptreg.model.review import CANNOT_JUDGE, TIE, UNREADABLE
from promptreg.model.run import Run
from promptreg.reports.register import register_sql
from promptreg.review.rubric_library import saved_rubrics
from promptreg.review.votes import LABELLED, standing
from promptreg.store.catalog import Catalog
from promptreg.store.database import Database
from promptreg.store.workspace import Workspace

_TEXT, _COUNT, _NUMBER, _FLAG, _TIME = (
    pa.string(),
    pa.int64(),
    pa.float64(),
    pa.bool_(),
    pa.timestamp("us", "UTC"),
)
_COUNTS = [
    f"{unit}_{name}" for unit in ("cases", "trials") for name in ("total", "pass", "fail", "incomplete")
]
COLUMNS = {
    "runs": {
        **dict.fromkeys(
            ("suite", "name", "run_revision", "dataset_revision", "prompt_revision", "model", "role"), _TEXT
        ),
        "recorded_at": _TIME,
        **dict.fromkeys(_COUNTS, _COUNT),
        **dict.fromkeys(("pass_rate", "cost", "p95_latency_ms"), _NUMBER),
        "currency": _TEXT,
    },
    "labels": {
        **dict.fromkeys(
            ("id", "case_id", "item", "rubric", "rubric_revision", "rater", "kind", "criterion"), _TEXT
        ),
        **dict.fromkeys(("value", "output_digest", "comment", "origin"), _TEXT),
        **dict.fromkeys(("flagged", "adjudicates", "saw_sides"), _FLAG),
        "labelled_at": _TIME,
    },
    "verdicts": {
        **dict.fromkeys(
            ("id", "suite", "verdict", "decided_by", "reason", "gate_status", "stage", "policy_digest"), _TEXT
        ),
        **dict.fromkeys(
            ("baseline", "candidate", "baseline_revision", "candidate_revision", "dataset_revision"), _TEXT
        ),
        **dict.fromkeys(("override", "superseded"), _FLAG),
        "decided_at": _TIME,
    },
}


def _run_row(run: Run) -> dict[str, Any]:
    figures, summary = run.to_json(), run.manifest.summary
    return figures | {
        **{f"{unit}_{name}": count for unit in ("cases", "trials") for name, count in figures[unit].items()},
        "model": ", ".join(run.manifest.models) or None,
        "role": run.listing.role,
        "recorded_at": run.listing.recorded_at,
        "cost": summary.cost and summary.cost.total,
        "currency": summary.cost and summary.cost.currency,
        "p95_latency_ms": summary.latency and summary.latency.p95_ms,
    }


def _label_rows(workspace: Workspace) -> Iterator[dict[str, Any]]:
    rubrics = saved_rubrics(workspace)
    latest = {}
    for event in standing(workspace.ledger.events(LABELLED)):
        revision, item, case_id = event.subject.split("/", 2)
        label = {
            "kind": "human",
            "origin": "page",
            "flagged": False,
            "adjudicates": False,
            "saw_sides": False,
        } | event.body
        for answer in event.body.get("answers", ()):
            prefers = "output" not in answer and answer["value"] not in (TIE, CANNOT_JUDGE, UNREADABLE)
            who = [label[name] for name in ("rater", "kind", "adjudicates", "saw_sides")]
            latest[event.subject, *who, answer["criterion"], answer.get("output")] = label | {
                "id": event.id,
                "case_id": case_id,
                "item": item,
                "rubric": rubrics[revision].title,
                "rubric_revision": revision,
                "criterion": answer["criterion"],
                "value": "preferred" if prefers else str(answer["value"]),
                "output_digest": answer["value"] if prefers else answer.get("output"),
                "labelled_at": event.at,
            }
    yield from latest.values()


def _verdict_rows(workspace: Workspace) -> Iterator[dict[str, Any]]:
    for verdict in list_verdicts(workspace):
        record = verdict.record
        yield {
            **{side: verdict.side(side)["name"] for side in ("baseline", "candidate")},
            **{f"{side}_revision": verdict.side(side)["run_revision"] for side in ("baseline", "candidate")},
            "id": verdict.id,
            "suite": record.suite,
            "verdict": record.choice,
            "decided_by": record.by,
            "reason": record.reason,
            "gate_status": record.gate["status"],
            "stage": record.gate["stage"],
            "policy_digest": record.gate["policy"]["digest"],
            "dataset_revision": verdict.side("candidate")["dataset_revision"],
            "override": record.override,
            "superseded": verdict.is_superseded,
            "decided_at": verdict.at,
        }


def query_views(workspace: Workspace, query: str) -> pa.Table:
    runs = Catalog(workspace).runs()
    rows = {
        "runs": map(_run_row, runs),
        "labels": _label_rows(workspace),
        "verdicts": _verdict_rows(workspace),
    }
    # A view is filled only if the query could mean it.
    named = set(re.findall(r"\w+", query.lower()))
    with closing(Database(workspace.path / "tmp" / uuid4().hex)) as db:
        for name, columns in COLUMNS.items():
            db.create_from(
                name, pa.Table.from_pylist(list(rows[name]) if name in named else [], pa.schema(columns))
            )
        if "results" in named:
            if not runs:
                raise PromptregError('There are no results yet. Add runs with "promptreg import FILE".')
            db.run(f"CREATE VIEW results AS {register_sql(workspace, runs, ordered=False)}")
        return db.select_within(workspace.path / "runs", query)
