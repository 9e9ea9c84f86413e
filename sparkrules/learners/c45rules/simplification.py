"""Each leaf's rule, without the conditions that its pessimistic error does not need."""

from collections.abc import Sequence
from itertools import compress
from statistics import NormalDist

import numpy as np

from sparkrules.core.measures import Numbers
from sparkrules.preparation.binned_table import BinnedTable
from sparkrules.search.rule_list import Found
from sparkrules.search.significance import is_significant_gain, search_penalties
from sparkrules.search.trace import Trace
from sparkrules.search.widenings import Widenings, generalise

_Z_SCALE = 0.6925 / NormalDist().inv_cdf(0.75)
"""C4.5 interpolates its normal deviates from a short table, and takes 0.6925 at the usual confidence."""


def simplified(
    table: BinnedTable, trace: Trace, leaves: Sequence[Found], confidence: float, evidence: float
) -> list[Found]:
    """Without duplicates, the lowest pessimistic error first.

    A condition also goes if it lacks evidence, and from a rule that is too long the one least needed.
    """
    table.progress.stage(f"simplifying {len(leaves)} rules")
    longest = table.options.max_conditions or np.inf
    penalties = search_penalties(table.binning)

    def error(p: Numbers, n: Numbers) -> Numbers:
        return pessimistic_error((p + n) / table.unit, n / table.unit, confidence)

    def choose(steps: Widenings) -> tuple[np.ndarray, list[np.ndarray]]:
        after = error(*steps.after.T)
        is_spare = (after <= error(*steps.before.T)) | (steps.lengths > longest)
        if evidence:
            is_spare |= ~is_significant_gain(
                steps.before.T, steps.after.T, table.unit, evidence, penalties[steps.columns]
            )
        return is_spare, [after]

    distinct: dict[tuple[frozenset, int], Found] = {}
    for leaf, found in zip(leaves, generalise(table.binning, table.rows, leaves, choose), strict=True):
        if trace and found != leaf:
            trace.rule(f"{trace.words(leaf.rule)} is pruned to", found.rule, found.p, found.n)
        if found.p + found.n >= table.min_weight:
            distinct.setdefault((frozenset(found.rule), found.label), found)
    rules = list(distinct.values())
    if evidence and rules:
        rules = list(compress(rules, _stands_out(table, rules, evidence, penalties)))
    return sorted(rules, key=lambda found: float(error(found.p, found.n)))


def _stands_out(table: BinnedTable, rules: list[Found], evidence: float, penalties: np.ndarray) -> np.ndarray:
    """A rule's last condition is never dropped, so it is tested here, against the whole table."""
    p, n, label = np.array([(found.p, found.n, found.label) for found in rules]).T
    wide = table.totals[label], table.totals.sum() - table.totals[label]
    first = penalties[[found.rule[0].column for found in rules]]
    return is_significant_gain((p, n), wide, table.unit, evidence, first) | [
        len(found.rule) > 1 for found in rules
    ]


def pessimistic_error(covered: Numbers, wrong: Numbers, confidence: float) -> np.ndarray:
    """The upper confidence limit of an error rate."""
    z = _Z_SCALE * NormalDist().inv_cdf(1 - confidence)
    covered = np.maximum(covered, 1e-9)
    f = np.minimum(wrong + 0.5, covered)
    limit = (f + z**2 / 2 + z * np.sqrt(f * (1 - f / covered) + z**2 / 4)) / (covered + z**2)
    return np.where(wrong == 0, 1 - confidence ** (1 / covered), limit)
