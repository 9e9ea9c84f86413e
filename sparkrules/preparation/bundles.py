"""Columns bundled for the crossing from the JVM to Python, which costs most per column and row.

Numbers of one type cross as one array. Texts cross as one string, with an array of their lengths.
"""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from sparkrules.tables.types import ColumnType, is_number

_MOST_COLUMNS = 50
"""Per bundle, so that Spark's generated methods stay small enough to be compiled."""


class Bundles:
    def __init__(self, types: Mapping[str, ColumnType]) -> None:
        """For columns whose names need no quoting."""
        by_type: dict[ColumnType, list[str]] = {}
        for name, column_type in types.items():
            by_type.setdefault(column_type, []).append(name)
        self._alone: list[str] = []
        self._bundles: dict[str, tuple[list[str], bool]] = {}
        for column_type, names in by_type.items():
            if len(names) < 3 or not (is_number(column_type) or column_type == "string"):
                self._alone += names
                continue
            for start in range(0, len(names), _MOST_COLUMNS):
                self._bundles[f"from_{names[start]}"] = (
                    names[start : start + _MOST_COLUMNS],
                    column_type == "string",
                )

    def expressions(self) -> list[str]:
        selected = list(self._alone)
        for bundle, (names, is_text) in self._bundles.items():
            elements = [f"octet_length({name})" for name in names] if is_text else names
            selected.append(f"array({', '.join(elements)}) AS {bundle}")
            if is_text:
                selected.append(f"concat_ws('', {', '.join(names)}) AS {bundle}_text")
        return selected

    def unbundle(self, table: pa.Table) -> pa.Table:
        columns = {name: table[name] for name in self._alone}
        for bundle, (names, is_text) in self._bundles.items():
            values = table[bundle].combine_chunks().flatten()
            if is_text:
                values = _cut(table[f"{bundle}_text"].combine_chunks(), values)
            firsts = np.arange(0, len(values), len(names))
            columns |= {name: values.take(firsts + position) for position, name in enumerate(names)}
        return pa.table(columns)


def _cut(joined: pa.Array, lengths: pa.Array) -> pa.Array:
    """The same bytes under new offsets. A null length is a null text."""
    _, old_offsets, data = joined.buffers()
    offset_type = np.int64 if pa.types.is_large_string(joined.type) else np.int32
    start = np.frombuffer(old_offsets, offset_type)[joined.offset : joined.offset + 1]
    offsets = np.cumsum(np.concatenate([start, lengths.fill_null(0).to_numpy()]), dtype=offset_type)
    present = lengths.is_valid().buffers()[1]
    return pa.Array.from_buffers(joined.type, len(lengths), [present, pa.py_buffer(offsets), data])
