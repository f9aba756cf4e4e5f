"""Tells a broken case from noise, by fresh trials in pairs.

E is the e-value of Turner, Ly and Grünwald (arXiv 2106.02693) for pass rates of 0.9 and 0.1 against one
shared rate. It may be looked at after every round.
"""

from typing import Literal

MOST_ROUNDS = 20
_ALPHA = 0.01
_NOISE_BELOW = 0.2


def round_factor(baseline_passed: bool, candidate_passed: bool) -> float:
    if baseline_passed == candidate_passed:
        return 0.36
    return 3.24 if baseline_passed else 0.04


def standing(e_value: float, regressed_cases: int) -> Literal["confirmed", "noise", "open"]:
    """The regressed cases share one budget of false confirmations."""
    if e_value >= regressed_cases / _ALPHA:
        return "confirmed"
    return "noise" if e_value < _NOISE_BELOW else "open"
