"""Models that Spark takes too long to plan for the everyday test run."""

import pytest
from pyspark.sql import functions as F

from sparkrules import RuleModel
from tests.model import generators as g


@pytest.mark.parametrize("conflicts", ["first", "weighted"])
def test_a_thousand_rules_run_in_spark_natively_and_as_exported_sql(spark, conflicts):
    model, rows = g.random_model(0, rules=1000, conflicts=conflicts, conditions=(3, 3)), g.random_rows(0)
    frame, expected = g.spark_frame(spark, rows).coalesce(1), g.expected(model, rows)

    assert list(map(tuple, model.transform(frame).select("prediction", "rule").collect())) == expected
    exported = frame.select(F.expr(model.to_sql("spark"))).collect()
    assert [row[0] for row in exported] == [label for label, _ in expected]


def test_hundreds_of_classes_vote_in_spark(spark):
    rules = [f"IF id = {value} THEN id = {value}" for value in range(1, 300)]
    model = RuleModel.parse("\n".join(["conflicts: vote", *rules, "ELSE 0"]))
    frame = spark.range(300, numPartitions=1)

    assert [row["prediction"] for row in model.transform(frame).collect()] == list(range(300))
    assert model.evaluate(frame).accuracy == 1
