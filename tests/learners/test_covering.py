from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest

from sparkrules import InputError, RuleModel, SequentialCovering
from sparkrules.core.measures import MEASURES

SEARCHES = ["top-down", "bottom-up", "exhaustive"]


def learn(df, **options):
    return SequentialCovering(label="y", progress=False, **options).fit(df)


def shown(model):
    return [sorted(map(str, rule.conditions)) for rule in model.rules]


def table(*groups):
    """Each group is the flags that are on, then its positives and its negatives."""
    names = sorted({flag for flags, _, _ in groups for flag in flags})
    rows = [
        {**{name: name in flags for name in names}, "y": label}
        for flags, p, n in groups
        for label in ["pos"] * p + ["neg"] * n
    ]
    return pd.DataFrame(rows)


def flags_of(model):
    return ["".join(sorted(test.column for test in rule.conditions)) for rule in model.rules]


def noisy(rows=1500, noise=0.05, seed=0):
    rng = np.random.default_rng(seed)
    df = pd.DataFrame({name: rng.integers(0, 10, rows) for name in "abc"})
    df["colour"] = rng.choice(["red", "green", "blue"], rows)
    truth = ((df.a > 6) & (df.b > 4)) | ((df.colour == "red") & (df.c <= 2))
    return df.assign(y=np.where(truth ^ (rng.random(rows) < noise), "pos", "neg"))


PLANTED = [["a > 6", "b > 4"], ["c <= 2", "colour == 'red'"]]
# R1 is a, right on 12 of 15; R2 is b, on 7 of 10; R3 is c, on 8 of 12, and shares 2 and 2 with R1.
TEXTBOOK = table(("a", 10, 1), ("ac", 2, 2), ("b", 7, 3), ("c", 6, 2), ("", 4, 13))
AS_TAUGHT = {"target": "pos", "measure": "accuracy", "evidence": 0, "max_conditions": 1, "order": "class"}


def test_r3_is_taken_before_r2_once_the_rows_of_r1_are_removed():
    model = learn(TEXTBOOK, **AS_TAUGHT)
    assert model.table_counts == (21, 29)
    assert flags_of(model) == ["a", "c", "b"]
    assert [rule.decided for rule in model.rules] == [(3, 12), (2, 6), (3, 7)]


def test_leaving_the_negatives_in_underrates_r3():
    assert flags_of(learn(TEXTBOOK, **AS_TAUGHT, remove="positives")) == ["a", "b", "c"]


def test_ordering_by_a_measure_goes_by_what_each_rule_covers_alone():
    assert flags_of(learn(TEXTBOOK, **AS_TAUGHT | {"order": "accuracy"})) == ["a", "b", "c"]


def test_the_trace_gives_candidates_scores_and_rows_removed():
    trace = learn(TEXTBOOK, **AS_TAUGHT, trace=True).training.trace
    assert trace[1:4] == (
        "    candidate: a == true  (p 12, n 3, score 0.8)",
        "    candidate: b == true  (p 7, n 3, score 0.7)",
        "    candidate: c == true  (p 8, n 4, score 0.6667)",
    )
    assert "  removed 15 rows, 35 left" in trace
    assert "    candidate: c == true  (p 6, n 2, score 0.75)" in trace
    assert learn(TEXTBOOK, **AS_TAUGHT).training.trace == ()


def test_preference_is_accuracy_then_coverage_then_the_order_of_columns():
    df = table(("a", 20, 1), ("b", 4, 0), ("cd", 6, 0), ("", 0, 40))
    assert flags_of(learn(df, **AS_TAUGHT)) == ["c", "b", "a"]
    assert flags_of(learn(df, **AS_TAUGHT, features=list("dcba"))) == ["d", "b", "a"]


