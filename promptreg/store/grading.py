"""From recorded checks to the result of each trial, each check of a case, and each case.

A check is hard here only if its own run says so. A comparison can make more of them hard.
"""

from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from promptreg.store.database import Database, as_texts, literal
from promptreg.store.workspace import RunTables

# Cases are graded in batches of about this many check results, which keeps memory level.
_BATCH = 100_000

# In the file's order, so that a batch reads only its own stretch of the file.
_BATCHES = """
CREATE OR REPLACE TABLE batches AS
SELECT case_id, min(row) AS first, max(row) AS last,
    (sum(count(*)) OVER (ORDER BY min(row) ROWS UNBOUNDED PRECEDING) - 1)::BIGINT // $trials_each AS batch
FROM {trials} GROUP BY case_id;
"""

_TRIALS = """
CREATE OR REPLACE TABLE attempts AS
SELECT row, case_id, trial, "set", type, priority, tags, definition, preview, output_digest, output_length,
    latency_ms, cost, currency, model,
    output_state = 'present' OR (output_state = 'unrecorded' AND NOT $has_outputs AND error IS NULL) AS visible,
    CASE WHEN error IS NOT NULL THEN 'error'
         WHEN output_state = 'missing' OR (output_state = 'unrecorded' AND $has_outputs) THEN 'missing output'
         WHEN lower(finish_reason) IN ('length', 'max_tokens', 'max_output_tokens', 'model_length',
             'model_context_window_exceeded', 'content_filter', 'pause_turn') THEN 'cut off'
         WHEN lower(finish_reason) IN ('error', 'timeout', 'schema_enforcement_failed') THEN 'error'
         WHEN output_state = 'empty' THEN 'empty output'
    END AS problem,
    list_transform(checks, lambda c: {{'name': c.name, 'result': c.result, 'hard': c.hard, 'score': c.score}})
        AS checks
FROM {trials} SEMI JOIN (FROM batches WHERE batch = $batch) USING (case_id) WHERE row BETWEEN $first AND $last;
"""

_CHECKS = """
CREATE OR REPLACE TABLE checks AS
WITH results AS (SELECT case_id, problem, visible, unnest(checks, recursive := true) FROM attempts),
counted AS (
    SELECT case_id, name, coalesce(bool_or(hard), false) AS hard,
        count(*) FILTER (result = 'pass' AND problem IS NULL) AS passes,
        count(*) FILTER (result = 'fail' AND problem IS NULL) AS fails,
        count(*) FILTER (result = 'fail' AND visible) AS seen_fails,
        avg(score) FILTER (problem IS NULL AND result IS DISTINCT FROM 'incomplete') AS score
    FROM results GROUP BY case_id, name
)
SELECT *, CASE WHEN NOT list_contains(texts($scores_only), name)
    THEN case_result(hard AND seen_fails > 0, trials, passes, fails) END AS result
FROM counted JOIN (SELECT case_id, count(*) AS trials FROM attempts GROUP BY case_id) USING (case_id);
"""

_CHECK_LISTS = """
CREATE OR REPLACE TABLE check_lists AS
SELECT case_id, count(*) AS check_count,
    to_json(list_sort(list(name)))::VARCHAR AS check_names,
    to_json(list_sort(list(name) FILTER (hard)))::VARCHAR AS hard_names,
    list_sort(list(name) FILTER (result = 'fail')) AS failed,
    list_sort(list(name) FILTER (seen_fails > 0)) AS seen_failing,
    list_sort(list(name) FILTER (passes + fails < trials)) AS undecided
FROM checks WHERE result IS NOT NULL GROUP BY case_id;
"""

_OUTCOMES = """
CREATE OR REPLACE TABLE outcomes AS
SELECT * EXCLUDE (checks, problem, failing, passing, check_count),
    CASE WHEN problem IS NOT NULL THEN problem
         WHEN check_count IS NULL THEN 'ungraded'
         WHEN failing = 0 AND passing < check_count THEN 'check undecided' END AS problem,
    CASE WHEN problem IS NOT NULL THEN 'incomplete' WHEN failing > 0 THEN 'fail'
         WHEN passing = check_count THEN 'pass' ELSE 'incomplete' END AS result
FROM (
    SELECT attempts.*, check_count,
        coalesce(len(list_filter(checks, lambda c: c.result = 'fail')), 0) AS failing,
        coalesce(len(list_filter(checks, lambda c: c.result = 'pass')), 0) AS passing
    FROM attempts LEFT JOIN check_lists USING (case_id)
);
"""

_CASES = """
CREATE OR REPLACE TABLE cases AS
WITH counted AS (
    SELECT case_id, min(row) AS first_row, max(row) AS last_row, count(*) AS trials,
        count(*) FILTER (result = 'pass') AS passes, count(*) FILTER (result = 'fail') AS fails,
        count(*) FILTER (problem = 'ungraded') AS ungraded,
        min("set") AS "set", min(type) AS type, min(priority) AS priority, max(tags) AS tags,
        max(definition) AS definition, max(preview) AS preview
    FROM outcomes GROUP BY case_id
)
SELECT counted.*, check_names, hard_names, failed, seen_failing, undecided,
    case_result(list_has_any(seen_failing, texts(hard_names)), trials, passes, fails) AS result
FROM counted LEFT JOIN check_lists USING (case_id);
"""

_KEPT = {
    "outcomes": "row, case_id, trial, result, problem, output_digest, output_length, latency_ms, cost, currency, model",
    "checks": "*",
    "cases": "*",
}


def grade(
    db: Database,
    tables: RunTables,
    *,
    checks_per_trial: float,
    has_outputs: bool,
    scores_only: Collection[str],
) -> None:
    """Writes a run's result tables beside its trials."""
    db.run(_BATCHES.format(trials=tables.trials), trials_each=int(_BATCH / (checks_per_trial + 1)) + 1)
    for table in _KEPT:
        (tables.folder / table).mkdir()

    def grade_batch(batch: int, first: int, last: int) -> None:
        def run(sql: str, **parameters: Any) -> None:
            db.run(f"USE batch_{batch}; {sql}", **parameters)

        db.run(f"CREATE SCHEMA batch_{batch}")
        run(
            _TRIALS.format(trials=tables.trials), has_outputs=has_outputs, batch=batch, first=first, last=last
        )
        run(_CHECKS, scores_only=as_texts(scores_only))
        run(_CHECK_LISTS + _OUTCOMES + _CASES)
        for table, columns in _KEPT.items():
            target = literal(str(tables.folder / table / f"{batch}.parquet"))
            run(f"COPY (SELECT {columns} FROM {table}) TO {target} (FORMAT parquet)")
        db.run(f"DROP SCHEMA batch_{batch} CASCADE")

    batches = db.rows("SELECT batch, min(first), max(last) FROM batches GROUP BY 1 ORDER BY 1")
    # A batch is too small for DuckDB to spread over threads, so two are graded at once.
    with ThreadPoolExecutor(2) as threads:
        list(threads.map(grade_batch, *zip(*batches, strict=True)))
    db.run("DROP TABLE batches")
