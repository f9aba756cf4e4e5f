"""How far raters agree, beyond what chance would give."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from itertools import product
from math import sqrt
from typing import Any

from promptreg.model.run import Estimate
from promptreg.stats.intervals import Z


def cohen_kappa(pairs: Sequence[tuple[Any, Any]], *, quadratic: bool = False) -> float | None:
    """Undefined when both raters always give the same one answer. Quadratic weights need numbers."""

    def distance(a: Any, b: Any) -> float:
        return float((a - b) ** 2 if quadratic else a != b)

    firsts, seconds = Counter(a for a, _ in pairs), Counter(b for _, b in pairs)
    by_chance = sum(firsts[a] * seconds[b] * distance(a, b) for a, b in product(firsts, seconds))
    observed = sum(count * distance(a, b) for (a, b), count in Counter(pairs).items())
    return 1 - observed * len(pairs) / by_chance if by_chance else None


def kappa_interval(pairs: Sequence[tuple[Hashable, Hashable]]) -> Estimate | None:
    """With the large-sample variance of Fleiss, Cohen and Everitt (1969). Where that is 0, it gives no interval."""
    kappa, n = cohen_kappa(pairs), len(pairs)
    if kappa is None:
        return None
    rows, columns = Counter(a for a, _ in pairs), Counter(b for _, b in pairs)
    chance = sum(rows[value] * columns[value] for value in rows) / n**2
    spread = sum(
        count / n * ((a == b) - (columns[a] + rows[b]) / n * (1 - kappa)) ** 2
        for (a, b), count in Counter(pairs).items()
    )
    variance = (spread - (kappa - chance * (1 - kappa)) ** 2) / (n * (1 - chance) ** 2)
    if variance < 1e-12:
        return Estimate(estimate=kappa, low=None, high=None, n=n)
    reach = Z * sqrt(variance)
    return Estimate(estimate=kappa, low=max(-1, kappa - reach), high=min(1, kappa + reach), n=n)


def krippendorff_alpha(units: Iterable[Sequence[Any]], *, ordinal: bool = False) -> float | None:
    """Each unit is the values that its raters gave. It allows any number of raters, and gaps."""
    coincidences: dict[tuple[Any, Any], float] = Counter()  # type: ignore[assignment]
    totals: Counter[Any] = Counter()
    for unit, copies in Counter(tuple(sorted(unit)) for unit in units if len(unit) > 1).items():
        counts = Counter(unit)
        totals.update({value: count * copies for value, count in counts.items()})
        for a, b in product(counts, counts):
            coincidences[a, b] += copies * counts[a] * (counts[b] - (a == b)) / (len(unit) - 1)

    def distance(a: Any, b: Any) -> float:
        if not ordinal or a == b:
            return float(a != b)
        between = sum(count for value, count in totals.items() if min(a, b) <= value <= max(a, b))
        return (between - (totals[a] + totals[b]) / 2) ** 2

    by_chance = sum(totals[a] * totals[b] * distance(a, b) for a, b in product(totals, totals))
    observed = sum(weight * distance(a, b) for (a, b), weight in coincidences.items())
    return 1 - observed * (totals.total() - 1) / by_chance if by_chance else None
