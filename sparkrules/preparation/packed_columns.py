"""Columns packed together for the crossing from the JVM to Python, which costs most per column and row.

Numbers of one type cross as one array. Texts cross as one run of bytes, between bytes that UTF-8 never uses.
"""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from sparkrules.binning.binning import transposed
from sparkrules.core.compiled import compiled
from sparkrules.core.errors import InputError
from sparkrules.core.types import FLOATS, INTEGERS, ColumnType
from sparkrules.frames.arrow.arrays import bytes_of

_FEWEST_COLUMNS = 3
_MOST_COLUMNS = 50
"""Per packed column, so that Spark's generated methods stay small enough to be compiled."""
_ONE, _TWO = np.uint64(1), np.uint64(2)
_END, _NULL = 0xFFF8, 0xFEF8
"""One or the other ends each text. Two bytes, since one alone could be a letter in mislabelled Latin-1."""


class PackedColumns:
    def __init__(self, types: Mapping[str, ColumnType]) -> None:
        """For columns whose names need no quoting."""
        by_type: dict[ColumnType, list[str]] = {}
        for name, column_type in types.items():
            by_type.setdefault(column_type, []).append(name)
        self._alone: list[str] = []
        self._numbers: dict[str, list[str]] = {}
        self._texts: dict[str, list[str]] = {}
        for column_type, names in by_type.items():
            if len(names) < _FEWEST_COLUMNS or column_type not in (*INTEGERS, *FLOATS, "string"):
                self._alone += names
                continue
            packing = self._texts if column_type == "string" else self._numbers
            for start in range(0, len(names), _MOST_COLUMNS):
                packing[f"from_{names[start]}"] = names[start : start + _MOST_COLUMNS]

    def expressions(self) -> list[str]:
        numbers = [f"array({', '.join(names)}) AS {packed}" for packed, names in self._numbers.items()]
        texts = [f"{_joined_sql(names)} AS {packed}" for packed, names in self._texts.items()]
        return [*self._alone, *numbers, *texts]

    def unpack(self, table: pa.Table) -> dict[str, pa.Array]:
        columns, rows = {name: table[name] for name in self._alone}, table.num_rows
        for packing, by_column in ((self._numbers, _numbers_by_column), (self._texts, _texts_by_column)):
            for packed, names in packing.items():
                values = by_column(table[packed].combine_chunks(), len(names))
                columns |= {name: values.slice(place * rows, rows) for place, name in enumerate(names)}
        return columns


def _joined_sql(names: list[str]) -> str:
    """As bytes, since an engine may refuse a string that is not UTF-8."""
    parts = (
        f"coalesce(CAST({name} AS BINARY), X''), IF({name} IS NULL, X'{_NULL:X}', X'{_END:X}')"
        for name in names
    )
    return f"concat({', '.join(parts)})"


def _numbers_by_column(lists: pa.Array, columns: int) -> pa.Array:
    """All of the first column, then all of the second, and so on."""
    values = lists.flatten()
    stored = np.frombuffer(values.buffers()[1], f"u{values.type.bit_width // 8}")[values.offset :]
    present = values.is_valid().to_numpy(zero_copy_only=False).reshape(-1, columns).T.ravel()
    data = transposed(stored[: len(values)].reshape(-1, columns))
    return pa.Array.from_buffers(values.type, len(values), [_bitmap(present), pa.py_buffer(data)])


def _texts_by_column(joined: pa.Array, columns: int) -> pa.Array:
    """In the order of `_numbers_by_column`."""
    data = bytes_of(joined)
    starts = _text_starts(data)
    if len(starts) != columns * len(joined) + 1:
        raise InputError("A text column holds binary data that is not UTF-8. Exclude or decode it.")
    offsets, texts, present = _regroup_texts(data, starts, columns)
    buffers = [_bitmap(present), pa.py_buffer(offsets), pa.py_buffer(texts)]
    return pa.Array.from_buffers(pa.string(), len(present), buffers)


@compiled
def _text_starts(data: np.ndarray) -> np.ndarray:
    """Where each text starts, and where a further one would."""
    starts, count, pair = np.empty(len(data) // 2 + 2, np.uint32), _ONE, 0
    starts[0] = 0
    for at in range(len(data)):
        starts[count], pair = at + 1, pair << 8 & 0xFF00 | data[at]
        count += np.uint64((pair == _END) | (pair == _NULL))
    return starts[: np.int64(count)]


@compiled
def _regroup_texts(data: np.ndarray, starts: np.ndarray, columns: int) -> tuple[np.ndarray, ...]:
    offsets, texts = np.zeros(len(starts), np.int32), np.empty(len(data), np.uint8)
    present, place, size = np.empty(len(starts) - 1, np.bool_), np.uint64(0), np.uint64(0)
    for column in range(columns):
        for i in range(np.uint64(column), np.uint64(len(present)), np.uint64(columns)):
            at, end = np.uint64(starts[i]), starts[i + _ONE] - _TWO
            present[place] = data[end] != _NULL >> 8
            while at < end:
                texts[size], size, at = data[at], size + _ONE, at + _ONE
            place += _ONE
            offsets[place] = size
    return offsets, texts, present


def _bitmap(present: np.ndarray) -> pa.Buffer:
    return pa.py_buffer(np.packbits(present, bitorder="little"))
