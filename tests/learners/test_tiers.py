"""CompactRules under log loss, and probabilities that hold on new rows."""

import numpy as np
import pytest

from sparkrules import CompactRules, InputError
from tests.learners.tables import LEARNERS, loans, orders, to_spark

LOANS, LATER = loans(20_000), loans(100_000, seed=1)


@pytest.fixture(scope="module")
def tiers():
    return CompactRules(label="bad").fit(LOANS)


def test_a_rare_class_gets_falling_tiers_by_default_and_a_note_says_so(tiers):
    table = tiers.to_pandas()
    assert tiers == CompactRules(label="bad", objective="log_loss").fit(LOANS)
    assert "risk tiers" in tiers.training.notes[0]
    assert table["rate"].is_monotonic_decreasing
    assert table["lift"].tolist() == pytest.approx((table["rate"] / LOANS["bad"].mean()).tolist())
    assert set(tiers.columns) == {"income", "debt", "home"}


def test_no_step_is_added_where_the_risk_is_flat():
    model = CompactRules(label="bad").fit(loans(60_000))
    assert {one.value for rule in model.rules for one in rule.conditions if one.column == "income"} == {
        30,
        60,
    }


def test_tiers_rank_nearly_as_the_true_odds_do(tiers):
    strained = (LATER.debt > 70) & (LATER.home == "rent")
    truth = (30 * (LATER.income <= 30) + 20 * (LATER.income <= 60) + 60 * strained).rank(pct=True)
    true_auc = 0.5 + truth[LATER.bad].mean() - truth[~LATER.bad].mean()
    assert tiers.evaluate(LATER).auc > true_auc - 0.01


@pytest.mark.parametrize(
    "options", [{"class_weight": "balanced"}, {"target": True, "min_precision": 0.3}, {"objective": "errors"}]
)
def test_a_floor_a_class_weight_or_the_option_keeps_the_errors_objective(options):
    assert CompactRules(label="bad", **options).fit(LOANS).conflicts == "first"


def test_log_loss_needs_a_class_to_rank():
    with pytest.raises(InputError, match="target"):
        CompactRules(label="outcome", objective="log_loss").fit(orders(300))


@pytest.mark.parametrize("rows", [300, 5_000])
@pytest.mark.parametrize("seed", range(3))
def test_shuffled_labels_give_no_tier(rows, seed):
    shuffled = loans(rows, seed).assign(bad=loans(rows, seed + 9)["bad"])
    assert CompactRules(label="bad", objective="log_loss").fit(shuffled).rules == ()


@pytest.mark.parametrize("cap", [0.05, 0.1, 0.3])
def test_a_cap_finds_at_least_what_cutting_the_tiers_finds(tiers, cap):
    capped = CompactRules(label="bad", target=True, max_alert_rate=cap).fit(LOANS)
    searched, cut = (
        model.transform(LOANS)["prediction"].to_numpy(bool)
        for model in (capped, tiers.with_threshold(LOANS, max_alert_rate=cap))
    )
    assert searched.mean() <= cap
    assert LOANS["bad"][searched].sum() >= LOANS["bad"][cut].sum() > 0


@pytest.mark.parametrize("limit", [0, 64])
def test_spark_gives_the_tiers_of_pandas(spark, tmp_path, limit):
    options = {"label": "bad", "sample_rows": 4_000}
    model = CompactRules(**options, collect_limit_mb=limit).fit(
        to_spark(spark, LOANS, tmp_path).repartition(3)
    )
    assert model == CompactRules(**options).fit(LOANS)
    assert model.conflicts == "tiers" and model.training.spark_passes <= 20


@pytest.mark.parametrize("learner", LEARNERS)
def test_no_learner_is_certain_even_on_clean_rows(learner):
    frame = orders(600, noise=0)
    stated = learner(label="outcome").fit(frame).transform(frame, all_classes=True).filter(like="probability")
    assert ((stated > 0) & (stated < 1)).all(axis=None)


def test_tiers_from_few_rows_state_rates_nearer_the_truth_than_their_counts():
    stated, counted = [], []
    for seed in range(2, 22):
        model = CompactRules(label="bad").fit(loans(1_000, seed))
        scored, table = model.transform(LATER), model.to_pandas().set_index("id")
        top = scored[scored["rule"] == model.rules[0].id]
        stated.append(top["probability_true"].mean() - top["bad"].mean())
        counted.append(table["decided_precision"].iloc[0] - top["bad"].mean())
    assert abs(np.mean(stated)) < np.mean(counted)
