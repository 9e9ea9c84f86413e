import numpy as np
import pandas as pd
import pytest

from sparkrules import CompactRules, Condition, InputError, Rule, RuleModel, Scorecard
from tests.learners.tables import LEARNERS, accuracy, columns_tested, conditions

PAIRS = {"amount / usual", "paid - due", "billing == shipping"}


def payments(rng, rows=4_000, idle=10):
    usual, due, home = rng.integers(20, 900, rows), rng.integers(50, 5_000, rows), rng.integers(0, 30, rows)
    frame = pd.DataFrame(
        {
            "amount": usual * rng.choice([0.5, 1, 1.5, 2, 2.5, 4, 6], rows, p=[0.18] * 5 + [0.05] * 2),
            "usual": usual * (rng.random(rows) > 0.02),
            "paid": due + rng.choice([-40.0, -7, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 20], rows),
            "due": due,
            "billing": home.astype(str),
            "shipping": np.where(rng.random(rows) < 0.1, rng.integers(0, 30, rows), home).astype(str),
            **{f"idle{at}": rng.normal(size=rows) for at in range(idle)},
            **{f"word{at}": rng.integers(0, 9, rows).astype(str) for at in range(idle // 4)},
        }
    )
    is_high = (frame.usual > 0) & (frame.amount > 3 * frame.usual)
    return frame.assign(y=is_high | (frame.paid < frame.due) | (frame.billing != frame.shipping))


@pytest.mark.parametrize("idle", [50, 800])
def test_a_ratio_a_difference_and_an_equality_are_one_condition_each(learn, rng, idle):
    model = learn(CompactRules, payments(rng, idle=idle))
    assert conditions(model) == {"amount / usual > 3", "paid - due < 0", "billing != shipping"}
    assert model.size == 6


@pytest.mark.parametrize("learner", [*LEARNERS[1:], Scorecard])
def test_every_learner_finds_them(learn, rng, learner):
    model = learn(learner, payments(rng))
    assert columns_tested(model) >= PAIRS
    assert accuracy(model, payments(rng)) > 0.99


@pytest.mark.parametrize("limit", [0, 64])
def test_spark_finds_the_same_pairs(rng, in_spark, limit):
    frame = payments(rng, rows=6_000, idle=4)
    model = CompactRules(label="y", collect_limit_mb=limit).fit(in_spark(frame))
    assert model == CompactRules(label="y").fit(frame.sample(frac=1, random_state=0))


def test_derive_false_gives_raw_columns_only(learn, rng):
    frame = payments(rng)
    assert columns_tested(learn(CompactRules, frame, derive=False)) <= set(frame)


def test_a_pair_that_two_bounds_can_replace_is_not_even_tried(learn, rng):
    frame = pd.DataFrame(rng.random((3_000, 2)), columns=["a", "b"])
    model = learn(CompactRules, frame.assign(y=(frame.a > 0.6) & (frame.b < 0.5)))
    assert list(model.training.columns) == ["a", "b"]


def test_a_card_counts_a_pair_as_two(learn, rng):
    card = learn(Scorecard, payments(rng), max_size=5)
    assert 4 <= card.size <= 5


def test_no_pair_gets_round_what_is_said_of_a_column(learn, rng):
    card = learn(Scorecard, payments(rng), monotone={"usual": 1}, ops={"billing": ["=="]})
    assert columns_tested(card) & PAIRS == {"paid - due"}
    written = RuleModel.parse("IF amount / usual > 3 THEN +9 POINTS\nALWAYS 0 POINTS")
    with pytest.raises(InputError, match="breaks monotone"):
        Scorecard(label="y", monotone={"usual": 1}, start_from=written).fit(payments(rng))


def test_a_column_named_like_a_term_is_a_column(learn, rng):
    frame = payments(rng).rename(columns={"idle0": "paid - due"})
    model = learn(CompactRules, frame.assign(y=frame["paid - due"] > 0), target=True)
    assert conditions(model) == {"`paid - due` > 0"}
    with pytest.raises(InputError, match="both a column's name and an expression"):
        RuleModel.parse("IF `a - b` > 1 AND a - b > 1 THEN 1\nELSE 0", "a int, b int, `a - b` int")


@pytest.mark.parametrize(
    ("written", "printed"),
    [
        ("a/b>3", "a / b > 3"),
        ("a < b", "a - b < 0"),
        ("a <> b", "a != b"),
        ("HOUR( t ) in (1,2)", "hour(t) in (1, 2)"),
        ("d - e > 30", "d - e > 30 days"),
        ("t - d <= 1.5 Hours", "t - d <= 90 minutes"),
        ("t >= d", "t - d >= 0 days"),
    ],
)
def test_terms_may_be_written_loosely(written, printed):
    schema = "a double, b int, t timestamp, d date, e date"
    assert conditions(RuleModel.parse(f"IF {written} THEN 1\nELSE 0", schema)) == {printed}


@pytest.mark.parametrize(
    ("written", "fault"),
    [
        ("hour(d) > 3", r"hour\(d\) cannot be worked out from date"),
        ("year(d) > 3", "'year' is none of them"),
        ("t - d > 3", "give its unit"),
        ("a / c > 3", "cannot be worked out from double and string"),
        ("c == paris", "no column 'paris'.*put it in quotes"),
        ("a / a > a", "compared with a value"),
    ],
)
def test_a_term_that_means_nothing_is_refused(written, fault):
    with pytest.raises(InputError, match=f"Line 1: .*{fault}"):
        RuleModel.parse(f"IF {written} THEN 1\nELSE 0", "a double, c string, t timestamp, d date")


def test_a_term_may_be_named_by_its_text_and_dividing_by_zero_is_missing():
    rules = (Rule((Condition("a / b", "is null"),), 1),)
    columns = {"a": "double", "b": "double"}
    model = RuleModel(label="y", label_type="int", classes=(0, 1), columns=columns, rules=rules, default=0)
    rows = pd.DataFrame({"a": [1, 0, 0, 1, None], "b": [0, 0, 1, -0.0, 1]})
    assert model.transform(rows).prediction.tolist() == [1, 1, 0, 1, 1]
