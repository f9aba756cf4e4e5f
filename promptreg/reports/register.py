"""The register: a row for each case, trial and check."""

import json
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from promptreg.model.run import Run
from promptreg.redaction import Masker
from promptreg.store.database import literal, parquet_folders
from promptreg.store.workspace import Workspace

if TYPE_CHECKING:
    import pyarrow as pa

_TEXTS = ("evidence", "description", "input", "expected", "context", "output", "error")
_JSON_TEXTS = ("declared", "tool_calls", "messages", "variant", "judgement")

# `result` is the check's result by promptreg's rules. Where the file recorded something else, such as a pass
# on an empty output, `recorded_result` keeps that, so that importing the register gives the same run.
_REGISTER = """
WITH runs (place, suite, run, run_revision, dataset_revision, prompt_revision, asked_model, recorded_at, variant)
    AS (VALUES {runs}),
known AS (SELECT place, case_id, name, hard AS is_hard, result IS NOT NULL AS decides FROM {checks}),
joined AS (
    SELECT t.* EXCLUDE (checks), o.result AS trial_result, o.problem, name, is_hard, decides,
        list_filter(t.checks, lambda c: c.name = name)[1] AS c,
        o.problem IS NULL OR o.problem IN ('check undecided', 'ungraded') AS is_sound,
        name IS NOT DISTINCT FROM min(name) OVER (PARTITION BY place, case_id) AS is_first
    FROM {trials} t JOIN (SELECT place, row, result, problem FROM {outcomes}) o USING (place, row)
    LEFT JOIN known USING (place, case_id)
), judged AS (
    SELECT *, CASE WHEN name IS NULL THEN trial_result WHEN NOT decides THEN NULL
        WHEN c.result = 'fail' AND is_hard AND output_state = 'present' THEN 'fail'
        WHEN is_sound THEN coalesce(c.result, 'incomplete') ELSE 'incomplete' END AS result
    FROM joined
)
SELECT case_id, dataset_revision, prompt_revision, coalesce(model, asked_model) AS model_runtime, name AS "check",
    result, c.reason AS evidence, c.judge AS judge_configuration, latency_ms, cost, currency,
    cost_basis, run_revision,
    suite, run, trial, trial_result, problem, coalesce(c.hard, c IS NULL AND is_hard, false) AS hard, c.score,
    "set", type, priority, to_json(tags)::VARCHAR AS tags, description, input, expected, context, output, tool_calls,
    messages, error, finish_reason, model AS served_model, input_tokens, output_tokens, declared, output_state,
    output_digest, c.judgement,
    CASE WHEN name IS NULL THEN NULL WHEN c IS NULL THEN 'absent'
        WHEN c.result IS DISTINCT FROM result THEN coalesce(c.result, 'none') END AS recorded_result,
    recorded_at, CASE WHEN row = 0 AND is_first THEN variant END AS variant
FROM judged JOIN runs USING (place)
"""


def register_sql(workspace: Workspace, runs: Sequence[Run], *, ordered: bool = True) -> str:
    def text(value: str | None) -> str:
        return "NULL::VARCHAR" if value is None else literal(value)

    described = [
        (
            run.suite,
            run.name,
            run.revision,
            run.manifest.dataset_revision,
            variant.prompt_digest,
            variant.model,
            run.listing.recorded_at.isoformat(),
            variant.model_dump_json(),
        )
        for run in runs
        for variant in [run.manifest.variant]
    ]
    folders = [workspace.tables(run.revision).folder for run in runs]
    return _REGISTER.format(
        runs=", ".join(f"({place}, {', '.join(map(text, row))})" for place, row in enumerate(described)),
        trials=parquet_folders(folders),
        checks=parquet_folders([folder / "checks" for folder in folders]),
        outcomes=parquet_folders([folder / "outcomes" for folder in folders]),
    ) + (" ORDER BY place, row, name" if ordered else "")


def register_batches(workspace: Workspace, run: Run, mask: Masker) -> "Iterator[pa.RecordBatch]":
    import pyarrow as pa

    for batch in workspace.db.batches(register_sql(workspace, [run])):
        for column in (*_TEXTS, *_JSON_TEXTS) if mask.enabled else ():
            values = batch[column].to_pylist()
            # A trial's text is repeated on the row of each of its checks.
            masked = {value: _masked(value, column, mask) for value in set(values)}
            batch = batch.set_column(
                batch.schema.get_field_index(column), column, pa.array(map(masked.get, values), pa.string())
            )
        yield batch


def _masked(value: Any, column: str, mask: Masker) -> Any:
    if column in _TEXTS or value is None:
        return mask(value)
    return None if mask.no_text else json.dumps(mask(json.loads(value)), ensure_ascii=False)
