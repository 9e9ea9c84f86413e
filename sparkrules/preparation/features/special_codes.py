"""Special codes: values such as -1 and 9999, which stand for a state and not for an amount."""

import re
from collections.abc import Sequence
from itertools import takewhile
from typing import Any

import numpy as np
import pyarrow as pa

from sparkrules.core.types import FLOATS, type_of_arrow
from sparkrules.core.values import Grid
from sparkrules.preparation.features.probe import as_doubles

_NINES = re.compile(r"-?9+[5-9]")
_MOST_NEGATIVE_CODES = 9
_FEWEST_ROWS, _MANY_VALUES, _FEW_VALUES, _NEIGHBOURS = 3, 20, 3, 5
_HEAPED, _FAR = 3, 0.1


def plain_codes(values: pa.Array, multiplicity: np.ndarray) -> list[float]:
    """Runs of nines far beyond all other values, and a few whole negative numbers among amounts."""
    numbers = as_doubles(values)
    lowest, highest = np.fmin.reduce(numbers), np.fmax.reduce(numbers)
    if not (_is_nines(highest) or (lowest < 0 and lowest.is_integer())):
        return []
    present = ~np.isnan(numbers)
    distinct, places = np.unique(numbers[present], return_inverse=True)
    rows = np.bincount(places, multiplicity[present])
    high = _far_nines(distinct, rows)
    distinct, rows = distinct[: len(distinct) - len(high)], rows[: len(rows) - len(high)]
    low = [-code for code in _far_nines(-distinct[::-1], rows[::-1])]
    return sorted([*high, *low, *_negatives(distinct[len(low) :], rows[len(low) :])])


def as_held(codes: Sequence[Any], data_type: pa.DataType) -> pa.Array:
    """Those that a column of the type can hold."""
    if (column_type := type_of_arrow(data_type)) in FLOATS:
        return pa.array(sorted({float(code) + 0.0 for code in codes}), data_type)
    return pa.array(sorted({*map(Grid(column_type).held, codes)} - {None}), data_type)  # type: ignore[type-var]


def _is_nines(value: float) -> bool:
    return value.is_integer() and _NINES.fullmatch(f"{value:.0f}") is not None


def _far_nines(distinct: np.ndarray, rows: np.ndarray) -> list[float]:
    """At the upper end."""
    for count in range(len([*takewhile(_is_nines, distinct[::-1])]), 0, -1):
        usual, codes = distinct[:-count], distinct[-count:]
        if len(usual) >= _FEW_VALUES and codes[0] > 0 and rows[-count:].sum() >= _FEWEST_ROWS:
            # Measured against the upper half, so that codes at the other end do not hide these.
            spread = 2 * (usual[-1] - usual[len(usual) // 2])
            gap, spacing = codes[0] - usual[-1], np.diff(usual[-_FEW_VALUES:]).max()
            if gap > max(spread * (_FAR if len(usual) >= _MANY_VALUES else 1), _HEAPED * spacing):
                return codes.tolist()
    return []


def _negatives(distinct: np.ndarray, rows: np.ndarray) -> list[float]:
    """They stand apart from the amounts, or hold far more rows than a tail of the amounts would."""
    count = int(np.searchsorted(distinct, 0))
    codes, nearest = distinct[:count], slice(count, count + _NEIGHBOURS)
    if not 0 < count <= min(_MOST_NEGATIVE_CODES, len(distinct) - _MANY_VALUES) or np.any(codes % 1):
        return []
    stand_apart = distinct[count] - codes[-1] > _NEIGHBOURS * np.diff(distinct[nearest]).mean()
    usual_rows = rows[nearest].mean()
    are_heaped = rows[:count].mean() > _HEAPED * (usual_rows + np.sqrt(usual_rows))
    return codes.tolist() if are_heaped or (stand_apart and rows[:count].mean() >= _FEWEST_ROWS) else []