@pytest.mark.parametrize("search", SEARCHES)
def test_acceptance_bounds_the_negatives_per_positive(search):
    df = table(("a", 20, 0), ("b", 20, 4), ("c", 20, 10), ("d", 10, 15), ("", 0, 200))

    def found(**options):
        return sorted(flags_of(learn(df, search=search, max_conditions=1, seeds=64, **options)))

    assert found(acceptance="strict") == ["a"]
    assert found(max_ratio=0.5) == ["a", "b"]
    assert found() == ["a", "b", "c"]
    assert found(max_ratio=2) == ["a", "b", "c", "d"]


def test_a_wider_beam_finds_a_rule_whose_first_literal_is_not_the_best():
    df = table(("a", 12, 4), ("bc", 30, 0), ("b", 0, 20), ("c", 0, 20), ("", 0, 60))
    options = {"measure": "accuracy", "max_rules": 1, "evidence": 0}
    assert flags_of(learn(df, beam_width=1, **options)) == ["a"]
    assert flags_of(learn(df, beam_width=2, **options)) == ["bc"]


@pytest.mark.parametrize("search", ["top-down", "bottom-up"])
@pytest.mark.parametrize("measure", MEASURES)
def test_every_measure_separates_a_clean_table(measure, search):
    df = noisy(noise=0)
    model = learn(df, measure=measure, search=search, acceptance="strict")
    assert model.evaluate(df).accuracy == 1


def test_a_function_of_counts_can_be_the_measure():
    df = table(("a", 40, 10), ("b", 15, 0), ("", 0, 100))
    options = {"max_rules": 1, "max_conditions": 1}
    assert flags_of(learn(df, measure=lambda c: c.p - c.n, **options)) == ["a"]
    assert flags_of(learn(df, measure=lambda c: c.p - 5 * c.n, **options)) == ["b"]
    with pytest.raises(InputError, match="takes one Coverage"):
        learn(df, measure=lambda p, n: p - n)


@pytest.mark.parametrize("options", [{}, {"search": "bottom-up"}, {"prune": True}], ids=str)
def test_noise_adds_no_rules_to_a_large_table(options):
    assert sorted(shown(learn(noisy(30_000), **options))) == PLANTED


def test_without_the_test_of_evidence_noise_is_learned():
    assert len(learn(noisy(), evidence=0).rules) > 10


def test_pruning_shortens_rules_that_fit_noise_and_the_trace_says_so():
    pruned = learn(noisy(), evidence=0, prune=True, trace=True)
    assert pruned.size < learn(noisy(), evidence=0).size / 2
    assert any(line.startswith("  pruned away") for line in pruned.training.trace)


@pytest.mark.parametrize("search", SEARCHES)
def test_pruning_keeps_strict_rules_free_of_negatives(search):
    model = learn(noisy(400), search=search, prune=True, acceptance="strict", evidence=0, max_conditions=2)
    assert model.rules
    assert all(rule.covered[0] == 0 for rule in model.rules)


@pytest.mark.parametrize("search", SEARCHES)
def test_every_class_gives_the_commonest_class_rules_too(search):
    df = table(("a", 30, 0), ("", 0, 60))
    assert [rule.label for rule in learn(df, search=search).rules] == ["pos"]
    assert sorted(rule.label for rule in learn(df, search=search, every_class=True).rules) == ["neg", "pos"]


@pytest.mark.parametrize("conflicts", ["vote", "weighted", "counts"])
def test_a_voting_model_has_the_counts_of_its_votes(conflicts):
    df = noisy()
    model = learn(df, conflicts=conflicts, every_class=True)
    assert model.conflicts == conflicts
    deciders = model.transform(df).rule.value_counts()
    assert [sum(rule.decided) for rule in model.rules] == [deciders.get(rule.id, 0) for rule in model.rules]
    assert RuleModel.parse(str(model)).transform(df).equals(model.transform(df))
    assert model.evaluate(df).accuracy > 0.9


