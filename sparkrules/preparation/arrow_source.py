"""A table in the driver's memory: a pandas frame, or a Spark one small enough to collect."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from sparkrules.binning.binning import Binning
from sparkrules.binning.categories import without_negative_zero
from sparkrules.binning.ordered import as_numbers
from sparkrules.counting.block import Block
from sparkrules.counting.memory_rows import MemoryRows
from sparkrules.counting.rows import Rows
from sparkrules.counting.threaded_rows import on_all_cores
from sparkrules.preparation.columns import Columns
from sparkrules.preparation.raw_rows import RawRows
from sparkrules.preparation.row_hash import row_hashes
from sparkrules.preparation.tally import Tally, read_tally


class ArrowSource:
    def __init__(
        self, arrays: Mapping[str, pa.Array], columns: Columns, long_texts: Callable[..., Any]
    ) -> None:
        """`arrays` holds long texts as digests, and `long_texts` finds them again."""
        self._arrays, self._columns, self.long_texts = arrays, columns, long_texts
        self._weights = np.ones(len(arrays[columns.label]))
        if columns.weight is not None:
            numbers, present = as_numbers(arrays[columns.weight])
            self._weights = np.where(present, numbers, np.nan)

    @cached_property
    def tally(self) -> Tally:
        labels = without_negative_zero(self._arrays[self._columns.label]).dictionary_encode("encode")
        label_of_row, count = labels.indices.to_numpy(), len(labels.dictionary)
        valid = (self._weights >= 0) & (self._weights < np.inf)
        labelled = self._arrays[self._columns.label].is_valid().to_numpy(zero_copy_only=False)
        groups = {
            "label": labels.dictionary,
            "rows": np.bincount(label_of_row, minlength=count),
            "weightless": np.bincount(label_of_row[self._weights == 0], minlength=count),
            "invalid": np.bincount(label_of_row[~valid], minlength=count),
            "heaviest": np.full(count, self._weights[valid & labelled].max(initial=0)),
        }
        return read_tally(pa.table(groups), self._columns)

    def all_rows(self) -> RawRows:
        return self._rows

    def sample(self, cutoffs: np.ndarray, seed: int) -> RawRows:
        rows = self._rows
        hashes = row_hashes([*rows.features.values(), self.tally.classes.take(rows.labels)], len(rows), seed)
        chosen = np.flatnonzero(hashes <= cutoffs[rows.labels])
        return rows.take(chosen).merged(np.ones(len(chosen)))

    def encode(self, binning: Binning, merged: bool, whole_sample: Block | None) -> Rows:
        block = whole_sample or self._rows.encode(binning, self.tally.scale, threads=True)
        return on_all_cores(MemoryRows(binning.layout, block.merged() if merged else block))

    @cached_property
    def _rows(self) -> RawRows:
        arrays, columns = self._arrays, self._columns
        if self.tally.rows.sum() < len(self._weights):
            used = pa.array(
                arrays[columns.label].is_valid().to_numpy(zero_copy_only=False) & (self._weights > 0)
            )
            arrays = {name: values.filter(used) for name, values in arrays.items()}
        rows = RawRows.of(arrays, columns, self.tally)
        if columns.group is None:
            return rows
        return replace(rows, group_sizes=_group_sizes(arrays[columns.group], rows.labels))


def _group_sizes(groups: pa.Array, labels: np.ndarray) -> np.ndarray:
    """Per row, the rows that share its group and class. A row without a group stands alone."""
    numbers = (
        without_negative_zero(groups).dictionary_encode().indices.fill_null(-1).to_numpy().astype(np.int64)
    )
    _, pair_of_row, sizes = np.unique(
        numbers * (labels.max() + 1) + labels, return_inverse=True, return_counts=True
    )
    return np.where(numbers < 0, 1, sizes[pair_of_row])
