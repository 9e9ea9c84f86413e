import math

import numpy as np
import pytest

from sparkrules.core.measures import MEASURES, Coverage, entropy, merit

# 50 of 60 positives and 5 of 100 negatives.
RULE = Coverage(np.array([5, 50]), np.array([100, 60]), 1)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("coverage", 55 / 160),
        ("accuracy", 50 / 55),
        ("laplace", 51 / 57),
        ("m_estimate", (50 + 2 * 0.375) / 57),
        ("entropy", 0.4395),
        ("foil_gain", 63.877),
        ("pruning_value", 45 / 55),
        ("likelihood_ratio", 2 * (50 * math.log(50 / 20.625) + 5 * math.log(5 / 34.375))),
        ("weighted_relative_accuracy", 55 / 160 * (50 / 55 - 0.375)),
    ],
)
def test_a_measure_gives_the_value_worked_by_hand(name, expected):
    assert MEASURES[name](RULE) == pytest.approx(expected, abs=0.001)


def test_merit_prefers_low_entropy_and_puts_an_empty_rule_last():
    rules = Coverage(np.array([[0, 9], [4, 5], [0, 0]]), np.array([100, 60]), 1)
    pure, mixed, empty = merit(entropy, rules)
    assert pure > mixed > empty
