from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from sparkrules import CompactRules, Ripper, count_literals
from sparkrules.binning import categories
from sparkrules.binning.thresholds import DECIMAL_STEPS, shortest_between
from sparkrules.frames import open_frame
from sparkrules.frames.row_hash import row_hash_sql, row_hashes
from sparkrules.frames.spark.schema import spark_types
from tests.learners.tables import accuracy, orders, texts, to_spark


@pytest.mark.parametrize(
    ("low", "high", "closed", "strict"),
    [
        (2.5, 2.6, 2.5, 2.6),
        (0.12345, 0.1301, 0.13, 0.13),
        (-3.2, 7.0, 0.0, 0.0),
        (99.2, 100.0, 99.6, 100.0),
        (1.4e-30, 3.1e-30, 2e-30, 2e-30),
        (5.0, np.inf, 10.0, 10.0),
        (700, 701, 700, 701),
        (651, 749, 700, 700),
        (-(2**63), 2**63 - 1, 0, 0),
    ],
)
def test_a_threshold_is_the_shortest_number_in_its_gap(low, high, closed, strict):
    found = [
        shortest_between(np.array([low]), np.array([high]), DECIMAL_STEPS, kind)[0][0]
        for kind in (False, True)
    ]
    assert found == [closed, strict]


@pytest.mark.parametrize("seed", range(3))
def test_thresholds_keep_any_two_doubles_apart(seed):
    bits = np.random.default_rng(seed).integers(-(2**63), 2**63 - 1, 2_000).view(float)
    finite = bits[np.isfinite(bits)]
    edges = np.unique([*finite, *np.nextafter(finite, 0), 0.0, np.inf, -np.inf])
    thresholds, _ = shortest_between(edges[:-1], edges[1:], DECIMAL_STEPS, strict=False)
    assert ((edges[:-1] <= thresholds) & (thresholds < edges[1:])).all()


def test_a_decimal_that_only_rounds_to_a_threshold_is_counted_on_its_own_side():
    values = [Decimal(1) + Decimal("1e-20") * step for step in (-1, 0, 1)] + [Decimal(2)]
    counts = count_literals(pd.DataFrame({"x": values, "y": "a"}), label="y").set_index(["op", "value"])
    assert counts.loc[("<=", "1"), "p"] == 2


@pytest.mark.parametrize("learner", [CompactRules, Ripper])
def test_a_narrow_spike_among_noise_gets_its_own_thresholds(learner):
    rng = np.random.default_rng(0)
    x = rng.random(100_000)
    frame = pd.DataFrame({"x": x, "y": (np.abs(x - 0.4117) < 0.0005) | (rng.random(len(x)) < 0.05)})
    model = learner(label="y").fit(frame)
    assert model.size == 2
    assert model.rules[0].decided[1] > 90


def test_a_boundary_between_sampled_rows_is_still_met():
    x = np.random.default_rng(0).permutation(600_000)
    frame = pd.DataFrame({"x": x, "y": x > 420_123})
    assert accuracy(CompactRules(label="y").fit(frame), frame) == 1


def test_beyond_the_limit_the_telling_categories_are_kept(monkeypatch):
    monkeypatch.setattr(categories, "MAX_CATEGORIES", 10)
    shop = np.append(np.arange(6_000) % 100, [100] * 20)
    frame = pd.DataFrame({"shop": shop.astype(str), "y": (shop == 100) | (np.arange(len(shop)) < 100)})
    model = CompactRules(label="y").fit(frame)
    assert texts(model) == ["shop == '100'"]
    assert model.training.columns["shop"] == "categorical, 10 values, and 91 rare ones pooled"


def test_the_row_hash_is_sparks_to_the_bit(spark, tmp_path):
    frame = orders(200).assign(
        zero=-0.0, big=2**62 + 1, text="naïve " * 9, local=pd.Timestamp("2024-03-31 02:30")
    )
    frame["at"] = frame.local.dt.tz_localize("UTC")
    table = to_spark(spark, frame, tmp_path)
    types = {f"`{name}`": kind for name, kind in spark_types(table).items()}
    expected = [row[0] for row in table.selectExpr(row_hash_sql(types, -5)).collect()]
    columns = open_frame(frame).fetch().values()
    assert row_hashes(columns, len(frame), -5).tolist() == expected
