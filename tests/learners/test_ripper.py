import datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from sparkrules import InputError, Ripper
from sparkrules.engine.splits import GROW, Side
from sparkrules.engine.statistics.histograms import Histograms
from sparkrules.learners.ripper import growing
from sparkrules.search.description_length import exception_bits, rule_bits
from tests.learners.tables import accuracy, orders, texts


def test_a_rule_costs_the_bits_worked_by_hand():
    assert rule_bits(3, 100) == pytest.approx(11.177, abs=0.001)


def test_exceptions_cost_the_bits_worked_by_hand():
    assert exception_bits(100, 900, 10, 20, 0.11) == pytest.approx(196.601, abs=0.001)


def test_the_rarest_class_comes_first_and_the_commonest_is_the_default():
    model = Ripper(label="outcome").fit(orders(5_000))
    assert [rule.label for rule in model.rules] == ["fraud", "review"]
    assert model.default == "ok"
    assert texts(model)[1] == "items > 15 and new == true"
    assert accuracy(model, orders(5_000, seed=1, noise=0)) > 0.995


def test_a_first_histogram_found_by_subtraction_is_the_one_counted(monkeypatch):
    remove, kept = growing.Grower.remove, []

    def remove_and_recount(grower, rule):
        remove(grower, rule)
        if () in grower._histograms:
            counted = grower.left.select(Side(grower.salt, GROW)).aggregate(Histograms(target=grower._label))[
                0
            ]
            kept.append((grower._histograms[()] == counted).all())

    monkeypatch.setattr(growing.Grower, "remove", remove_and_recount)
    Ripper(label="outcome", target="ok", weight="importance").fit(orders(20_000))
    assert len(kept) > 2 and all(kept)


def test_a_target_gets_all_the_rules():
    model = Ripper(label="outcome", target="review").fit(orders(3_000))
    assert {rule.label for rule in model.rules} == {"review"}


def test_codes_named_categorical_get_no_thresholds():
    model = Ripper(label="outcome", categorical=["items"], features=["items", "new"]).fit(orders(3_000))
    assert {test.op for rule in model.rules for test in rule.conditions} <= {"==", "!=", "in", "not in"}
    assert model.training.columns["items"] == "categorical, 29 values"


def test_the_trace_shows_candidates_and_decisions_and_changes_nothing():
    frame = orders(1_000)
    model = Ripper(label="outcome", trace=True).fit(frame)
    assert model == Ripper(label="outcome").fit(frame)
    for event in ("class 'fraud'", "candidate: ", "grown to: ", "added, and its rows removed: "):
        assert any(event in line for line in model.training.trace)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_rule": 3}, "no option 'max_rule'. Did you mean 'max_rules'"),
        ({"max_conditions": 0}, "max_conditions must be a whole number of at least 1"),
        ({"ops": ["="]}, "ops takes"),
        ({"target": "frad"}, "not a class of the label. Did you mean 'fraud'"),
        ({"exclude": ["amout"]}, "Did you mean 'amount'"),
        ({"features": ["outcome"]}, "is the label"),
        ({"weight": "country"}, "not a number"),
    ],
)
def test_a_mistaken_option_is_named(options, message):
    with pytest.raises(InputError, match=message):
        Ripper(label="outcome", **options).fit(orders(50))


def test_options_are_taken_as_numpy_and_config_files_give_them():
    frame = pd.DataFrame({"x": range(40), "y": np.repeat(np.float32([0.2, 1.5]), 20)})
    model = Ripper(label="y", target="0.2", max_rules=np.int8(127), exclude=None).fit(frame)
    assert model.rules[0].label == frame.y[0]


def test_a_text_target_is_not_read_as_a_number():
    with pytest.raises(InputError, match="not a class"):
        Ripper(label="y", target="1.10").fit(pd.DataFrame({"x": [1, 2], "y": ["1.1", "2"]}))


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (
            pd.Series([datetime.date(2024, 1, 1), datetime.datetime(2024, 1, 1, 12)], dtype=object),
            "mixes dates",
        ),
        (pd.arrays.ArrowExtensionArray(pa.array([0, 10**12], pa.timestamp("s"))), "years 1 to 9999"),
    ],
)
def test_dates_that_would_be_misread_are_refused(values, message):
    with pytest.raises(InputError, match=message):
        Ripper(label="y").fit(pd.DataFrame({"x": values, "y": [0, 1]}))
