"""Every way to narrow rules by one literal, read from their histograms."""

from __future__ import annotations

import numpy as np

from sparkrules.binning.binning import Binning
from sparkrules.binning.literals import (
    ABOVE,
    AT_MOST,
    IN,
    IS_NULL,
    NOT_IN,
    NOT_NULL,
    Conjunction,
    Literal,
    literal,
    simplify,
)
from sparkrules.compiled import compiled
from sparkrules.learners.rules.best_literal import roundest_in_gap

PARENT, NEW_COLUMN, NEW_OP, NEW_CODE = range(4)


@compiled
def refinements(
    histograms: np.ndarray, offsets: np.ndarray, flags: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The literals that keep some of a rule's rows but not all, and their counts by class.

    In the order of `Candidates`, but of thresholds that divide the rows alike only the first is
    listed. Deep in a search that is a small part of them.
    """
    rules, bins, classes = histograms.shape
    weights = np.zeros((rules, bins), np.int64)
    for rule in range(rules):
        for at in range(bins):
            for slot in range(classes):
                weights[rule, at] += histograms[rule, at, slot]
    room = 2 * np.count_nonzero(weights) + 1
    tests, counts = np.empty((room, 4), np.int64), np.empty((room, classes), np.int64)
    known, under, size = np.empty(classes, np.int64), np.empty(classes, np.int64), 0
    for rule in range(rules):
        total = weights[rule, : offsets[1]].sum()
        for column in range(len(offsets) - 1):
            start, end = offsets[column], offsets[column + 1]
            known[:] = 0
            for at in range(start + 1, end):
                for slot in range(classes if weights[rule, at] else 0):
                    known[slot] += histograms[rule, at, slot]
            for op in range(NOT_NULL + 1):
                is_run, is_rest = op <= ABOVE, op in (ABOVE, NOT_IN)
                first, last = (start, start + 1) if op >= IS_NULL else (start + 1, end - 1)
                if op in (IN, NOT_IN) and not flags[first] >> op & 1:
                    continue
                under[:], is_new = 0, False
                for at in range(first, last):
                    if weights[rule, at]:
                        is_new = True
                        for slot in range(classes):
                            under[slot] = histograms[rule, at, slot] + (under[slot] if is_run else 0)
                    if not (is_new and flags[at] >> op & 1):
                        continue
                    is_new, weight = False, 0
                    for slot in range(classes):
                        count = known[slot] - under[slot] if is_rest else under[slot]
                        counts[size, slot] = known[slot] if op == NOT_NULL else count
                        weight += counts[size, slot]
                    tests[size, PARENT], tests[size, NEW_COLUMN] = rule, column
                    tests[size, NEW_OP], tests[size, NEW_CODE] = op, at - start
                    size += 1 if 0 < weight < total else 0
    return tests[:size], counts[:size]


def literal_at(binning: Binning, column: int, op: int, code: int, histogram: np.ndarray) -> Literal:
    """With the roundest threshold that divides the rows of the column's `histogram` as `code` does."""
    if op in (AT_MOST, ABOVE):
        code = roundest_in_gap(histogram, binning.flags[binning.layout.bins_of(column)], op, code)
    return literal(column, op, () if op in (IS_NULL, NOT_NULL) else (int(code),))


def plain(rule: Conjunction) -> Conjunction:
    """Without implied literals, and a literal for each excluded value, so that its length is its size."""
    if len({test.column for test in rule}) == len(rule):
        return rule
    return tuple(
        part
        for test in simplify(rule)
        for part in (
            [literal(test.column, NOT_IN, (code,)) for code in test.codes] if test.op == NOT_IN else [test]
        )
    )
