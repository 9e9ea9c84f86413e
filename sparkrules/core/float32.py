"""A 32-bit float means the digits that it prints as: the float 0.3 is not above 0.3, though it is stored so.

Engines compare the stored value, so bounds are moved to where that gives the same answer.
"""

from typing import Any

import numpy as np


def readings(numbers: Any) -> tuple[np.ndarray, np.ndarray]:
    """The nearest 32-bit floats as doubles: as they print, and as they are stored."""
    with np.errstate(over="ignore"):
        nearest = np.asarray(numbers, float).astype(np.float32)
    return nearest.astype(str).astype(float), nearest.astype(float)


def stored_bounds(bounds: Any, strict: Any) -> np.ndarray:
    """Bounds that give the meant answer for both readings of every float.

    A `strict` bound is one of `<` and `>=`. A bound that equals either reading of a float names that float.
    """
    printed, stored = readings(bounds)
    low, high = np.minimum(printed, stored), np.maximum(printed, stored)
    between = np.nextafter(stored, np.where(printed < stored, np.inf, -np.inf))
    moved = np.where((bounds == low) | (bounds == high), np.where(strict, low, high), between)
    return np.where((low <= bounds) & (bounds <= high), moved, bounds)


def stored_values(values: Any) -> list[float]:
    """The values, and the other reading of each that names a float."""
    named = [pair for value, *pair in zip(values, *readings(values), strict=True) if value in pair]
    return list(dict.fromkeys([*values, *(float(reading) for pair in named for reading in pair)]))
