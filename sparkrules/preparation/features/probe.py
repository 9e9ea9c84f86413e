"""A few thousand rows on which to try things. The same ones, in the same order, from any engine."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pyarrow as pa

from sparkrules.engine.statistics.sample import share_out
from sparkrules.frames.arrow.arrays import as_numbers
from sparkrules.frames.row_hash import row_hashes
from sparkrules.preparation.raw_rows import RawRows

_ROWS = 4_096
_MOST_CLASSES = 32


class Probe:
    """Distinct rows, equally many of each class as far as it has them."""

    def __init__(self, sample: RawRows, target: int | None, seed: int) -> None:
        hashes = row_hashes([*sample.features.values(), pa.array(sample.labels)], len(sample), ~seed)
        _, rows, copy_of = np.unique(hashes, return_index=True, return_inverse=True)
        labels = sample.labels[rows] if target is None else (sample.labels[rows] == target).astype(int)
        quotas = share_out(_ROWS, np.bincount(labels))
        kept = np.concatenate([np.flatnonzero(labels == at)[:quota] for at, quota in enumerate(quotas)])
        taken = pa.array(rows[kept])
        self.arrays = {name: values.take(taken) for name, values in sample.features.items()}
        self.weights = np.bincount(copy_of, sample.copies)[kept]
        """Whole numbers, so that no sum depends on its order."""
        self.positions = pa.array(np.arange(len(kept)))
        self.members = class_members(labels[kept])
        self._numbers: dict[str, np.ndarray] = {}

    @cached_property
    def class_weights(self) -> np.ndarray:
        """By class and row: the row's weight if it is of the class."""
        return self.members * self.weights

    def numbers(self, name: str) -> np.ndarray:
        if name not in self._numbers:
            self._numbers[name] = as_doubles(self.arrays[name])
        return self._numbers[name]

    def ranks(self, names: Sequence[str]) -> np.ndarray:
        """By column and row."""
        return np.array([centred_ranks(self.numbers(name)) for name in names])


def class_members(labels: np.ndarray) -> np.ndarray:
    """By class and row, for the commonest classes. Of two, one says it all."""
    sizes = np.bincount(labels)
    classes = np.argsort(-sizes, kind="stable")[: min(np.count_nonzero(sizes), _MOST_CLASSES)]
    return labels == classes[len(classes) == 2 :, None]


def as_doubles(values: pa.Array) -> np.ndarray:
    """With NaN where missing."""
    numbers, present = as_numbers(values.cast(pa.int8()) if values.type == pa.bool_() else values)
    return np.where(present, numbers, np.nan)


def centred_ranks(numbers: np.ndarray) -> np.ndarray:
    """The rows below less the rows above. A missing value stands in the middle, at 0."""
    ranks, present = np.zeros(len(numbers)), ~np.isnan(numbers)
    _, places, counts = np.unique(numbers[present], return_inverse=True, return_counts=True)
    ranks[present] = (2 * np.cumsum(counts) - counts - len(places))[places]
    return ranks
