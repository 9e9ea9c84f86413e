"""Every candidate literal of one value or threshold, and its coverage from a histogram."""

from __future__ import annotations

import numpy as np

from sparkrules.binning.binning import Binning
from sparkrules.binning.literals import ABOVE, AT_MOST, IN, IS_NULL, NOT_IN, NOT_NULL, Literal, literal


class Candidates:
    """In the user's order of columns, then by operator, then by value."""

    def __init__(self, binning: Binning) -> None:
        offsets = binning.layout.offsets
        op, bins = np.nonzero(binning.flags & (1 << np.arange(NOT_NULL + 1))[:, None])
        column = np.asarray(np.searchsorted(offsets, bins, side="right")) - 1
        order = np.argsort(column, kind="stable")
        self.column, self.op, bins = column[order], op[order], bins[order]
        self.code = bins - offsets[self.column]
        # Each candidate covers one run of bins, less a single bin for `!=`.
        missing, end = offsets[self.column], offsets[self.column + 1]
        is_single = np.isin(self.op, (IN, IS_NULL))
        self._start = np.select([is_single, self.op == ABOVE], [bins, bins + 1], missing + 1)
        self._end = np.where(is_single | (self.op == AT_MOST), bins + 1, end)
        self._negated = np.flatnonzero(self.op == NOT_IN)
        self._excluded = bins[self._negated]

    def __len__(self) -> int:
        return len(self.op)

    def __getitem__(self, index: int) -> Literal:
        op = int(self.op[index])
        return literal(
            int(self.column[index]), op, () if op in (IS_NULL, NOT_NULL) else (int(self.code[index]),)
        )

    def coverage(self, histogram: np.ndarray) -> np.ndarray:
        """From counts by `[..., bin, class]` to counts by `[..., candidate, class]`."""
        # The running sum may wrap around; the differences are right all the same.
        before = np.zeros(
            (*histogram.shape[:-2], histogram.shape[-2] + 1, histogram.shape[-1]), histogram.dtype
        )
        np.cumsum(histogram, axis=-2, out=before[..., 1:, :])
        covered = before.take(self._end, axis=-2) - before.take(self._start, axis=-2)
        covered[..., self._negated, :] -= histogram.take(self._excluded, axis=-2)
        return covered
