"""Small inputs that rule learners get wrong, for every learner, from pandas and from Spark."""

import datetime
import itertools
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from sparkrules import InputError, RuleModel
from tests.learners.tables import LEARNERS, accuracy, orders, texts, to_spark


@pytest.fixture(params=[None, 64, 0], ids=["pandas", "spark, collected", "spark"])
def fit_all(request, tmp_path):
    """From pandas, every learner's model. From Spark the default learner's, as all are prepared alike."""

    def fit(frame, **options):
        options = {"label": "y", **options}
        if request.param is None:
            return [learner(**options).fit(frame) for learner in LEARNERS]
        table = to_spark(request.getfixturevalue("spark"), frame, tmp_path)
        return [LEARNERS[0](**options, collect_limit_mb=request.param).fit(table)]

    return fit


def threshold_table(values, first_positive):
    return pd.DataFrame({"x": values, "y": np.arange(len(values)) >= first_positive})


@pytest.mark.parametrize(
    "values",
    [
        np.linspace(1e-9, 2e-7, 200),
        (np.float32(0.1) + np.arange(-150, 50) * np.spacing(np.float32(0.1))).astype("float32"),
        2**53 + np.arange(200),
        np.array([-np.inf, -1.0, -0.0, 0.0] * 37 + [1.0, 1.0] + [np.inf] * 50),
        [Decimal("1e-18") * n + (n >= 150) * Decimal("1e-9") for n in range(200)],
        [datetime.date(2023, 12, 1) + datetime.timedelta(n) for n in range(200)],
        pd.date_range("2024-03-30", periods=200, freq="17min", tz="UTC"),
        np.arange(-100, 100).astype("int8"),
    ],
    ids=["tiny", "float32", "long", "infinite", "decimal", "date", "timestamp", "byte"],
)
def test_the_shown_rule_is_the_one_that_was_counted_and_scores(fit_all, values):
    frame = threshold_table(values, 150)
    for model in fit_all(frame, features=["x"]):
        assert model.size == 1
        assert accuracy(RuleModel.parse(str(model)), frame) == 1
        assert model.recount(frame) == model


def test_max_conditions_holds_and_copies_do_not_hide_a_rule(fit_all):
    frame = pd.DataFrame(list(itertools.product([False, True], repeat=4)) * 50, columns=list("abcd"))
    frame["y"] = frame.a & frame.b & frame.c
    for model in fit_all(frame, max_conditions=2):
        assert all(len(rule.conditions) <= 2 for rule in model.rules)
    for model in fit_all(frame, target=True):
        assert texts(model) == ["a == true and b == true and c == true"]


@pytest.mark.parametrize("learner", LEARNERS)
def test_every_limit_holds(learner):
    frame = orders(2_000, noise=0.2).drop(columns="importance")
    options = {"max_rules": 3, "max_conditions": 2, "min_coverage": 0.05, "ops": ["<", ">=", "=="]}
    model = learner(label="outcome", **options).fit(frame)
    assert 0 < len(model.rules) <= 3
    for rule in model.rules:
        assert len(rule.conditions) <= 2
        assert sum(rule.decided) >= 0.05 * len(frame)
        assert {condition.op for condition in rule.conditions} <= {"<", ">=", "=="}
    assert model.recount(frame) == model


@pytest.mark.parametrize("ignored_half", [0, 1])
def test_a_weight_of_zero_leaves_the_row_out(fit_all, ignored_half):
    flag, half = np.tile([True, False, False], 40), np.repeat([0, 1], 60)
    frame = pd.DataFrame({"flag": flag, "y": flag == (half == 0), "w": 1.0 * (half != ignored_half)})
    for model in fit_all(frame, weight="w"):
        assert accuracy(model, frame[frame.w > 0]) == 1
        assert sum(model.table_counts) == 60
        assert "Left out 60 rows of weight 0." in model.training.notes


@pytest.mark.parametrize("learner", LEARNERS)
def test_the_scale_of_the_weights_changes_no_rule(learner):
    frame = orders(1_000, noise=0.2)
    fit = learner(label="outcome", weight="importance").fit
    assert texts(fit(frame.assign(importance=frame.importance * 1000))) == texts(fit(frame))


@pytest.mark.parametrize("bad", [-1.0, np.nan, np.inf])
def test_a_bad_weight_is_refused_by_name(fit_all, bad):
    with pytest.raises(InputError, match=r"'w' is negative, missing or infinite in 1 rows"):
        fit_all(threshold_table(np.arange(4), 2).assign(w=[1, 1, bad, 1]), weight="w")


