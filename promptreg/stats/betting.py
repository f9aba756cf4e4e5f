"""A test that stays valid however often people look at it and whenever they stop.

It is the betting sequence of Waudby-Smith and Ramdas (arXiv 2006.04347) for sampling without
replacement, with an equal mixture of five fixed bets.
"""

from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

BETS = (0.1, 0.2, 0.4, 0.6, 0.8)
DECIDING_WEALTH = 40  # 2.5% in each direction


class _State(NamedTuple):
    wealth: tuple[float, ...] = (1.0,) * len(BETS)
    sum_x: float = 0
    sum_f: float = 0
    sum_xf: float = 0
    sum_ff: float = 0


class Bet:
    """Tries to show that the mean of `size` values in [0, 1], seen in random order, is above `threshold`.

    `hints` are a judge's guesses at every value, fixed beforehand. They speed the test up as far as they
    have proved right so far, and cannot bias it.
    """

    def __init__(self, size: int, threshold: float, hints: Sequence[float] | None = None) -> None:
        self._size, self._needed, self._hints = size, size * threshold, hints
        self._hints_left = list(accumulate(reversed(hints or ())))[::-1]
        self._states = [_State()]

    @property
    def seen(self) -> int:
        return len(self._states) - 1

    @property
    def is_shown(self) -> bool:
        state = self._states[-1]
        return sum(state.wealth) >= DECIDING_WEALTH * len(BETS) or state.sum_x > self._needed + 1e-9

    def observe(self, x: float) -> None:
        state, seen = self._states[-1], self.seen
        left = self._size - seen
        mean_if_not = (self._needed - state.sum_x) / left
        f = weight = 0.0
        mean_hint = 1.0
        if self._hints and seen:
            s_xf = state.sum_xf - state.sum_x * state.sum_f / seen
            s_ff = state.sum_ff - state.sum_f**2 / seen
            weight = min(1.0, max(0.0, s_xf / (s_ff + 1)))
        if self._hints:
            f, mean_hint = self._hints[seen], self._hints_left[seen] / left
        gain = 0.0
        if mean_if_not > 0:
            gain = (x - weight * (f - mean_hint) - mean_if_not) / (mean_if_not + weight * (1 - mean_hint))
        wealth = tuple(held * (1 + bet * gain) for held, bet in zip(state.wealth, BETS, strict=True))
        self._states.append(
            _State(wealth, state.sum_x + x, state.sum_f + f, state.sum_xf + x * f, state.sum_ff + f * f)
        )

    def rewind(self, seen: int) -> None:
        del self._states[seen + 1 :]
