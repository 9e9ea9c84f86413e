"""Bins of numbers, times or durations: code `c` lies between thresholds `c - 1` and `c`."""

import datetime
from collections.abc import Collection
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from sparkrules.binning.edges import Resolution, candidate_edges
from sparkrules.binning.features import Feature
from sparkrules.binning.literals import ABOVE, AT_MOST, ROUNDNESS_SHIFT, Literal
from sparkrules.binning.thresholds import CLOCK_STEPS, DECIMAL_STEPS, shortest_between
from sparkrules.core import float32
from sparkrules.core.compiled import compiled
from sparkrules.core.errors import InputError
from sparkrules.core.rules import Condition
from sparkrules.core.types import TIMES, TIMESTAMPS, ColumnType, Value, is_decimal, type_of_arrow
from sparkrules.core.values import MICROSECOND
from sparkrules.frames.arrow.arrays import as_numbers

_DIGITS_A_DOUBLE_KEEPS = 15
_ROUNDEST = 255
_EPOCH = datetime.datetime(1970, 1, 1)


@dataclass(frozen=True)
class OrderedBins:
    feature: Feature
    type: ColumnType
    thresholds: np.ndarray
    strict: np.ndarray
    """Per threshold: whether it is written `<` and `>=`, rather than `<=` and `>`."""
    flags: np.ndarray
    coarse: np.ndarray
    """Per code: its coarse code."""
    distinct: int

    @property
    def name(self) -> str:
        return self.feature.name

    @property
    def possible_conditions(self) -> int:
        return 2 * self.distinct

    def encode(self, values: pa.Array, out: np.ndarray) -> None:
        numbers, present = as_numbers(values)
        if is_decimal(self.type) and values.type.precision > _DIGITS_A_DOUBLE_KEEPS:
            numbers = _off_the_thresholds(values, numbers, present & np.isin(numbers, self.thresholds))
        _search(numbers, present, self._edges, out)

    @cached_property
    def _edges(self) -> np.ndarray:
        bounds = (
            float32.stored_bounds(self.thresholds, self.strict) if self.type == "float" else self.thresholds
        )
        return _last_values_under(bounds, self.strict)

    def conditions(self, literal: Literal) -> list[Condition]:
        edge = literal.codes[0] - 1
        below, above = ("<", ">=") if self.strict[edge] else ("<=", ">")
        return [Condition(self.name, below if literal.op == AT_MOST else above, self._value(edge))]

    def describe(self) -> str:
        if not len(self.thresholds):
            return "unused: no threshold divides its values"
        return f"ordered, {len(self.thresholds) + 1} bins"

    def _value(self, edge: int) -> Value:
        number = self.thresholds[edge].item()
        if is_decimal(self.type):
            return Decimal(repr(number).removesuffix(".0"))
        if self.type == "duration":
            return number * MICROSECOND
        if self.type == "date":
            return _EPOCH.date() + datetime.timedelta(days=number)
        if self.type in TIMESTAMPS:
            zone = datetime.UTC if self.type == "timestamp" else None
            return _EPOCH.replace(tzinfo=zone) + datetime.timedelta(microseconds=number)
        return number


def fit_ordered(
    feature: Feature,
    values: pa.Array,
    labels: np.ndarray,
    multiplicity: np.ndarray,
    resolution: Resolution,
    is_sample: bool,
) -> OrderedBins:
    column_type = type_of_arrow(values.type)
    numbers, present = as_numbers(values)
    if values.null_count:
        numbers, labels, multiplicity = numbers[present], labels[present], multiplicity[present]
    if len(numbers) and column_type in TIMES:
        days = np.array([numbers.min(), numbers.max()]) // (1 if column_type == "date" else CLOCK_STEPS[0])
        if days[0] < -_EPOCH.toordinal() + 1 or days[1] > datetime.date.max.toordinal() - _EPOCH.toordinal():
            raise InputError(f"Column {feature.name!r} has dates outside the years 1 to 9999.")
    coarse_edges, edges, distinct = candidate_edges(numbers, labels, multiplicity, resolution, is_sample)
    steps = DECIMAL_STEPS[-1 if column_type == "date" else 0 :]
    steps = CLOCK_STEPS if column_type in (*TIMESTAMPS, "duration") else steps

    # One threshold in the wide gap may be rounder than any in the narrow ones, so both sets are kept.
    parts = [
        _thresholds(_gaps(points, column_type), steps, is_strict, allowed, is_coarse)
        for is_strict, allowed in _spellings(feature.ops).items()
        for is_coarse, points in [(True, coarse_edges), (False, edges)][
            : 1 + (len(edges) > len(coarse_edges))
        ]
    ]
    thresholds, strict, flags, is_coarse = (np.concatenate(field) for field in zip(*parts, strict=True))
    _, kept = np.unique(2 * np.unique(thresholds, return_inverse=True)[1] + ~strict, return_index=True)
    kept = kept[(flags[kept] & (1 << AT_MOST | 1 << ABOVE)) > 0]
    if feature.steps is not None:
        kept = kept[
            np.isin(_last_present(edges, thresholds[kept], strict[kept]), _last_present(edges, feature.steps))
        ]
    coarse = np.concatenate(([0, 1], 1 + np.cumsum(is_coarse[kept])))
    flags = np.concatenate(([feature.null_flags], flags[kept], [0]))
    return OrderedBins(feature, column_type, thresholds[kept], strict[kept], flags, coarse, distinct)