def test_awkward_names_and_values_come_back_as_they_are(fit_all):
    names = ["pay", "pay.amount", "fee (eur)", "select", "back`tick", "金额"]
    values = ["a,b", "it's", "back\\slash", "line\nbreak", "${x}", "<b>", "=1+1", "", "null", None]
    frame = pd.DataFrame({name: ["same"] * 300 for name in names})
    frame["pay.amount"], frame["back`tick"] = values * 30, np.repeat([0, 1], 150)
    frame["is.bad"] = np.where(frame["back`tick"] == 1, "=1+1", [f"{value!r}" for value in values] * 30)
    for model in fit_all(frame, label="is.bad"):
        assert accuracy(RuleModel.parse(str(model)), frame) == 1


def test_null_is_learned_and_an_unseen_category_is_not_null(fit_all):
    colour = ["red", "blue", "red", "blue", None] * 30
    for model in fit_all(pd.DataFrame({"colour": colour, "y": pd.isna(colour)})):
        assert texts(model)[0] in ("colour is null", "colour is not null")
        assert model.transform(pd.DataFrame({"colour": ["green", None]}))["prediction"].tolist() == [
            False,
            True,
        ]


@pytest.mark.parametrize("classes", [[2, 0, 1], [-1, 7], [True, False], [0.5, -0.0]])
def test_predictions_are_the_labels_own_values(fit_all, classes):
    frame = pd.DataFrame({"x": np.repeat(np.arange(len(classes)), 30), "y": np.repeat(classes, 30)})
    for model in fit_all(frame):
        pd.testing.assert_series_equal(model.transform(frame)["prediction"], frame.y, check_names=False)


def test_an_array_column_is_left_out_with_a_note_unless_it_is_named(fit_all):
    frame = threshold_table(np.arange(200), 150).assign(tags=[[1], [2], [], [3]] * 50)
    for model in fit_all(frame):
        assert list(model.columns) == ["x"]
        assert any(note.startswith("Left out 'tags'") for note in model.training.notes)
    with pytest.raises(InputError, match="'tags' has type array"):
        fit_all(frame, features=["x", "tags"])


def test_a_boundary_is_found_exactly(fit_all):
    x = np.arange(1, 1_001)
    for model in fit_all(pd.DataFrame({"x": x, "y": x > 700})):
        assert texts(model) in (["x > 700"], ["x <= 700"])


def test_an_interval_is_one_rule(fit_all):
    x = np.arange(1, 1_001)
    frame = pd.DataFrame({"x": x, "y": (x > 303) & (x <= 497)})
    for model in fit_all(frame):
        assert model.size == 2
        assert accuracy(model, frame) == 1
        assert texts(model) == ["x <= 497 and x > 303"]


def test_the_top_thousandth_of_a_long_tail_is_found(fit_all):
    x = np.random.default_rng(0).lognormal(3, 2, 200_000)
    frame = pd.DataFrame({"x": x, "y": x > np.quantile(x, 0.999)})
    for model in fit_all(frame):
        assert model.size == 1
        assert accuracy(model, frame) == 1


def test_one_telling_merchant_among_thousands_is_found_and_no_id_is_listed(fit_all):
    rng = np.random.default_rng(0)
    merchant = np.append(rng.integers(0, 5_000, 30_000), [5_000] * 40)
    frame = pd.DataFrame(
        {"id": [f"t{n}" for n in range(len(merchant))], "merchant": [f"m{n}" for n in merchant]}
    )
    frame["y"] = (merchant == 5_000) | (rng.random(len(frame)) < 0.01)
    for model in fit_all(frame):
        assert texts(model) == ["merchant == 'm5000'"]
        assert "identifiers" in model.training.columns["id"]


@pytest.mark.parametrize("rows", [12, 200])
def test_a_perfect_column_is_found_and_pointed_out(fit_all, rows):
    y = np.arange(rows) % 2 == 0
    frame = pd.DataFrame(
        {"noise": np.arange(rows) % 3, "leak": np.where(y, "a", "b"), "nothing": np.nan, "y": y}
    )
    for model in fit_all(frame):
        assert set(model.columns) == {"leak"}
        assert accuracy(model, frame) == 1
        assert rows < 20 or any("'leak' nearly decides" in note for note in model.training.notes)


