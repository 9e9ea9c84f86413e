import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from sparkrules import CompactRules, InputError, RuleModel, Scorecard
from tests.learners.tables import LEARNERS, accuracy, conditions

N = np.tile(np.arange(100), 10)
IS_HIGH = N >= 70


def buyers():
    countries = np.where(N % 3, "de", "br")
    rows = [
        {"country": str(country), "home": {"floor": int(n)}, "tags": [1]} if n else None
        for n, country in zip(N, countries, strict=True)
    ]
    return pd.DataFrame({"buyer": rows, "y": IS_HIGH & (countries == "br")})


@pytest.mark.parametrize(
    ("values", "condition"),
    [
        (pd.to_timedelta(N + 3, "h"), "x > 3 days"),
        (pd.cut(N, [-1, 9, 39, 69, 89, 99]), "x >= '(69, 89]'"),
        (pd.qcut(N // 10, 10, labels=False), "x > 6"),
        (pd.arrays.IntervalArray.from_arrays(N // 10, N // 10 + 1), "x >= '(7, 8]'"),
        (pd.Categorical.from_codes(N // 10, list("JIHGFEDCBA"), ordered=True), "x >= 'C'"),
        (pd.PeriodIndex([pd.Period("2020-01", "M") + n for n in N // 10]), "x > date '2020-07-16'"),
        (pd.arrays.SparseArray(IS_HIGH * 2.5, fill_value=0), "x > 0"),
        (
            [b"\xff\xf8'" if high else bytes([n]) * n for n, high in zip(N, IS_HIGH, strict=True)],
            "x == b'ÿø\\''",
        ),
    ],
    ids=["duration", "cut", "qcut", "interval", "grades", "period", "sparse", "bytes"],
)
def test_each_of_pandas_types_gives_its_one_condition(learn, tmp_path, no_active_spark, values, condition):
    frame = pd.DataFrame({"x": values, "y": IS_HIGH})
    for learner in LEARNERS:
        model = learn(learner, frame, features=["x"], target=True)
        assert (model.size, accuracy(model, frame)) == (1, 1)
    assert conditions(learn(CompactRules, frame, features=["x"])) == {condition}
    model.save(tmp_path)
    assert RuleModel.load(tmp_path) == model


def test_the_order_of_grades_goes_with_the_model(learn, in_spark):
    grades = pd.Categorical.from_codes(N // 10, list("JIHGFEDCBA"), ordered=True)
    frame = pd.DataFrame({"x": grades, "y": IS_HIGH})
    card = learn(Scorecard, frame, monotone={"x": 1})
    assert card.evaluate(in_spark(frame.astype({"x": str}))).accuracy == 1
    assert RuleModel.parse("IF x > 'D' THEN y = true\nELSE false", frame).evaluate(frame).accuracy == 1
    with pytest.raises(InputError, match="'Z' has no place in the order"):
        RuleModel.parse("IF x > 'Z' THEN true\nELSE false", frame)


def test_bands_cut_at_other_edges_are_refused(learn):
    model = learn(CompactRules, pd.DataFrame({"x": pd.qcut(N, 10), "y": IS_HIGH}))
    with pytest.raises(InputError, match="Cut it at the same edges"):
        model.transform(pd.DataFrame({"x": pd.qcut(N + 1, 10)}))


@pytest.mark.parametrize("as_arrow", [False, True])
def test_fields_of_structs_are_tested_at_any_depth(learn, as_arrow):
    frame = buyers()
    if as_arrow:
        frame["buyer"] = pd.arrays.ArrowExtensionArray(pa.array(frame.buyer))
    model = learn(CompactRules, frame)
    assert conditions(model) == {"buyer.country == 'br'", "buyer.home.floor > 70"}
    assert model.columns == {"buyer": "struct"}
    assert any(note.startswith("Left out 'buyer.tags'") for note in model.training.notes)
    assert accuracy(model, pd.json_normalize(buyers().to_dict("records"))) == 1
    assert model.transform(pd.DataFrame({"buyer": [{"country": "br"}, None]})).rule.eq("default").all()


def test_text_among_dicts_is_not_taken_for_a_missing_struct(learn):
    with pytest.raises(InputError, match="'buyer' has values that are not dicts"):
        learn(CompactRules, pd.DataFrame({"buyer": [{"country": "br"}, '{"country": "de"}'], "y": [0, 1]}))


def test_fields_can_be_named_in_options(learn):
    assert list(learn(CompactRules, buyers(), exclude=["buyer.home"]).training.columns) == ["buyer.country"]
    assert list(learn(CompactRules, buyers(), features=["buyer.home"]).training.columns) == [
        "buyer.home.floor"
    ]
    with pytest.raises(InputError, match=r"no field 'contry'.*'country'"):
        learn(CompactRules, buyers(), features=["buyer.contry"])


@pytest.mark.parametrize("limit", [0, 64])
def test_spark_learns_the_same_from_structs_durations_and_bytes(spark, limit):
    rows = spark.range(3_000).selectExpr(
        "named_struct('country', IF(id % 3 = 0, 'br', 'de'), 'tags', map('a', id)) AS buyer",
        "make_dt_interval(0, int(id % 100)) AS waited",
        "IF(id % 7 = 0, X'FFF8', CAST(repeat('x', int(id % 90)) AS BINARY)) AS token",
        "id % 3 = 0 AND id % 100 > 48 OR id % 7 = 0 AS y",
    )
    local = pd.DataFrame([row.asDict(recursive=True) for row in rows.collect()])
    local["token"], local["buyer"] = local.token.map(bytes), [{"country": b["country"]} for b in local.buyer]
    model = CompactRules(label="y", collect_limit_mb=limit).fit(rows)

    assert conditions(model) == {"buyer.country == 'br'", "waited > 2 days", "token == b'ÿø'"}
    assert model == CompactRules(label="y").fit(local)
    assert model.evaluate(rows).accuracy == 1
    with pytest.raises(InputError, match="'buyer' has no field"):
        model.transform(rows.withColumn("buyer", rows.buyer.dropFields("country")))
