"""Writes one run's files in a staging folder, holding only a row group in memory."""

from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from hashlib import sha256
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq

from promptreg.errors import FileError
from promptreg.model.digests import canonical_json
from promptreg.model.run import Manifest, Variant
from promptreg.model.trial import Trial
from promptreg.store.database import Database
from promptreg.store.grading import grade
from promptreg.store.rows import SCHEMA, to_batch, to_row
from promptreg.store.secrets import clean_trial, cleaned_variant
from promptreg.store.summary import summarize
from promptreg.store.workspace import RunTables

# Opening a case reads its whole row group, so groups are small.
_GROUP_ROWS = 2048
_GROUP_CHARACTERS = 8_000_000
_GRADING_MEMORY = "300MB"  # past this, DuckDB spills to disk
_REPETITIVE = ["set", "type", "finish_reason", "model", "currency", "cost_basis", "output_state"]


class RunWriter:
    def __init__(self, folder: Path, source: str, *, verbatim: bool = False) -> None:
        """`verbatim` is for trials that were stored before, whose digests must not hang on today's keys."""
        folder.mkdir()
        self._verbatim = verbatim
        self.folder = folder
        self._tables = RunTables(folder)
        self._source = source
        self._file: pq.ParquetWriter | None = None
        self._thread = ThreadPoolExecutor(1)
        self._writing: Future[None] | None = None
        self._rows: list[dict[str, Any]] = []
        self._characters = 0
        self._count = 0

    def add(self, trial: Trial) -> None:
        if not self._verbatim:
            clean_trial(trial)
        row = to_row(trial, self._count)
        self._rows.append(row)
        self._count += 1
        self._characters += (
            row.get("output_length", 0) + len(row.get("input", "")) + len(row.get("messages", ""))
        )
        if len(self._rows) >= _GROUP_ROWS or self._characters >= _GROUP_CHARACTERS:
            self.flush()

    def flush(self) -> None:
        if not self._rows:
            return
        if self._file is None:
            self._file = pq.ParquetWriter(
                self.folder / "trials.parquet",
                SCHEMA,
                compression="lz4",
                use_dictionary=_REPETITIVE,
                write_statistics=["row"],
            )
        batch = to_batch(self._rows)
        self._wait()
        # Compressing and writing let go of the interpreter, so the next group is read meanwhile.
        self._writing = self._thread.submit(self._file.write_batch, batch)
        self._rows, self._characters = [], 0

    def _wait(self) -> None:
        writing, self._writing = self._writing, None
        if writing:
            writing.result()

    def close(self) -> None:
        try:
            self._wait()
        finally:
            self._thread.shutdown()
            if self._file is not None:
                self._file.close()

    def finish(self, variant: Variant) -> Manifest:
        self.flush()
        self.close()
        variant = variant if self._verbatim else cleaned_variant(variant)
        try:
            with closing(Database(self.folder.with_suffix(".spill"), memory_limit=_GRADING_MEMORY)) as db:
                self._refuse_contradictions(db)
                manifest = self._describe(db, variant)
        except MemoryError:
            raise FileError(self._source, "needs more memory than this process may use.") from None
        (self.folder / "manifest.json").write_text(manifest.model_dump_json(), encoding="utf-8")
        return manifest

    def _refuse_contradictions(self, db: Database) -> None:
        trials = self._tables.trials
        repeated = db.rows(
            f"""WITH twice AS (SELECT case_id, trial FROM {trials} GROUP BY ALL HAVING count(*) > 1)
                SELECT case_id, trial, source_row FROM {trials} SEMI JOIN twice USING (case_id, trial)
                ORDER BY case_id, trial, row LIMIT 2"""
        )
        if repeated:
            (case_id, trial, first), (_, _, second) = repeated
            raise FileError(
                self._source,
                f'case "{case_id}" (trial {trial}) is on both row {first} and row {second}. Give each case its '
                'own id, number repeats in a "trial" column, or name the runs in a "run" column.',
                row=second,
            )
        redefined = db.rows(
            f"""WITH repeated AS (SELECT case_id FROM {trials} GROUP BY ALL HAVING count(*) > 1),
                parts AS (SELECT case_id, source_row, unnest(string_split(definition, ' ')) AS part
                          FROM {trials} SEMI JOIN repeated USING (case_id))
                SELECT case_id, split_part(part, ':', 1) AS name, arg_min(source_row, part), arg_max(source_row, part)
                FROM parts GROUP BY case_id, name HAVING min(part) <> max(part) ORDER BY 3 LIMIT 1"""
        )
        if redefined:
            case_id, part, *rows = redefined[0]
            raise FileError(
                self._source,
                f'the trials of case "{case_id}" differ in their {part} (row {min(rows)} and row {max(rows)}). '
                'Give different cases different ids, or put turns that vary in "messages".',
                row=max(rows),
            )
        currencies = db.rows(
            f"SELECT currency, min(source_row) FROM {trials} WHERE currency IS NOT NULL GROUP BY 1 ORDER BY 2"
        )
        if len(currencies) > 1:
            (usual, _), (other, row) = currencies[:2]
            cause = (
                f"costs are in both {usual} and {other}, which cannot be added. Convert them to one currency."
            )
            raise FileError(self._source, cause, row=row, column="currency")

    def _describe(self, db: Database, variant: Variant) -> Manifest:
        tables = self._tables
        has_outputs, results, served = db.row(
            f"""SELECT bool_or(output_state <> 'unrecorded'), coalesce(sum(len(checks)), 0),
                list(DISTINCT model) FILTER (model IS NOT NULL) FROM {tables.trials}"""
        )
        checks = db.rows(
            f"""SELECT c.name, count(c.result) = 0 AND count(c.score) > 0 AND NOT coalesce(bool_or(c.hard), false),
                    list(DISTINCT c.judge) FILTER (c.judge IS NOT NULL)
                FROM (SELECT unnest(checks) AS c FROM {tables.trials}) GROUP BY 1 ORDER BY 1"""
        )
        scores_only = [name for name, is_score, _ in checks if is_score]
        grade(
            db,
            tables,
            checks_per_trial=results / self._count,
            has_outputs=has_outputs,
            scores_only=scores_only,
        )
        dataset = _digest_of(db, "sha256(to_json([case_id, definition]))", tables.cases)
        content = [variant.model_dump(), dataset, _digest_of(db, "digest", tables.trials)]
        revision = sha256(canonical_json(content).encode()).hexdigest()
        outputs = "sha256(to_json([case_id, trial::VARCHAR, output_digest]))"
        return Manifest(
            revision=revision,
            dataset_revision=dataset,
            outputs_digest=_digest_of(db, outputs, tables.outcomes) if has_outputs else revision,
            variant=variant,
            served_models=sorted(served or []),
            judges={name: sorted(judges) for name, _, judges in checks if judges},
            summary=summarize(db, cases=tables.cases, checks=tables.checks, outcomes=tables.outcomes),
        )


def _digest_of(db: Database, hex_digest: str, table: str) -> str:
    """A digest of the rows' digests, whatever their order."""
    whole = sha256()
    for batch in db.batches(f"SELECT {hex_digest}[:32] AS d FROM {table} ORDER BY d"):
        whole.update("".join(batch["d"].to_pylist()).encode())
    return whole.hexdigest()
