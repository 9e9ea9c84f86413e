"""Rows in this process: a pandas DataFrame, or what was fetched from Spark."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from copy import copy
from functools import partial, reduce
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from sparkrules.core.rules import Condition
from sparkrules.core.terms import field, path_of
from sparkrules.core.types import FLOATS, ColumnType, Value, arrow_type, is_supported, type_of_arrow
from sparkrules.frames.arrow.arrays import as_numbers, summed, without_negative_zero
from sparkrules.frames.arrow.matches import ArrowMatches
from sparkrules.frames.arrow.pandas_columns import PandasColumn, is_banded
from sparkrules.frames.arrow.terms import values_of
from sparkrules.frames.long_texts import LONG_BYTES, digested, texts_among
from sparkrules.frames.protocol import Column, Columns, Frame, Matches

# Each condition costs a call per batch, so batches must not shrink as rules are added.
_BATCH_ROWS = 2**16
_BATCH_VALUES = 2**23


class NumpyFunctions:
    where, rint, digested = staticmethod(np.where), staticmethod(np.rint), staticmethod(digested)
    greatest, least, sum = (staticmethod(partial(reduce, pair)) for pair in (np.maximum, np.minimum, np.add))

    def as_integer(self, number: np.ndarray) -> np.ndarray:
        return number.astype(np.int64)

    def is_present(self, values: pa.Array) -> np.ndarray:
        return values.is_valid().to_numpy(zero_copy_only=False)

    def bounded(self, binary: pa.Array) -> pa.Array:
        return pc.if_else(pc.less(pc.binary_length(binary), len(LONG_BYTES)), binary, LONG_BYTES)

    def take(self, numbers: Sequence[float], position: np.ndarray) -> np.ndarray:
        return np.array(numbers)[position]

    def take_values(self, values: Sequence[Value], column_type: ColumnType, position: np.ndarray) -> Any:
        return pa.array(values, arrow_type(column_type)).to_pandas().array.take(position)

    def reasons(self, tenths: Sequence[np.ndarray], named: Sequence[np.ndarray], texts: Sequence[str]) -> Any:
        amounts, places = np.array(tenths).T, np.array(named).T
        order = np.lexsort((places, -amounts))
        amounts, places = (np.take_along_axis(table, order, axis=1).tolist() for table in (amounts, places))
        lists = [
            [
                {"reason": texts[at], "points": amount / 10}
                for amount, at in zip(*row, strict=True)
                if amount > 0
            ]
            for row in zip(amounts, places, strict=True)
        ]
        lines = ["; ".join(f"{one['reason']} (+{one['points']})" for one in listed) for listed in lists]
        return pa.array(lines, pa.string()).to_pandas(), pd.Series(lists, dtype=object)

    def look_up(self, numbers: Mapping[int, int], key: np.ndarray) -> np.ndarray:
        return np.array([*numbers.values()], np.int64)[pd.Index([*numbers]).get_indexer(pd.Index(key))]


class ArrowFrame(Frame):
    functions: Any = NumpyFunctions()

    def __init__(self, arrays: Mapping[str, pa.Array], rows: int) -> None:
        self.names, self._arrays, self._rows = list(arrays), dict(arrays), slice(0, rows)

    @staticmethod
    def of(arrays: Mapping[str, pa.Array]) -> ArrowFrame:
        return ArrowFrame(arrays, len(next(iter(arrays.values()))))

    def __len__(self) -> int:
        return self._rows.stop - self._rows.start

    def origin(self) -> str:
        return "a pandas DataFrame"

    def type_of(self, name: str) -> ColumnType:
        return type_of_arrow(self._array(name).type)

    def found_type(self, name: str) -> ColumnType | None:
        return None if self._array(name).null_count == len(self._array(name)) else self.type_of(name)

    def read(self, name: str, column_type: ColumnType | None = None, *, keep_nan: bool = False) -> pa.Array:
        values = self._array(name)[self._rows]
        if column_type is None or not is_supported(column_type):
            return values
        if self.found_type(name) is None:
            values = pa.nulls(len(values), arrow_type(column_type))
        if column_type in FLOATS:
            return without_negative_zero(values.cast(pa.float64()))
        return values.cast(arrow_type(column_type), safe=False)

    def numbers(self, name: str, missing: float) -> np.ndarray:
        if self.found_type(name) is None:
            return np.full(len(self), missing)
        numbers, present = as_numbers(self.read(name))
        return np.where(present, numbers, float(missing))

    def match(
        self, rules: Sequence[Sequence[Condition]], types: Mapping[str, ColumnType], zone: str
    ) -> Matches:
        inputs = {name: self.read(name, kind) for name, kind in types.items()}
        tested = {condition.column for rule in rules for condition in rule}
        return ArrowMatches(self, rules, {column: values_of(column, inputs, zone) for column in tested})

    def hashes(self, names: Sequence[str], seed: int) -> np.ndarray:
        from sparkrules.frames.row_hash import row_hashes  # Here, since scoring must not wait for numba.

        return row_hashes(map(self.read, names), len(self), seed)

    def group_sizes(self, group: str, within: str) -> np.ndarray:
        groups, parts = (
            without_negative_zero(self.read(name)).dictionary_encode().indices.fill_null(-1).to_numpy()
            for name in (group, within)
        )
        pairs = groups.astype(np.int64) * (parts.max() + 1) + parts
        _, pair_of_row, sizes = np.unique(pairs, return_inverse=True, return_counts=True)
        return np.where(groups < 0, 1, sizes[pair_of_row])

    def batches(self, width: int) -> Iterator[ArrowFrame]:
        size = min(_BATCH_ROWS, _BATCH_VALUES // width)
        for start in range(0, max(len(self), 1), size):
            batch = copy(self)
            batch._rows = slice(start, min(start + size, len(self)))
            yield batch

    def select(self, columns: Columns, where: Column = None) -> Frame:
        arrays = {name: self._as_array(column) for name, column in columns.items()}
        if where is not None and not where.all():
            kept = pa.array(np.flatnonzero(where))
            arrays = {name: values.take(kept) for name, values in arrays.items()}
        return ArrowFrame.of(arrays)

    def group(self, keys: Columns, sums: Columns, maxima: Columns | None = None) -> Frame:
        keys = {name: without_negative_zero(self._as_array(key)) for name, key in keys.items()}
        groups = summed(self.table({**keys, **sums, **(maxima or {})}), sums, maxima or ())
        return ArrowFrame.of({name: groups[name].combine_chunks() for name in groups.column_names})

    def fetch(self, limit: int | None = None) -> dict[str, pa.Array]:
        return {name: self.read(name) for name in self.names}

    def long_texts(self, digests: Mapping[str, Collection[str]]) -> dict[str, pa.Array]:
        return {name: texts_among(self.read(name), wanted) for name, wanted in digests.items()}

    def table(self, columns: Columns) -> pa.Table:
        return pa.table({name: self._as_array(column) for name, column in columns.items()})

    def _as_array(self, column: Column) -> pa.Array:
        if isinstance(column, pa.Array):
            return column
        return pa.array(column) if np.ndim(column) else pa.repeat(np.asarray(column).item(), len(self))

    def _array(self, name: str) -> pa.Array:
        return self._arrays[name]


class PandasFrame(ArrowFrame):
    """Converts a column to Arrow when it is first read."""

    def __init__(self, df: pd.DataFrame) -> None:
        super().__init__({}, len(df))
        self._df, self.names = df, [str(name) for name in df.columns]  # pandas also allows numbers.
        self._positions = {name: position for position, name in enumerate(self.names)}
        self._columns: dict[str, PandasColumn] = {}
        dtypes = dict(zip(self.names, df.dtypes, strict=True))
        self.banded = [name for name, dtype in dtypes.items() if is_banded(dtype)]
        self.unordered = [name for name, dtype in dtypes.items() if dtype == "category" and not dtype.ordered]

    def type_of(self, name: str) -> ColumnType:
        return self._column(name).type

    def has_field(self, name: str) -> bool:
        """Dicts need not all have each key, so a few rows may well lack one altogether."""
        root = path_of(name)[0]
        return self._column(root).holds_dicts or self.found_type(root) is None or super().has_field(name)

    def keys_of(self, name: str) -> Sequence[str]:
        return self._column(name).keys

    def order_of(self, name: str) -> tuple[str, ...] | None:
        return self._column(name).order

    def with_columns(self, compute: Callable[[Frame], Columns], width: int) -> pd.DataFrame:
        parts = [pd.DataFrame(compute(batch), pd.RangeIndex(len(batch))) for batch in self.batches(width)]
        # Joined by position, since an index may repeat.
        scored = pd.concat([self._df.reset_index(drop=True), pd.concat(parts, ignore_index=True)], axis=1)
        scored.index, scored.attrs = self._df.index, self._df.attrs
        return scored

    def _array(self, name: str) -> pa.Array:
        return self._column(name).values

    def _column(self, name: str) -> PandasColumn:
        if name not in self._columns:
            *parent, key = path_of(name)
            self._columns[name] = (
                PandasColumn(self._df.iloc[:, self._positions[name]], name)
                if name in self._positions
                else self._column(field(*parent)).field(key, name)
            )
        return self._columns[name]
