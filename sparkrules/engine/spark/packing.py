"""How binned rows travel through Spark: packed many to a value, so that the JVM never handles one row.

A pass costs by the byte, so each code takes only the bits that its column needs. A row is whole 64-bit words:
those of its codes, then one for each extra.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pyarrow as pa

from sparkrules.binning.binning import Layout
from sparkrules.core.compiled import compiled
from sparkrules.engine.block import Block
from sparkrules.frames.arrow.arrays import bytes_of

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

SCHEMA = "block binary"
_PACKED_BYTES = 2_048
"""Unpacked. Spark sends 10,000 values at once, and larger batches cost more in memory than they save."""
_BLOCK_BYTES = 16 * 2**20
_TILE = 128
"""Rows that stay in the processor's cache while their columns are gone through."""
_WORD, _SHIFT, _MASK = range(3)


@dataclass(frozen=True)
class PackedFormat:
    layout: Layout
    extras: tuple[str, ...]
    """The fields of a `Block` that travel beside the codes."""

    @property
    def row_bytes(self) -> int:
        """Unpacked, as the collect limit counts them."""
        return 2 * (self.layout.columns + 1) + 8 * len(self.extras)

    def write(self, block: Block) -> Iterator[pa.RecordBatch]:
        words = np.zeros((len(block), self._words), np.uint64)
        _pack(block.codes, self._fields, words)
        for place, name in enumerate(self.extras, -len(self.extras)):
            words[:, place] = getattr(block, name)
        rows_at_once, rows_per_value = (
            max(size // self.row_bytes, 1) for size in (_BLOCK_BYTES, _PACKED_BYTES)
        )
        for start in range(0, len(words), rows_at_once):
            data = pa.py_buffer(words[start : start + rows_at_once])
            ends = np.append(np.arange(0, data.size, rows_per_value * 8 * self._words), data.size)
            buffers = [None, pa.py_buffer(ends.astype(np.int32)), data]
            yield pa.record_batch([pa.Array.from_buffers(pa.binary(), len(ends) - 1, buffers)], ["block"])

    def read(self, batches: Iterable[pa.RecordBatch]) -> Iterator[Block]:
        for batch in batches:
            if batch.num_rows:
                words = bytes_of(batch.column("block")).view(np.uint64).reshape(-1, self._words)
                named = enumerate(self.extras, -len(self.extras))
                extras = {name: words[:, place].astype(np.int64) for place, name in named}
                codes = np.empty((len(words), len(self._fields)), np.uint16)
                _unpack(words, self._fields, codes)
                yield Block.of(codes, **extras)

    @cached_property
    def _fields(self) -> np.ndarray:
        """The word, shift and mask of each column, with the class last. No code spans two words."""
        fields, word, shift = [], 0, 0
        for codes in (*np.diff(self.layout.offsets).tolist(), self.layout.classes):
            bits = max(codes - 1, 1).bit_length()
            if shift + bits > 64:
                word, shift = word + 1, 0
            fields.append((word, shift, 2**bits - 1))
            shift += bits
        return np.array(fields, np.uint64)

    @property
    def _words(self) -> int:
        return int(self._fields[-1, _WORD]) + 1 + len(self.extras)


class PackedTable(NamedTuple):
    frame: DataFrame
    format: PackedFormat
    rows: int
    """With every copy counted."""
    partitions: int


@compiled
def _pack(codes: np.ndarray, fields: np.ndarray, words: np.ndarray) -> None:
    for top in range(0, len(codes), _TILE):
        source, target = codes[top : top + _TILE], words[top : top + _TILE]
        for column in range(len(fields)):
            word, shift = fields[column, _WORD], fields[column, _SHIFT]
            for row in range(len(source)):
                target[row, word] |= np.uint64(source[row, column]) << shift


@compiled
def _unpack(words: np.ndarray, fields: np.ndarray, codes: np.ndarray) -> None:
    for top in range(0, len(codes), _TILE):
        source, target = words[top : top + _TILE], codes[top : top + _TILE]
        for column in range(len(fields)):
            word, shift, mask = fields[column, _WORD], fields[column, _SHIFT], fields[column, _MASK]
            for row in range(len(source)):
                target[row, column] = source[row, word] >> shift & mask
