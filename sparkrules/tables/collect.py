"""Bringing a small Spark DataFrame to the driver with every value exact, which `toPandas` does not."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

import pyarrow as pa

if TYPE_CHECKING:
    from pyspark.sql import DataFrame


def collect_arrow(frame: DataFrame) -> pa.Table:
    if hasattr(type(frame), "toArrow"):
        return frame.toArrow()

    # Spark 3.5 hands out Arrow only inside a task. Nested, so that executors need not import this package.
    def serialize(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in list(batches):  # All are read first, for the reason that `map_batches` gives.
            parts = [pa.array([part.serialize().to_pybytes()]) for part in (batch.schema, batch)]
            yield pa.record_batch(parts, ["schema", "batch"])

    from pyspark.sql.pandas.types import to_arrow_schema

    batches = [
        pa.ipc.read_record_batch(pa.py_buffer(batch), pa.ipc.read_schema(pa.py_buffer(schema)))
        for schema, batch in frame.mapInArrow(serialize, "schema binary, batch binary").collect()
    ]
    return pa.Table.from_batches(batches) if batches else to_arrow_schema(frame.schema).empty_table()
