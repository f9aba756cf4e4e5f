"""What people do, as an append-only set of events in SQLite."""

import json
import sqlite3
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any
from uuid import uuid4

from pydantic_core import from_json

from promptreg.errors import PromptregError
from promptreg.model.digests import canonical_json, digest
from promptreg.model.record import Record
from promptreg.model.run import FORMAT_VERSION

_SCHEMA = """
CREATE TABLE IF NOT EXISTS events (
    id TEXT NOT NULL UNIQUE, at TEXT NOT NULL, kind TEXT NOT NULL, subject TEXT NOT NULL, body TEXT NOT NULL,
    checksum TEXT NOT NULL, number INTEGER PRIMARY KEY
);
CREATE INDEX IF NOT EXISTS events_by_subject ON events (kind, subject);
CREATE TABLE IF NOT EXISTS leases (
    review TEXT NOT NULL, rater TEXT NOT NULL, position INTEGER NOT NULL, swapped INTEGER NOT NULL,
    state TEXT NOT NULL, until REAL NOT NULL, PRIMARY KEY (review, rater, position)
);
CREATE TABLE IF NOT EXISTS users (
    name TEXT PRIMARY KEY COLLATE NOCASE, role TEXT NOT NULL, link TEXT UNIQUE, revoked INTEGER NOT NULL
);
CREATE TABLE IF NOT EXISTS browsers (id TEXT PRIMARY KEY, name TEXT NOT NULL, signed_in_by TEXT, until REAL);
"""


def now() -> datetime:
    return datetime.now(UTC)


@dataclass(frozen=True, slots=True)
class Event:
    id: str
    at: datetime
    kind: str
    subject: str
    body: dict[str, Any]
    number: int = 0  # its place in this copy of the ledger, for reading only what is new

    @classmethod
    def of(cls, kind: str, subject: str, record: Record | dict[str, Any], *, key: Any = None) -> "Event":
        """Events with the same `key` are one event, so saving twice changes nothing."""
        body = record if isinstance(record, dict) else record.model_dump(mode="json", exclude_defaults=True)
        return cls(uuid4().hex if key is None else digest([kind, key]), now(), kind, subject, body)

    def to_row(self) -> tuple[str, ...]:
        row = (
            self.id,
            self.at.astimezone(UTC).isoformat(timespec="microseconds"),
            self.kind,
            self.subject,
            canonical_json(self.body),
        )
        return *row, digest(row)


class Ledger:
    def __init__(self, path: Path, make_folder: Callable[[], None]) -> None:
        self._path = path
        self._make_folder = make_folder
        self._local = threading.local()
        # SQLite makes a waiting writer poll. Threads of one process queue here instead.
        self._lock = threading.RLock()

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        if (current := getattr(self._local, "connection", None)) is not None:
            yield current
            return
        try:
            # The default rollback journal: WAL mode can lose a commit before SQLite 3.51.3.
            with self._lock, closing(sqlite3.connect(self._path, timeout=30, isolation_level=None)) as db:
                self._prepare(db)
                self._local.connection = db
                yield db
        except sqlite3.Error as error:
            raise PromptregError(f"The ledger {self._path} could not be used: {error}.") from error
        finally:
            self._local.connection = None

    def _prepare(self, db: sqlite3.Connection) -> None:
        (version,) = db.execute("PRAGMA user_version").fetchone()
        if version > FORMAT_VERSION:
            raise PromptregError(
                f"The ledger {self._path} has format version {version}, and this promptreg reads up to "
                f"{FORMAT_VERSION}. Upgrade promptreg."
            )
        if not version:
            db.executescript(f"BEGIN IMMEDIATE; {_SCHEMA} PRAGMA user_version = {FORMAT_VERSION}; COMMIT;")

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """Everything read and written inside happens at once, with other writers kept out."""
        self._make_folder()
        with self._connection() as db:
            if db.in_transaction:
                yield db
                return
            db.execute("BEGIN IMMEDIATE")
            with db:
                yield db

    def query(self, sql: str, *parameters: Any) -> list[Any]:
        if not self._path.exists():
            return []
        with self._connection() as db:
            return db.execute(sql, parameters).fetchall()

    def append(self, events: Iterable[Event]) -> int:
        """Saves all of the events or none, and returns how many were new."""
        rows = [event.to_row() for event in events]
        with self.transaction() as db:
            return db.executemany(
                "INSERT OR IGNORE INTO events VALUES (?, ?, ?, ?, ?, ?, NULL)", rows
            ).rowcount

    def merge(self, events: Iterable[Event]) -> int:
        """Where two ledgers each made the same event, the earlier stands, whichever is merged into which."""
        rows = [event.to_row() for event in events]
        with self.transaction() as db:
            replaced = db.executemany(
                "DELETE FROM events WHERE id = ?1 AND (at, checksum) > (?2, ?3)",
                [(*row[:2], row[-1]) for row in rows],
            ).rowcount
            return (
                db.executemany("INSERT OR IGNORE INTO events VALUES (?, ?, ?, ?, ?, ?, NULL)", rows).rowcount
                - replaced
            )

    def overwrite(self, events: Iterable[Event]) -> None:
        """For a purge alone: the one change that an event ever sees."""
        rows = [event.to_row() for event in events]
        with self.transaction() as db:
            db.executemany("INSERT OR REPLACE INTO events VALUES (?, ?, ?, ?, ?, ?, NULL)", rows)
        self.query("VACUUM")  # or the old text would stay in the file's unused space

    def everything(self) -> list[Event]:
        return self._select("true")

    def damage(self) -> list[str]:
        faults = [
            f"The ledger is damaged: {row[0]}"
            for row in self.query("PRAGMA integrity_check")
            if row[0] != "ok"
        ]
        return faults or [
            f'The ledger\'s "{row[2]}" event {row[0]} was changed after it was saved.'
            for *row, checksum in self.query("SELECT id, at, kind, subject, body, checksum FROM events")
            if digest(row) != checksum
        ]

    def events(self, kind: str, subject: str | None = None) -> list[Event]:
        """In order of time, then id, which is the same in every copy of the ledger."""
        if subject is None:
            return self._select("kind = ?", kind)
        return self._select("kind = ? AND subject = ?", kind, subject)

    def events_about(self, kind: str, subjects: Iterable[str]) -> list[Event]:
        return self._select(
            "kind = ? AND subject IN (SELECT value FROM json_each(?))", kind, json.dumps(list(subjects))
        )

    def events_after(self, kind: str, number: int) -> list[Event]:
        # The plus keeps SQLite from walking the index of every event of this kind.
        return self._select("+kind = ? AND number > ?", kind, number)

    def subjects(self, kind: str) -> list[str]:
        return [row[0] for row in self.query("SELECT DISTINCT subject FROM events WHERE kind = ?", kind)]

    def last_number(self, *, ignoring: str = "") -> int:
        rows = self.query("SELECT number FROM events WHERE +kind <> ? ORDER BY number DESC LIMIT 1", ignoring)
        return int(rows[0][0]) if rows else 0

    def _select(self, where: str, *parameters: Any) -> list[Event]:
        rows = self.query(
            f"SELECT id, at, kind, subject, body, number FROM events WHERE {where} ORDER BY at, id",
            *parameters,
        )
        return [
            Event(id_, datetime.fromisoformat(at), kind, subject, from_json(body), number)
            for id_, at, kind, subject, body, number in rows
        ]
