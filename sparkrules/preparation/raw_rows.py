"""Rows before binning, as Arrow arrays: a pandas table, a sample, or one batch on an executor."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from sparkrules.binning.binning import Binning
from sparkrules.core.errors import TABLE_CHANGED, InputError
from sparkrules.engine.block import Block
from sparkrules.frames.arrow.arrays import as_numbers, positions_in
from sparkrules.preparation.class_sizes import ClassSizes
from sparkrules.preparation.columns import FitColumns

GROUP_SIZE = "group_size"


@dataclass(frozen=True)
class RawRows:
    """Only rows with a label and a weight over 0."""

    features: Mapping[str, pa.Array]
    labels: np.ndarray
    """Positions among the classes."""
    weights: np.ndarray | None = None
    group_sizes: np.ndarray | None = None
    multiplicity: np.ndarray | None = None

    @staticmethod
    def of(arrays: Mapping[str, pa.Array], columns: FitColumns, class_sizes: ClassSizes) -> RawRows:
        """`arrays` has the columns under their aliases."""
        alias = columns.aliases
        labels = positions_in(arrays[alias[columns.label]], class_sizes.classes)
        if labels.max(initial=0) == len(class_sizes.classes):
            raise InputError(TABLE_CHANGED)
        weights = (
            None if columns.weight is None else as_numbers(arrays[alias[columns.weight]])[0].astype(float)
        )
        sizes = arrays[GROUP_SIZE].to_numpy() if GROUP_SIZE in arrays else None
        return RawRows({name: arrays[alias[name]] for name in columns.features}, labels, weights, sizes)

    @property
    def is_whole(self) -> bool:
        """Only a sample counts duplicates."""
        return self.multiplicity is None

    @property
    def copies(self) -> np.ndarray:
        """How many of the table's rows each stands for."""
        return np.ones(len(self), np.int64) if self.multiplicity is None else self.multiplicity

    def __len__(self) -> int:
        return len(self.labels)

    def encode(self, binning: Binning, scale: float, threads: bool = False) -> Block:
        extras = {} if self.multiplicity is None else {"multiplicity": self.multiplicity}
        if self.weights is not None or self.group_sizes is not None:
            scaled = np.full(len(self), scale) if self.weights is None else self.weights * scale
            extras["weights"] = _fixed_point(scaled)
            if self.group_sizes is not None:
                extras["effective_weights"] = _fixed_point(scaled / self.group_sizes)
        return Block.of(binning.encode(self.features, self.labels, threads), **extras)


def _fixed_point(weights: np.ndarray) -> np.ndarray:
    return np.maximum(np.rint(weights), 1).astype(np.int64)
