"""A table in Spark. It is read for the tally, for the sample, and to encode it."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import cached_property

import numpy as np
import pyarrow as pa
from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from sparkrules.binning.binning import Binning
from sparkrules.counting.block import Block
from sparkrules.counting.memory_rows import MemoryRows
from sparkrules.counting.rows import Rows
from sparkrules.counting.spark.cells import SCHEMA, CellFormat, CellTable
from sparkrules.counting.spark.copies import merge_copies
from sparkrules.counting.spark.jobs import SparkJobs
from sparkrules.counting.spark.rows import SparkRows
from sparkrules.counting.spark.store import SparkStore
from sparkrules.counting.threaded_rows import on_all_cores
from sparkrules.errors import TABLE_CHANGED, InputError
from sparkrules.preparation.arrow_source import ArrowSource
from sparkrules.preparation.bundles import Bundles
from sparkrules.preparation.columns import Columns
from sparkrules.preparation.encoder import GROUP_SIZE, Encoder, by_name
from sparkrules.preparation.long_texts import digested_sql, texts_among
from sparkrules.preparation.raw_rows import RawRows
from sparkrules.preparation.row_hash import row_hash_sql, row_hashes
from sparkrules.preparation.tally import MAX_CLASSES, Tally, read_tally
from sparkrules.tables.collect import collect_arrow
from sparkrules.tables.frames import padded_columns, spark_column, spark_types, standardize
from sparkrules.tables.mapping import map_batches
from sparkrules.tables.types import FLOATS

_RAW_VALUE_BYTES = 16
_MOST_RAW_ROWS, _MOST_RAW_VALUES = 400_000, 8_000_000
"""Whatever the limit, since a text may take four times the usual bytes."""
_VALUES_PER_TASK = 8_000_000
_FEWEST_TASKS = 8
_FEW_COPIES = 1.5
"""Rows per distinct row."""


class SparkSource:
    def __init__(self, frame: DataFrame, columns: Columns, jobs: SparkJobs) -> None:
        self._columns, self._jobs = columns, jobs
        types = spark_types(frame)
        # Plain names, since `mapInArrow` fails on a dot; plain strings, since a collation changes equality.
        self._alias = {name: f"c{position}" for position, name in enumerate(columns.all)}
        self._types = {alias: types[name] for name, alias in self._alias.items()}
        selected = [spark_column(name) for name in columns.all]
        self._padded = padded_columns(frame)
        self._whole = frame.select(*selected).toDF(*self._types)
        self._frame = self._whole.selectExpr(
            *(f"{self._short(name)} AS {self._alias[name]}" for name in columns.all)
        )
        self._label = self._alias[columns.label]
        self._weight = "1D" if columns.weight is None else f"double({self._alias[columns.weight]})"
        self._few_copies = True

    @cached_property
    def tally(self) -> Tally:
        table = self._by_class
        return read_tally(table.set_column(0, "label", standardize(table["label"])), self._columns)

    @cached_property
    def _by_class(self) -> pa.Table:
        rows = self._frame.selectExpr(
            f"{self._label} AS label", f"{self._weight} AS w", "spark_partition_id() AS part"
        )
        groups = rows.groupBy("label").agg(
            F.expr("count(*) AS rows"),
            F.expr("count_if(w = 0) AS weightless"),
            F.expr("count_if(w IS NULL OR w < 0 OR w >= double('Infinity')) AS invalid"),
            F.expr("max(w) AS heaviest"),
            F.expr("max(part) AS last_part"),
        )
        return self._collect(groups.limit(MAX_CLASSES + 2))

    def on_driver_if_small(self) -> SparkSource | ArrowSource:
        rows = self.tally.rows.sum()
        most_values = min(self._jobs.limit_bytes / _RAW_VALUE_BYTES, _MOST_RAW_VALUES)
        if rows > _MOST_RAW_ROWS or rows * len(self._alias) > most_values:
            return self
        source = ArrowSource(by_name(self._fetch(self._usable), self._alias), self._columns, self.long_texts)
        if not np.array_equal(source.tally.rows, self.tally.rows):
            raise InputError(TABLE_CHANGED)
        source.tally = replace(source.tally, notes=self.tally.notes)
        return source

    def all_rows(self) -> RawRows:
        table = self._fetch(self._usable)
        if table.num_rows != self.tally.rows.sum():
            raise InputError(TABLE_CHANGED)
        return RawRows.of(by_name(table, self._alias), self._columns, self.tally)

    def sample(self, cutoffs: np.ndarray, seed: int) -> RawRows:
        columns = replace(self._columns, weight=None, group=None)
        alias = {name: self._alias[name] for name in columns.all}
        hashed = F.expr(row_hash_sql({name: self._types[name] for name in alias.values()}, seed))
        # Classes are told apart by their hashes, which need no quoting and no time zone.
        class_hash = row_hash_sql({self._label: self._types[self._label]}, 0)
        pairs = zip(row_hashes([self.tally.classes], len(cutoffs), 0), cutoffs, strict=True)
        by_cutoff: dict[int, list[str]] = {}
        for key, cutoff in pairs:
            by_cutoff.setdefault(cutoff, []).append(f"{key}L")
        cases = " ".join(
            f"WHEN {class_hash} IN ({', '.join(keys)}) THEN {cutoff}L" for cutoff, keys in by_cutoff.items()
        )
        chosen = self._usable.where(hashed <= F.expr(f"CASE {cases} END"))
        table = self._fetch(chosen.groupBy(*alias.values()).count())
        copies = table["count"].to_numpy()
        # Copies may cost further samples for the bins. Knowing of them spares a futile one later.
        self._few_copies &= bool(copies.sum() < _FEW_COPIES * len(copies))
        return RawRows.of(by_name(table, alias), columns, self.tally).merged(copies)

    def long_texts(self, digests: Mapping[str, Collection[str]]) -> dict[str, pa.Array]:
        texts = (
            f"IF({self._short(name)} IN ({', '.join(map(repr, wanted))}), {self._plain(name)}, NULL)"
            for name, wanted in digests.items()
        )
        stacked = self._whole.selectExpr(f"explode(array({', '.join(texts)})) AS text")
        found = standardize(self._collect(stacked.where("text IS NOT NULL").distinct())["text"])
        return {name: texts_among(found, wanted) for name, wanted in digests.items()}

    def encode(self, binning: Binning, merged: bool, whole_sample: Block | None) -> Rows:
        table = self._encoded(binning)
        if table.rows * table.format.row_bytes <= self._jobs.limit_bytes:
            block = whole_sample if self._columns.group is None else None  # A sample lacks the groups' sizes.
            block = block or SparkStore(table, self._jobs, keep=False).fetch(()).to_block()
            return on_all_cores(MemoryRows(binning.layout, block.merged() if merged else block))
        table = merge_copies(table) if merged else table
        return SparkRows(SparkStore(table, self._jobs, keep=True, few_copies=self._few_copies))

    def _encoded(self, binning: Binning) -> CellTable:
        columns, rows, frame = self._columns, int(self.tally.rows.sum()), self._usable
        # Every Python task has a fixed cost, paid again in each pass.
        most_tasks = max(_FEWEST_TASKS, math.ceil(rows * len(self._alias) / _VALUES_PER_TASK))
        partitions = min(int(self._by_class["last_part"].to_numpy().max()) + 1, most_tasks)
        extras: tuple[str, ...] = () if columns.weight is None else ("weights",)
        if columns.group is not None:
            frame = frame.withColumn(GROUP_SIZE, self._group_size(self._alias[columns.group]))
            extras, partitions = ("weights", "evidence"), most_tasks
        bundles, cells = Bundles(spark_types(frame)), CellFormat(binning.layout, extras)
        encoder = Encoder(bundles, self._alias, columns, self.tally, binning, cells)
        frame = frame.selectExpr(*bundles.expressions()).coalesce(most_tasks)
        return CellTable(map_batches(frame, encoder.encode, SCHEMA), cells, rows, partitions)

    def _group_size(self, group: str) -> Column:
        # Rows without a group are spread out, or one task would get them all.
        spread = F.when(F.isnull(group), F.xxhash64(*self._alias.values()))
        size = F.count("*").over(Window.partitionBy(group, self._label, spread))
        return F.when(F.isnull(group), 1).otherwise(size)

    @cached_property
    def _usable(self) -> DataFrame:
        return self._frame.where(f"{self._label} IS NOT NULL AND {self._weight} > 0")

    def _plain(self, name: str) -> str:
        alias = self._alias[name]
        if self._types[alias] == "string":
            return f"rtrim(CAST({alias} AS STRING))" if name in self._padded else f"CAST({alias} AS STRING)"
        if self._types[alias] in FLOATS and name not in self._columns.features:
            return f"IF(isnan({alias}), NULL, {alias})"
        return alias

    def _short(self, name: str) -> str:
        is_text = self._types[self._alias[name]] == "string" and name != self._columns.label
        return digested_sql(self._plain(name)) if is_text else self._plain(name)

    def _fetch(self, frame: DataFrame) -> pa.Table:
        table = self._collect(frame)
        self._jobs.rows_fetched += table.num_rows
        return table

    def _collect(self, frame: DataFrame) -> pa.Table:
        with self._jobs.one_pass():
            return collect_arrow(frame)
