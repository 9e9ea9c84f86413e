"""For one class, the subset of its rules with the lowest description length."""

import numpy as np

from sparkrules.core.compiled import compiled
from sparkrules.engine.block import sums_by
from sparkrules.learners.c45rules.pool import Pool
from sparkrules.search.description_length import exception_bits, rule_bits
from sparkrules.search.trace import Trace

MOST_FOR_EVERY_SUBSET = 10
_NO_GAIN = 1e-9


def cheapest_subset(pool: Pool, label: int, rule_cost: float, trace: Trace) -> list[int]:
    """Positions in the pool. Every subset of a few rules is tried; among more, hill climbing finds one."""
    members = [at for at, found in enumerate(pool.rules) if found.label == label]
    subsets = _Subsets(pool, label, members, rule_cost)
    if len(members) <= MOST_FOR_EVERY_SUBSET:
        bits, kept = subsets.best_of_all()
    else:
        bits, kept = min(subsets.climb(from_all=False), subsets.climb(from_all=True))
    if trace:
        trace.note(
            f"class {trace.class_name(label)} keeps {sum(kept)} of {len(kept)} rules, at {bits:.1f} bits"
        )
        for at, is_kept in zip(members, kept, strict=True):
            rule, _, p, n = pool.rules[at]
            trace.rule("  kept" if is_kept else "  not worth its bits", rule, p, n)
    return [at for at, is_kept in zip(members, kept, strict=True) if is_kept]


class _Subsets:
    def __init__(self, pool: Pool, label: int, members: list[int], rule_cost: float) -> None:
        possible = sum(column.possible_conditions for column in pool.table.binning.columns)
        sizes = (sum(pool.table.binning.widths[one.column] for one in pool.rules[at].rule) for at in members)
        self._costs = [rule_cost * rule_bits(size, possible) for size in sizes]
        self._groups = [pool.groups[at] for at in members]
        self._p = pool.weights * (pool.labels == label)
        self._n = pool.weights - self._p
        self._positives, self._negatives, self._unit = int(self._p.sum()), int(self._n.sum()), pool.table.unit

    def best_of_all(self) -> tuple[float, list[bool]]:
        rules = range(len(self._groups))
        met = np.zeros(len(self._p), np.int64)
        for rule in rules:
            met[self._groups[rule]] |= 1 << rule
        subsets = np.arange(1 << len(rules))
        sets, place = np.unique(met, return_inverse=True)
        covers = (subsets[:, None] & sets) > 0
        p, n = ((covers @ sums_by(place, weights, len(sets))).tolist() for weights in (self._p, self._n))
        kept = (subsets[:, None] >> np.arange(len(rules)) & 1).astype(bool)
        bits = (kept * self._costs).sum(axis=1) + list(map(self._exception_bits, p, n))
        best = int(bits.round(9).argmin())
        return float(bits[best]), kept[best].tolist()

    def climb(self, from_all: bool) -> tuple[float, list[bool]]:
        """Adds or deletes any rule that shortens the description: the best rules in first, the worst out."""
        rules = range(len(self._groups))
        kept, hits = [from_all] * len(rules), np.zeros(len(self._p), np.int32)
        for groups in self._groups if from_all else ():
            hits[groups] += 1
        p, n = int(self._p[hits > 0].sum()), int(self._n[hits > 0].sum())
        exceptions, has_changed = self._exception_bits(p, n), True
        while has_changed:
            has_changed = False
            for rule in reversed(rules) if from_all else rules:
                groups, sign = self._groups[rule], -1 if kept[rule] else 1
                own_p, own_n = _met_by(int(kept[rule]), groups, hits, self._p, self._n)
                counts = p + sign * own_p, n + sign * own_n
                bits = self._exception_bits(*counts)
                if bits + sign * self._costs[rule] < exceptions - _NO_GAIN:
                    hits[groups] += sign
                    (p, n), exceptions, kept[rule], has_changed = counts, bits, not kept[rule], True
        return exceptions + sum(cost for cost, stays in zip(self._costs, kept, strict=True) if stays), kept

    def _exception_bits(self, p: int, n: int) -> float:
        unit, uncovered = self._unit, self._positives + self._negatives - p - n
        return exception_bits((p + n) / unit, uncovered / unit, n / unit, (self._positives - p) / unit, 0.5)


@compiled
def _met_by(
    rules: int, groups: np.ndarray, hits: np.ndarray, p: np.ndarray, n: np.ndarray
) -> tuple[int, int]:
    """The positives and negatives in those of the groups that exactly this many kept rules cover."""
    positives = negatives = 0
    for group in groups:
        if hits[group] == rules:
            positives, negatives = positives + p[group], negatives + n[group]
    return positives, negatives
