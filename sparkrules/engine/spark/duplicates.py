"""Bringing the duplicates of each row together in Spark, so that a split can divide them."""

import math
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa

from sparkrules.engine.block import Block
from sparkrules.engine.spark.packing import SCHEMA, PackedFormat, PackedTable
from sparkrules.frames.spark.mapping import Batches, map_batches, map_in_arrow

_PARTITION_BYTES = 64 * 2**20


def merge_duplicates(table: PackedTable) -> PackedTable:
    """Each distinct row once, by a shuffle of packed blocks."""
    frame, row_format, rows, _ = table
    merged = replace(row_format, extras=("multiplicity", *row_format.extras))
    partitions = max(math.ceil(rows * merged.row_bytes / _PARTITION_BYTES), 2)
    # Spark hashes the bucket numbers, so several per partition keep the partitions even.
    bucketed = map_batches(
        frame, partial(_bucket, row_format, merged, 8 * partitions), f"{SCHEMA}, bucket int"
    )
    shuffled = bucketed.repartition(partitions, "bucket").select("block")
    return PackedTable(
        map_in_arrow(shuffled, partial(_merge_partition, merged), SCHEMA), merged, rows, partitions
    )


def _bucket(source: PackedFormat, target: PackedFormat, buckets: int, batches: Batches) -> Batches:
    for block in map(Block.merged, source.read(batches)):
        bucket_of_row = (block.keys >> np.uint64(32)).astype(np.int64) % buckets
        order = np.argsort(bucket_of_row, kind="stable")
        numbers, starts = np.unique(bucket_of_row[order], return_index=True)
        for number, rows in zip(numbers, np.split(order, starts[1:]), strict=True):
            for batch in target.write(block.take(rows)):
                bucket = pa.array(np.full(batch.num_rows, number, np.int32))
                yield pa.record_batch([batch.column(0), bucket], ["block", "bucket"])


def _merge_partition(row_format: PackedFormat, batches: Batches) -> Batches:
    if blocks := list(row_format.read(batches)):
        yield from row_format.write(Block.concatenate(blocks).merged())
