import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from sparkrules import CompactRules, InputError, Ripper, Scorecard
from sparkrules.preparation.features.special_codes import plain_codes
from tests.learners.tables import LEARNERS, accuracy, conditions, texts


def bureau(rng, rows=5_000):
    codes = rng.choice([-2, -1, 9999], rows)
    score = np.where(rng.random(rows) < 0.15, codes, rng.integers(300, 851, rows))
    frame = pd.DataFrame({"score": np.where(rng.random(rows) < 0.03, np.nan, score)})
    return frame.assign(y=frame.score.between(701, 850) | (frame.score == -1))


def test_codes_stay_out_of_a_range_visibly_and_get_conditions_of_their_own(learn, rng):
    model = learn(CompactRules, bureau(rng))
    assert sorted(texts(model)) == ["score != 9999 and score > 700", "score == -1"]
    assert model.training.columns["score"].endswith("special codes -2, -1, 9999")


@pytest.mark.parametrize("learner", [*LEARNERS, Scorecard])
def test_no_learners_bound_takes_in_a_code(learn, rng, learner):
    frame = bureau(rng)
    model = learn(learner, frame)
    met = model.explain(pd.DataFrame({"score": [-2, -1, 9999]}), all_rules=True).rules_met.sum()
    assert not [rule for rule in model.rules if rule.id in met and ("<" in str(rule) or ">" in str(rule))]
    assert accuracy(model, frame) > 0.99


def test_spark_finds_the_same_codes(rng, in_spark):
    frame = bureau(rng)
    assert Ripper(label="y", collect_limit_mb=0).fit(in_spark(frame)) == Ripper(label="y").fit(frame)


@pytest.mark.parametrize("dtype", ["int16", "float32"])
def test_the_user_may_name_codes_or_say_that_there_are_none(learn, dtype):
    score = np.tile([*range(100), 50, 50, 9999], 20).astype(dtype)
    frame = pd.DataFrame({"score": score, "y": (score <= 60) & (score != 50)})
    assert texts(learn(CompactRules, frame, codes={"score": [50, 1e6]}, target=True)) == [
        "score != 50 and score <= 60"
    ]
    assert conditions(learn(CompactRules, frame.assign(y=score > 70), codes={"score": []})) == {"score > 70"}


def test_a_card_keeps_its_size_and_its_direction_among_the_amounts(learn, rng):
    frame, options = bureau(rng), {"codes": {"score": [-2, -1, 9999]}, "monotone": {"score": 1}}
    assert all(learn(Scorecard, frame, max_size=size, **options).size <= size for size in range(1, 6))
    card = learn(Scorecard, frame, **options)
    assert card.transform(pd.DataFrame({"score": range(300, 851)})).points.is_monotonic_increasing
    assert Scorecard(label="y", start_from=card, **options).fit(frame).size >= card.size


@pytest.mark.parametrize(
    ("values", "codes"),
    [
        ([*range(300, 851), -1, -2, 9999] * 3, [-2, -1, 9999]),
        ([*range(300, 851), 998, 999, -999] * 3, [-999, 998, 999]),
        ([*range(80)] * 5 + [-1] * 100, [-1]),
        ([*range(14), 96, 98] * 3, [96, 98]),
        ([*range(-3, 40)] * 30, []),
        ([*range(1_000)] * 3, []),
        ([*range(18, 95), 99] * 3, []),
        ([-1, 0, 1] * 50, []),
        ([*range(300, 851), 9999], []),
        ([None, None], []),
    ],
)
def test_only_plain_cases_are_taken_for_codes(values, codes):
    assert plain_codes(pa.array(values, pa.int64()), np.ones(len(values))) == codes


def test_ops_may_differ_by_column(learn, rng):
    frame = pd.DataFrame({name: rng.choice(list("abcdef"), 3_000) for name in ("one", "two")})
    frame["x"] = rng.integers(0, 100, 3_000)
    frame["y"] = ((frame.one != "a") & (frame.two != "a") & (frame.x > 50)) | (frame.x < 5)
    for learner in [*LEARNERS, Scorecard]:
        model = learn(learner, frame, ops={"one": ["==", "in"], "x": ">"}, target=True)
        used = {(one.column, one.op) for rule in model.rules for one in rule.conditions}
        assert ("x", ">") in used
        assert {op for name, op in used if name == "x"} == {">"}
        assert {op for name, op in used if name == "one"} <= {"==", "in"}


@pytest.mark.parametrize(
    ("options", "fault"),
    [
        ({"codes": [1]}, "lists numbers by column"),
        ({"codes": {"score": ["none"]}}, "lists numbers by column"),
        ({"codes": {"scroe": [1]}}, "no column 'scroe'"),
        ({"codes": {"word": [1]}}, "does not hold amounts"),
        ({"codes": {"score": [1]}, "ops": ["<", ">"]}, "ops forbids"),
        ({"ops": {"scroe": ["<"]}}, "no column 'scroe'"),
        ({"ops": {"score": ["=>"]}}, "ops takes"),
    ],
)
def test_bad_options_name_their_fault(rng, options, fault):
    with pytest.raises(InputError, match=fault):
        Ripper(label="y", **options).fit(bureau(rng, 100).assign(word="a"))
