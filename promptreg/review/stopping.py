"""When a review by preference has enough labels."""

from collections.abc import Sequence
from itertools import cycle, islice
from typing import Literal

from promptreg.stats.betting import Bet

Winner = Literal["candidate", "baseline"]
# An item's worth to the candidate and to the baseline. "Cannot judge" is worth nothing to either.
Worth = tuple[float, float]
_FURTHEST_FORECAST = 20_000


class StoppingRule:
    """Counts items in their shuffled order only, up to the first that lacks its labels."""

    def __init__(self, size: int, threshold: float, hints: Sequence[float] | None = None) -> None:
        self.size, self._threshold = size, threshold
        self._worth: dict[int, Worth] = {}
        self._for = Bet(size, threshold, hints)
        self._against = Bet(size, 1 - threshold, hints and [1 - hint for hint in hints])
        self.winner: Winner | None = None

    @property
    def counted(self) -> int:
        return self._for.seen

    @property
    def history(self) -> list[Worth]:
        return [self._worth[position] for position in range(self.counted)]

    def set(self, position: int, worth: Worth | None) -> None:
        """Records an item's worth, or None when an undo has taken it back. The first decision is final."""
        if self.winner or self._worth.get(position) == worth:
            return
        if worth is None:
            del self._worth[position]
        else:
            self._worth[position] = worth
        self._for.rewind(position)
        self._against.rewind(position)

    def advance(self) -> None:
        while not self.winner and self.counted in self._worth:
            candidate, baseline = self._worth[self.counted]
            self._for.observe(candidate)
            self._against.observe(baseline)
            self.winner = (
                "candidate" if self._for.is_shown else "baseline" if self._against.is_shown else None
            )

    def forecast(self) -> int | None:
        """Roughly how many more items it takes if the rest go like those so far; None if that settles nothing."""
        rehearsal = StoppingRule(self.size, self._threshold)
        future = islice(cycle(self.history), min(self.size, self.counted + _FURTHEST_FORECAST))
        for position, worth in enumerate(future):
            rehearsal.set(position, worth)
        rehearsal.advance()
        return max(1, rehearsal.counted - self.counted) if rehearsal.winner else None
