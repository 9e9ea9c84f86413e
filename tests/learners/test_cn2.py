import numpy as np
import pandas as pd
import pytest

from sparkrules import CN2
from sparkrules.search.significance import critical_value


def learn(df, **options):
    return CN2(label="y", progress=False, **options).fit(df)


def kinds(**counts):
    """For each value of one column, its rows of the classes a, b and c."""
    rows = [
        (kind, y)
        for kind, sizes in counts.items()
        for y, size in zip("abc", sizes, strict=False)
        for _ in range(size)
    ]
    return pd.DataFrame(rows, columns=["kind", "y"])


def shown(model):
    return [(rule.conditions[0].value, rule.label) for rule in model.rules]


@pytest.mark.parametrize(
    ("level", "degrees", "printed"),
    [(0.05, 1, 3.841), (0.01, 2, 9.210), (0.05, 5, 11.070), (0.001, 100, 149.449)],
)
def test_critical_values_are_those_of_the_chi_square_table(level, degrees, printed):
    assert critical_value(level, degrees) == pytest.approx(printed, abs=1e-3)


def test_each_rule_predicts_the_majority_of_what_it_covers_best_rule_first():
    model = learn(kinds(u=(2, 20, 5), v=(0, 1, 30), w=(80, 3, 3)), ops=["=="])
    assert shown(model) == [("v", "c"), ("u", "b")]
    assert model.default == "a"


def test_entropy_takes_the_tiny_pure_rule_and_laplace_the_large_one():
    df = kinds(tiny=(0, 5), large=(2, 60), rest=(200, 0))
    assert shown(learn(df, ops=["=="], measure="entropy")) == [("tiny", "b"), ("large", "b")]
    assert shown(learn(df, ops=["=="])) == [("large", "b"), ("tiny", "b")]


def test_only_significant_rules_are_taken():
    # Three rows of a class with a share of 0.4 have a likelihood ratio of 6 ln 2.5 = 5.5.
    df = kinds(u=(0, 3), v=(60, 37))
    assert shown(learn(df, evidence=0, significance=0.05)) == [("u", "b")]
    model = learn(df, evidence=0, significance=0.01)
    assert not model.rules
    assert any("No rule was found" in note for note in model.training.notes)


def test_a_rule_is_widened_only_while_it_stays_significant():
    # The likelihood ratios of 10 against 0 and of 11 against 1 are 14.3 and 10.2; the level 0.001 asks 10.8.
    df = kinds(u=(10, 0), v=(1, 1), w=(38, 50))
    df["kind"] = df.kind.map({"u": 0, "v": 1, "w": 2})
    assert [rule.covered for rule in learn(df, significance=0.05).rules] == [(11, 1)]
    assert [rule.covered for rule in learn(df, significance=0.001).rules] == [(10, 0)]


def test_every_class_lets_the_commonest_class_lead_the_list():
    df = kinds(u=(2, 20), v=(90, 0), w=(30, 10))
    assert shown(learn(df, ops=["=="], every_class=True))[0] == ("v", "a")


def test_the_unordered_form_sums_the_class_counts_of_all_matching_rules():
    rng = np.random.default_rng(0)
    df = pd.DataFrame(rng.integers(0, 6, (600, 3)), columns=["p", "q", "r"])
    df["y"] = np.digitize(df.p + df.q + rng.normal(0, 1, 600), [3.5, 6.5])
    model = learn(df, ordered=False)
    met = np.array([df.eval(" & ".join(f"({test})" for test in rule.conditions)) for rule in model.rules])
    counts = np.array([np.bincount(df.y[mask], minlength=3) for mask in met])
    votes = np.sort(met.T @ counts, axis=1)
    is_clear = votes[:, -1] > votes[:, -2]

    assert {rule.label for rule in model.rules} == {0, 1, 2}
    assert (met.sum(axis=0) > 1).any()
    assert (model.transform(df).prediction == (met.T @ counts).argmax(axis=1))[is_clear].all()


def test_the_unordered_form_removes_only_positives():
    trace = learn(kinds(u=(4, 30), v=(70, 0)), ordered=False, trace=True).training.trace
    assert "  removed 30 rows, 74 left" in trace
