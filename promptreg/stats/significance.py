"""Tests of whether a change is more than chance."""

from collections import Counter
from collections.abc import Sequence
from math import gcd, isqrt, lcm
from typing import TYPE_CHECKING

from promptreg.stats.intervals import Histogram

if TYPE_CHECKING:
    from numpy import float64
    from numpy.typing import NDArray

# Pass fractions with no common denominator below this are rounded to it. Repeats up to 10 divide it.
FINEST_GRID = 2520


def sign_flip_drop(differences: Histogram) -> float:
    """The one-sided exact p-value that the differences sum this low by chance. On ±1 it is McNemar's."""
    grid = min(lcm(*(d.denominator for d in differences)), FINEST_GRID)
    sizes: Counter[int] = Counter()
    gained = 0
    for difference, count in differences.items():
        if size := round(abs(difference) * grid):
            sizes[size] += count
            gained += size * count if difference > 0 else 0
    if not sizes:
        return 1.0
    import numpy as np

    unit = gcd(*sizes)
    start, chances = 0, np.ones(1)
    for size, count in sorted(sizes.items()):
        first, heads = _fair_coins(count)
        spread = np.zeros((len(heads) - 1) * size // unit + 1)
        spread[:: size // unit] = heads
        start += first * size // unit
        chances = _convolve(chances, spread)
    return float(np.clip(chances[: max(0, gained // unit - start + 1)].sum(), 0, 1))


def _fair_coins(count: int) -> "tuple[int, NDArray[float64]]":
    """The chance of each number of heads from the first that matters. Tails past 10 σ are dropped."""
    import numpy as np

    reach = 5 * isqrt(count) + 5
    first, last = max(0, count // 2 - reach), min(count, count // 2 + reach)
    heads = np.arange(first, last)
    weights = np.concatenate([[1.0], np.cumprod((count - heads) / (heads + 1))])
    return first, weights / weights.sum()


def _convolve(a: "NDArray[float64]", b: "NDArray[float64]") -> "NDArray[float64]":
    import numpy as np

    length = len(a) + len(b) - 1
    if len(a) * len(b) < 10**6:
        return np.convolve(a, b)
    padded = 1 << length.bit_length()
    return np.fft.irfft(np.fft.rfft(a, padded) * np.fft.rfft(b, padded), padded)[:length]


def sign_flip_two_sided(differences: Histogram) -> float:
    mirrored = {-d: count for d, count in differences.items()}
    return min(1.0, 2 * min(sign_flip_drop(differences), sign_flip_drop(mirrored)))


def paired_t(n: int, mean: float, stderr: float | None) -> float | None:
    """The two-sided p-value of a mean difference."""
    if stderr is None:
        return None
    if stderr == 0:
        return 0.0 if mean else 1.0
    from scipy.special import stdtr

    return 2 * float(stdtr(n - 1, -abs(mean) / stderr))


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjusted p-values for tests that gate, which bound the chance of any false alarm."""
    adjusted, highest = [0.0] * len(p_values), 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        highest = max(highest, (len(p_values) - rank) * p_values[index])
        adjusted[index] = min(1.0, highest)
    return adjusted


def benjamini_hochberg(p_values: Sequence[float]) -> list[float]:
    """Adjusted p-values for slices that are only explored, which bound the share of false alarms."""
    from scipy.stats import false_discovery_control

    return [float(p) for p in false_discovery_control(p_values)] if p_values else []
