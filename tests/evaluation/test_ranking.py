"""Ranking measures against scikit-learn's, and cuts worked by hand."""

import duckdb
import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from sparkrules import CN2, CompactRules, InputError, RuleModel, Scorecard
from tests.learners.tables import loans, to_spark

# From the top: 2 of 2 are fraud, then 1 of 3, then 1 of 5.
PAYMENTS = pd.DataFrame(
    {
        "x": [3, 3, 2, 2, 2, 1, 1, 1, 1, 1],
        "fraud": [True, True, True, False, False, True, False, False, False, False],
        "amount": [10, 20, 50, 9, 9, 5, 9, 9, 9, 9],
    }
)
LIST = RuleModel.parse("IF x > 2 THEN fraud = true\nIF x > 1 THEN false\nELSE false").recount(PAYMENTS)
CARD = RuleModel.parse(
    "label: fraud boolean\nIF x > 2 THEN +60 POINTS\nIF x > 1 THEN +20 POINTS\nALWAYS -40 POINTS"
)


@pytest.mark.parametrize("learner", [CompactRules, Scorecard, CN2])
@pytest.mark.parametrize("weight", [None, "idle"])
def test_the_measures_are_scikit_learns(learner, weight):
    frame = loans(5_000).assign(bad=lambda rows: rows.bad | (rows.income < 14))
    model, later = learner(label="bad").fit(frame), loans(3_000, seed=1)
    result, given = model.evaluate(later, weight), (later["bad"], model.transform(later)["probability_true"])
    weights = {"sample_weight": later[weight] if weight else None}
    false_alarms, recall, _ = metrics.roc_curve(*given, **weights)
    assert result.auc == pytest.approx(metrics.roc_auc_score(*given, **weights))
    assert result.average_precision == pytest.approx(metrics.average_precision_score(*given, **weights))
    assert result.log_loss == pytest.approx(metrics.log_loss(*given, **weights))
    assert result.brier == pytest.approx(metrics.brier_score_loss(*given, **weights))
    assert result.ks == pytest.approx(np.abs(recall - false_alarms).max())


@pytest.mark.parametrize("model", [LIST, CARD])
def test_the_curve_has_each_cut_with_its_saving_on_both_kinds_of_frame(model, spark, tmp_path):
    for frame in (PAYMENTS, to_spark(spark, PAYMENTS, tmp_path)):
        result = model.evaluate(frame, value="amount", alert_cost=4)
        assert result.curve.drop(columns="threshold").to_dict("list") == {
            "alerts": [2, 5, 10],
            "alert_rate": [0.2, 0.5, 1],
            "caught": [2, 3, 4],
            "precision": [1, 0.6, 0.4],
            "recall": [0.5, 0.75, 1],
            "value_caught": [30, 80, 85],
            "net_saving": [22, 60, 45],
        }
        assert result.calibration["rate"].tolist() == pytest.approx([1, 1 / 3, 1 / 5])


@pytest.mark.parametrize("model", [LIST, LIST.with_conflicts("weighted").recount(PAYMENTS), CARD])
@pytest.mark.parametrize(
    ("cut", "flagged"),
    [
        ({"max_alert_rate": 0.5}, 5),
        ({"max_alert_rate": 0.49}, 2),
        ({"max_alert_rate": 0.1}, 0),
        ({"min_precision": 0.6}, 5),
        ({"min_precision": 0.61}, 2),
        ({"value": "amount", "alert_cost": 4}, 5),
        ({"value": "amount", "alert_cost": 0.5}, 10),
        ({"value": "amount", "alert_cost": 4, "max_alert_rate": 0.3}, 2),
        ({"value": "amount", "alert_cost": 20}, 0),
    ],
)
def test_a_cut_flags_the_top_rows_in_every_form_and_changes_no_score(model, cut, flagged, tmp_path):
    edited = model.with_threshold(PAYMENTS, **cut)
    edited.save(tmp_path)
    for copy in (edited, RuleModel.parse(str(edited)), RuleModel.load(tmp_path)):
        scored = copy.transform(PAYMENTS)
        assert scored["prediction"].tolist() == [True] * flagged + [False] * (10 - flagged)
        assert scored["probability_true"].tolist() == model.transform(PAYMENTS)["probability_true"].tolist()
    assert duckdb.sql(f"SELECT sum(({edited.to_sql('duckdb')})::INT) FROM PAYMENTS").fetchall() == [
        (flagged,)
    ]


def test_a_cap_needs_no_labels():
    assert CARD.with_threshold(PAYMENTS[["x"]], max_alert_rate=0.5).threshold == 0.33


@pytest.mark.parametrize(
    ("model", "rows", "cut", "message"),
    [
        (LIST, PAYMENTS, {}, "Say where to cut"),
        (LIST, PAYMENTS[2:], {"min_precision": 0.9}, "The best has 33.3%"),
        (LIST, PAYMENTS[["x"]], {"min_precision": 0.5}, "needs labels"),
        (LIST, PAYMENTS, {"alert_cost": -1}, "0 or more"),
        (
            RuleModel.parse("IF x > 2 THEN fraud = true\nELSE false"),
            PAYMENTS,
            {"max_alert_rate": 0.5},
            "recount",
        ),
    ],
)
def test_a_cut_that_cannot_be_made_is_refused(model, rows, cut, message):
    with pytest.raises(InputError, match=message):
        model.with_threshold(rows, **cut)


@pytest.mark.parametrize("limit", ["min_auc", "min_average_precision", "min_ks", "max_log_loss", "max_brier"])
def test_the_gate_takes_a_limit_for_each_measure(limit):
    result = CARD.evaluate(PAYMENTS)
    found = getattr(result, limit[4:])
    assert result.failures(**{limit: found}) == []
    assert len(result.failures(**{limit: found + (0.01 if limit.startswith("min") else -0.01)})) == 1
    assert len(CARD.evaluate(PAYMENTS[["x"]]).failures(**{limit: found})) == 1


def test_the_report_of_a_rare_class_leads_with_what_was_caught():
    frame = loans(5_000)
    page = Scorecard(label="bad").fit(frame).evaluate(frame, value="income", alert_cost=5).to_html().lower()
    assert page.index("caught") < page.index("precision against recall")
    assert "gains" in page and "calibration" in page
