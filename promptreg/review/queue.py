"""Hands items to reviewers so that no two take the same slot."""

import time
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from promptreg.errors import PromptregError
from promptreg.model.review import Review
from promptreg.review.blinding import Seat, draw_side
from promptreg.review.board import Board
from promptreg.store import leases
from promptreg.store.leases import Lease, State

HELD_SECONDS = 5 * 60
ASSIGNED_SECONDS = 7 * 24 * 3600
_LABELS_BEFORE_A_SKIP_RETURNS = 10


class Queue:
    """The review's items in their shuffled order or, for adjudication, those on which its raters disagree."""

    def __init__(self, board: Board, review: Review, *, adjudication: bool = False) -> None:
        self._board, self._review, self._adjudication = board, review, adjudication
        self._ledger = board.subject.workspace.ledger
        self._name = f"{review.id}/adjudication" if adjudication else review.id

    def _is_open_to(self, rater: str, position: int) -> bool:
        board = self._board
        if self._adjudication:
            return position in board.disputed and not any(
                v.adjudicates and v.rater == rater for v in board.votes[position]
            )
        return position not in board.full and position not in board.done_by[rater]

    def _free_slots(self, position: int) -> int:
        return (
            1
            if self._adjudication
            else self._board.raters_per_item - len(self._board.first_raters(position)[0])
        )

    def holders(self) -> list[Lease]:
        return [
            lease
            for lease in leases.leases(self._ledger, self._name)
            if lease.is_active and self._is_open_to(lease.rater, lease.position)
        ]

    def take(self, rater: str, count: int, state: State = "held") -> list[Seat]:
        """The rater's next items: those they already hold, then new ones, and those they skipped last of all."""
        with self._board.lock, self._ledger.transaction():
            self._board.refresh()
            every = leases.leases(self._ledger, self._name)
            own = {
                lease.position: lease
                for lease in every
                if lease.rater == rater and self._is_open_to(rater, lease.position)
            }
            taken = Counter(lease.position for lease in self.holders() if lease.rater != rater)
            held = [position for position, lease in own.items() if lease.is_active]
            skipped = sorted(
                (lease for lease in own.values() if lease.state == "skipped"), key=lambda lease: lease.until
            )
            passed_over = {*held, *(lease.position for lease in skipped)}
            fresh = (position for position in self._open_positions(rater) if position not in passed_over)

            def with_room(positions: Iterable[int]) -> Iterator[int]:
                return (position for position in positions if self._free_slots(position) > taken[position])

            overdue = (lease.position for lease in skipped if self._holds_up_the_decision(lease))
            chosen = list(islice(chain(held, with_room(chain(overdue, fresh))), count))
            chosen = chosen or list(islice(with_room(lease.position for lease in skipped), count))
            renewed = self._lease(rater, chosen, own, state)
            leases.put(self._ledger, self._name, renewed)
        return [Seat(lease.position, lease.swapped, self._adjudication) for lease in renewed]

    def _holds_up_the_decision(self, skipped: Lease) -> bool:
        """No label behind it can count, so a while after its skip it comes back."""
        board = self._board
        if self._adjudication or not board.stopping or board.stopping.winner:
            return False
        since = (
            event.body["rater"] == skipped.rater and event.at.timestamp() > skipped.until
            for position in board.done_by[skipped.rater]
            for event in board.events[position]
        )
        return skipped.position == board.stopping.counted and sum(since) >= _LABELS_BEFORE_A_SKIP_RETURNS

    def _open_positions(self, rater: str) -> Iterator[int]:
        positions = sorted(self._board.disputed) if self._adjudication else range(self._board.size)
        return (position for position in positions if self._is_open_to(rater, position))

    def _lease(self, rater: str, positions: list[int], own: dict[int, Lease], state: State) -> list[Lease]:
        imbalance = self._board.imbalance[rater] + sum(2 * own[p].swapped - 1 for p in positions if p in own)
        made = []
        for position in positions:
            if earlier := own.get(position):
                swapped = earlier.swapped
            else:
                swapped = draw_side(self._review, rater, position, imbalance)
                imbalance += 2 * swapped - 1
            kept: State = (
                "assigned" if earlier and earlier.is_active and earlier.state == "assigned" else state
            )
            seconds = ASSIGNED_SECONDS if kept == "assigned" else HELD_SECONDS
            made.append(Lease(rater, position, swapped, kept, time.time() + seconds))
        return made

    def finish(self, rater: str, seat: Seat) -> None:
        leases.drop(self._ledger, self._name, rater, seat.position)

    def hold(self, rater: str, seat: Seat) -> None:
        leases.put(
            self._ledger,
            self._name,
            [Lease(rater, seat.position, seat.swapped, "held", time.time() + HELD_SECONDS)],
        )

    def skip(self, rater: str, seat: Seat) -> None:
        leases.put(
            self._ledger, self._name, [Lease(rater, seat.position, seat.swapped, "skipped", time.time())]
        )

    def reassign(self, holder: str, to: str | None) -> int:
        """Takes a person's items back, and gives them to another or to the queue. Returns how many."""
        with self._board.lock, self._ledger.transaction():
            self._board.refresh()
            active = self.holders()
            held = [lease for lease in active if lease.rater == holder]
            if not held:
                raise PromptregError(f"{holder} holds no items of this review.")
            for lease in held:
                self.skip(holder, Seat(lease.position, lease.swapped))
            if to:
                own = {lease.position: lease for lease in active if lease.rater == to}
                positions = [lease.position for lease in held if self._is_open_to(to, lease.position)]
                leases.put(self._ledger, self._name, self._lease(to, positions, own, "assigned"))
        return len(held)
