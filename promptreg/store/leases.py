"""Who is holding which review item. These are working state, not events, and are never merged."""

import time
from collections.abc import Iterable
from typing import Literal, NamedTuple

from promptreg.store.ledger import Ledger

# held: open in a browser. assigned: given by the lead, or sent in a workbook. skipped: passed over.
State = Literal["held", "assigned", "skipped"]


class Lease(NamedTuple):
    rater: str
    position: int
    swapped: bool
    state: State
    until: float

    @property
    def is_active(self) -> bool:
        return self.state != "skipped" and self.until > time.time()


def leases(ledger: Ledger, queue: str) -> list[Lease]:
    rows = ledger.query(
        "SELECT rater, position, swapped, state, until FROM leases WHERE review = ? ORDER BY position", queue
    )
    return [
        Lease(rater, position, bool(swapped), state, until) for rater, position, swapped, state, until in rows
    ]


def put(ledger: Ledger, queue: str, changed: Iterable[Lease]) -> None:
    with ledger.transaction() as db:
        db.executemany(
            "INSERT OR REPLACE INTO leases VALUES (?, ?, ?, ?, ?, ?)", [(queue, *lease) for lease in changed]
        )


def drop(ledger: Ledger, queue: str, rater: str, position: int) -> None:
    with ledger.transaction() as db:
        db.execute(
            "DELETE FROM leases WHERE review = ? AND rater = ? AND position = ?", (queue, rater, position)
        )
