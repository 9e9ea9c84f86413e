"""Mapping a Spark DataFrame's Arrow batches in Python."""

from __future__ import annotations

import pickle
from collections.abc import Callable, Iterator
from functools import partial
from tempfile import SpooledTemporaryFile
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from sparkrules.tables.quiet import without_pandas_warning

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

Batches = Iterator[pa.RecordBatch]
_HELD_BYTES = 128 * 2**20


def map_batches(frame: DataFrame, function: Callable[[Batches], Batches], schema: str) -> DataFrame:
    """`mapInArrow`, but a worker reads its whole partition before it writes.

    With the worker's socket full both ways, Linux can drop the JVM's window updates, and the task never ends.
    """
    return map_in_arrow(frame, partial(held_back, function), schema)


def map_in_arrow(frame: DataFrame, function: Callable[..., Any], schema: str) -> DataFrame:
    """For a function that itself reads all before it writes."""
    with without_pandas_warning():
        return frame.mapInArrow(function, schema)


def held_back(function: Callable[[Batches], Batches], batches: Batches, limit: int = _HELD_BYTES) -> Batches:
    with SpooledTemporaryFile(limit) as spool:
        for batch in function(batches):
            pickle.dump(batch, spool, protocol=5)
        end = spool.tell()
        spool.seek(0)
        while spool.tell() < end:
            yield pickle.load(spool)
