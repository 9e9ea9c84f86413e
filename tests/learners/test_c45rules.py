from itertools import combinations

import numpy as np
import pandas as pd
import pytest

from sparkrules import C45Rules
from sparkrules.binning.edges import Resolution
from sparkrules.binning.literals import ABOVE, Literal
from sparkrules.engine.statistics.coverage import RuleCounts
from sparkrules.learners.c45rules import pool as pools
from sparkrules.learners.c45rules.ranking import ranked
from sparkrules.learners.c45rules.selection import cheapest_subset
from sparkrules.learners.c45rules.simplification import pessimistic_error
from sparkrules.learners.c45rules.tree import leaf_rules
from sparkrules.preparation.binned_table import binned_table
from sparkrules.search.description_length import exception_bits, rule_bits
from sparkrules.search.rule_list import Found
from sparkrules.search.trace import Trace


def learn(df, **options):
    return C45Rules(label="y", progress=False, **options).fit(df)


def binned(df):
    return binned_table(df, C45Rules(label="y", progress=False), Resolution(), True)


def shown(model):
    return sorted(sorted(map(str, rule.conditions)) for rule in model.rules)


def two_causes(rows=2000, noise=0.0):
    rng = np.random.default_rng(0)
    df = pd.DataFrame(rng.integers(0, 10, (rows, 5)), columns=list("abcde"))
    truth = ((df.a > 5) & (df.b > 5)) | ((df.c > 6) & (df.d > 6))
    return df.assign(y=truth ^ (rng.random(rows) < noise))


CAUSES = [["a > 5", "b > 5"], ["c > 6", "d > 6"]]


@pytest.mark.parametrize(("covered", "wrong", "error"), [(6, 0, 0.2063), (100, 10, 0.1281)])
def test_pessimistic_error_has_the_published_values(covered, wrong, error):
    assert pessimistic_error(covered, wrong, 0.25) == pytest.approx(error, abs=5e-5)


def test_the_leaves_divide_the_rows_missing_values_included():
    df = two_causes(noise=0.1)
    df["a"] = df.a.where(df.e > 1)
    df["e"] = df.e.astype(str).where(df.b > 0)
    with binned(df) as table:
        leaves = leaf_rules(table, Trace(table), 1, 2000)
        covered, decided = table.rows.aggregate(RuleCounts([leaf.rule for leaf in leaves]))
    assert covered.sum() == len(df)
    assert not decided[-1].any()
    assert [(leaf.p, leaf.n) for leaf in leaves] == [(row.max(), row.min()) for row in covered]


def test_the_split_is_chosen_by_gain_ratio_not_by_gain():
    # even gains 0.278 bits at a ratio of 0.278; uneven gains 0.236 at 0.327; weak lowers the average.
    place = np.tile(np.arange(1000), 2)
    y = np.repeat([True, False], 1000)
    df = pd.DataFrame(
        {"even": y ^ (place < 200), "uneven": y & (place >= 600), "weak": y ^ (place % 5 < 2), "y": y}
    )
    trace = learn(df, trace=True).training.trace
    assert trace[2].startswith("    candidate: uneven")
    assert trace[3].startswith("    candidate: even")


def test_a_subtree_repeated_in_the_tree_is_one_rule():
    model = learn(two_causes(), trace=True)
    assert shown(model) == CAUSES
    assert any("is pruned to" in line for line in model.training.trace)


def test_a_large_noisy_table_is_judged_by_a_sample_and_counted_exactly(monkeypatch):
    monkeypatch.setattr(pools, "MAX_ROWS", 3000)
    df = two_causes(20_000, noise=0.05)
    model = learn(df, target=True)
    assert shown(model) == CAUSES
    assert sum(model.table_counts) == len(df)


def test_the_options_shorten_the_list():
    rng = np.random.default_rng(0)
    df = pd.DataFrame(rng.integers(0, 20, (3000, 4)), columns=list("abcd"))
    df["y"] = df.sum(axis=1) + rng.normal(0, 3, len(df)) > 40
    size = learn(df).size
    for options in ({"rule_cost": 3}, {"min_leaf": 100}, {"max_leaves": 8}, {"confidence": 0.001}):
        assert 0 < learn(df, **options).size < size
    assert "The tree stopped growing at max_leaves=8." in learn(df, max_leaves=8).training.notes


def flag_rules(labels):
    return [Found((Literal(column, ABOVE, (1,)),), label, 0, 0) for column, label in enumerate(labels)]


@pytest.mark.parametrize("rules", [6, 12])
def test_the_subset_kept_is_the_cheapest_of_all(rules):
    rng = np.random.default_rng(rules)
    flags = rng.random((400, rules)) < 0.08
    y = flags[:, ::2].any(axis=1) ^ (rng.random(400) < 0.05)

    def bits(subset):
        covered = flags[:, list(subset)].any(axis=1)
        counts = covered.sum(), (~covered).sum(), (covered & ~y).sum(), (~covered & y).sum()
        return len(subset) * 0.5 * rule_bits(1, 4 * rules) + exception_bits(*counts, 0.5)

    with binned(pd.DataFrame(flags.astype(int)).assign(y=y)) as table:
        kept = cheapest_subset(pools.Pool(table, flag_rules([1] * rules)), 1, 0.5, Trace(table))
    subsets = (subset for size in range(rules + 1) for subset in combinations(range(rules), size))
    assert tuple(kept) == min(subsets, key=bits)


def test_classes_go_by_false_positives_the_default_by_uncovered_rows_and_harmful_rules_go():
    groups = [
        ((1, 0, 0), [50, 5, 0]),
        ((0, 1, 0), [1, 20, 0]),
        ((0, 0, 1), [2, 0, 3]),
        ((0, 0, 0), [0, 0, 9]),
    ]
    rows = [(*flags, y) for flags, sizes in groups for y, size in enumerate(sizes) for _ in range(size)]
    rules = flag_rules([0, 1, 0])
    with binned(pd.DataFrame(rows, columns=list("abcy"))) as table:
        found = ranked(pools.Pool(table, rules), {0: [0, 2], 1: [1]}, Trace(table))
    assert (found.rules, found.labels, found.default) == ([rules[1].rule, rules[0].rule], [1, 0], 2)
