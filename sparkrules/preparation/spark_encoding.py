"""Turning the user's rows into packed codes, on Spark's executors."""

import math
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from sparkrules.binning.binning import Binning
from sparkrules.engine.spark.packing import SCHEMA, PackedFormat, PackedTable
from sparkrules.frames.arrow.arrays import standardize
from sparkrules.frames.spark.mapping import Batches, map_batches
from sparkrules.frames.spark.schema import spark_types
from sparkrules.preparation.class_sizes import ClassSizes
from sparkrules.preparation.columns import FitColumns
from sparkrules.preparation.packed_columns import PackedColumns
from sparkrules.preparation.raw_rows import RawRows

_BYTES_PER_ENCODING = 8 * 2**20
_VALUES_PER_TASK = 8_000_000
_FEWEST_TASKS = 8


def encode_in_spark(
    frame: Any, columns: FitColumns, class_sizes: ClassSizes, binning: Binning, partitions: int
) -> PackedTable:
    """`frame` is a `SparkFrame`, whose module the executors need not import."""
    rows = int(class_sizes.rows.sum())
    # Every Python task has a fixed cost, paid again in each pass.
    most_tasks = max(_FEWEST_TASKS, math.ceil(rows * len(columns.all) / _VALUES_PER_TASK))
    extras: tuple[str, ...] = () if columns.weight is None else ("weights",)
    if columns.group is not None:
        extras, partitions = ("weights", "effective_weights"), most_tasks
    packing, row_format = PackedColumns(spark_types(frame.df)), PackedFormat(binning.layout, extras)

    def encode(batches: Batches) -> Batches:
        for table in map(packing.unpack, _regrouped(batches)):
            raw = RawRows.of(
                {name: standardize(values) for name, values in table.items()}, columns, class_sizes
            )
            yield from row_format.write(raw.encode(binning, class_sizes.scale))

    packed = frame.df.selectExpr(*packing.expressions()).coalesce(most_tasks)
    return PackedTable(map_batches(packed, encode, SCHEMA), row_format, rows, min(partitions, most_tasks))


def _regrouped(batches: Batches) -> Iterator[pa.Table]:
    """Spark's batches are too small to repay the calls made for each column."""
    waiting: list[pa.RecordBatch] = []
    size = 0
    for batch in batches:
        waiting.append(batch)
        size += batch.nbytes
        if size >= _BYTES_PER_ENCODING:
            yield pa.Table.from_batches(waiting)
            waiting, size = [], 0
    if any(part.num_rows for part in waiting):
        yield pa.Table.from_batches(waiting)
