import math

import numpy as np
import pandas as pd
import pytest

from benchmarks.comparison import (
    Outcome,
    Score,
    compare,
    mean_speedup,
    pooled,
    recorded_scores,
    speedup_in_sum,
)
from benchmarks.peers.coding import Coded
from benchmarks.tables import Split


def outcome(actual, predicted, size, seconds):
    return Outcome(np.array(list(actual)), np.array(list(predicted)), size, seconds)


def test_folds_are_scored_together_and_their_sizes_and_times_averaged():
    score = pooled([outcome("aaab", "aaaa", 4, 1.0), outcome("b", "b", 7, 2.0)])
    # a: 3 right and 1 false alarm, so F1 is 6/7. b: 1 right and 1 missed, so 2/3.
    assert score == pytest.approx((80, 100 * (6 / 7 + 2 / 3) / 2, 5.5, 1.5))


def test_a_comparison_takes_mean_differences_and_the_geometric_mean_size_over_shared_tables():
    ours = {"x": Score(90, 80, 10, 1), "y": Score(70, 60, 80, 1), "ours alone": Score(0, 0, 999, 1)}
    peer = {"x": Score(86, 79, 20, 1), "y": Score(71, 57, 10, 1), "theirs alone": Score(0, 0, 999, 1)}
    assert compare(ours, peer) == pytest.approx((2, 1.5, 2, 2))


def test_a_missing_macro_f1_leaves_its_table_out_of_that_mean_alone():
    ours = {"x": Score(90, 80, 1, 1), "y": Score(70, 60, 1, 1)}
    peer = {"x": Score(86, 79, 1, 1), "y": Score(70, math.nan, 1, 1)}
    assert compare(ours, peer) == pytest.approx((2, 2, 1, 1))


def test_an_empty_rule_list_counts_as_size_one():
    assert compare({"x": Score(0, 0, 0, 1)}, {"x": Score(0, 0, 4, 1)}).size_ratio == pytest.approx(0.25)


def test_a_speedup_in_sum_follows_the_slow_table_and_the_geometric_mean_does_not():
    ours = {"x": Score(0, 0, 0, 1), "y": Score(0, 0, 0, 9)}
    peer = {"x": Score(0, 0, 0, 2), "y": Score(0, 0, 0, 72)}
    assert speedup_in_sum(ours, peer, ["x", "y"]) == pytest.approx(7.4)
    assert mean_speedup(ours, peer, ["x", "y"]) == pytest.approx(4)


def test_recorded_scores_are_one_peers_in_percent_and_without_its_times(tmp_path):
    (tmp_path / "peers.csv").write_text(
        "peer,table,accuracy,macro_f1,rules,conditions,fit_seconds\nJRip,x,0.9,0.8,3,7,2\nJ48,y,0.5,0.5,1,1,1\n"
    )
    assert recorded_scores(tmp_path, "JRip") == {"x": pytest.approx((90, 80, 7, math.nan), nan_ok=True)}


@pytest.fixture
def coded():
    train = pd.DataFrame({"class": ["yes", "no"], "a, b": [0.1 + 0.2, np.nan], "text": ["it's", None]})
    test = pd.DataFrame({"class": ["yes"], "a, b": [1e-30], "text": ["?"]})
    return Coded.of(Split(train, test))


def test_arff_keeps_every_digit_marks_missing_values_and_puts_the_class_last(coded, tmp_path):
    coded.write_arff(tmp_path / "rows.arff")
    assert (tmp_path / "rows.arff").read_text().splitlines() == [
        "@relation rows",
        "@attribute a0 numeric",
        "@attribute a1 {0,1}",
        "@attribute a2 {0,1}",
        "@data",
        "0.30000000000000004,1,1",
        "?,?,0",
        "1e-30,0,1",
    ]


def test_a_peers_predicted_codes_turn_back_into_classes_beside_the_test_labels(coded):
    found = coded.outcome([0.0], size=3, seconds=1.0)
    assert (found.actual.tolist(), found.predicted.tolist()) == (["yes"], ["no"])
