"""The candidate literals of one value or threshold, and what each covers, read from histograms."""

import numpy as np

from sparkrules.binning.binning import Binning
from sparkrules.binning.literals import ABOVE, IN, IS_NULL, NOT_IN, NOT_NULL, Literal
from sparkrules.core.compiled import compiled

PARENT, NEW_COLUMN, NEW_OP, NEW_CODE = range(4)


class Candidates:
    """Every one, in the order of `list_candidates`."""

    def __init__(self, binning: Binning) -> None:
        self._space = binning.layout.offsets, binning.flags, False
        listed, _ = list_candidates(np.zeros((1, len(binning.flags), 1), np.int64), *self._space)
        _, self.column, self.op, self.code = listed.T

    def __len__(self) -> int:
        return len(self.op)

    def __getitem__(self, index: int) -> Literal:
        op = int(self.op[index])
        return Literal(int(self.column[index]), op, () if op >= IS_NULL else (int(self.code[index]),))

    def coverage(self, histogram: np.ndarray) -> np.ndarray:
        """From counts by `[..., bin, class]` to counts by `[..., candidate, class]`."""
        *outer, bins, classes = histogram.shape
        stacked = np.ascontiguousarray(histogram).reshape(-1, bins, classes)
        return list_candidates(stacked, *self._space)[1].reshape(*outer, len(self), classes)


@compiled
def list_candidates(
    histograms: np.ndarray, offsets: np.ndarray, flags: np.ndarray, dividing_only: bool
) -> tuple[np.ndarray, np.ndarray]:
    """By parent rule, column, operator and value: the literals, and their counts by class.

    `dividing_only` lists those that keep some of the parent's rows but not all, and of thresholds that
    divide the rows alike only the first. Deep in a search that is a small part of them.
    """
    rules, bins, classes = histograms.shape
    weights = np.zeros((rules, bins), np.int64)
    for rule in range(rules):
        for at in range(bins):
            for slot in range(classes):
                weights[rule, at] += histograms[rule, at, slot]
    room = 2 * (np.count_nonzero(weights) if dividing_only else weights.size) + 1
    listed, counts = np.empty((room, 4), np.int64), np.empty((room, classes), np.int64)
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
                    if weights[rule, at] or not dividing_only:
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
                    listed[size, PARENT], listed[size, NEW_COLUMN] = rule, column
                    listed[size, NEW_OP], listed[size, NEW_CODE] = op, at - start
                    size += 1 if 0 < weight < total or not dividing_only else 0
    return listed[:size], counts[:size]
