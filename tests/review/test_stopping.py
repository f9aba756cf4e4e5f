"""Seeded simulations through the product's own stopping rule."""

import random
from statistics import fmean

from promptreg.review.stopping import StoppingRule


def review(values, threshold=0.5, hints=None):
    rule = StoppingRule(len(values), threshold, hints)
    for position, value in enumerate(values):
        rule.set(position, (value, 1 - value))
    rule.advance()
    return rule


def shuffles(size, win_rate, times, seed=1):
    generator = random.Random(seed)
    values = [float(index < size * win_rate) for index in range(size)]
    for _ in range(times):
        yield generator, generator.sample(values, size)


def test_a_true_tie_names_a_false_winner_at_most_one_time_in_twenty():
    assert fmean(review(values).winner is not None for _, values in shuffles(100, 0.5, 4000)) <= 0.05


def test_a_win_rate_of_seven_in_ten_takes_under_fifty_labels():
    rules = [review(values) for _, values in shuffles(200, 0.7, 500)]
    assert fmean(rule.counted for rule in rules) < 50
    assert {rule.winner for rule in rules} == {"candidate"}


def test_a_good_judge_saves_three_labels_in_ten():
    alone, helped = [], []
    for generator, values in shuffles(500, 0.6, 400):
        alone.append(review(values).counted)
        helped.append(
            review(values, hints=[v if generator.random() < 0.9 else 1 - v for v in values]).counted
        )
    assert fmean(helped) <= 0.7 * fmean(alone)


def test_a_biased_judge_cannot_make_a_false_winner():
    winners = [
        review(values, hints=[1.0 if generator.random() < 0.4 else v for v in values]).winner
        for generator, values in shuffles(100, 0.5, 4000)
    ]
    assert fmean(winner is not None for winner in winners) <= 0.05


def test_cannot_judge_helps_neither_side():
    rule = StoppingRule(50, 0.45)
    for position in range(50):
        rule.set(position, (0, 0))
    rule.advance()
    assert (rule.winner, rule.counted) == (None, 50)


def test_the_forecast_is_what_more_of_the_same_takes():
    pattern = [1.0, 1.0, 0.0]
    rule = StoppingRule(400, 0.5)
    for position, value in enumerate(pattern * 4):
        rule.set(position, (value, 1 - value))
    rule.advance()
    assert rule.counted + rule.forecast() == review((pattern * 134)[:400]).counted
