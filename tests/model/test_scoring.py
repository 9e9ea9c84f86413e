import subprocess
import sys
from datetime import UTC, date, datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from chispa import assert_df_equality

from sparkrules import Condition, InputError, Rule, RuleModel

NAN, INF = float("nan"), float("inf")
BIG = 2**53
SIMPLE = RuleModel.parse("IF x > 1 AND c != 'a' THEN y = 'yes'\nELSE 'no'")


def one_rule(condition, column_type):
    return RuleModel.parse(f"IF {condition} THEN true\nELSE false", schema={"x": column_type})


@pytest.fixture(params=["pandas", "spark"])
def picks(request):
    """The positions of the values that a model predicts true for, given as a column `x` of a type."""

    def on_pandas(model, values, column_type):
        from sparkrules.core.types import arrow_type

        column = pa.array(values, pa.null() if column_type == "void" else arrow_type(column_type))
        return model.transform(pd.DataFrame({"x": column.to_pandas(integer_object_nulls=True)}))["prediction"]

    def on_spark(model, values, column_type):
        frame = request.getfixturevalue("spark").createDataFrame([(v,) for v in values], f"x {column_type}")
        return [row["prediction"] for row in model.transform(frame.coalesce(1)).collect()]

    score = on_pandas if request.param == "pandas" else on_spark
    return lambda *arguments: np.flatnonzero(score(*arguments)).tolist()


@pytest.mark.parametrize(
    ("condition", "learned", "values", "actual", "expected"),
    [
        ("x > 1.5", "double", [1.0, 2.0, NAN, None, INF], "double", [1, 4]),
        ("x is null", "double", [1.0, NAN, None], "double", [1, 2]),
        ("x in (0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11)", "double", [-0.0, 0.5, NAN], "double", [0]),
        ("x not in ('red', 'blue')", "string", ["green", None, "red"], "string", [0]),
        ("x <= 0.1", "float", [0.1, 0.099999994, 0.10000001], "float", [0, 1]),
        (f"x > {BIG}", "bigint", [BIG, BIG + 1, None], "bigint", [1]),
        # The column's type is not the one that the model knows.
        ("x >= 2.5", "double", [2, 3, None], "int", [1]),
        ("x != 2.5", "double", [2, None], "int", [0]),
        ("x > 2", "int", [2.0, 2.5, NAN], "double", [1]),
        ("x < 1000", "int", [127, None], "tinyint", [0]),
        ("x >= 0.1", "double", [Decimal("0.10"), Decimal("0.09")], "decimal(5,2)", [0]),
        ("x == 19.99", "decimal(10,2)", [19.99, 19.990000001], "double", [0]),
        ("x > 0.1", "decimal(5,1)", [Decimal("0.1" + "0" * 35 + "1"), Decimal("0.1")], "decimal(38,37)", [0]),
        ("x > 1", "double", [None, None], "void", []),
        ("x is null", "date", [None], "void", [0]),
        ("x is null", "string", [1.0, NAN], "double", [1]),
        (
            "x <= '1969-12-30'",
            "date",
            [datetime(1969, 12, 30, 9), datetime(1969, 12, 31, 1)],
            "timestamp_ntz",
            [0],
        ),
        ("x > '2024-01-01 09:00:00'", "timestamp_ntz", [date(2024, 1, 1), date(2024, 1, 2)], "date", [1]),
    ],
)
def test_a_rule_picks_exactly_the_rows_it_describes(picks, condition, learned, values, actual, expected):
    assert picks(one_rule(condition, learned), values, actual) == expected


@pytest.mark.parametrize(
    ("condition", "learned", "value", "actual", "message"),
    [
        ("x > 1", "double", "2", "string", "'x' has type string, but the model knows it as double"),
        ("x == '007'", "string", 7, "int", "'x' has type int, but the model knows it as string"),
        ("x == true", "boolean", 1, "int", "knows it as boolean"),
        (f"x > {BIG + 1}", "bigint", float(BIG), "double", "lack the digits"),
        ("x > '2024-01-01 00:00:00Z'", "timestamp", datetime(2024, 1, 1), "timestamp_ntz", "time zone"),
        ("x > '2024-01-01'", "date", datetime(2024, 1, 1, tzinfo=UTC), "timestamp", "time zone"),
    ],
)
def test_a_column_that_cannot_be_compared_exactly_is_refused(
    picks, condition, learned, value, actual, message
):
    with pytest.raises(InputError, match=message):
        picks(one_rule(condition, learned), [value], actual)


@pytest.mark.parametrize(
    ("x_type", "c_type"),
    [
        ("Int64", "string"),
        ("Float32", "category"),
        ("category", "string[pyarrow]"),
        ("int8[pyarrow]", object),
    ],
)
def test_nullable_categorical_and_arrow_backed_columns_score_like_plain_ones(x_type, c_type):
    x, c = pd.Series([2, 2, None, 1, 2], dtype=x_type), pd.Series(["b", "a", "b", "b", None], dtype=c_type)
    assert SIMPLE.transform(pd.DataFrame({"x": x, "c": c}))["prediction"].tolist() == ["yes", *["no"] * 4]


def test_a_pandas_column_of_only_nan_is_missing_whatever_the_model_expects():
    assert SIMPLE.transform(pd.DataFrame({"x": [2], "c": [NAN]}))["prediction"].tolist() == ["no"]


