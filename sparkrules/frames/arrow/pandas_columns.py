"""A pandas column as an Arrow array, whichever of pandas' many types it has."""

from datetime import datetime
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from sparkrules.core.errors import InputError
from sparkrules.core.types import STRUCT, ColumnType, type_of_arrow
from sparkrules.frames.arrow.arrays import standardize

_MOST_FIELDS = 200
"""Dicts with more keys than this hold data in their keys, as a map does."""
_PERIODS_OF_DAYS = tuple(f"period[{unit}" for unit in "YAQMWDB")


def is_banded(dtype: Any) -> bool:
    """As `pd.cut` and `pd.qcut` make a column. A band is known by its text."""
    return isinstance(_held_type(dtype), pd.IntervalDtype)


def _held_type(dtype: Any) -> Any:
    return dtype.categories.dtype if isinstance(dtype, pd.CategoricalDtype) else dtype


class PandasColumn:
    def __init__(self, series: pd.Series, name: str) -> None:
        self._series, self._name, self._held = series, name, _held_type(series.dtype)

    @property
    def holds_dicts(self) -> bool:
        return self._series.dtype == object and self._nested_type in (STRUCT, "map")

    @cached_property
    def type(self) -> ColumnType:
        return self._nested_type or type_of_arrow(self.values.type)

    @cached_property
    def values(self) -> pa.Array:
        series = self._series
        if self._nested_type:
            return pa.array(series.notna(), mask=series.isna().to_numpy())
        try:
            values = pa.array(self._plain(), from_pandas=True)
            if series.dtype == object and pa.types.is_date(values.type):
                # Arrow goes by the first value, and would cut the times off later ones.
                kinds = set(map(type, series.dropna()))
                if any(issubclass(kind, datetime) for kind in kinds):
                    raise TypeError("it mixes dates with times")
            if str(self._held).startswith(_PERIODS_OF_DAYS):
                values = values.cast(pa.date32())
            return standardize(values)
        except (pa.ArrowException, OverflowError, TypeError, UnicodeError) as error:
            raise InputError(
                f"Column {self._name!r} does not hold values of one usable type: {error}"
            ) from error

    @cached_property
    def order(self) -> tuple[str, ...] | None:
        """Of text, from the lowest value."""
        series = self._series
        if is_banded(series.dtype) and not (series.dtype == "category" and series.cat.ordered):
            return tuple(map(str, sorted(series.dropna().unique())))
        if series.dtype == "category" and series.cat.ordered and self.type == "string":
            return tuple(map(str, series.cat.categories))
        return None

    @cached_property
    def keys(self) -> list[str]:
        """The names of its fields, if it is a struct."""
        return self._keys if self._nested_type == STRUCT else []

    def field(self, key: str, name: str) -> "PandasColumn":
        """A dict that lacks the key gives a missing value."""
        if self._series.dtype != object and self.keys:
            values = pd.arrays.ArrowExtensionArray(pc.struct_field(pa.array(self._series), [key]))
            return PandasColumn(pd.Series(values), name)
        if not all(isinstance(row, dict) for row in self._series.dropna()):
            raise InputError(f"Column {self._name!r} has values that are not dicts, and so no field {key!r}.")
        held = [row.get(key) if isinstance(row, dict) else None for row in self._series]
        return PandasColumn(pd.Series(held, dtype=object), name)

    def _plain(self) -> pd.Series:
        series = self._series
        if isinstance(series.dtype, pd.SparseDtype):
            return pd.Series(np.asarray(series))
        if is_banded(series.dtype):
            return series.astype("category").cat.rename_categories(str)
        if isinstance(self._held, pd.PeriodDtype):
            return series.astype(self._held).dt.start_time
        return series

    @cached_property
    def _nested_type(self) -> ColumnType | None:
        """By the first value, since Arrow would convert every element before it told."""
        series = self._series
        if isinstance(series.dtype, pd.ArrowDtype) and pa.types.is_struct(series.dtype.pyarrow_dtype):
            return STRUCT
        if series.dtype != object:
            return None
        first = next((value for value in series if pd.isna(value) is not True), None)
        if isinstance(first, dict):
            is_map = len(self._keys) > _MOST_FIELDS or not all(isinstance(key, str) for key in self._keys)
            return "map" if is_map else STRUCT
        return "array" if isinstance(first, list | tuple | set | frozenset | np.ndarray) else None

    @cached_property
    def _keys(self) -> list[str]:
        if isinstance(dtype := self._series.dtype, pd.ArrowDtype):
            return [field.name for field in dtype.pyarrow_dtype]
        return list({key: None for row in self._series if isinstance(row, dict) for key in row})
