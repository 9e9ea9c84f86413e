"""A learned rule means the same in every engine and for every way of storing the same values."""

import itertools
import sqlite3
from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import pytest

from sparkrules import CompactRules, RuleModel
from tests.learners.tables import LEARNERS, accuracy, texts, to_spark


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize(("learned_as", "scored_as"), [*itertools.product(["float32", "float64"], repeat=2)])
@pytest.mark.parametrize("first_positive", [0.2, 0.3, 0.4])
def test_a_threshold_holds_in_both_widths(learner, learned_as, scored_as, first_positive):
    table = pd.DataFrame({"x": [0.1, 0.2, 0.3, 0.4] * 50}).assign(y=lambda rows: rows.x >= first_positive)
    model = learner(label="y", target=True).fit(table.astype({"x": learned_as}))
    (printed,) = texts(model)
    assert table.eval(printed).equals(table.y)
    assert accuracy(model, table.astype({"x": scored_as})) == 1


@pytest.mark.parametrize("op", ["<", "<=", ">", ">=", "=="])
def test_a_float_means_the_digits_that_it_prints_in_spark_and_in_sql(spark, op):
    digits = [0.1, 0.2, 0.3, 0.4, 0.5, 0.7]
    floats = spark.createDataFrame([(x,) for x in digits], "x float").coalesce(1)
    for bound in digits:
        model = RuleModel.parse(f"columns: x float\nif x {op} {bound} then true\nelse false")
        expected = pd.DataFrame({"x": digits}).eval(f"x {op} {bound}").tolist()
        scored = model.transform(floats).selectExpr("prediction", model.to_sql("spark")).collect()
        assert [tuple(row) for row in scored] == list(zip(expected, expected, strict=True))


def test_padded_text_gives_rules_that_agree_with_their_sql(spark):
    spark.sql("CREATE TABLE padded (code CHAR(5), y BOOLEAN) USING parquet")
    try:
        spark.sql("INSERT INTO padded SELECT array('a', 'bb', 'ccccc')[id % 3], id % 3 = 0 FROM range(90)")
        table = spark.table("padded")
        model = CompactRules(label="y").fit(table)
        assert texts(model) == ["code == 'a'"]
        assert model.transform(table).where("prediction != y").count() == 0
        assert table.where(f"{model.to_sql('spark')} != y").count() == 0
    finally:
        spark.sql("DROP TABLE padded")
    query = f"SELECT {model.to_sql('sqlite')} FROM (SELECT 'a' AS code)"
    assert sqlite3.connect(":memory:").execute(query).fetchall() == [(1,)]


def test_sqlite_refuses_a_table_that_lacks_a_tested_column():
    sql = RuleModel.parse("if amount > 5 then 'yes'\nelse 'no'").to_sql("sqlite")
    with pytest.raises(sqlite3.OperationalError, match="no such column: amount"):
        sqlite3.connect(":memory:").execute(f"SELECT {sql} FROM (SELECT 1 AS other)")


def test_times_inside_a_daylight_saving_gap_give_the_same_rules_in_both_engines(spark, tmp_path):
    rng = np.random.default_rng(0)
    seconds = rng.integers(0, 3600, 600)
    times = [datetime(2026, 3, 8, 2) + timedelta(seconds=int(second)) for second in seconds]
    table = pd.DataFrame({"at": times, "x": rng.random(600), "y": (seconds > 1800) ^ (rng.random(600) < 0.3)})
    spark.conf.set("spark.sql.session.timeZone", "America/New_York")
    try:
        frame = to_spark(spark, table, tmp_path)
        for learner in LEARNERS:
            assert learner(label="y").fit(frame) == learner(label="y").fit(table)
    finally:
        spark.conf.unset("spark.sql.session.timeZone")
