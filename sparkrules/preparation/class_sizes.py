"""The classes of a table and their sizes: the first thing a fit learns."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa

from sparkrules.core.errors import InputError, suggestion
from sparkrules.core.types import is_number, type_of_arrow
from sparkrules.frames.arrow.arrays import require_utf8
from sparkrules.preparation.columns import FitColumns

MAX_CLASSES = 1_000
_FEWEST_MEASUREMENTS = 100


@dataclass(frozen=True)
class ClassSizes:
    classes: pa.Array
    """Sorted. Only classes that keep a row."""
    rows: np.ndarray
    scale: float
    """What a weight is multiplied by before it is rounded to an integer."""
    notes: tuple[str, ...]

    def position(self, value: Any, option: str) -> int:
        return class_position(self.classes.to_pylist(), value, option)


def class_position(classes: Sequence[Any], value: Any, option: str) -> int:
    """The class that an option names, by value or, as from a command line, by its text."""
    is_numeric = isinstance(classes[0], int | float | Decimal)
    spellings: list[Callable[[Any], Any]] = [lambda given: given, str, _loosely]
    for spelling in [*spellings, _as_number] if is_numeric else spellings:
        matches = [place for place, known in enumerate(classes) if spelling(known) == spelling(value)]
        if len(matches) == 1:
            return matches[0]
    hint = suggestion(value, classes) or f" The classes are {', '.join(map(repr, classes[:20]))}."
    raise InputError(f"The option {option} names {value!r}, which is not a class of the label.{hint}")


def _loosely(value: Any) -> str:
    return str(value).casefold()


def _as_number(value: Any) -> float:
    """In 32 bits, which also finds the class of a float label. NaN, equal to nothing, for other text."""
    try:
        return float(np.float32(value)) if abs(float(value)) < 2**24 else float(value)
    except (TypeError, ValueError):
        return math.nan


def read_class_sizes(groups: pa.Table, columns: FitColumns) -> ClassSizes:
    """From a row per label value, null too, with `label` and `rows`.

    With weights there are also `weightless`, `invalid` and `heaviest`.
    """
    if not groups.num_rows:
        raise InputError("The table has no rows.")
    groups = groups.sort_by("label")
    labels = groups["label"].combine_chunks()
    rows, weightless, invalid, heaviest = (
        groups[name].to_numpy() if name in groups.column_names else np.full(len(groups), absent)
        for name, absent in {"rows": 0, "weightless": 0, "invalid": 0, "heaviest": 1}.items()
    )
    labelled = labels.is_valid().to_numpy(zero_copy_only=False)
    _check_is_classification(labels, int(labelled.sum()), int(rows[labelled].sum()), columns.label)
    require_utf8(labels, columns.label)
    if bad := int(invalid[labelled].sum()):
        fault = "negative, missing or infinite"
        raise InputError(f"The weight column {columns.weight!r} is {fault} in {bad:,} rows.")
    used = np.where(labelled, rows - weightless, 0)
    if not used.any():
        fault = (
            f"has weight 0 in {columns.weight!r}" if labelled.any() else f"lacks its label {columns.label!r}"
        )
        raise InputError(f"Every row {fault}, so there is nothing to learn from.")

    left_out = {"whose label is missing": rows[~labelled].sum(), "of weight 0": weightless[labelled].sum()}
    notes = tuple(f"Left out {count:,} rows {which}." for which, count in left_out.items() if count)
    scale = 1.0
    if columns.weight is not None or columns.group is not None:
        # A power of two changes no digit, and this one keeps the sum of all weights inside 63 bits.
        exponent = 61 - math.frexp(heaviest[labelled].max())[1] - int(used.sum()).bit_length()
        scale = math.ldexp(1.0, min(exponent, 1023))
    return ClassSizes(labels.filter(pa.array(used > 0)), used[used > 0], scale, notes)


def _check_is_classification(labels: pa.Array, distinct: int, rows: int, name: str) -> None:
    if is_number(type_of_arrow(labels.type)) and distinct > min(
        MAX_CLASSES, max(_FEWEST_MEASUREMENTS, rows / 2)
    ):
        raise InputError(
            f"The label {name!r} is a number with over {min(distinct - 1, MAX_CLASSES):,} values, "
            "so this is not a classification task. Cut it into a few ranges first."
        )
    if distinct > MAX_CLASSES:
        raise InputError(f"The label {name!r} has more classes than the limit of {MAX_CLASSES:,}.")
