import numpy as np
import pandas as pd
import pytest

from sparkrules import CompactRules, InputError, RuleModel
from sparkrules.engine.statistics import near_misses
from sparkrules.preparation import bin_finding
from tests.learners.tables import accuracy, orders, texts, to_spark


def uniform(rows, seed=0, columns="abc"):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(rng.random((rows, len(columns))), columns=list(columns)), rng.random(rows)


def rising_risk(rows, seed=0):
    """About 1 row in 700 is positive, and nowhere are more than 20% of them."""
    frame, chance = uniform(rows, seed)
    return frame.assign(y=chance < 0.0003 + 0.2 * frame.a**40 * (frame.b > 0.8))


def flagged(model, frame):
    return frame[model.transform(frame)["prediction"]]


def test_planted_rules_are_found_from_a_small_sample_and_tuned_on_all_rows():
    frame = orders(60_000)
    model = CompactRules(label="outcome", sample_rows=1_500).fit(frame)
    assert model.size == 5
    assert accuracy(model, orders(20_000, seed=1, noise=0)) > 0.9995
    assert model.recount(frame) == model


def test_a_pocket_too_small_for_the_first_sample_gets_a_fresh_look():
    frame, chance = uniform(200_000)
    frame["y"] = ((frame.a > 0.6) | (frame.b < 0.02) & (frame.c < 0.02)) ^ (chance < 0.001)
    model = CompactRules(label="y", sample_rows=2_000, trace=True).fit(frame)
    assert any("left uncovered" in line for line in model.training.trace)
    assert model.transform(pd.DataFrame({"a": [0.1], "b": [0.01], "c": [0.01]}))["prediction"].item()
    assert model.size == 3


@pytest.mark.parametrize("rows", [100, 1_000, 20_000])
@pytest.mark.parametrize("shares", [[0.5, 0.5], [0.9, 0.1], [0.3, 0.3, 0.4]])
def test_labels_of_pure_noise_give_no_rules(rows, shares):
    for seed in range(2):
        frame, _ = uniform(rows, seed, "abcdef")
        frame["y"] = np.random.default_rng(seed + 9).choice(len(shares), rows, p=shares)
        assert CompactRules(label="y").fit(frame).rules == ()


def test_errors_give_no_rule_for_a_class_that_is_nowhere_likely_and_say_what_would():
    model = CompactRules(label="y", objective="errors").fit(rising_risk(100_000))
    assert model.rules == ()
    assert "min_precision or max_alert_rate, or a class_weight" in model.training.notes[-1]


@pytest.mark.parametrize("floor", [0.05, 0.1])
def test_a_precision_floor_is_kept_with_nearly_the_best_recall(floor):
    frame, later = rising_risk(400_000), rising_risk(400_000, seed=1)
    model = CompactRules(label="y", target=True, min_precision=floor, sample_rows=10_000).fit(frame)
    assert all(rule.decided[1] / sum(rule.decided) >= floor for rule in model.rules)
    assert flagged(model, later).y.mean() >= floor - 0.02
    by_true_risk = later[later.b > 0.8].sort_values("a", ascending=False).y
    most = by_true_risk.cumsum()[by_true_risk.expanding().mean() >= floor].max()
    assert flagged(model, later).y.sum() >= 0.8 * most


@pytest.mark.parametrize("cap", [0.002, 0.01])
def test_a_cap_on_alerts_is_kept_and_used(cap):
    frame = rising_risk(200_000)
    alerts = flagged(CompactRules(label="y", target=True, max_alert_rate=cap).fit(frame), frame)
    assert 0.8 * cap <= len(alerts) / len(frame) <= cap
    assert alerts.y.sum() >= 0.85 * frame[frame.b > 0.8].nlargest(int(cap * len(frame)), "a").y.sum()


def test_a_cap_under_a_pure_rules_coverage_narrows_the_rule():
    frame, _ = uniform(5_000)
    frame["y"] = frame.a > 0.8
    alerts = flagged(CompactRules(label="y", target=True, max_alert_rate=0.05).fit(frame), frame)
    assert 225 <= alerts.y.sum() == len(alerts) <= 250


@pytest.mark.parametrize("class_weight", ["balanced", {True: 50}])
def test_class_weights_steer_the_search_and_alter_no_count(class_weight):
    frame = rising_risk(100_000)
    model = CompactRules(label="y", class_weight=class_weight).fit(frame)
    assert flagged(model, frame).y.sum() > 0.5 * frame.y.sum()
    assert model.recount(frame) == model


