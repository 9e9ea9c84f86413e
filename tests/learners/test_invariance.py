"""The central promise: where and in what order rows are counted changes only the time."""

import multiprocessing

import numpy as np
import pandas as pd
import pytest
from pyspark.sql import functions as F

from sparkrules import CN2, C45Rules, CompactRules, InputError, Ripper, SequentialCovering, count_literals
from sparkrules.engine import rows
from sparkrules.learners.ripper import growing
from sparkrules.preparation import bin_finding
from tests.learners.tables import LEARNERS, orders, to_spark

SMALL = {"label": "outcome", "exclude": ["importance"], "max_rules": 2, "max_conditions": 2}


@pytest.fixture(scope="module")
def frame():
    return orders(1_500)


@pytest.fixture(scope="module")
def table(spark, frame, tmp_path_factory):
    return to_spark(spark, frame, tmp_path_factory.mktemp("orders"))


@pytest.mark.parametrize("learner", LEARNERS)
def test_shuffled_rows_give_the_same_model(learner, frame):
    options = {"label": "outcome", "weight": "importance"}
    assert learner(**options).fit(frame.sample(frac=1, random_state=1)) == learner(**options).fit(frame)


@pytest.mark.parametrize(
    ("learner", "options"),
    [
        (CompactRules, {}),
        (Ripper, {"optimizations": 1}),
        (CN2, {}),
        (C45Rules, {"features": ["country", "new"]}),
        (SequentialCovering, {}),
        (SequentialCovering, {"search": "bottom-up"}),
        (SequentialCovering, {"search": "exhaustive", "features": ["country", "new", "items"]}),
    ],
)
def test_counting_in_spark_gives_the_model_of_pandas(learner, options, frame, table):
    expected = learner(**SMALL, **options).fit(frame)
    model = learner(**SMALL, **options, collect_limit_mb=0).fit(table.repartition(3))
    assert model == expected
    assert model.training.spark_passes > 3


@pytest.mark.parametrize("partitions", [1, 3, 17])
@pytest.mark.parametrize("limit", [0, 64])
@pytest.mark.parametrize("learner", [CompactRules, Ripper])
def test_partitions_and_the_collect_limit_change_nothing(learner, limit, partitions, frame, table):
    options = {**SMALL, "max_rules": 1, "exclude": [], "weight": "importance"}
    options |= {"optimizations": 0} if learner is Ripper else {"sample_rows": 400}
    shuffled = table.repartition(partitions, F.rand(7)).sortWithinPartitions("fee")
    expected = learner(**options).fit(frame)
    assert expected.rules
    assert learner(**options, collect_limit_mb=limit).fit(shuffled) == expected


def test_rows_that_move_to_the_driver_mid_fit_change_nothing(frame, table):
    model = Ripper(**SMALL, collect_limit_mb=0.012).fit(table)
    assert model == Ripper(**SMALL).fit(frame)
    assert model.training.rows_fetched > 2 * len(frame)


@pytest.mark.parametrize("learner", LEARNERS)
def test_dividing_rows_among_threads_changes_nothing(learner, frame, monkeypatch):
    options = {"label": "outcome", "weight": "importance"} | (
        {"sample_rows": 300} if learner is CompactRules else {}
    )
    expected = learner(**options).fit(frame)
    monkeypatch.setattr(rows, "_ROWS_PER_PART", 100)
    monkeypatch.setattr(rows, "usable_cores", lambda: 3)
    assert learner(**options).fit(frame) == expected


def test_a_forked_process_fits_with_threads_of_its_own(frame):
    expected = CompactRules(**SMALL).fit(frame)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(CompactRules(**SMALL).fit, [frame]).get(timeout=120) == expected


def test_a_split_that_ripper_keeps_gives_the_same_model_in_spark(frame, table, monkeypatch):
    options = {**SMALL, "max_rules": 3, "target": "ok", "optimizations": 0}
    monkeypatch.setattr(growing, "_POSITIVES_TO_KEEP_A_SPLIT", 10)
    kept = Ripper(**options, collect_limit_mb=0).fit(table)
    assert kept == Ripper(**options).fit(frame)
    assert len(kept.rules) > 1


