"""Three reasons to make a rule more general: validation rows, pessimistic error, and lack of evidence."""

from __future__ import annotations

from collections.abc import Sequence
from statistics import NormalDist

import numpy as np

from sparkrules import measures
from sparkrules.counting.rows import Rows
from sparkrules.learners.parts.judge import Found, Judge
from sparkrules.learners.parts.significance import is_evident
from sparkrules.learners.parts.widenings import DROPPED, Widenings, generalise
from sparkrules.preparation.binned_table import BinnedTable

_Z_SCALE = 0.6925 / NormalDist().inv_cdf(0.75)
"""C4.5 interpolates its normal deviates from a short table, and takes 0.6925 at the usual confidence."""


def reduced_error(table: BinnedTable, validation: Rows, found: Found) -> Found:
    """Drops conditions, from any position, while the rule does better on the validation rows.

    As ever, of two rules equally accurate the better covers more.
    """

    def value(counts: np.ndarray) -> np.ndarray:
        return measures.merit(measures.pruning_value, measures.Coverage(counts, counts, 0))

    def choose(steps: Widenings) -> tuple[np.ndarray, list[np.ndarray]]:
        after, before = value(steps.counts), value(steps.before)
        gained = steps.counts[:, 0] - steps.before[:, 0]
        return (after >= before) & (gained > 0), [-after, -gained]

    return generalise(table.binning, validation, [found], choose)[0]


def pessimistic_error(covered: measures.Numbers, wrong: measures.Numbers, confidence: float) -> np.ndarray:
    """The upper confidence limit of an error rate."""
    z = _Z_SCALE * NormalDist().inv_cdf(1 - confidence)
    covered = np.maximum(covered, 1e-9)
    f = np.minimum(wrong + 0.5, covered)
    limit = (f + z**2 / 2 + z * np.sqrt(f * (1 - f / covered) + z**2 / 4)) / (covered + z**2)
    return np.where(wrong == 0, 1 - confidence ** (1 / covered), limit)


def pessimistically(
    table: BinnedTable, rules: Sequence[Found], confidence: float, evidence: float
) -> list[Found]:
    """Drops each rule's best condition while that does not raise its pessimistic error.

    So goes one that lacks evidence, and in a rule that is too long the one least needed.
    """
    longest = table.options.max_conditions or np.inf

    def error(counts: np.ndarray) -> np.ndarray:
        return pessimistic_error(counts.sum(axis=1) / table.unit, counts[:, 1] / table.unit, confidence)

    def choose(steps: Widenings) -> tuple[np.ndarray, list[np.ndarray]]:
        after = error(steps.counts)
        is_spare = (after <= error(steps.before)) | (steps.lengths > longest)
        if evidence:
            counts = (*steps.before.T.copy(), *steps.counts.T.copy())
            is_spare |= ~is_evident(*counts, table.unit, np.full(len(after), evidence, float))
        return is_spare, [after]

    return generalise(table.binning, table.rows, rules, choose)


def widened(rows: Rows, judge: Judge, rules: Sequence[Found], prior: np.ndarray) -> list[Found]:
    """Drops or widens conditions while the rule stays acceptable, and gets better or not evidently worse.

    `judge` and `prior` are of the rules' one class.
    """

    def choose(steps: Widenings) -> tuple[np.ndarray, list[np.ndarray]]:
        after, before = judge.tallies(steps.counts), judge.tallies(steps.before)
        scores, margin = judge.scores(after, prior), after.p - after.n
        is_no_loss = ~judge.is_worth(before, after) & (margin >= before.p - before.n)
        is_better = scores > judge.scores(before, prior)
        keys = [~is_better, np.where(is_better, -scores, 0), -margin, steps.codes != DROPPED]
        return judge.is_accurate(after) & (is_better | is_no_loss), keys

    return generalise(judge.table.binning, rows, rules, choose, thresholds=True)
