"""Pointing out a column that nearly decides the label alone, as a leak does."""

import numpy as np

from sparkrules.binning.binning import Binning
from sparkrules.binning.ordered import OrderedBins
from sparkrules.engine.block import Block
from sparkrules.engine.rows import MemoryRows
from sparkrules.engine.statistics.histograms import Histograms

_FEWEST_ERRORS = 10
_SHARE_OF_ERRORS_LEFT = 0.05
_MOST_COUNTS = 50_000_000


def leak_notes(binning: Binning, sample: Block) -> list[str]:
    """Each column alone predicts its bins' commonest classes, and pays one error for each further branch."""
    offsets = binning.layout.offsets
    rows = MemoryRows(binning.layout, Block.of(sample.codes, multiplicity=sample.multiplicity))
    totals = np.bincount(sample.codes[:, -1], sample.multiplicity)
    errors_without = totals.sum() - totals.max()
    if errors_without < _FEWEST_ERRORS:
        return []
    # With too many classes to count apart, the commonest against the rest shows a leak as well.
    histogram = rows.aggregate(
        Histograms(target=None if offsets[-1] * len(totals) < _MOST_COUNTS else int(totals.argmax()))
    )[0]
    most = histogram.max(axis=1)
    errors = totals.sum() - np.add.reduceat(most, offsets[:-1])
    notes = []
    for position in np.flatnonzero(errors <= _SHARE_OF_ERRORS_LEFT * errors_without).tolist():
        column, bins = binning.columns[position], binning.layout.bins_of(position)
        predictions = histogram[bins][most[bins] > 0].argmax(axis=1)
        is_ordered = isinstance(column, OrderedBins)
        branches = 1 + np.count_nonzero(np.diff(predictions)) if is_ordered else len(predictions)
        if errors[position] + branches - len(totals) <= _SHARE_OF_ERRORS_LEFT * errors_without:
            notes.append(
                f"Column {column.name!r} nearly decides the label alone. "
                "If it is not known at the time of prediction, it is a leak: exclude it."
            )
    return notes