def test_a_sample_is_drawn_again_if_copies_leave_it_short(spark, frame, tmp_path):
    copied = pd.concat([frame.head(400)] * 10)
    options = {**SMALL, "sample_rows": 300}
    model = CompactRules(**options, collect_limit_mb=0).fit(to_spark(spark, copied, tmp_path))
    assert model.rules
    assert model == CompactRules(**options).fit(copied)


def test_groups_and_limits_give_the_same_model_in_spark(frame, table):
    options = {**SMALL, "target": "fraud", "group": "day", "min_precision": 0.6, "max_alert_rate": 0.04}
    expected = CompactRules(**options, sample_rows=500).fit(frame)
    assert expected.rules
    assert CompactRules(**options, sample_rows=500, collect_limit_mb=0).fit(table) == expected


def test_bins_from_a_sample_are_the_same_for_pandas_and_spark(spark, tmp_path, monkeypatch):
    monkeypatch.setattr(bin_finding, "_MOST_ROWS", 600)
    monkeypatch.setattr(bin_finding, "_FEWEST_ROWS", 600)
    frame = orders(3_000, seed=3)
    moments = pd.Series(pd.Timestamp("2024-03-31") + pd.to_timedelta(np.arange(len(frame)) % 999, "min"))
    frame = frame.assign(
        at=moments.dt.tz_localize("UTC"), local=moments, small=frame.amount.astype("float32")
    )
    frame = frame.assign(half=frame.amount / 2, blank=frame.country.replace({"de": "", "fr": "é,ß"}))
    table = to_spark(spark, frame, tmp_path).withColumn("items", F.col("items").cast("int"))
    expected = CompactRules(label="outcome").fit(frame.assign(items=frame["items"].astype("int32")))
    model = CompactRules(label="outcome", collect_limit_mb=0).fit(table.repartition(3))
    assert model == expected
    counts = count_literals(table.repartition(3), label="outcome", collect_limit_mb=0).toPandas()
    pd.testing.assert_frame_equal(counts, count_literals(frame, label="outcome"), check_dtype=False)
    assert model.training.columns == expected.training.columns
    assert model.training.columns != CompactRules(label="outcome", seed=1).fit(frame).training.columns


def test_equal_classes_and_identical_columns_tie_the_same_way_in_any_order():
    kinds = np.repeat(["a", "b", "c"], 20)
    frame = pd.DataFrame({"first": kinds, "second": kinds, "y": kinds})
    for learner in LEARNERS:
        models = [learner(label="y").fit(frame.sample(frac=1, random_state=seed)) for seed in range(3)]
        assert models[0] == models[1] == models[2]
        assert set(models[0].columns) == {"first"}


def test_a_table_that_changes_between_passes_is_refused(spark):
    clock = F.expr("reflect('java.lang.System', 'nanoTime')")
    drifting = spark.range(2_000).select("id", (F.xxhash64(clock) % 2 == 0).alias("y"))
    with pytest.raises(InputError, match="changed between passes"):
        CompactRules(label="y", collect_limit_mb=0).fit(drifting.where(F.xxhash64(clock, "id") % 3 != 0))


def test_an_interrupted_fit_leaves_nothing_cached(spark, table, monkeypatch):
    def cached():
        return set(spark.sparkContext._jsc.getPersistentRDDs())

    def interrupt(*_):
        assert cached() - before
        raise KeyboardInterrupt

    before = cached()
    monkeypatch.setattr(growing, "best_literal", interrupt)
    with pytest.raises(KeyboardInterrupt):
        Ripper(**SMALL, collect_limit_mb=0).fit(table)
    assert cached() <= before


def test_longs_that_hash_alike_give_the_same_bins_in_any_order(monkeypatch):
    monkeypatch.setattr(bin_finding, "_MOST_ROWS", 600)
    monkeypatch.setattr(bin_finding, "_FEWEST_ROWS", 600)
    frame = pd.DataFrame({"x": 2**56 + np.arange(3_000), "y": np.arange(3_000) > 2_000})
    pd.testing.assert_frame_equal(count_literals(frame[::-1], label="y"), count_literals(frame, label="y"))