def brute_force(df, longest, max_ratio):
    """The exhaustive search on row masks."""
    positive = (df.y == "pos").to_numpy()
    tests = [
        (name, op, value, ((df[name] == value) == (op == "==")).to_numpy())
        for name in df.columns[:-1]
        for op, value in product(["==", "!="], sorted(set(df[name])))
    ]
    tests = [test for test in tests if (test[3] & positive).any()]
    tests.sort(key=lambda test: (-(test[3] & positive).sum(), (test[3] & ~positive).sum()))
    left, taken = positive.copy(), []
    for length in range(1, longest + 1):
        for rule in combinations(tests, length):
            covered = np.logical_and.reduce([test[3] for test in rule])
            p, n = (covered & left).sum(), (covered & ~positive).sum()
            if p and (n == 0 or n / p < max_ratio) and not covered.all():
                taken.append(covered)
                left &= ~covered
    return taken


@pytest.mark.parametrize("max_ratio", [0, 0.4])
@pytest.mark.parametrize("seed", range(12))
def test_exhaustive_search_agrees_with_brute_force(seed, max_ratio):
    rng = np.random.default_rng(seed)
    df = pd.DataFrame({name: rng.choice(["u", "v", "w"], 40) for name in "abcd"})
    df["y"] = rng.choice(["pos", "neg", "neg"], 40)
    options = {"target": "pos", "evidence": 0, "order": "class", "conflicts": "vote", "ops": ["==", "!="]}
    model = learn(df, search="exhaustive", max_conditions=3, max_ratio=max_ratio, **options)
    covered = [df.eval(" & ".join(f"({test})" for test in rule.conditions)).tolist() for rule in model.rules]
    assert covered
    assert covered == [mask.tolist() for mask in brute_force(df, 3, max_ratio)]


def test_exhaustive_search_takes_literals_by_positives_or_by_column():
    df = table(("a", 10, 0), ("b", 20, 0), ("", 0, 60))
    options = {"search": "exhaustive", "order": "class"}
    assert flags_of(learn(df, **options)) == ["b", "a"]
    assert flags_of(learn(df, **options, literal_order="columns")) == ["a", "b"]


def test_a_search_started_at_a_greater_length_gives_leftovers_to_shorter_rules():
    df = table(("ab", 20, 0), ("a", 0, 30), ("b", 0, 30), ("", 0, 30)).assign(c="x")
    df = pd.concat([df, pd.DataFrame({"a": None, "b": None, "c": ["z"] * 15, "y": "pos"})])
    model = learn(df, search="exhaustive", start_length=2, ops=["=="], order="class", acceptance="strict")
    assert flags_of(model) == ["ab", "c"]


def test_an_exhaustive_search_too_large_is_refused_with_what_to_lower():
    rng = np.random.default_rng(0)
    df = pd.DataFrame(rng.random((300, 6))).assign(y=rng.integers(0, 2, 300))
    with pytest.raises(InputError, match=r"up to 4 conditions.*lower max_conditions to 2"):
        learn(df, search="exhaustive", max_conditions=4)


def test_an_exhaustive_search_says_when_it_left_longer_rules_untried():
    model = learn(noisy(), search="exhaustive", max_candidates=10_000)
    assert any("ended at rules of 2 conditions" in note for note in model.training.notes)


@pytest.mark.parametrize(
    "options",
    [
        {"search": "sideways"},
        {"measure": "laplas"},
        {"beam_width": 0},
        {"seeds": 0},
        {"evidence": -1},
        {"acceptance": "loose"},
        {"max_ratio": -1},
        {"prune": "yes"},
        {"remove": "all"},
        {"order": "size"},
        {"conflicts": "last"},
        {"literal_order": "random"},
        {"start_length": 3, "max_conditions": 2},
        {"every_class": True, "target": "pos"},
    ],
    ids=str,
)
def test_a_bad_option_is_named(options):
    with pytest.raises(InputError, match=next(iter(options))):
        SequentialCovering(label="y", **options)
