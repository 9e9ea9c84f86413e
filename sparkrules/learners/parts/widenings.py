"""Every way to drop or widen one condition of many rules, from the rows that miss only that condition."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from sparkrules.binning.binning import Binning
from sparkrules.binning.literals import ABOVE, AT_MOST
from sparkrules.compiled import compiled
from sparkrules.counting.near_misses import GAINED, HOPELESS, near_miss_starts
from sparkrules.counting.rows import Rows
from sparkrules.learners.literal_rows import CODES, COLUMN, OP, as_rows, meets
from sparkrules.learners.parts.batches import batches
from sparkrules.learners.parts.judge import Found
from sparkrules.learners.parts.refinements import literal_at

DROPPED = -1
"""In place of a new threshold."""


class Widenings(NamedTuple):
    """The steps that a batch of rules can take, rule by rule. Counts are of positives and negatives."""

    parents: np.ndarray
    positions: np.ndarray
    codes: np.ndarray
    counts: np.ndarray
    before: np.ndarray
    """The counts of each step's rule as it stands."""
    lengths: np.ndarray
    """Of each step's rule as it stands."""


Choice = Callable[[Widenings], tuple[np.ndarray, Sequence[np.ndarray]]]
"""Which steps are allowed, and keys to sort them by: the lowest is best, and the first key counts most."""


def generalise(
    binning: Binning, rows: Rows, start: Sequence[Found], choose: Choice, thresholds: bool = False
) -> list[Found]:
    """Takes each rule's best step until it has none. A step of all rules is one pass. One condition stays."""
    rules, moving = list(start), list(range(len(start)))
    while moving := [at for at in moving if len(rules[at].rule) > (0 if thresholds else 1)]:
        moved = []
        for batch in batches(len(moving), binning.layout, counts_per_bin=4):
            places = moving[batch]
            for place, wider in _step(
                binning, rows, [rules[at] for at in places], choose, thresholds
            ).items():
                rules[places[place]] = wider
                moved.append(places[place])
        moving = moved
    return rules


def _step(
    binning: Binning, rows: Rows, batch: list[Found], choose: Choice, thresholds: bool
) -> dict[int, Found]:
    rules, labels = [found.rule for found in batch], [found.label for found in batch]
    histograms, covered, _ = rows.count_near_misses(rules, labels)
    starts = near_miss_starts(binning.layout, rules)
    tests, lengths = as_rows(rules, max(map(len, rules)))
    listed = _widenings(histograms, starts, tests, lengths, binning.layout.offsets, binning.flags, thresholds)
    parents, p = listed[:, 0], covered[np.arange(len(rules)), labels]
    before = np.stack([p, covered.sum(axis=1) - p], axis=1)[parents]
    steps = Widenings(parents, listed[:, 1], listed[:, 2], listed[:, 3:], before, lengths[parents])

    is_allowed, keys = choose(steps)
    allowed = np.flatnonzero(is_allowed)
    ranked = allowed[np.lexsort([key[allowed] for key in reversed(keys)])]
    best = ranked[np.unique(parents[ranked], return_index=True)[1]]
    wider = {}
    for parent, position, code, *counts in listed[best].tolist():
        rule, test = list(rules[parent]), rules[parent][position]
        if code == DROPPED:
            del rule[position]
        else:
            near = histograms[starts[parent, test.column] : starts[parent, test.column + 1]]
            rule[position] = literal_at(binning, test.column, test.op, code, near)
        wider[parent] = Found(tuple(rule), labels[parent], *counts)
    return wider


@compiled
def _widenings(
    histograms: np.ndarray,
    starts: np.ndarray,
    rules: np.ndarray,
    lengths: np.ndarray,
    offsets: np.ndarray,
    flags: np.ndarray,
    thresholds: bool,
) -> np.ndarray:
    """A row per step: rule, position, new threshold, positives, negatives. Later conditions come first."""
    room = lengths.sum() + (2 * len(histograms) if thresholds else 0)
    steps, size = np.empty((room, 5), np.int64), 0
    for rule in range(len(rules)):
        for position in range(lengths[rule] - 1, -1, -1):
            test = rules[rule, position]
            column, op = test[COLUMN], test[OP]
            near = histograms[starts[rule, column] : starts[rule, column + 1]]
            counted = np.ones(len(near), np.bool_)
            for other in range(lengths[rule]):
                if other != position and rules[rule, other, COLUMN] == column:
                    for code in range(len(near)):
                        counted[code] &= meets(rules[rule, other], code)
            p = n = all_p = all_n = 0
            for code in range(len(near)):
                if counted[code] and near[code, GAINED] | near[code, HOPELESS]:
                    all_p, all_n = all_p + near[code, GAINED], all_n + near[code, HOPELESS]
                    if meets(test, code):
                        p, n = p + near[code, GAINED], n + near[code, HOPELESS]
            if lengths[rule] > 1:
                steps[size] = (rule, position, DROPPED, all_p, all_n)
                size += 1
            if not thresholds or op > ABOVE:
                continue
            way, listed_p = 1 if op == AT_MOST else -1, p
            for code in range(test[CODES] + way, len(near) - 1 if op == AT_MOST else 0, way):
                added = code + (op == ABOVE)
                if counted[added]:
                    p, n = p + near[added, GAINED], n + near[added, HOPELESS]
                if p > listed_p and flags[offsets[column] + code] >> op & 1:
                    steps[size], listed_p = (rule, position, code, p, n), p
                    size += 1
    return steps[:size]
