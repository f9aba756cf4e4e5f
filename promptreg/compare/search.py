"""Finds cases by any text in them, whatever its letter case."""

import threading
from functools import cached_property

from promptreg.compare.comparison import Comparison

# Up to this size, the text is kept in memory in lower case. That makes a search ten times quicker.
_MOST_BYTES_KEPT = 350_000_000
_TEXT = """lower(concat_ws(chr(10), case_id, description, input, expected, output, tool_calls, messages, error,
    array_to_string(list_transform(checks, lambda c: c.reason), chr(10))))"""


class TextIndex:
    def __init__(self, comparison: Comparison) -> None:
        self._db = comparison.db
        runs = [
            comparison.workspace.tables(run.revision) for run in (comparison.baseline, comparison.candidate)
        ]
        self._source = " UNION ALL ".join(
            f"SELECT case_id, {_TEXT} AS text FROM {run.trials}" for run in runs
        )
        self._runs = runs
        self._table: str | None = None
        self._building = threading.Lock()

    @cached_property
    def _fits(self) -> bool:
        sizes = (
            self._db.row(f"SELECT sum(total_uncompressed_size) FROM {run.trial_metadata}")[0]
            for run in self._runs
        )
        return bool(sum(sizes) < _MOST_BYTES_KEPT)

    def prepare(self) -> None:
        with self._building:
            if self._table is None and self._fits:
                table = self._db.new_name("texts")
                self._db.run(f"CREATE TABLE {table} AS {self._source}")
                self._table = self._db.drop_with(self, table)

    def matching(self, parameter: str) -> str:
        """A query for the ids of the cases that hold the parameter's text."""
        self.prepare()
        return f"SELECT case_id FROM {self._table or f'({self._source})'} WHERE contains(text, lower({parameter}))"
