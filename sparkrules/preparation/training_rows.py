"""The columns and rows that a fit reads. They are read for the classes, for a sample, and to encode them."""

from collections.abc import Collection, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparkrules.binning.binning import Binning
from sparkrules.core.errors import TABLE_CHANGED, InputError
from sparkrules.engine.block import Block
from sparkrules.engine.rows import MemoryRows, Rows
from sparkrules.engine.spark.duplicates import merge_duplicates
from sparkrules.engine.spark.jobs import SparkJobs
from sparkrules.engine.spark.rows import SparkRows, SparkStore
from sparkrules.frames.arrow.frame import ArrowFrame
from sparkrules.frames.protocol import Column, Frame
from sparkrules.frames.row_hash import row_hashes
from sparkrules.preparation.class_sizes import MAX_CLASSES, read_class_sizes
from sparkrules.preparation.columns import FitColumns
from sparkrules.preparation.raw_rows import GROUP_SIZE, RawRows
from sparkrules.preparation.spark_encoding import encode_in_spark

_FEW_DUPLICATES = 1.5
"""Rows per distinct row."""


class TrainingRows:
    def __init__(self, frame: Frame, columns: FitColumns, jobs: SparkJobs) -> None:
        self._original, self._columns, self._jobs, self._alias = frame, columns, jobs, columns.aliases
        self._label, self._few_duplicates = self._alias[columns.label], True
        short = frame.select({alias: self._shortened(name) for name, alias in self._alias.items()})
        groups = self._fetch(self._by_class(short), limit=MAX_CLASSES + 2)
        self.class_sizes = read_class_sizes(pa.table(groups), columns)
        self._partitions = pc.max(groups["last_partition"]).as_py() + 1
        is_usable = short.functions.is_present(short.read(self._label)) & (self._weights(short) > 0)
        self._frame = short.select(self._all(short), is_usable)
        if frame.is_remote and jobs.placement.takes_raw(self.class_sizes.rows.sum(), len(self._alias)):
            self._frame = ArrowFrame.of(self._fetch_all())

    def all_rows(self) -> RawRows:
        return RawRows.of(self._fetch_all(), self._columns, self.class_sizes)

    def sample(self, cutoffs: np.ndarray, seed: int) -> RawRows:
        """The distinct rows whose hash is at most their class's cutoff, with their multiplicities."""
        frame, columns = self._frame, replace(self._columns, weight=None, group=None)
        names = list(columns.aliases.values())
        # Classes are told apart by their hashes, which need no quoting and no time zone.
        classes = row_hashes([self.class_sizes.classes], len(cutoffs), 0).tolist()
        cutoff = frame.functions.look_up(
            dict(zip(classes, cutoffs.tolist(), strict=True)), frame.hashes([self._label], 0)
        )
        chosen = frame.select({name: frame.read(name) for name in names}, frame.hashes(names, seed) <= cutoff)
        arrays = self._fetch(chosen.group(self._all(chosen), {"multiplicity": 1}))
        multiplicity = np.array(arrays["multiplicity"])
        self._jobs.rows_fetched += len(multiplicity) * frame.is_remote
        # Duplicates may cost further samples for the bins. Knowing of them spares a futile one later.
        self._few_duplicates &= bool(multiplicity.sum() < _FEW_DUPLICATES * len(multiplicity))
        return replace(RawRows.of(arrays, columns, self.class_sizes), multiplicity=multiplicity)

    def long_texts(self, digests: Mapping[str, Collection[str]]) -> Mapping[str, pa.Array]:
        with self._one_pass(self._original):
            return self._original.long_texts(digests)

    def encode(self, binning: Binning, merged: bool, whole_sample: Block | None) -> Rows:
        """`whole_sample` is the encoded `all_rows`, where that was the sample."""
        frame, columns, jobs, block = self._frame, self._columns, self._jobs, whole_sample
        if columns.group is not None:
            sizes = frame.group_sizes(self._alias[columns.group], self._label)
            frame, block = frame.select({**self._all(frame), GROUP_SIZE: sizes}), None
        if frame.is_remote:
            table = encode_in_spark(frame, columns, self.class_sizes, binning, self._partitions)
            if not jobs.placement.takes_binned(lambda: table.rows, table.format.row_bytes):
                table = merge_duplicates(table) if merged else table
                return SparkRows(SparkStore(table, jobs, keep=True, few_duplicates=self._few_duplicates))
            block = block or SparkStore(table, jobs, keep=False).fetch(()).to_block()
        block = block or RawRows.of(frame.fetch(), columns, self.class_sizes).encode(
            binning, self.class_sizes.scale, threads=True
        )
        return MemoryRows(binning.layout, block.merged() if merged else block).on_all_cores()

    def _shortened(self, name: str) -> Column:
        frame = self._original
        column = frame.read(name, keep_nan=name in self._columns.features)
        if frame.type_of(name) == "binary" and name in self._columns.features:
            return frame.functions.bounded(column)
        is_text = frame.type_of(name) == "string" and name != self._columns.label
        return frame.functions.digested(column) if is_text else column

    def _by_class(self, frame: Frame) -> Frame:
        where, weights = frame.functions.where, self._weights(frame)
        sums, maxima = {"rows": 1}, {"last_partition": frame.partition()}
        if self._columns.weight is not None:
            sums["weightless"], maxima["heaviest"] = where(weights == 0, 1, 0), weights
            sums["invalid"] = where((weights >= 0) & (weights < np.inf), 0, 1)
        return frame.group({"label": frame.read(self._label)}, sums, maxima)

    def _weights(self, frame: Frame) -> Column:
        return (
            1.0
            if self._columns.weight is None
            else frame.numbers(self._alias[self._columns.weight], missing=-1)
        )

    def _all(self, frame: Frame) -> dict[str, Column]:
        return {name: frame.read(name, keep_nan=True) for name in frame.names}

    def _fetch_all(self) -> dict[str, pa.Array]:
        arrays = self._fetch(self._frame)
        if len(arrays[self._label]) != self.class_sizes.rows.sum():
            raise InputError(TABLE_CHANGED)
        self._jobs.rows_fetched += len(arrays[self._label]) * self._frame.is_remote
        return arrays

    def _fetch(self, frame: Frame, limit: int | None = None) -> dict[str, pa.Array]:
        with self._one_pass(frame):
            return frame.fetch(limit)

    def _one_pass(self, frame: Frame) -> AbstractContextManager[None]:
        return self._jobs.one_pass() if frame.is_remote else nullcontext()
