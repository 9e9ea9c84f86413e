"""Every way to drop or widen one condition of many rules, from the rows that miss only that condition."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from sparkrules.binning.binning import Binning
from sparkrules.binning.literals import ABOVE, AT_MOST, CODES, COLUMN, LENGTH, OP, pack
from sparkrules.core.compiled import compiled
from sparkrules.engine.rows import Rows
from sparkrules.engine.statistics.near_misses import (
    HOPELESS,
    NearMissCounts,
    errors_by_class,
    near_miss_starts,
)
from sparkrules.search.edits import DROPPED, contested, edited, literal_at
from sparkrules.search.passes import batches
from sparkrules.search.rule_list import Found


class Widenings(NamedTuple):
    """The steps that a batch of rules can take, rule by rule. Counts are of positives and negatives."""

    before: np.ndarray
    after: np.ndarray
    is_drop: np.ndarray
    lengths: np.ndarray
    """Of each step's rule before it."""
    columns: np.ndarray


Choice = Callable[[Widenings], tuple[np.ndarray, Sequence[np.ndarray]]]
"""Which steps are allowed, and keys to sort them by: the lowest is best, and the first key counts most."""


def generalise(
    binning: Binning, rows: Rows, start: Sequence[Found], choose: Choice, thresholds: bool = False
) -> list[Found]:
    """Takes each rule's best step until it has none. A step of all rules is one pass. One condition stays."""
    rules, moving = list(start), list(range(len(start)))
    while moving := [at for at in moving if thresholds or len(rules[at].rule) > 1]:
        stepped: list[Found] = []
        for batch in batches(moving, binning.layout, counts_per_bin=4):
            stepped += _stepped(binning, rows, [rules[at] for at in batch], choose, thresholds)
        moved = {at: found for at, found in zip(moving, stepped, strict=True) if found is not rules[at]}
        rules, moving = [moved.get(at, found) for at, found in enumerate(rules)], list(moved)
    return rules


def _stepped(
    binning: Binning, rows: Rows, batch: list[Found], choose: Choice, thresholds: bool
) -> list[Found]:
    """Each rule after its best step, or itself if it has none."""
    rules, labels = [found.rule for found in batch], [found.label for found in batch]
    losses = errors_by_class([*labels, -1], np.arange(binning.classes))
    histograms, covered, *_ = rows.aggregate(NearMissCounts(rules, losses))
    starts = near_miss_starts(binning.layout, rules)
    packed = pack(rules)
    listed = _widenings(histograms, starts, packed, binning.layout.offsets, binning.flags, thresholds)
    parents, positions, codes = listed[:, :3].T
    p = covered[np.arange(len(rules)), labels]
    before = np.stack([p, covered.sum(axis=1) - p], axis=1)[parents]
    columns = packed[parents, positions, COLUMN]
    steps = Widenings(before, before + listed[:, 3:], codes == DROPPED, packed[parents, -1, LENGTH], columns)

    stepped = list(batch)
    for best in _best_of_each(parents, *choose(steps)):
        parent, position = parents[best], positions[best]
        literal, wider = rules[parent][position], None
        if not steps.is_drop[best]:
            near = histograms[starts[parent, literal.column] : starts[parent, literal.column + 1]]
            wider = literal_at(binning, literal.column, literal.op, int(codes[best]), near)
        stepped[parent] = Found(
            edited(rules[parent], {position: wider}), labels[parent], *steps.after[best].tolist()
        )
    return stepped


def _best_of_each(parents: np.ndarray, is_allowed: np.ndarray, keys: Sequence[np.ndarray]) -> list[int]:
    allowed = np.flatnonzero(is_allowed)
    ranked = allowed[np.lexsort([key[allowed] for key in reversed(keys)])]
    return ranked[np.unique(parents[ranked], return_index=True)[1]].tolist()


@compiled
def _widenings(
    histograms: np.ndarray,
    starts: np.ndarray,
    rules: np.ndarray,
    offsets: np.ndarray,
    flags: np.ndarray,
    thresholds: bool,
) -> np.ndarray:
    """A row per step: rule, position, new threshold, positives gained, negatives gained.

    Later conditions come first. Only the bins that fail a condition are read.
    """
    lengths = rules[:, -1, LENGTH]
    room = lengths.sum() + (2 * len(histograms) if thresholds else 0)
    steps, size = np.empty((room, 5), np.int64), 0
    for rule in range(len(rules)):
        for position in range(lengths[rule] - 1, -1, -1):
            literal = rules[rule, position]
            column, op = literal[COLUMN], literal[OP]
            near = histograms[starts[rule, column] : starts[rule, column + 1]]
            gained = contested(near, rules[rule], column, position, np.int64(HOPELESS))
            if lengths[rule] > 1:
                steps[size] = (rule, position, DROPPED, gained[:, 0].sum(), gained[:, 1].sum())
                size += 1
            if not thresholds or op > ABOVE:
                continue
            p = n = listed_p = 0
            way, end = (1, len(near) - 1) if op == AT_MOST else (-1, 0)
            for code in range(literal[CODES] + way, end, way):
                added = code + (op == ABOVE)
                p, n = p + gained[added, 0], n + gained[added, 1]
                if p > listed_p and flags[offsets[column] + code] >> op & 1:
                    steps[size], listed_p = (rule, position, code, p, n), p
                    size += 1
    return steps[:size]
