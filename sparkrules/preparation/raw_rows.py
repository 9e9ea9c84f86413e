"""Rows before binning, as Arrow arrays: a pandas table, a sample, or one batch on an executor."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from sparkrules.binning.binning import Binning
from sparkrules.binning.categories import positions_in, without_negative_zero
from sparkrules.binning.ordered import as_numbers
from sparkrules.counting.block import Block
from sparkrules.errors import TABLE_CHANGED, InputError
from sparkrules.preparation.columns import Columns
from sparkrules.preparation.tally import Tally


@dataclass(frozen=True)
class RawRows:
    """Only rows with a label and a weight over 0."""

    features: Mapping[str, pa.Array]
    labels: np.ndarray
    """Positions among the classes."""
    weights: np.ndarray | None = None
    group_sizes: np.ndarray | None = None
    copies: np.ndarray | None = None

    @staticmethod
    def of(arrays: Mapping[str, pa.Array], columns: Columns, tally: Tally) -> RawRows:
        labels = positions_in(arrays[columns.label], tally.classes)
        if labels.max(initial=0) == len(tally.classes):
            raise InputError(TABLE_CHANGED)
        weights = None if columns.weight is None else as_numbers(arrays[columns.weight])[0].astype(float)
        return RawRows({name: arrays[name] for name in columns.features}, labels, weights)

    @property
    def is_whole(self) -> bool:
        """Only a sample counts copies."""
        return self.copies is None

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, rows: np.ndarray) -> RawRows:
        """Without the weights, which samples do not need."""
        return RawRows({name: values.take(rows) for name, values in self.features.items()}, self.labels[rows])

    def merged(self, copies: np.ndarray) -> RawRows:
        """Each distinct row once. By value, since rows that differ may share a hash."""
        keys = {
            f"c{place}": without_negative_zero(values) for place, values in enumerate(self.features.values())
        }
        table = pa.table({**keys, "label": self.labels, "copies": copies.astype(np.int64)})
        groups = table.group_by([*keys, "label"]).aggregate([("copies", "sum")])
        features = {name: groups[key].combine_chunks() for name, key in zip(self.features, keys, strict=True)}
        return RawRows(features, groups["label"].to_numpy(), copies=np.array(groups["copies_sum"]))

    def encode(self, binning: Binning, scale: float, threads: bool = False) -> Block:
        extras = {} if self.copies is None else {"copies": self.copies}
        if self.weights is not None or self.group_sizes is not None:
            scaled = np.full(len(self), scale) if self.weights is None else self.weights * scale
            extras["weights"] = _fixed_point(scaled)
            if self.group_sizes is not None:
                extras["evidence"] = _fixed_point(scaled / self.group_sizes)
        return Block.of(binning.encode(self.features, self.labels, threads), **extras)


def _fixed_point(weights: np.ndarray) -> np.ndarray:
    return np.maximum(np.rint(weights), 1).astype(np.int64)
