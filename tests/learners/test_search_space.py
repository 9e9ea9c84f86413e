"""Tables where most literals are idle, or where the allowed ones gain nothing alone."""

import itertools

import numpy as np
import pandas as pd
import pytest

from sparkrules import CN2, C45Rules, CompactRules, SequentialCovering
from tests.learners.tables import accuracy


def noisy(rows, columns, categories, seed):
    """Two conditions and 10% noise, so that 0.9 is the best accuracy."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.random((rows, columns))).add_prefix("x")
    label = ((table.x0 > 0.5) & (table.x1 > 0.4)) ^ (rng.random(rows) < 0.1)
    return pd.concat(
        [table, pd.DataFrame({"shop": rng.integers(categories, size=rows).astype(str), "y": label})], axis=1
    )


@pytest.mark.parametrize("learner", [CN2, SequentialCovering, C45Rules])
@pytest.mark.parametrize(("rows", "columns", "categories"), [(1000, 300, 1), (10_000, 2, 3000)])
def test_idle_literals_do_not_pass_for_evidence(learner, rows, columns, categories):
    model = learner(label="y").fit(noisy(rows, columns, categories, seed=1))
    assert accuracy(model, noisy(5000, columns, categories, seed=2)) > 0.88


def grid(values, query):
    table = pd.DataFrame(itertools.product(values, repeat=4), columns=list("abcd"))
    return pd.concat([table.assign(y=table.eval(query))] * 4, ignore_index=True)


@pytest.mark.parametrize("learner", [CompactRules, C45Rules])
@pytest.mark.parametrize(
    ("values", "query"),
    [
        ("pqr", "(a == 'p' and b == 'q') or (c == 'r' and d == 'r')"),
        ("pqrs", "a == 'q' or a == 'r' or (b == 'p' and c == 's')"),
        ("pqr", "(a == 'p' and b == 'p') or (a == 'q' and b == 'q') or c == 'p'"),
        ("pqrs", "a != 'p' and b != 'q'"),
    ],
)
def test_equality_rules_for_a_target_describe_a_table_that_they_can(learner, values, query):
    table = grid(values, query)
    model = learner(label="y", target=True, ops=["=="]).fit(table)
    assert {test.op for rule in model.rules for test in rule.conditions} == {"=="}
    assert accuracy(model, table) == 1
