"""Each function beside another library, or a value worked out by hand."""

import json
from collections import Counter
from fractions import Fraction
from itertools import product
from statistics import fmean, stdev

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from promptreg.stats import agreement, intervals, significance


def histogram(values):
    return Counter(map(Fraction, values))


def flips(gains, losses, n=None):
    return histogram([1] * gains + [-1] * losses + [0] * ((n or gains + losses) - gains - losses))


def ends(estimate):
    return {"low": estimate.low, "high": estimate.high}


@given(st.integers(1, 500), st.data())
def test_a_pass_rate_has_wilsons_interval(n, data):
    passes = data.draw(st.integers(0, n))
    expected = stats.binomtest(passes, n).proportion_ci(method="wilson")
    assert ends(intervals.pass_rate({Fraction(1): passes, Fraction(0): n - passes})) == pytest.approx(
        {"low": expected.low, "high": expected.high}
    )


@pytest.mark.parametrize(("gains", "losses"), [(0, 5), (3, 9), (40, 40), (4900, 5100), (250_000, 251_000)])
def test_one_repeat_gives_mcnemars_exact_test(gains, losses):
    expected = stats.binomtest(gains, gains + losses, alternative="less").pvalue
    assert significance.sign_flip_drop({Fraction(1): gains, Fraction(-1): losses}) == pytest.approx(
        expected, abs=1e-9
    )


@given(st.lists(st.fractions(-1, 1, max_denominator=6), min_size=1, max_size=8))
def test_the_sign_flip_test_equals_trying_every_sign(differences):
    sums = [
        sum(s * d for s, d in zip(signs, differences, strict=True))
        for signs in product((1, -1), repeat=len(differences))
    ]
    expected = sum(total <= sum(differences) for total in sums) / len(sums)
    assert significance.sign_flip_drop(histogram(differences)) == pytest.approx(expected)


@pytest.mark.parametrize(("margin", "cases"), [(0.10, 36), (0.05, 75), (0.02, 192)])
def test_a_margin_takes_a_known_number_of_identical_cases(margin, cases):
    assert intervals.cases_to_show(margin) == cases
    assert (
        -intervals.padded_difference(cases, 0, 0).low
        < margin
        < -intervals.padded_difference(cases - 1, 0, 0).low
    )


def test_scores_use_the_paired_t():
    changes = [0.1, -0.3, -0.2, 0.0, -0.4, -0.1]
    stderr, expected = stdev(changes) / 6**0.5, stats.ttest_1samp(changes, 0)
    assert significance.paired_t(6, fmean(changes), stderr) == pytest.approx(expected.pvalue)
    assert tuple(ends(intervals.t_interval(6, fmean(changes), stderr)).values()) == pytest.approx(
        expected.confidence_interval()
    )


def test_undefined_figures_are_none_and_never_zero():
    assert intervals.pass_rate({}) is None
    assert intervals.paired_difference({}) is None
    assert intervals.t_interval(1, 0.5, None).low is None
    assert agreement.cohen_kappa([("a", "a")] * 5) is None
    assert agreement.krippendorff_alpha([["a"], ["b"]]) is None


def test_kappa_and_its_standard_error_by_hand():
    pairs = [(1, 1)] * 40 + [(1, 0)] * 10 + [(0, 1)] * 10 + [(0, 0)] * 40
    kappa = agreement.kappa_interval(pairs)
    # With even margins, kappa is 2p - 1, and its variance 4p(1 - p)/n.
    assert (kappa.estimate, kappa.high - kappa.estimate) == pytest.approx((0.6, intervals.Z * 0.08))


def test_holm_steps_down():
    assert significance.holm([0.03, 0.01, 0.5]) == pytest.approx([0.06, 0.03, 0.5])


def _with_repeats(repeats, baseline_passes, candidate_passes):
    return ends(
        intervals.paired_difference(
            Counter(Fraction(c - b, repeats) for b, c in zip(baseline_passes, candidate_passes, strict=True))
        )
    )


def _on_a_scale(scale, baseline, candidate):
    return ends(
        intervals.paired_difference(
            histogram(c - b for b, c in zip(baseline, candidate, strict=True)), scale[1] - scale[0]
        )
    )


def _alpha(raters_by_items, level):
    units = [[value for value in unit if value is not None] for unit in zip(*raters_by_items, strict=True)]
    return agreement.krippendorff_alpha(units, ordinal=level == "ordinal")


OURS = {
    "wilson": lambda passes, n: ends(intervals.pass_rate(histogram([1] * passes + [0] * (n - passes)))),
    "mcnemar_exact_two_sided": lambda gains, losses: significance.sign_flip_two_sided(flips(gains, losses)),
    "mcnemar_exact_one_sided_drop": lambda gains, losses: significance.sign_flip_drop(flips(gains, losses)),
    "sign_flip_one_sided_drop": lambda pass_count_differences: significance.sign_flip_drop(
        histogram(pass_count_differences)
    ),
    "paired_interval_binary": lambda n, gains, losses: ends(
        intervals.paired_difference(flips(gains, losses, n))
    ),
    "paired_interval_repeats": _with_repeats,
    "paired_interval_score": _on_a_scale,
    "win_rate_interval": lambda votes_per_item: ends(
        intervals.win_rate(histogram(map(fmean, votes_per_item)))
    ),
    "cohen_kappa": lambda a, b, weights: agreement.cohen_kappa(
        list(zip(a, b, strict=True)), quadratic=bool(weights)
    ),
    "krippendorff_alpha": _alpha,
    "multiple_tests": lambda p: {"holm": significance.holm(p), "fdr_bh": significance.benjamini_hochberg(p)},
    "pass_hat_k": lambda repeats, passes, k: intervals.pass_hat_k(
        Counter((repeats, count) for count in passes)
    )[k - 1],
}


def test_every_value_in_the_reference_file(samples):
    reference = json.loads((samples.parent / "statistics-reference.json").read_text())
    families = {name: family for name, family in reference.items() if isinstance(family, dict)}
    assert families.keys() == OURS.keys()
    for name, family in families.items():
        for case in family["cases"]:
            ours, expected = OURS[name](**case["input"]), case["expected"]
            for key in expected if isinstance(expected, dict) else [None]:
                assert (ours[key] if key else ours) == pytest.approx(
                    expected[key] if key else expected, abs=1e-9
                ), name
