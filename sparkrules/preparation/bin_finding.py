"""Finding every column's bins from a sample that is the same for pandas and Spark."""

from __future__ import annotations

from collections.abc import Collection
from typing import Protocol

import numpy as np
import pyarrow as pa

from sparkrules.binning.anchors import Resolution
from sparkrules.binning.binning import ROWS_WORTH_THREADS, Binning, ColumnBins
from sparkrules.binning.categories import fit_categories
from sparkrules.binning.ordered import fit_ordered
from sparkrules.compiled import map_in_threads
from sparkrules.counting.block import Block
from sparkrules.counting.rows import Rows
from sparkrules.counting.sampling import share_out
from sparkrules.preparation.raw_rows import RawRows
from sparkrules.preparation.tally import Tally

_MOST_ROWS, _FEWEST_ROWS, _MOST_VALUES = 250_000, 10_000, 8_000_000
_ATTEMPTS = 3


class Source(Protocol):
    @property
    def tally(self) -> Tally: ...

    def all_rows(self) -> RawRows: ...

    def sample(self, cutoffs: np.ndarray, seed: int) -> RawRows:
        """The distinct rows whose hash is at most their class's cutoff, with their numbers of copies."""

    def encode(self, binning: Binning, merged: bool, whole_sample: Block | None) -> Rows:
        """`whole_sample` is the encoded `all_rows`, where that was the sample."""


def sample_for_bins(source: Source, columns: int, seed: int) -> RawRows:
    """A small table whole. Of a large one equally many rows of each class, so a rare one is all there."""
    sizes = source.tally.rows
    budget = max(min(_MOST_ROWS, _MOST_VALUES // columns), _FEWEST_ROWS)
    if sizes.sum() <= budget:
        return source.all_rows()
    quotas = share_out(budget // 2, sizes)
    rates = quotas / sizes
    for _ in range(_ATTEMPTS):
        cutoffs = np.array([min(int(rate * 2**64) - 2**63, 2**63 - 1) for rate in rates.tolist()])
        sample = source.sample(cutoffs, seed)
        # Copies of a row are drawn together, so a table of few distinct rows needs a higher rate.
        found = np.bincount(sample.labels, minlength=len(sizes))
        short = (found < quotas / 8) & (rates < 1)
        if not short.any():
            break
        rates = np.where(short, np.minimum(rates * quotas / (found + 1), 1), rates)
    return sample


def find_bins(
    sample: RawRows, classes: int, categorical: Collection[str], ops: Collection[str], resolution: Resolution
) -> Binning:
    copies = np.ones(len(sample), np.int64) if sample.copies is None else sample.copies

    def fit(name: str) -> ColumnBins:
        values = sample.features[name]
        if name in categorical or values.type in (pa.string(), pa.bool_()):
            return fit_categories(name, values, sample.labels, copies, ops)
        return fit_ordered(name, values, sample.labels, copies, ops, resolution, not sample.is_whole)

    spread = map_in_threads if len(sample) > ROWS_WORTH_THREADS else map
    return Binning(list(spread(fit, sample.features)), classes, ops)
