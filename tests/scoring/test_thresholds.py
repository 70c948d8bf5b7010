"""The threshold for a precision, against the binomial distribution and by simulation."""

import numpy as np
import pytest
from scipy.stats import binom

from knowgraft.scoring.thresholds import Answer, growth_needed, safe_threshold


def answers(*runs):
    """Independent answers, from (confidence, how many are right, how many are wrong)."""
    flat = [(c, n < right) for c, right, wrong in runs for n in range(right + wrong)]
    return [Answer(*one, number) for number, one in enumerate(flat)]


def drawn(draw, size, chance_right, repeats=1):
    confidences = draw.random(size).round(2)
    are_right = draw.random(size) < chance_right(confidences)
    return [
        Answer(confidence, is_right, number)
        for number, (confidence, is_right) in enumerate(zip(confidences, are_right, strict=True))
        for _ in range(repeats)
    ]


@pytest.mark.parametrize(("size", "precision"), [(44, 0.95), (45, 0.95), (150, 0.9), (400, 0.97)])
def test_one_confidence_gets_the_exact_binomial_test(size, precision):
    for wrong in range(14):
        passes = binom.cdf(wrong, size, 1 - precision) <= 0.1
        found = safe_threshold(answers((0.8, size - wrong, wrong)), precision)
        assert found == (0.8 if passes else None)


@pytest.mark.parametrize("repeats", [1, 4])
def test_answers_just_short_of_the_precision_seldom_get_a_threshold(repeats):
    """Every threshold is wrong here, which is the worst case."""
    draw = np.random.default_rng(0)
    samples = (drawn(draw, 120, lambda _: 0.899, repeats) for _ in range(200))
    misses = sum(safe_threshold(sample, 0.9) is not None for sample in samples)
    assert 5 < misses <= 26


def test_a_threshold_keeps_its_precision_and_most_of_what_it_could_cover():
    # Above t, the precision is 1 - (1 - t) ** 2 / 3. That is 0.9 at t = 0.452.
    draw = np.random.default_rng(0)
    samples = (drawn(draw, 500, lambda c: 1 - (1 - c) ** 2) for _ in range(20))
    found = np.array([safe_threshold(sample, 0.9) for sample in samples])
    assert (found < 0.452).mean() <= 0.1
    assert np.mean(1 - found) > 0.7 * (1 - 0.452)


def test_a_few_sure_mistakes_do_not_hide_a_lower_threshold():
    assert safe_threshold(answers((1, 40, 5), (0.9, 600, 2), (0.2, 10, 90)), 0.95) == 0.9


def test_rounding_neither_admits_nor_drops_an_answer():
    assert safe_threshold(answers((0.8371, 99, 0), (0.5, 0, 50)), 0.9) == 0.83
    assert safe_threshold(answers((0.8371, 99, 0), (0.8352, 0, 50)), 0.9) == 0.837
    assert safe_threshold(answers((0.57, 99, 0)), 0.9) == 0.57
    assert safe_threshold(answers((0.355, 99, 0), (0.2, 99, 0)), 0.9, lowest=0.352) == 0.352


def test_a_document_that_repeats_an_answer_counts_as_one():
    repeated = [Answer(0.9, True, document, "a") for document in range(10) for _ in range(20)]
    assert safe_threshold(repeated, 0.9) is None
    assert safe_threshold([one._replace(document=n) for n, one in enumerate(repeated)], 0.9) == 0.9


def test_the_estimated_growth_is_enough_and_no_more():
    factor = growth_needed(answers((0.9, 20, 0)), 0.95)
    assert 45 <= 20 * factor < 50
    factor = growth_needed(answers((0.9, 97, 3)), 0.95)
    assert safe_threshold(answers((0.9, round(97 * factor), round(3 * factor))), 0.95)
    assert growth_needed(answers((0.9, 90, 10)), 0.95) is None
    assert growth_needed([], 0.95) is None
