import json
import math
from decimal import Decimal
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sparkrules import InputError, RuleModel
from tests.model import generators as g

# low covers x = 1..10 (8 yes), mid covers 7..14 (6 no), and no rule covers 15..20.
TABLE = pd.DataFrame({"x": range(1, 21), "y": ["yes"] * 8 + ["no"] * 11 + ["yes"], "w": 1.0})
MODEL = RuleModel.parse("""
low: IF x <= 10 THEN y = 'yes'
mid: IF x >= 7 AND x <= 14 THEN 'no'
never: IF x > 99 THEN 'yes'
ELSE 'no'
""")


@pytest.fixture(params=["pandas", "spark"])
def frame_of(request):
    if request.param == "pandas":
        return lambda table: table
    return lambda table: request.getfixturevalue("spark").createDataFrame(table).coalesce(1)


def test_rules_are_counted_both_alone_and_as_the_deciding_rule(frame_of):
    printed = str(MODEL)
    result = MODEL.evaluate(frame_of(TABLE), value="x")
    rules = result.rules.set_index("id")

    assert rules["covered"].tolist() == [10, 8, 0, 6]
    assert rules["decided"].tolist() == [10, 4, 0, 6]
    assert rules["decided_value"].tolist() == [55, 50, 0, 105]
    assert rules.loc["mid", ["covered_precision", "decided_precision", "covered_laplace"]].tolist() == [
        0.75,
        1,
        0.7,
    ]
    assert rules["accuracy_added"].tolist() == [0.3, 0, 0, 0]
    assert math.isnan(rules.loc["never", "covered_precision"])
    assert (result.accuracy, result.confusion.to_numpy().tolist()) == (0.85, [[9, 2], [1, 8]])
    assert result.classes.loc[1, ["precision", "recall", "correct_value"]].tolist() == [0.8, 8 / 9, 36]
    assert (result.uncovered, result.several, result.conflicting) == (6, 4, 4)
    assert result.overlap.to_numpy().tolist() == [["mid", "low", 4, True]]
    assert not result.mutually_exclusive and not result.exhaustive
    assert json.loads(result.to_json())["rules"][2]["covered_precision"] is None
    assert "Accuracy 85.0% on 20 rows." in str(result)
    assert str(MODEL) == printed


def test_the_textbook_rule_has_coverage_40_and_accuracy_50():
    table = pd.DataFrame({"status": ["single"] * 4 + ["married"] * 6, "class": ["no", "yes"] * 5})
    rule = RuleModel.parse("IF status = 'single' THEN class = 'no'\nELSE 'yes'").evaluate(table).rules.iloc[0]
    assert (rule["covered_coverage"], rule["covered_precision"]) == (0.4, 0.5)


def test_rules_that_split_the_rows_are_mutually_exclusive_and_exhaustive():
    result = RuleModel.parse("IF x <= 8 THEN y = 'yes'\nIF x > 8 THEN 'no'\nELSE 'no'").evaluate(TABLE)
    assert result.mutually_exclusive and result.exhaustive


def test_a_weight_counts_like_copies_and_zero_like_absence(frame_of):
    table = TABLE.assign(w=np.arange(20) % 3, y=["other", *TABLE["y"][1:]])
    weighted = MODEL.evaluate(frame_of(table), weight="w", value="x")
    copied = MODEL.evaluate(table.loc[table.index.repeat(table["w"])], value="x")

    pd.testing.assert_frame_equal(weighted.classes, copied.classes, check_dtype=False)
    pd.testing.assert_frame_equal(weighted.rules.iloc[:, :25], copied.rules.iloc[:, :25], check_dtype=False)


@pytest.mark.parametrize("weight", [-1.0, math.nan, math.inf])
def test_an_unusable_weight_names_its_column(frame_of, weight):
    with pytest.raises(InputError, match="weight column 'w'"):
        MODEL.evaluate(frame_of(TABLE.assign(w=[weight] + [1.0] * 19)), weight="w")


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (TABLE, {"weight": "y"}, "weight column 'y' has type string"),
        (TABLE, {"value": "amount"}, "no value column 'amount'"),
        (TABLE.assign(w=math.inf), {"value": "w"}, "value column 'w' has an infinite"),
        (TABLE.assign(w=0.0), {"weight": "w"}, "no rows with a weight above 0"),
        (TABLE.assign(y=1), {}, "'y' has type bigint, but the model knows it as string"),
        (TABLE, {"baseline": "models/live"}, "Load it first"),
        (TABLE, {"baseline": RuleModel.parse("ELSE z = 'no'")}, "The baseline predicts 'z'"),
    ],
)
def test_unusable_input_is_refused(frame_of, table, options, message):
    with pytest.raises(InputError, match=message):
        MODEL.evaluate(frame_of(table), **options)


