"""95% intervals. The case is the unit, never the trial or the vote."""

from collections.abc import Mapping
from fractions import Fraction
from math import comb, fsum, sqrt

from promptreg.model.run import Estimate

Z = 1.959963984540054
MOST_K = 100

Histogram = Mapping[Fraction, int]


def pass_rate(fractions: Histogram) -> Estimate | None:
    """The mean of the cases' pass fractions, with Wilson's interval over the number of cases."""
    n = sum(fractions.values())
    if not n:
        return None
    rate = float(sum(value * count for value, count in fractions.items()) / n)
    centre = (rate + Z**2 / (2 * n)) / (1 + Z**2 / n)
    reach = Z * sqrt(rate * (1 - rate) / n + Z**2 / (4 * n**2)) / (1 + Z**2 / n)
    low, high = centre - reach if rate > 0 else 0, centre + reach if rate < 1 else 1
    return Estimate(estimate=rate, low=low, high=high, n=n)


def padded_difference(n: int, total: float, squares: float, span: float = 1) -> Estimate | None:
    """Bonett and Price's paired interval, for n differences within ±span, given their sum and sum of squares.

    The paper pads with one gain and one loss. This pads with two of each, so that a margin is not
    cleared falsely more than 5% of the time.
    """
    if not n:
        return None
    centre = total / span / (n + 4)
    reach = Z * sqrt(((squares / span**2 + 4) / (n + 4) - centre**2) / (n + 4))
    low, high = max(-1, centre - reach), min(1, centre + reach)
    return Estimate(estimate=total / n, low=low * span, high=high * span, n=n)


def paired_difference(differences: Histogram, span: float = 1) -> Estimate | None:
    return padded_difference(
        sum(differences.values()),
        float(sum(d * count for d, count in differences.items())),
        float(sum(d * d * count for d, count in differences.items())),
        span,
    )


def win_rate(item_means: Histogram) -> Estimate | None:
    """From each item's mean vote, where a win is 1, a tie ½ and a loss 0."""
    lead = paired_difference({2 * mean - 1: count for mean, count in item_means.items()})
    if lead is None or lead.low is None or lead.high is None:
        return None
    return Estimate(
        estimate=(1 + lead.estimate) / 2, low=(1 + lead.low) / 2, high=(1 + lead.high) / 2, n=lead.n
    )


def t_interval(n: int, mean: float, stderr: float | None) -> Estimate:
    if stderr is None:
        return Estimate(estimate=mean, low=None, high=None, n=n)
    from scipy.special import stdtrit

    reach = float(stdtrit(n - 1, 0.975)) * stderr
    return Estimate(estimate=mean, low=mean - reach, high=mean + reach, n=n)


def pass_hat_k(cases: Mapping[tuple[int, int], int]) -> list[float]:
    """The chance that k trials of a case all pass (Yao et al., τ-bench), from counts of (trials, passes)."""
    n = sum(cases.values())
    fewest = min((trials for trials, _ in cases), default=0)
    return [
        fsum(count * comb(passes, k) / comb(trials, k) for (trials, passes), count in cases.items()) / n
        for k in range(1, min(fewest, MOST_K) + 1)
    ]


def cases_to_show(margin: float) -> int:
    """How many cases with identical results it takes to show "no worse than the margin"."""
    return max(1, int(2 * Z / margin) - 3)
