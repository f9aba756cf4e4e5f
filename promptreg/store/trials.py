"""Reads trials back, with their text."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

from promptreg.model.trial import CheckResult, Message, Result, ToolCall
from promptreg.store.workspace import Workspace


@dataclass(frozen=True)
class StoredTrial:
    row: int
    case_id: str
    trial: int
    result: Result
    problem: str | None  # why it is incomplete
    description: str | None
    input: str | None
    expected: str | None
    context: str | None
    declared: dict[str, Any] | None
    set: str | None
    type: str | None
    priority: int | None
    tags: list[str] | None
    output: str | None
    output_state: str
    output_length: int | None
    tool_calls: list[ToolCall] | None
    messages: list[Message] | None
    checks: list[CheckResult] | None
    error: str | None
    finish_reason: str | None
    model: str | None
    latency_ms: float | None
    cost: float | None
    currency: str | None
    cost_basis: str | None
    input_tokens: int | None
    output_tokens: int | None

    @property
    def turns(self) -> list[Message]:
        """The transcript, less an opening turn that only repeats the input."""
        turns = self.messages or []
        return turns[1:] if turns and self.input and turns[0].get("content") == self.input else turns


_RECORDED = ", ".join(f'"{f.name}"' for f in fields(StoredTrial) if f.name not in ("result", "problem"))


def trials_of_case(
    workspace: Workspace, revision: str, case_id: str, rows: tuple[int, int]
) -> list[StoredTrial]:
    """`rows` are the first and the last that hold the case, which spares reading the rest of the run."""
    where = "row BETWEEN $first AND $last AND case_id = $case_id"
    return _read(workspace, revision, where, first=rows[0], last=rows[1], case_id=case_id)


def trials_at(workspace: Workspace, revision: str, rows: Sequence[int]) -> dict[int, StoredTrial]:
    where = f"row IN ({', '.join(str(int(row)) for row in rows)})"
    return {trial.row: trial for trial in _read(workspace, revision, where)} if rows else {}


def _read(workspace: Workspace, revision: str, where: str, **parameters: Any) -> list[StoredTrial]:
    tables = workspace.tables(revision)
    records = workspace.db.records(
        f"""SELECT * FROM (SELECT {_RECORDED} FROM {tables.trials} WHERE {where})
            JOIN (SELECT row, result, problem FROM {tables.outcomes} WHERE {where}) USING (row) ORDER BY trial""",
        **parameters,
    )
    for record in records:
        for column in ("declared", "tool_calls", "messages"):
            record[column] = record[column] and json.loads(record[column])
    return [StoredTrial(**record) for record in records]
