"""A Spark DataFrame's rows as Arrow batches: in Python workers, or on the driver with every value exact."""

from __future__ import annotations

import pickle
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from tempfile import SpooledTemporaryFile
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from sparkrules.core.types import arrow_type
from sparkrules.frames.spark.schema import spark_types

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


@contextmanager
def without_pandas_warning() -> Iterator[None]:
    """PySpark warns wherever it might convert to pandas. Our calls are tested under pandas 3."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas", FutureWarning)
        yield


def collect_arrow(frame: DataFrame) -> pa.Table:
    if hasattr(type(frame), "toArrow"):
        return frame.toArrow()

    # Spark 3.5 hands out Arrow only inside a task. Nested, so that executors need not import this package.
    def serialize(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in list(batches):  # All are read first, for the reason that `map_batches` gives.
            parts = [pa.array([part.serialize().to_pybytes()]) for part in (batch.schema, batch)]
            yield pa.record_batch(parts, ["schema", "batch"])

    batches = [
        pa.ipc.read_record_batch(pa.py_buffer(batch), pa.ipc.read_schema(pa.py_buffer(schema)))
        for schema, batch in frame.mapInArrow(serialize, "schema binary, batch binary").collect()
    ]
    if batches:
        return pa.Table.from_batches(batches)
    return pa.schema({name: arrow_type(kind) for name, kind in spark_types(frame).items()}).empty_table()
