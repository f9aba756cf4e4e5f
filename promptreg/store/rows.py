"""A trial as a row of Parquet, with the digests that identify it."""

import json
from hashlib import sha256
from typing import Any, cast

import pyarrow as pa
from pydantic_core import to_json

from promptreg.model.digests import canonical_json, digest, digest_text
from promptreg.model.trial import SYSTEM_ROLES, Trial

_TEXT = pa.string()
_CHECK = pa.struct(
    {
        "name": _TEXT,
        "result": _TEXT,
        "hard": pa.bool_(),
        "reason": _TEXT,
        "score": pa.float64(),
        "judge": _TEXT,
        "judgement": _TEXT,
    }
)
# Recorded as they are in the trial's digest. Its long texts enter through their own digests.
_FIGURES = {
    "case_id": _TEXT,
    "trial": pa.int64(),
    "description": _TEXT,
    "set": _TEXT,
    "type": _TEXT,
    "priority": pa.int64(),
    "tags": pa.list_(_TEXT),
    "error": _TEXT,
    "finish_reason": _TEXT,
    "model": _TEXT,
    "latency_ms": pa.float64(),
    "cost": pa.float64(),
    "currency": _TEXT,
    "cost_basis": _TEXT,
    "input_tokens": pa.int64(),
    "output_tokens": pa.int64(),
    "definition": _TEXT,  # "part:digest" for each part of the case's definition that is recorded
    "output_digest": _TEXT,
    "output_state": _TEXT,  # present, empty, missing or unrecorded
}
TEXT_COLUMNS = ("input", "expected", "context", "declared", "output", "tool_calls", "messages")
SCHEMA = pa.schema(
    {
        "row": pa.int64(),
        "source_row": pa.int64(),
        **_FIGURES,
        "checks": pa.list_(_CHECK),
        **dict.fromkeys(TEXT_COLUMNS, _TEXT),
        "preview": _TEXT,
        "output_length": pa.int64(),
        "digest": _TEXT,
    }
)
PREVIEW_LENGTH = 140


def to_row(trial: Trial, number: int) -> dict[str, Any]:
    """Turns the trial itself into the row: copying a million of them is measurable."""
    row = cast(dict[str, Any], trial)
    if not all(row.values()):
        for blank in [name for name, value in row.items() if not value and value != 0 and name != "output"]:
            del row[blank]  # a blank and an absent field are the same thing, and must digest alike
    row["row"] = number
    row.setdefault("trial", 1)
    if "cost" in row:
        row.setdefault("cost_basis", "reported")
    row["definition"] = _definition(row)
    row["preview"] = _preview(row)
    _describe_output(row)
    for column in ("declared", "tool_calls", "messages"):
        if column in row:
            row[column] = json.dumps(row[column], ensure_ascii=False)
    # Tuples, which Arrow takes in faster than dictionaries.
    checks = [
        (
            c["name"],
            c.get("result"),
            c.get("hard", False),
            c.get("reason") or None,
            c.get("score"),
            c.get("judge"),
            c.get("judgement"),
        )
        for c in row.get("checks", ())
    ]
    row["check_tuples"] = checks or None
    transcript = digest_text(row["messages"]) if "messages" in row else None
    # Names are distinct, so the sort compares nothing after them.
    row["digest"] = sha256(to_json([*map(row.get, _FIGURES), sorted(checks), transcript])).hexdigest()[:32]
    return row


def to_batch(rows: list[dict[str, Any]]) -> pa.RecordBatch:
    """Most runs use under half of the columns, and Arrow would look for each in every row."""
    used = set().union(*rows)
    columns = [
        pa.array([row.get(key) for row in rows], field.type)
        if field.name in used
        else pa.nulls(len(rows), field.type)
        for field in SCHEMA
        for key in ["check_tuples" if field.name == "checks" else field.name]
    ]
    return pa.RecordBatch.from_arrays(columns, schema=SCHEMA)


def _definition(row: dict[str, Any]) -> str:
    parts = [f"{part}:{digest_text(row[part])}" for part in ("input", "expected", "context") if part in row]
    if "declared" in row:
        parts += [f"{part}:{digest(value)}" for part, value in sorted(row["declared"].items())]
    return " ".join(parts)


def _preview(row: dict[str, Any]) -> str:
    text: str = row.get("input") or row.get("description") or ""
    if not text:
        text = next((m.get("content", "") for m in row.get("messages", ()) if m["role"] == "user"), "")
    return text[:PREVIEW_LENGTH]


def _describe_output(row: dict[str, Any]) -> None:
    output, calls = row.get("output"), row.get("tool_calls")
    turns = [m for m in row["messages"] if m["role"] not in SYSTEM_ROLES] if "messages" in row else []
    if output is None and not calls:
        row["output_state"] = "missing" if "output" in row else "unrecorded"
        return
    output = output or ""
    row["output_state"] = "present" if calls or (output and not output.isspace()) else "empty"
    row["output_length"] = len(output)
    # The marker keeps an output that spells out this JSON apart from one that made the calls.
    row["output_digest"] = digest_text(
        f"\0{canonical_json([output, calls, turns])}" if calls or turns else output
    )
