import pandas as pd
import pytest
from chispa import assert_df_equality
from pyspark.sql import functions as F

from sparkrules import count_literals
from tests.learners.tables import orders, to_spark

FEATURES = ["amount", "items", "country", "new"]


@pytest.fixture(scope="module")
def frame():
    return orders(400)


@pytest.fixture(scope="module")
def table(spark, frame, tmp_path_factory):
    return to_spark(spark, frame, tmp_path_factory.mktemp("orders"))


def by_explode(table, literals):
    """Plain Spark: a row per value, joined to the literals that it meets."""
    pairs = [
        F.struct(F.lit(name).alias("column"), F.col(name).cast("string").alias("seen")) for name in FEATURES
    ]
    values = table.select("outcome", F.explode(F.array(*pairs)).alias("pair")).select("outcome", "pair.*")
    meets = """CASE op WHEN '<=' THEN double(seen) <= double(value) WHEN '>' THEN double(seen) > double(value)
        WHEN '==' THEN seen = value WHEN '!=' THEN seen != value
        WHEN 'is null' THEN seen IS NULL ELSE seen IS NOT NULL END"""
    met = values.groupBy("outcome", "column", "seen").count().join(literals, "column").where(meets)
    return met.groupBy(*literals.columns).agg(
        F.expr("sum(IF(outcome = label, count, 0)) AS p"), F.expr("sum(IF(outcome = label, 0, count)) AS n")
    )


@pytest.mark.parametrize(("under", "where"), [(None, "true"), ("items > 9 and country != 'de'", None)])
def test_counts_equal_explode_and_group_by(table, under, where):
    counts = count_literals(table, label="outcome", features=FEATURES, under=under, collect_limit_mb=0)
    expected = by_explode(table.where(where or under), counts.drop("p", "n"))
    assert counts.count() > 1_000
    assert_df_equality(counts, expected, ignore_row_order=True, ignore_nullable=True)


def test_pandas_gives_the_same_counts(frame, table):
    options = {"label": "outcome", "weight": "importance", "target": "fraud"}
    expected = count_literals(table, **options).toPandas()
    pd.testing.assert_frame_equal(count_literals(frame, **options), expected, check_dtype=False)


def test_the_worked_example_has_a_coverage_of_four_rows_half_of_them_right():
    status = ["single"] * 4 + ["married"] * 4 + ["divorced"] * 2
    frame = pd.DataFrame({"status": status, "y": ["no", "no", "yes", "yes"] + ["no"] * 5 + ["yes"]})
    counts = count_literals(frame, label="y").set_index(["op", "value", "label"])
    assert counts.loc[("==", "single", "no"), ["p", "n"]].tolist() == [2, 2]
    assert len(counts) == 2 * 3 * 2
