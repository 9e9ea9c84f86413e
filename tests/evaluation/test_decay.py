import pandas as pd
import pytest

from sparkrules.evaluation.decay import Share
from tests.evaluation.planted import MODEL, PLANTED, planted


def marks(result):
    return {row.id: row.status for row in result.rules[:-1].itertuples() if row.status != "steady"}


@pytest.mark.parametrize("broken", ["a", "b", "c", "d"])
def test_the_broken_rule_is_marked_and_the_others_are_not(broken):
    assert marks(MODEL.evaluate(planted(1, broken=broken))) == {broken: "decayed"}


@pytest.mark.parametrize("rows", [10, 300, 20_000])
def test_chance_alone_marks_nothing(rows):
    assert [marks(MODEL.evaluate(planted(seed, rows))) for seed in range(1, 6)] == [{}] * 5


def test_unlabelled_rows_are_compared_by_coverage_alone():
    table = planted(1).drop(columns="y")
    result = MODEL.evaluate(table.assign(a=table["a"] / 2, b=table["b"] * 0.8, d=table["d"] / 4))

    assert marks(result) == {"a": "stopped firing", "b": "fires less", "d": "fires more"}
    assert (result.accuracy, result.decayed) == (None, ["a"])
    assert result.rules["precision"].isna().all()
    assert "cannot be checked" in result.failures(min_accuracy=0.1)[0]


def test_intervals_are_wilsons():
    # Newcombe (1998), Statistics in Medicine 17, 857-872, gives these for 81 of 263.
    assert Share(81 / 263, 263).interval() == pytest.approx((0.2553, 0.3662), abs=5e-5)


def test_the_scale_of_weights_does_not_change_the_intervals():
    small, large = (
        PLANTED.recount(planted(0).assign(w=w), "w").evaluate(planted(1).assign(w=w), "w").rules
        for w in (0.01, 1e6)
    )
    pd.testing.assert_frame_equal(small.filter(like="_low"), large.filter(like="_low"))