def test_missing_labels_are_left_out_and_unknown_classes_are_mistakes(frame_of):
    table = pd.DataFrame({"x": [1, 1, 1, 9], "y": [1.0, math.nan, 5.0, 0.0]})
    model = RuleModel.parse("IF x < 5 THEN y = 1\nELSE 0")
    result, recounted = model.evaluate(frame_of(table)), model.recount(frame_of(table))

    assert (result.rows, result.accuracy, result.labels) == (3, 2 / 3, (0, 1, 5))
    assert "no label: 1." in result.notes[0] and "does not know: 5." in result.notes[1]
    assert (recounted.classes, recounted.rules[0].decided) == ((0, 1, 5), (0, 1, 1))


def test_recounting_needs_labels():
    with pytest.raises(InputError, match="no label column 'y'"):
        MODEL.recount(TABLE[["x"]])
    with pytest.raises(InputError, match="no values"):
        MODEL.recount(TABLE.assign(y=None))


def test_tiny_and_decimal_amounts_add_up():
    result = MODEL.evaluate(TABLE.assign(v=[Decimal("0.10")] * 19 + [None]), value="v")
    assert result.rules["decided_value"].tolist() == pytest.approx([1, 0.4, 0, 0.5], rel=1e-15)
    assert MODEL.evaluate(TABLE.assign(w=1e-12), weight="w").accuracy == pytest.approx(0.85)


@pytest.mark.parametrize(("seed", "size"), [(0, 70), (7, 14)])
def test_spark_and_pandas_count_exactly_what_the_oracle_counts(seed, size, spark):
    model, rows, rng = g.random_model(seed, rules=size), g.random_rows(seed), np.random.default_rng(seed)
    baseline = model.with_conflicts("vote" if model.conflicts == "first" else "first")
    frame = g.pandas_frame(rows).assign(w=rng.random(len(rows)), v=rng.normal(size=len(rows)))
    labels = [model.classes[position] for position in rng.integers(len(model.classes), size=len(rows))]
    frame["is.bad"] = labels
    extra = zip(frame["n"].tolist(), frame["w"].tolist(), frame["v"].tolist(), labels, strict=True)
    extra = spark.createDataFrame(list(extra), f"n long, w double, v double, `is.bad` {model.label_type}")
    on_spark = g.spark_frame(spark, rows).join(extra, "n").repartition(3).localCheckpoint()
    result, met = model.evaluate(frame), [g.rules_met(model, row) for row in rows]
    predictions, deciders = zip(*g.expected(model, rows), strict=True)

    assert result.accuracy == np.mean([a == b for a, b in zip(predictions, labels, strict=True)])
    assert result.rules["decided"].tolist() == [deciders.count(rule_id) for rule_id in result.rules["id"]]
    assert result.rules["covered"][:-1].tolist() == [
        sum(rule in rules for rules in met) for rule in model.rules
    ]
    assert result.conflicting == sum(len({rule.label for rule in rules}) > 1 for rules in met)
    assert (
        model.evaluate(on_spark, "w", "v", baseline).to_json()
        == model.evaluate(frame, "w", "v", baseline).to_json()
    )
    assert model.recount(frame[::-1], "w") == model.recount(frame, "w")


@settings(max_examples=8)
@given(model=g.models(20), seed=st.integers(0, 9))
def test_the_size_of_a_batch_changes_nothing(model, seed):
    frame, rng = g.pandas_frame(g.random_rows(seed)), np.random.default_rng(seed)
    frame["is.bad"], frame["w"] = rng.choice(model.classes, len(frame)), rng.choice([0, 0.1, 3], len(frame))

    def results():
        scores = model.explain(frame, all_rules=True)[["prediction", "probability", "rule", "rules_met"]]
        return scores.to_dict(), model.evaluate(frame, "w", "n").to_json()

    in_one_batch = results()
    with patch("sparkrules.frames.arrow.frame._BATCH_ROWS", 37):
        assert results() == in_one_batch


def test_spark_evaluation_reads_each_row_once(spark, tmp_path):
    from pyspark.sql import functions as F

    log = tmp_path / "reads"

    def note(x):
        with log.open("a") as file:
            file.write(".")
        return x

    frame = spark.range(20, numPartitions=1).select(
        F.udf(note, "long")("id").alias("x"), F.lit("no").alias("y")
    )
    MODEL.evaluate(frame, baseline=MODEL.with_conflicts("vote"))
    assert len(log.read_text()) == 20


def test_what_the_rules_add_sums_to_the_accuracy_when_a_vote_goes_against_its_only_rule():
    model = RuleModel.parse("conflicts: counts\nIF x <= 10 THEN y = 'no'\nELSE 'no'").recount(TABLE)
    result = model.evaluate(TABLE)  # The rule covers 8 yes and 2 no, so its rows get yes.
    assert (result.accuracy, result.rules["accuracy_added"].tolist()) == (17 / 20, [6 / 20, 0])
    assert result.rules["found"].tolist() == [8, 0]
