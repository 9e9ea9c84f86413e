"""Columns bundled for the crossing from the JVM to Python, which costs most per column and row.

Numbers of one type cross as one array. Texts cross as one string, between bytes that UTF-8 never uses.
"""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from sparkrules.compiled import compiled
from sparkrules.counting.cells import bytes_of
from sparkrules.errors import InputError
from sparkrules.tables.types import ColumnType, is_number

_FEWEST_COLUMNS = 3
_MOST_COLUMNS = 50
"""Per bundle, so that Spark's generated methods stay small enough to be compiled."""
_END, _NULL = 0xFF, 0xFE


class Bundles:
    def __init__(self, types: Mapping[str, ColumnType]) -> None:
        """For columns whose names need no quoting."""
        by_type: dict[ColumnType, list[str]] = {}
        for name, column_type in types.items():
            by_type.setdefault(column_type, []).append(name)
        self._alone: list[str] = []
        self._numbers: dict[str, list[str]] = {}
        self._texts: dict[str, list[str]] = {}
        for column_type, names in by_type.items():
            if len(names) < _FEWEST_COLUMNS or not (is_number(column_type) or column_type == "string"):
                self._alone += names
                continue
            bundles = self._texts if column_type == "string" else self._numbers
            for start in range(0, len(names), _MOST_COLUMNS):
                bundles[f"from_{names[start]}"] = names[start : start + _MOST_COLUMNS]

    def expressions(self) -> list[str]:
        numbers = [f"array({', '.join(names)}) AS {bundle}" for bundle, names in self._numbers.items()]
        texts = [f"{_joined_sql(names)} AS {bundle}" for bundle, names in self._texts.items()]
        return [*self._alone, *numbers, *texts]

    def unbundle(self, table: pa.Table) -> dict[str, pa.Array]:
        columns, rows = {name: table[name] for name in self._alone}, table.num_rows
        for bundles, by_column in ((self._numbers, _numbers_by_column), (self._texts, _texts_by_column)):
            for bundle, names in bundles.items():
                values = by_column(table[bundle].combine_chunks(), len(names))
                columns |= {name: values.slice(place * rows, rows) for place, name in enumerate(names)}
        return columns


def _joined_sql(names: list[str]) -> str:
    end, null = (f"CAST(X'{byte:X}' AS STRING)" for byte in (_END, _NULL))
    return f"CAST(concat_ws({end}, {', '.join(f'coalesce({name}, {null})' for name in names)}, '') AS BINARY)"


def _numbers_by_column(lists: pa.Array, columns: int) -> pa.Array:
    """All of the first column, then all of the second, and so on."""
    values = lists.flatten()
    stored = np.frombuffer(values.buffers()[1], f"V{values.type.bit_width // 8}")[values.offset :]
    present = values.is_valid().to_numpy(zero_copy_only=False)
    data, present = (by_row.reshape(-1, columns).T.ravel() for by_row in (stored[: len(values)], present))
    return pa.Array.from_buffers(values.type, len(values), [_bitmap(present), pa.py_buffer(data)])


def _texts_by_column(joined: pa.Array, columns: int) -> pa.Array:
    data = bytes_of(joined)
    ends = np.flatnonzero(data == _END)
    if len(ends) != columns * len(joined):
        raise InputError("A text column holds bytes that are not UTF-8. Decode it from its real encoding.")
    offsets, texts, present = _regroup_texts(data, np.append(-1, ends), columns)
    buffers = [_bitmap(present), pa.py_buffer(offsets), pa.py_buffer(texts)]
    return pa.Array.from_buffers(pa.string(), len(ends), buffers)


@compiled
def _regroup_texts(data: np.ndarray, ends: np.ndarray, columns: int) -> tuple[np.ndarray, ...]:
    """Text `i` lies between `ends[i]` and `ends[i + 1]`."""
    offsets, texts = np.zeros(len(ends), np.int32), np.empty(len(data), np.uint8)
    present, place, size = np.empty(len(ends) - 1, np.bool_), 0, 0
    for column in range(columns):
        for i in range(column, len(ends) - 1, columns):
            start, length = ends[i] + 1, ends[i + 1] - ends[i] - 1
            for at in range(length):
                texts[np.uint64(size + at)] = data[np.uint64(start + at)]
            present[place] = (length != 1) | (data[start] != _NULL)
            size, place = size + length * present[place], place + 1
            offsets[place] = size
    return offsets, texts, present


def _bitmap(present: np.ndarray) -> pa.Buffer:
    return pa.py_buffer(np.packbits(present, bitorder="little"))
