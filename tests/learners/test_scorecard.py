import numpy as np
import pandas as pd
import pytest
from chispa import assert_df_equality

from sparkrules import InputError, RuleModel, Scorecard
from tests.learners.tables import loans, orders, texts, to_spark

LOANS = loans(60_000)
WRITTEN = RuleModel.parse("""
low: IF income <= 30 THEN +30 POINTS
mid: IF income <= 60 THEN +20 POINTS
owner: IF home == 'own' THEN -12 POINTS
both: IF debt > 70 AND home == 'rent' THEN +60 POINTS
ALWAYS -80 POINTS
""")
# A quarter of the rows meet `low` and `both`, and half meet `mid` and `owner`.
APPLICANTS = pd.DataFrame(
    {
        "income": [20, 50, 90, 90],
        "debt": [80.0, None, 0, 0],
        "home": ["rent", "other", "own", "own"],
        "label": [True, False, False, False],
    }
)


@pytest.fixture(scope="module")
def card():
    return Scorecard(label="bad").fit(LOANS)


def test_a_planted_card_is_found_with_its_steps_in_order_ahead_of_the_combination(card):
    assert texts(card) == ["income > 30", "income > 60", "debt > 70 and home == 'rent'"]
    assert [rule.points for rule in card.rules] == pytest.approx([-30, -20, 60], abs=3)
    assert card.base_points == pytest.approx(-70, abs=3)
    assert f"[{(LOANS.income > 30).mean():.1%} of rows;" in str(card)
    assert RuleModel.parse(str(card)) == card


def test_twenty_points_double_the_odds():
    scored = WRITTEN.transform(APPLICANTS)
    odds = scored["probability_true"] / (1 - scored["probability_true"])
    assert scored["points"].tolist() == [30, -60, -92, -92]
    assert odds.tolist() == pytest.approx([2**1.5, 2**-3, 2**-4.6, 2**-4.6])
    assert scored["prediction"].tolist() == [True, False, False, False]


def test_reasons_are_points_over_the_mean_row_largest_first(spark, tmp_path):
    counted = WRITTEN.recount(APPLICANTS)
    local = counted.explain(APPLICANTS)
    assert [[tuple(reason.values()) for reason in row] for row in local["reasons"]] == [
        [("debt > 70 AND home == 'rent'", 45), ("income <= 30", 32.5), ("not (home == 'own')", 6)],
        [("not (home == 'own')", 6), ("income <= 60", 2.5)],
        [],
        [],
    ]
    scored = counted.explain(to_spark(spark, APPLICANTS, tmp_path))
    expected = list(zip(local["explanation"], local["reasons"].map(list), strict=True))
    schema = "explanation string, reasons array<struct<reason: string, points: double>>"
    assert_df_equality(
        scored.select("explanation", "reasons"), spark.createDataFrame(expected, schema), ignore_nullable=True
    )


@pytest.mark.parametrize(("limit", "partitions"), [(0, 1), (0, 5), (64, 3)])
def test_spark_gives_the_card_of_pandas_in_few_passes(spark, tmp_path, limit, partitions):
    frame = orders(3_000)
    options = {"label": "outcome", "target": "fraud", "weight": "importance", "sample_rows": 1_000}
    table = to_spark(spark, frame, tmp_path).repartition(partitions)
    model = Scorecard(**options, collect_limit_mb=limit).fit(table)
    assert model == Scorecard(**options).fit(frame.sample(frac=1, random_state=1))
    assert model.rules and model.training.spark_passes <= 20


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("direction", [-1, 1])
def test_a_monotone_column_never_moves_the_score_the_other_way(seed, direction):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.random((8_000, 3)), columns=list("xyz"))
    logit = 2 * np.sin(9 * frame.x) + 6 * (frame.x - 0.5) * (frame.y - 0.5) + frame.z - 2
    frame["bad"] = rng.random(len(frame)) < 1 / (1 + np.exp(-logit))
    model = Scorecard(label="bad", monotone={"x": direction}).fit(frame)
    grid = frame.head(200).drop(columns="x").merge(pd.DataFrame({"x": np.linspace(0, 1, 300)}), how="cross")
    steps = np.diff(model.transform(grid)["points"].to_numpy(int).reshape(200, -1)) * direction
    assert steps.min() == 0 < steps.max()


def test_an_experts_rules_stay_and_get_their_points():
    expert = RuleModel.parse(
        "# Policy\nlow: IF income < 30.5 THEN bad = true\nidle: IF idle > 0.5 THEN true\nELSE false"
    )
    model = Scorecard(label="bad", start_from=expert).fit(LOANS)
    low, idle, *added = model.rules
    assert (low.id, low.comment, low.conditions) == ("low", "Policy", expert.rules[0].conditions)
    assert (low.points, idle.points) == pytest.approx((30, 0), abs=3)
    assert len(added) == 2


def test_a_burst_from_one_group_gives_no_rule():
    frame = loans(5_000).assign(shop=np.arange(5_000), bad=loans(5_000, seed=1)["bad"])
    frame = pd.concat([frame, frame.head(1).assign(income=500, bad=True).loc[[0] * 100]])
    assert Scorecard(label="bad", exclude=["shop"]).fit(frame).rules
    assert Scorecard(label="bad", group="shop").fit(frame).rules == ()


@pytest.mark.parametrize("limits", [{"max_size": 2}, {"max_rules": 1}, {"max_conditions": 1}])
def test_limits_bound_the_card(limits):
    model = Scorecard(label="bad", **limits).fit(LOANS)
    longest = max(len(rule.conditions) for rule in model.rules)
    found = {"max_size": model.size, "max_rules": len(model.rules), "max_conditions": longest}
    assert limits.items() <= found.items()


@pytest.mark.parametrize("rows", [300, 5_000])
@pytest.mark.parametrize("seed", range(3))
def test_shuffled_labels_give_an_empty_card_with_the_tables_odds(rows, seed):
    shuffled = loans(rows, seed).assign(bad=loans(rows, seed + 9)["bad"])
    model = Scorecard(label="bad").fit(shuffled)
    assert model.rules == ()
    assert model.base_points == round(20 * np.log2(shuffled["bad"].sum() / (~shuffled["bad"]).sum()))
    assert RuleModel.parse(str(model)) == model


def test_a_rule_whose_rows_have_changed_risk_decays_whichever_its_sign(card):
    later = loans(60_000, seed=1)
    assert not card.evaluate(later).decayed
    later.loc[(later.income > 60) & (later.idle < 0.1), "bad"] = True
    assert card.rules[1].id in card.evaluate(later).decayed


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"monotone": {"incme": 1}}, "Did you mean 'income'"),
        ({"monotone": {"home": 1}}, "'home', whose values have no order"),
        ({"monotone": {"income": 2}}, "1 or -1"),
        ({"monotone": {"idle": 1}, "exclude": ["idle"]}, "may not test"),
        ({"label": "home"}, "name it as target"),
    ],
)
def test_unusable_options_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        Scorecard(**{"label": "bad"} | options).fit(LOANS.head(500))