def test_one_cards_burst_is_not_memorised():
    frame, _ = uniform(6_000)
    frame = frame.assign(card=np.arange(6_000) // 3, y=frame.a > 0.97)
    burst, _ = uniform(150, seed=1)
    burst = burst.assign(a=burst.a / 2, b=0.5 + burst.b / 1_000, card=-1, y=True)
    frame = pd.concat([frame, burst], ignore_index=True)
    assert "b" in CompactRules(label="y", exclude=["card"]).fit(frame).columns
    model = CompactRules(label="y", group="card").fit(frame)
    assert set(model.columns) == {"a"}
    assert model.recount(frame) == model


def test_max_rules_gives_the_best_list_of_that_size_and_says_so():
    frame, _ = uniform(5_000)
    frame["y"] = (frame.a > 0.7) & ((frame.b > 0.55) | (frame.c > 0.4))
    # The longer list starts with a pure rule; alone, the broader one makes fewer errors.
    model = CompactRules(label="y", target=True, max_rules=1, max_conditions=1).fit(frame)
    assert set(model.columns) == {"a"}
    frame["y"] = (frame.a > 0.8) | (frame.b > 0.9)
    model = CompactRules(label="y", target=True, max_rules=1).fit(frame)
    assert set(model.columns) == {"a"}
    assert model.training.notes[0].startswith("max_rules=1 ended the search")
    assert CompactRules(label="y", target=True, max_rules=2).fit(frame).training.notes == ()


def test_max_conditions_says_when_it_ended_the_search():
    frame, _ = uniform(5_000)
    frame["y"] = (frame.a > 0.7) & (frame.b > 0.2)
    model = CompactRules(label="y", target=True, max_conditions=1).fit(frame)
    assert model.training.notes[0].startswith("max_conditions=1 ended the search")


def test_start_from_keeps_written_rules_and_adds_what_they_miss(spark, tmp_path):
    frame = orders(4_000)
    written = RuleModel.parse(
        "mine: IF amount >= 50.005 AND country in ('us', 'br') THEN outcome = 'fraud'\nELSE outcome = 'ok'"
    )
    model = CompactRules(label="outcome", start_from=written).fit(frame)
    assert (model.rules[0].id, model.rules[0].conditions) == ("mine", written.rules[0].conditions)
    assert texts(model)[1:] == ["items > 15 and new == true"]
    assert not any("No rule" in note for note in model.training.notes)
    assert model.recount(frame) == model
    assert CompactRules(label="outcome", start_from=written).fit(to_spark(spark, frame, tmp_path)) == model


def test_the_cap_counts_the_alerts_of_the_rules_started_from():
    frame, _ = uniform(5_000)
    frame["y"] = (frame.a > 0.9) | (frame.b > 0.9)
    written = RuleModel.parse("IF a > 0.9 THEN y = true\nELSE y = false")
    model = CompactRules(label="y", target=True, max_alert_rate=0.15, start_from=written).fit(frame)
    assert 0.14 < len(flagged(model, frame)) / len(frame) <= 0.15


def test_passes_stay_under_twenty_and_the_table_stays_in_spark(spark, tmp_path, monkeypatch, count_jobs):
    monkeypatch.setattr(bin_finding, "_MOST_ROWS", 10_000)
    frame, chance = uniform(100_000)
    frame["y"] = chance < np.abs(np.sin(9 * frame.a) * np.sin(7 * frame.b))
    table = to_spark(spark, frame, tmp_path)
    model, jobs = count_jobs(
        lambda: CompactRules(label="y", collect_limit_mb=0, sample_rows=5_000).fit(table)
    )
    assert len(model.rules) > 3
    # Spark runs each side of a shuffle as a job, and the classes and the bins' sample take one each.
    assert model.training.spark_passes <= jobs <= min(model.training.spark_passes + 3, 20)
    assert model.training.rows_fetched < 25_000


def test_a_floor_needs_a_target():
    with pytest.raises(InputError, match="min_precision needs target"):
        CompactRules(label="y", min_precision=0.5)


@pytest.mark.parametrize("group", [None, "card"])
@pytest.mark.parametrize("cap", [0.02, 0.05, 0.1])
def test_a_cap_far_under_overlapping_rules_is_still_used(cap, group):
    for seed in range(4):
        frame, chance = uniform(2_000, seed)
        risky = (frame.a > 0.7) & ((frame.b > 0.4) | (frame.c > 0.4))
        frame = frame.assign(y=chance < np.where(risky, 0.85, 0.02), card=np.arange(2_000) % 300)
        options = {"features": ["a", "b", "c"], "max_alert_rate": cap, "group": group}
        alerts = flagged(CompactRules(label="y", target=True, **options).fit(frame), frame)
        assert 0.7 * cap <= len(alerts) / len(frame) <= cap
        assert alerts.y.mean() > 0.8


def test_a_very_high_floor_keeps_a_pure_rule_whole():
    flags = pd.DataFrame(np.random.default_rng(0).random((1_000, 6)) > 0.5, columns=list("abcdef"))
    x = np.arange(1_000)
    for frame in (flags.assign(y=flags[list("abcd")].all(axis=1)), pd.DataFrame({"x": x, "y": x > 699})):
        assert accuracy(CompactRules(label="y", target=True, min_precision=0.99).fit(frame), frame) == 1


def test_shares_hold_at_their_very_boundary():
    for rows, limit in ((7, {"min_coverage": 0.07}), (29, {"max_alert_rate": 0.29})):
        frame = pd.DataFrame({"flag": np.arange(100) < rows, "y": np.arange(100) < rows})
        assert accuracy(CompactRules(label="y", target=True, **limit).fit(frame), frame) == 1


def test_the_default_is_settled_when_start_from_leaves_one_class():
    frame = pd.DataFrame({"x": range(100), "y": np.arange(100) >= 70})
    written = RuleModel.parse("IF x < 70 THEN y = false\nELSE y = false", frame)
    assert CompactRules(label="y", target=True, start_from=written).fit(frame).default is True
    capped = CompactRules(label="y", target=True, start_from=written, max_alert_rate=0.05).fit(frame)
    assert flagged(capped, frame).empty


def test_a_list_is_tuned_even_if_no_untested_column_fits_in_the_answer(monkeypatch):
    frame = orders(5_000)
    expected = CompactRules(label="outcome").fit(frame)
    monkeypatch.setattr(near_misses, "_MOST_UNTESTED_BINS", 20)
    assert texts(CompactRules(label="outcome", sample_rows=1_000).fit(frame)) == texts(expected)
