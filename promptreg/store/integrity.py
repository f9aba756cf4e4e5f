"""Checks a stored run against its revision, by writing it again from its own trials."""

import json
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, cast

import pyarrow as pa
import pyarrow.parquet as pq

from promptreg.errors import FileError, PromptregError
from promptreg.model.trial import Trial
from promptreg.store.text_removal import file_digests
from promptreg.store.workspace import RunTables, Workspace, read_manifest
from promptreg.store.writer import RunWriter

_RECORDED = Trial.__annotations__.keys()


def recorded_trials(folder: Path) -> Iterator[Trial]:
    """The trials as they were given to the store."""
    with _reading(), pq.ParquetFile(folder / "trials.parquet") as file:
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


def fault_in(workspace: Workspace, folder: Path, revision: str, scratch: Path) -> str | None:
    """`scratch` is a folder to write in. A failure to write there is raised, since it says nothing of the run."""
    with TemporaryDirectory(dir=scratch) as again:
        try:
            return _fault(workspace, folder, revision, Path(again) / "run")
        except _Unreadable as unreadable:
            return str(unreadable)
        except (ValueError, LookupError, TypeError, FileError) as error:
            return f"it holds what no run can ({str(error).splitlines()[0][:200]})"


class _Unreadable(Exception):
    pass


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except FileNotFoundError as error:
        raise _Unreadable(f"{Path(error.filename or 'trials.parquet').name} is missing") from None
    except (OSError, ValueError, LookupError, TypeError, pa.ArrowException, PromptregError) as error:
        raise _Unreadable(f"it cannot be read ({str(error).splitlines()[0][:200]})") from None


def _fault(workspace: Workspace, folder: Path, revision: str, again: Path) -> str | None:
    with _reading():
        manifest = read_manifest(folder / "manifest.json")
        if manifest.revision != revision:
            return "its manifest is another run's"
        if manifest.purged:
            return (
                None if manifest.purged == file_digests(folder) else "its files changed after it was purged"
            )
    with closing(RunWriter(again, str(folder), verbatim=True)) as writer:
        for trial in recorded_trials(folder):
            writer.add(trial)
        rebuilt = writer.finish(manifest.variant)
    if rebuilt.revision != revision:
        return "its trials or its variant no longer give its revision"
    if rebuilt != manifest:
        return "the figures in its manifest are not those of its trials"
    with _reading():
        return _differing_table(workspace, RunTables(folder), RunTables(again))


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
