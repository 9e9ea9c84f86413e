from functools import partial

import numpy as np
import pandas as pd
import pytest

from sparkrules import CN2, C45Rules, SequentialCovering
from sparkrules.binning.candidates import Candidates, list_candidates
from sparkrules.binning.edges import Resolution
from sparkrules.binning.literals import ABOVE, Literal
from sparkrules.engine.statistics.histograms import Histograms
from sparkrules.engine.statistics.near_misses import NearMissCounts
from sparkrules.learners.covering.pruning import reduced_error
from sparkrules.preparation.binned_table import binned_table
from sparkrules.search import passes
from sparkrules.search.rule_list import Found
from sparkrules.search.trace import Trace

QUIET = {"label": "y", "progress": False}


def binned(df, **options):
    return binned_table(df, CN2(**QUIET, **options), Resolution(), True)


def mixed(rows=600):
    rng = np.random.default_rng(0)
    df = pd.DataFrame(rng.integers(0, 12, (rows, 4)), columns=list("abcd"))
    y = np.digitize(df.a + df.b + df.c + rng.normal(0, 2, rows), [13, 20])
    return df.assign(c=df.c.where(df.d > 1), d=df.d.astype(str).where(df.a != 3), y=y)


@pytest.mark.parametrize("ops", [None, ["<", ">", "!="], [">=", "==", "is null"]], ids=str)
def test_refinements_are_the_candidates_that_divide_a_rules_rows(ops):
    with binned(mixed(80), ops=ops) as table:
        binning, candidates = table.binning, Candidates(table.binning)
        histograms = table.rows.aggregate(Histograms([(), (Literal(0, ABOVE, (7,)),)]))
    tests, counts = list_candidates(histograms, binning.layout.offsets, binning.flags, True)
    for parent, histogram in enumerate(histograms):
        total = histogram[: binning.layout.offsets[1]].sum()
        listed = zip(
            candidates.column, candidates.op, candidates.code, candidates.coverage(histogram), strict=True
        )
        expected = {(c, op, code): tuple(row) for c, op, code, row in listed if 0 < row.sum() < total}
        own = tests[:, 0] == parent
        found = {tuple(test[1:]): tuple(row) for test, row in zip(tests[own], counts[own], strict=True)}
        assert found.items() <= expected.items()
        assert {(key[0], row) for key, row in found.items()} == {
            (key[0], row) for key, row in expected.items()
        }


@pytest.mark.parametrize("useless", range(3))
def test_reduced_error_pruning_drops_a_condition_from_any_position(useless):
    flags = np.array(list(np.ndindex(2, 2, 2)) * 5)
    df = pd.DataFrame(flags).assign(y=np.delete(flags, useless, axis=1).all(axis=1))
    rule = tuple(Literal(column, ABOVE, (1,)) for column in range(3))
    with binned(df) as table:
        pruned = reduced_error(table, table.rows, Found(rule, 1, 5, 0))
    assert pruned == Found(rule[:useless] + rule[useless + 1 :], 1, 10, 0)


def questions(monkeypatch, statistic, learner):
    """The rules in each such statistic that the search asks for. On Spark each is one pass."""
    calls, run = [], statistic.run

    def counted(self, rows):
        calls.append(self.rules)
        return run(self, rows)

    with binned_table(mixed(), learner, Resolution(), True) as table:
        monkeypatch.setattr(statistic, "run", counted)
        learner.learn(table, Trace(table))
    return calls


def test_a_step_of_the_beam_is_one_question(monkeypatch):
    learner = CN2(**QUIET, beam_width=6, max_rules=1, max_conditions=2, evidence=0)
    assert list(map(len, questions(monkeypatch, Histograms, learner))) == [1, 6]


def test_a_step_of_all_seeds_is_one_question(monkeypatch):
    learner = SequentialCovering(**QUIET, search="bottom-up", seeds=40, target=0, max_rules=1, evidence=0)
    sizes = list(map(len, questions(monkeypatch, NearMissCounts, learner)))
    assert sizes[0] > 20 > len(sizes)
    assert sizes == sorted(sizes, reverse=True)


def test_a_level_of_the_tree_is_one_question(monkeypatch):
    levels = [
        line for line in C45Rules(**QUIET, trace=True).fit(mixed()).training.trace if line.startswith("level")
    ]
    calls = questions(monkeypatch, Histograms, C45Rules(**QUIET))
    assert len(calls) == len(levels) < sum(map(len, calls)) / 3


def test_a_wider_beam_costs_no_more_spark_passes(spark, count_jobs):
    df = spark.createDataFrame(mixed()[["a", "b", "y"]]).coalesce(1)
    options = {"max_rules": 1, "max_conditions": 2, "evidence": 0, "collect_limit_mb": 0}
    fits = (partial(CN2(**QUIET, beam_width=width, **options).fit, df) for width in (1, 20))
    (_, narrow), (_, wide) = map(count_jobs, fits)
    assert narrow == wide > 0


@pytest.mark.parametrize(
    "learner",
    [
        CN2(**QUIET),
        C45Rules(**QUIET),
        SequentialCovering(**QUIET, search="bottom-up"),
        SequentialCovering(**QUIET, search="exhaustive", max_conditions=2),
    ],
    ids=["cn2", "c45rules", "bottom-up", "exhaustive"],
)
def test_small_batches_change_no_rule(monkeypatch, learner):
    whole = learner.fit(mixed())
    monkeypatch.setattr(passes, "ANSWER_BYTES", 4000)
    assert learner.fit(mixed()) == whole


def test_a_rule_reached_in_two_batches_takes_one_place_in_the_beam(monkeypatch):
    learner = CN2(**QUIET, trace=True)
    whole = learner.fit(mixed()).training.trace
    monkeypatch.setattr(passes, "ANSWER_BYTES", 1)
    assert learner.fit(mixed()).training.trace == whole
