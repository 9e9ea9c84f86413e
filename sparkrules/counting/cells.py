"""How binned rows travel through Spark: many rows to a binary cell, so that the JVM never handles one row."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from sparkrules.binning.binning import Layout
from sparkrules.counting.block import Block, record_width

SCHEMA = "cell binary"
_CELL_BYTES = 2_048
"""Spark sends 10,000 cells to Python at once. Larger batches cost more in fresh memory than they save."""
_BLOCK_BYTES = 16 * 2**20


@dataclass(frozen=True)
class CellFormat:
    layout: Layout
    extras: tuple[str, ...]

    @property
    def row_bytes(self) -> int:
        return 2 * record_width(self.layout.columns, self.extras)

    def write(self, block: Block) -> Iterator[pa.RecordBatch]:
        rows_at_once = max(_BLOCK_BYTES // self.row_bytes, 1)
        cell_bytes = max(_CELL_BYTES // self.row_bytes, 1) * self.row_bytes
        records = block.to_records(self.extras)
        for start in range(0, len(records), rows_at_once):
            data = pa.py_buffer(records[start : start + rows_at_once])
            ends = np.append(np.arange(0, data.size, cell_bytes), data.size).astype(np.int32)
            cells = pa.Array.from_buffers(pa.binary(), len(ends) - 1, [None, pa.py_buffer(ends), data])
            yield pa.record_batch([cells], ["cell"])

    def read(self, batches: Iterable[pa.RecordBatch]) -> Iterator[Block]:
        for batch in batches:
            if batch.num_rows:
                cells = batch.column("cell")
                _, ends, data = cells.buffers()
                offset_type = np.int64 if pa.types.is_large_binary(cells.type) else np.int32
                start, end = np.frombuffer(ends, offset_type)[[cells.offset, cells.offset + len(cells)]]
                yield self.from_bytes(data[int(start) : int(end)])

    def from_bytes(self, data: bytes | pa.Buffer) -> Block:
        return Block.from_records(
            np.frombuffer(data, np.uint16).reshape(-1, self.row_bytes // 2), self.extras
        )
