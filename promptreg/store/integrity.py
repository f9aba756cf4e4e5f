"""Checks a stored run against its revision, by writing it again from its own trials."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, cast

import pyarrow as pa
import pyarrow.parquet as pq

from promptreg.errors import PromptregError
from promptreg.model.trial import Trial
from promptreg.store.text_removal import file_digests
from promptreg.store.workspace import RunTables, Workspace, read_manifest
from promptreg.store.writer import RunWriter

_RECORDED = Trial.__annotations__.keys()


def recorded_trials(folder: Path) -> Iterator[Trial]:
    """The trials as they were given to the store."""
    with pq.ParquetFile(folder / "trials.parquet") as file:
        for row in (row for batch in file.iter_batches(1024) for row in batch.to_pylist()):
            trial: dict[str, Any] = {
                name: value for name, value in row.items() if name in _RECORDED and value is not None
            }
            trial |= {
                name: json.loads(trial[name])
                for name in ("declared", "tool_calls", "messages")
                if name in trial
            }
            trial["checks"] = [
                {k: v for k, v in check.items() if v is not None} for check in trial.get("checks", ())
            ]
            if row["output_state"] == "missing":
                trial["output"] = None
            yield cast(Trial, trial)


def fault_in(workspace: Workspace, folder: Path, revision: str) -> str | None:
    try:
        manifest = read_manifest(folder / "manifest.json")
        if manifest.revision != revision:
            return "its manifest is another run's"
        if manifest.purged:
            return (
                None if manifest.purged == file_digests(folder) else "its files changed after it was purged"
            )
        with workspace.staging() as staging:
            writer = RunWriter(staging / "again", str(folder), verbatim=True)
            try:
                for trial in recorded_trials(folder):
                    writer.add(trial)
                again = writer.finish(manifest.variant)
            finally:
                writer.close()
            if again.revision != revision:
                return "its trials or its variant no longer give its revision"
            if again != manifest:
                return "the figures in its manifest are not those of its trials"
            return _differing_table(workspace, RunTables(folder), RunTables(writer.folder))
    except FileNotFoundError as error:
        return f"{Path(error.filename or 'trials.parquet').name} is missing"
    except (OSError, ValueError, LookupError, TypeError, pa.ArrowException, PromptregError) as error:
        return f"it cannot be read ({str(error).splitlines()[0][:200]})"


def _differing_table(workspace: Workspace, stored: RunTables, again: RunTables) -> str | None:
    # A mean's last digits depend on the order in which it was summed.
    for table, columns in {
        "trials": "*",
        "outcomes": "*",
        "cases": "*",
        "checks": "* REPLACE (round(score, 9) AS score)",
    }.items():
        one, other = (
            workspace.db.row(
                f"SELECT count(*), sum(hash(t)) FROM (SELECT {columns} FROM {getattr(tables, table)}) t"
            )
            for tables in (stored, again)
        )
        if one != other:
            return f"its table of {table} is not what its trials give"
    return None