def test_a_row_scores_the_same_alone_reversed_and_under_a_repeated_index():
    frame = pd.DataFrame({"c": ["b", "a", None], "other": [[1], [2], [3]], "x": [2, 3, 4]}, index=[7, 7, 0])
    before = frame.copy()
    scored = SIMPLE.transform(frame)

    assert scored["prediction"].tolist() == ["yes", "no", "no"]
    pd.testing.assert_frame_equal(scored[list(frame)], before)
    pd.testing.assert_frame_equal(frame, before)
    pd.testing.assert_frame_equal(SIMPLE.transform(frame[::-1])[::-1], scored)
    pd.testing.assert_frame_equal(pd.concat([SIMPLE.transform(frame[i : i + 1]) for i in range(3)]), scored)
    assert list(SIMPLE.transform(frame[:0])) == list(scored)


def test_rows_in_several_batches_keep_their_order(monkeypatch):
    frame = pd.DataFrame({"x": np.arange(3000) % 3, "c": "b"})
    monkeypatch.setattr("sparkrules.frames.arrow.frame._BATCH_ROWS", 1001)
    assert SIMPLE.transform(frame)["prediction"].tolist() == ["no", "no", "yes"] * 1000


def test_a_missing_column_is_named_at_once(spark):
    for frame in (pd.DataFrame({"x": [1], "C": ["a"]}), spark.sql("SELECT 1 x, 'a' C")):
        with pytest.raises(InputError, match=r"no column 'c'\. Did you mean 'C'"):
            SIMPLE.transform(frame)


@pytest.mark.parametrize("name", ["prediction", "Prediction", "RULE", "probability"])
def test_an_existing_output_column_is_never_replaced(spark, name):
    for frame in (pd.DataFrame({"x": [2], "c": ["b"], name: [0]}), spark.sql(f"SELECT 2 x, 'b' c, 0 {name}")):
        with pytest.raises(InputError, match=f"already has a column '{name}'.*prefix"):
            SIMPLE.transform(frame)
        assert list(SIMPLE.transform(frame, prefix="new.").columns)[2:4] == [name, "new.prediction"]


def test_spark_scoring_adds_typed_columns_and_runs_no_python(spark, capsys):
    model = RuleModel.parse("label: y tinyint\nhigh: IF x > 1 THEN 7 [decides {7: 3, -1: 1}]\nELSE -1")
    scored = model.transform(spark.range(1, 3).toDF("x"), all_classes=True)
    schema = "x long, prediction byte, probability double, rule string"
    schema += ", `probability_-1` double, probability_7 double"
    expected = spark.createDataFrame(
        [(1, -1, None, "default", None, None), (2, 7, 3.5 / 5, "high", 1.5 / 5, 3.5 / 5)], schema
    )

    assert_df_equality(scored, expected, ignore_nullable=True)
    scored.explain()
    assert "Python" not in capsys.readouterr().out


def test_generated_methods_stay_small_enough_for_the_jvm_to_compile(spark, capsys):
    rules = [f"IF a > {i} AND b < {i} AND c in ('p', 'q', 'r{i}') THEN {i % 3}" for i in range(100)]
    model = RuleModel.parse("\n".join([*rules, "ELSE 0"]))
    frame = spark.range(9).selectExpr("rand(1) a", "rand(2) b", "CAST(rand(3) AS STRING) c")
    for variant in (model, model.with_conflicts("vote")):
        variant.transform(frame).explain("codegen")
        sizes = [int(part.split(";")[0]) for part in capsys.readouterr().out.split("maxMethodCodeSize:")[1:]]
        assert 0 < max(sizes) < 8000


def test_a_collation_does_not_change_which_text_is_equal(spark):
    if spark.version < "4":
        pytest.skip("Collations came with Spark 4.")
    frame = spark.sql("SELECT 2 x, 'A' COLLATE UTF8_LCASE c")
    assert SIMPLE.transform(frame).first()["prediction"] == "yes"


def test_a_model_with_no_rules_gives_the_default(spark):
    model = RuleModel.parse("ELSE 'no'")
    for variant in (model, model.with_conflicts("vote")):
        assert tuple(variant.explain(spark.range(1), all_rules=True).first())[1:4] == ("no", None, "default")
        assert variant.explain(pd.DataFrame({"x": [1]}), all_rules=True)["rules_met"].tolist() == [[]]


def test_classes_that_differ_only_by_case_get_distinct_columns():
    scored = RuleModel.parse("IF x > 1 THEN 'a' [decides {'a': 3}]\nELSE 'A'").transform(
        pd.DataFrame({"x": [2]}), all_classes=True
    )
    assert scored.iloc[0, -2:].to_dict() == {"probability_A_0": 0.5 / 4, "probability_a_1": 3.5 / 4}


def test_hundreds_of_classes_score_and_evaluate(spark):
    rules = tuple(Rule((Condition("x", "==", value),), value) for value in range(1, 300))
    model = RuleModel(
        label="x",
        label_type="bigint",
        classes=tuple(range(300)),
        columns={"x": "bigint"},
        rules=rules,
        default=0,
    )
    frame = spark.range(300, numPartitions=1).toDF("x")

    assert [row["prediction"] for row in model.transform(frame).collect()] == list(range(300))
    assert model.evaluate(frame).accuracy == model.evaluate(pd.DataFrame({"x": range(300)})).accuracy == 1


def test_printing_and_pandas_scoring_import_only_what_they_need(tmp_path, no_active_spark):
    SIMPLE.save(tmp_path)
    script = f"""
import sys
from sparkrules import RuleModel
model = RuleModel.load({str(tmp_path)!r})
str(model)
assert not {{"pandas", "lark", "sqlglot", "jinja2"}} & set(sys.modules)
import pandas
model.transform(pandas.DataFrame({{"x": [2], "c": ["b"]}}))
assert not {{"pyspark", "numba"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