@pytest.mark.parametrize("labels", [["a"], ["a"] * 9, ["a"] * 8 + [None]])
def test_one_class_gives_a_default_and_says_why(fit_all, labels):
    for model in fit_all(pd.DataFrame({"x": range(len(labels)), "y": labels})):
        assert (model.rules, model.default) == ((), "a")
        assert "Every row has the class 'a'" in model.training.notes[-1]
        assert (None in labels) == ("Left out 1 rows whose label is missing." in model.training.notes)


def test_a_class_of_one_row_does_not_disturb_the_others(fit_all):
    frame = pd.DataFrame({"x": range(101), "y": ["low"] * 50 + ["high"] * 25 + ["odd"] + ["high"] * 25})
    for model in fit_all(frame):
        assert accuracy(model, frame) >= 100 / 101


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (threshold_table(np.arange(3), 1).head(0), "no rows"),
        (pd.DataFrame({"x": [1, 2], "y": [np.nan, np.nan]}), "Every row lacks its label 'y'"),
        (pd.DataFrame({"x": range(3_000), "y": np.arange(3_000) / 7}), "not a classification task"),
        (pd.DataFrame({"x": range(3_000), "y": map(str, range(3_000))}), "limit of 1,000"),
        (pd.DataFrame({"x": [1, 2], "Y ": [1, 2]}), "no label column 'y'. Did you mean 'Y '"),
        (pd.DataFrame({"y": [1, 2]}), "No column is left"),
    ],
)
def test_a_table_with_nothing_to_learn_is_refused(fit_all, frame, message):
    with pytest.raises(InputError, match=message):
        fit_all(frame)


def test_a_learned_model_predicts_the_likeliest_class(fit_all):
    frame = orders(1_000, noise=0.6).drop(columns="importance")
    for model in fit_all(frame, label="outcome"):
        scored = model.transform(frame, all_classes=True)
        by_class = scored.filter(like="probability_")
        np.testing.assert_allclose(by_class.sum(axis=1), 1)
        np.testing.assert_allclose(scored["probability"], by_class.max(axis=1))


@pytest.mark.parametrize("learner", LEARNERS)
def test_nullable_categorical_and_arrow_columns_give_the_plain_columns_rules(learner):
    plain = orders(600)[["amount", "items", "country", "new", "outcome"]]
    expected = texts(learner(label="outcome").fit(plain))
    arrow = pa.Table.from_pandas(plain).to_pandas(types_mapper=pd.ArrowDtype)
    for frame in (
        plain.convert_dtypes(),
        plain.astype({"country": "category", "outcome": "category"}),
        arrow,
    ):
        assert texts(learner(label="outcome").fit(frame)) == expected


def test_hundreds_of_classes_are_learned(fit_all):
    frame = pd.DataFrame({"code": [f"c{n % 200}" for n in range(4_000)], "y": np.arange(4_000) % 200})
    for model in fit_all(frame):
        assert accuracy(model, frame) == 1


def test_the_one_telling_column_of_a_thousand_is_found(fit_all):
    frame = pd.DataFrame(np.random.default_rng(0).integers(0, 10, (300, 1_000))).add_prefix("c")
    for model in fit_all(frame.assign(y=frame.c777 > 6)):
        assert texts(model) in (["c777 > 6"], ["c777 <= 6"])


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize("weight", [1 / 3, 1_000, 100_000])
def test_a_heavy_class_leaves_the_others_their_evidence(learner, weight):
    frame = threshold_table(np.arange(1_000), 900)
    frame["w"] = np.where(frame.y, weight, 1)
    model = learner(label="y", weight="w").fit(frame)
    assert accuracy(model, frame) == 1
    assert model.recount(frame, "w") == model


@pytest.mark.parametrize("learner", LEARNERS)
def test_exclusions_keep_to_max_conditions_and_to_readable_sets(learner):
    row = np.arange(4_000)
    frame = pd.DataFrame(
        {"c": (row % 50).astype(str), "z": row >= 2_000, "y": (row % 50 >= 12) & (row >= 2_000)}
    )
    limited = learner(label="y", target=True, ops=["==", "!="], max_conditions=3).fit(frame)
    assert max(len(rule.conditions) for rule in limited.rules) <= 3
    free = learner(label="y", target=True).fit(frame)
    assert max(len(test.values) for rule in free.rules for test in rule.conditions) <= 8
