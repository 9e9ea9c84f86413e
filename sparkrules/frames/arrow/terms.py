"""Derived terms, worked out on Arrow arrays. `frames.sql.terms` gives the same values."""

from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparkrules.core import terms
from sparkrules.core.terms import Term
from sparkrules.core.types import FLOATS, TIMES, type_of_arrow
from sparkrules.core.values import DAY, HOUR, MICROSECOND
from sparkrules.frames.arrow.arrays import as_numbers

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_THURSDAY = 4
_CALENDAR_DAYS = (-719_160, 2_932_894)
"""From the epoch, those that are within Python's years in every zone."""


def values_of(column: str, inputs: Mapping[str, pa.Array], zone: str) -> pa.Array:
    """A column's own values, or a term's."""
    if not (isinstance(column, Term) and terms.is_derived(column)):
        return inputs[column]
    types = {name: type_of_arrow(inputs[name].type) for name in column.operands}
    operands, kinds = [inputs[name] for name in column.operands], set(types.values())
    if kinds <= set(TIMES):
        return _of_times(column.op, operands, zone if terms.needs_clock(column, types) else "UTC")
    if column.op == terms.EQUALITY and not kinds & set(FLOATS):
        return pc.equal(*operands)
    (left, has_left), (right, has_right) = map(as_numbers, operands)
    left, right, present = left.astype(float), right.astype(float), has_left & has_right
    if column.op == terms.EQUALITY:
        return pa.array(left == right, mask=~present)
    with np.errstate(all="ignore"):
        if (scale := 10 ** terms.exact_places(kinds)) > 1:
            left, right = np.rint(left * scale), np.rint(right * scale)
        result = left / right if column.op == terms.RATIO else (left - right) / scale
    present &= ~np.isnan(result) & ((right != 0) | (column.op != terms.RATIO))
    return pa.array(result + 0.0, mask=~present)  # Adding zero turns -0.0 into 0.0.


def _of_times(op: str, operands: list[pa.Array], zone: str) -> pa.Array:
    micros, present = zip(*(on_the_clock(values, zone) for values in operands), strict=True)
    missing = ~np.all(present, axis=0)
    if op == terms.EQUALITY:
        return pa.array(micros[0] == micros[1], mask=missing)
    if op == terms.DIFFERENCE:
        return pa.array(micros[0] - micros[1], pa.duration("us"), mask=missing)
    return pa.array(time_part(op, micros[0]).astype(np.int32), mask=missing)


def time_part(part: str, micros: np.ndarray) -> np.ndarray:
    if part == "hour":
        return micros % DAY // HOUR
    if part == "weekday":
        return (micros // DAY + _THURSDAY - 1) % 7 + 1
    days = pa.array((micros // DAY).astype(np.int32), pa.date32())
    return (pc.day(days) if part == "day" else pc.month(days)).to_numpy()


def on_the_clock(times: pa.Array, zone: str) -> tuple[np.ndarray, np.ndarray]:
    """Microseconds since 1970 as a clock in the zone shows them, and which are present."""
    micros, present = as_numbers(times)
    micros, kind = micros * present, type_of_arrow(times.type)
    if kind == "date":
        return micros * DAY, present
    return (micros + _offsets(micros, zone) if kind == "timestamp" and zone != "UTC" else micros), present


def _offsets(micros: np.ndarray, zone: str) -> np.ndarray:
    """From zoneinfo, since Arrow's own tables end in 2037. Asked by the second only where clocks change."""
    info = ZoneInfo(zone)

    def at(moments: np.ndarray) -> np.ndarray:
        distinct, places = np.unique(moments, return_inverse=True)
        local = ((_EPOCH + moment * MICROSECOND).astimezone(info) for moment in distinct.tolist())
        return np.array([(one.utcoffset() or timedelta()) // MICROSECOND for one in local], np.int64)[places]

    days = np.clip(micros // DAY, *_CALENDAR_DAYS)
    first, places = np.unique(days * DAY, return_inverse=True)
    offsets, changes = at(first)[places], (at(first) != at(first + DAY))[places]
    offsets[changes] = at(micros[changes] // 10**6 * 10**6)
    return offsets
