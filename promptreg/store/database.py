"""This process's in-memory DuckDB. Runs stay in Parquet, so any number of processes can read at once."""

import glob
import json
import re
import weakref
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

import duckdb

from promptreg.errors import PromptregError

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

_MACROS = """
-- One rule gives a case's result, and its result on one check.
CREATE MACRO case_result(broken, trials, passes, fails) AS
    CASE WHEN broken OR 2 * fails >= trials THEN 'fail'
         WHEN passes + fails < trials THEN 'incomplete' ELSE 'pass' END;
CREATE MACRO texts(array_json) AS from_json(array_json, '["VARCHAR"]');
CREATE MACRO has(items, item) AS coalesce(list_contains(items, item), false);
"""
_NUMBERS = count()
_PARAMETER = re.compile(r"'[^']*'|\$([a-z_][a-z0-9_]*)")


def literal(text: str) -> str:
    """For the few places where DuckDB takes no parameter, such as a view's definition."""
    return "'" + text.replace("'", "''").replace("\0", "' || chr(0) || '") + "'"


def parquet(path: Path) -> str:
    """A table expression for a Parquet file, or a folder of them, whatever characters the path holds."""
    pattern = glob.escape(str(path)) + ("" if path.suffix else "/*.parquet")
    return f"read_parquet({literal(pattern)}, hive_partitioning = false)"


def parquet_folders(folders: Sequence[Path]) -> str:
    """Several runs' tables as one, where the column `place` is the folder's index in the list."""
    files = [
        (place, file) for place, folder in enumerate(folders) for file in sorted(folder.glob("*.parquet"))
    ]
    if not files:
        raise PromptregError(
            'The files of these runs are missing from the workspace. Run "promptreg verify".'
        )
    patterns = ", ".join(literal(glob.escape(str(file))) for _, file in files)
    places = [place for place, _ in files]
    return f"(SELECT *, {places}[file_index::BIGINT + 1] AS place FROM read_parquet([{patterns}], hive_partitioning = false))"


def as_texts(values: Iterable[str]) -> str:
    """A parameter for the `texts` macro. One JSON string binds far faster than a long list."""
    return json.dumps(list(values))


class Database:
    def __init__(self, spill_folder: Path, memory_limit: str | None = None) -> None:
        config: dict[str, Any] = {
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "temp_directory": str(spill_folder),
        }
        self._connection = duckdb.connect(
            config=config | ({"memory_limit": memory_limit} if memory_limit else {})
        )
        self._connection.execute(_MACROS)
        self._orphans: list[str] = []

    def new_name(self, stem: str) -> str:
        return f"{stem}_{next(_NUMBERS)}"

    def drop_with(self, owner: object, table: str) -> str:
        """Frees the table's memory once its owner is gone."""
        weakref.finalize(owner, self._orphans.append, table)
        with suppress(IndexError):  # none is left
            while True:
                self.run(f"DROP TABLE IF EXISTS {self._orphans.pop()}")
        return table

    @contextmanager
    def _cursor(self) -> Iterator[duckdb.DuckDBPyConnection]:
        try:
            # A cursor a query: threads that share one get each other's results.
            with self._connection.cursor() as cursor:
                yield cursor
        except duckdb.OutOfMemoryException:
            raise MemoryError from None
        except duckdb.Error as error:
            # A damaged Parquet file surfaces as any of these, the bare Error among them.
            if type(error) not in (duckdb.Error, duckdb.IOException, duckdb.InvalidInputException):
                raise
            cause = str(error).partition("\n")[0]
            raise PromptregError(
                f'The workspace could not be read or written. "promptreg verify" names any damage. {cause}'
            ) from error

    @contextmanager
    def _query(self, sql: str, parameters: dict[str, Any]) -> Iterator[duckdb.DuckDBPyConnection]:
        # SQL is put together from optional parts, and DuckDB refuses parameters that it does not use.
        used = set(_PARAMETER.findall(sql))
        with self._cursor() as cursor:
            yield cursor.execute(sql, {name: value for name, value in parameters.items() if name in used})

    def run(self, sql: str, /, **parameters: Any) -> None:
        with self._query(sql, parameters):
            pass

    def rows(self, sql: str, /, **parameters: Any) -> list[tuple[Any, ...]]:
        with self._query(sql, parameters) as cursor:
            return cursor.fetchall()

    def row(self, sql: str, /, **parameters: Any) -> tuple[Any, ...]:
        return self.rows(sql, **parameters)[0]

    def column(self, sql: str, /, **parameters: Any) -> list[Any]:
        return [row[0] for row in self.rows(sql, **parameters)]

    def records(self, sql: str, /, **parameters: Any) -> list[dict[str, Any]]:
        with self._query(sql, parameters) as cursor:
            names = [column[0] for column in cursor.description]
            return [dict(zip(names, row, strict=True)) for row in cursor.fetchall()]

    def frame(self, sql: str) -> "pd.DataFrame":
        # Through Arrow, text never becomes Python strings.
        with self._cursor() as cursor:
            return cursor.sql(sql).to_arrow_table().to_pandas()

    def batches(self, sql: str) -> "Iterator[pa.RecordBatch]":
        """At least one, so that an empty result still has its columns."""
        import pyarrow as pa

        with self._cursor() as cursor:
            reader = cursor.sql(sql).to_arrow_reader(10_000)
            yield pa.RecordBatch.from_pylist([], schema=reader.schema)
            yield from reader

    def create_from(self, name: str, table: "pa.Table") -> None:
        self._connection.from_arrow(table).create(name)

    def select_within(self, folder: Path, sql: str) -> "pa.Table":
        """Runs a user's own query. From here on this database can read no file outside the folder."""
        self.run(f"SET allowed_directories = [{literal(str(folder))}, {literal(glob.escape(str(folder)))}]")
        self.run("SET enable_external_access = false; SET TimeZone = 'UTC'; SET lock_configuration = true")
        try:
            statements = self._connection.extract_statements(sql)
            if [statement.type for statement in statements] != [duckdb.StatementType.SELECT]:
                raise PromptregError("The views are read-only: give exactly one SELECT.")
            return self._connection.sql(sql).to_arrow_table()
        except duckdb.Error as error:
            raise PromptregError(f"The query failed. {error}") from None

    def close(self) -> None:
        self._connection.close()