def with_strict_bound_at(pivot: float, bins: OrderedBins, values: pa.Array) -> OrderedBins:
    """Where many rows lie right at the pivot, `paid - due < 0` says what `paid - due <= -3` only hints at."""
    numbers, present = as_numbers(values)
    last = int(np.searchsorted(bins.thresholds, pivot)) - 1
    if last < 0 or not {"<", ">="} <= set(bins.feature.ops):
        return bins
    above = numbers[present & (numbers > bins.thresholds[last])]
    if not len(above) or above.min() != pivot:
        return bins
    thresholds, strict, flags = bins.thresholds.copy(), bins.strict.copy(), bins.flags.copy()
    thresholds[last], strict[last] = pivot, True
    flags[last + 1] |= _ROUNDEST << ROUNDNESS_SHIFT
    return replace(bins, thresholds=thresholds, strict=strict, flags=flags)


def _last_present(values: np.ndarray, bounds: Any, strict: Any = False) -> np.ndarray:
    """Among sorted whole numbers, the place of the last that is under each bound."""
    return np.searchsorted(values, np.asarray(bounds) - strict, side="right")


def _spellings(ops: Collection[str]) -> dict[bool, int]:
    """The flags of the thresholds written `<=` and `>`, and of those written `<` and `>=` where needed."""
    closed = ("<=" in ops) << AT_MOST | (">" in ops) << ABOVE
    strict = (("<" in ops) << AT_MOST | (">=" in ops) << ABOVE) & ~closed
    return {is_strict: flags for is_strict, flags in [(False, closed), (True, strict)] if flags} or {False: 0}


def _gaps(edges: np.ndarray, column_type: ColumnType) -> tuple[np.ndarray, np.ndarray]:
    """Between neighbours. Floats leave what lies between both their readings, so a rule holds on either."""
    if column_type != "float":
        return edges[:-1], edges[1:]
    both = np.unique(np.stack(float32.readings(edges), axis=1), axis=0)
    return both.max(axis=1)[:-1], both.min(axis=1)[1:]


def _thresholds(
    gaps: tuple[np.ndarray, np.ndarray], steps: np.ndarray, strict: bool, allowed: int, is_coarse: bool
) -> tuple[np.ndarray, ...]:
    thresholds, roundness = shortest_between(*gaps, steps, strict)
    count = len(thresholds)
    return (
        thresholds,
        np.full(count, strict),
        allowed | roundness << ROUNDNESS_SHIFT,
        np.full(count, is_coarse),
    )


def _off_the_thresholds(decimals: pa.Array, numbers: np.ndarray, tied: np.ndarray) -> np.ndarray:
    """Moves a decimal that only rounds to a threshold to its own side of it."""
    encoded = decimals.filter(pa.array(tied)).dictionary_encode()
    exact = encoded.dictionary.to_pylist()
    sides = np.array([float(value.compare(Decimal(repr(float(value))))) for value in exact])
    side = sides[encoded.indices.to_numpy()]
    numbers[tied] = np.where(side == 0, numbers[tied], np.nextafter(numbers[tied], np.copysign(np.inf, side)))
    return numbers


def _last_values_under(thresholds: np.ndarray, strict: np.ndarray) -> np.ndarray:
    """Padded to a power of two with a value that nothing exceeds, for `_search`."""
    is_integer = thresholds.dtype.kind == "i"
    padded = np.full(1 << len(thresholds).bit_length(), np.iinfo(np.int64).max if is_integer else np.inf)
    padded[: len(thresholds)] = thresholds
    before = thresholds[strict] - 1 if is_integer else np.nextafter(thresholds[strict], -np.inf)
    padded[: len(thresholds)][strict] = before
    return padded


@compiled
def _search(numbers: np.ndarray, present: np.ndarray, edges: np.ndarray, out: np.ndarray) -> None:
    """Binary search of many values in step, so that the processor neither guesses nor waits."""
    places = np.empty(256, np.uint64)
    for start in range(0, len(numbers), len(places)):
        batch = numbers[start : start + len(places)]
        places[:] = 0
        step = np.uint64(len(edges) // 2)
        while step:
            last = step - np.uint64(1)
            for i in range(len(batch)):
                places[i] += step * np.uint64(edges[places[i] + last] < batch[i])
            step >>= np.uint64(1)
        batch_present, batch_out = present[start:], out[start:]
        for i in range(len(batch)):
            batch_out[i] = (np.int64(places[i]) + 1) * batch_present[i]
