"""The values in rules: their one Python form per column type, and their exact text."""

import math
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np

from sparkrules.core.errors import InputError
from sparkrules.core.types import FLOATS, INTEGERS, TIMES, ColumnType, Value, arrow_type, is_number

EXACT_IN_DOUBLE = 2**53
_MAX_EXPONENT = 400
MICROSECOND = timedelta(microseconds=1)
SECOND, MINUTE, HOUR, DAY = (seconds * 10**6 for seconds in (1, 60, 3_600, 86_400))
"""In microseconds."""
_UNITS = {"day": DAY, "hour": HOUR, "minute": MINUTE, "second": SECOND}


def kind(column_type: ColumnType) -> str:
    """Types of one kind can be compared with each other."""
    if is_number(column_type):
        return "number"
    return "date" if column_type == "timestamp_ntz" else column_type


def as_type(value: Any, column_type: ColumnType) -> Value:
    """The form in which a rule on a column of this type holds the value.

    A bound on an integer or decimal column may lie between two of its values, and is then a Decimal.
    """
    if isinstance(value, np.generic):
        value = (value.astype(f"{value.dtype.kind}8[us]") if value.dtype.kind in "mM" else value).item()
    try:
        if is_number(column_type) and isinstance(value, int | float | Decimal) and type(value) is not bool:
            return _as_number(value, column_type)
        if column_type in TIMES and isinstance(value, str | date):
            return _as_moment(value, column_type)
        if column_type == "duration":
            return _as_duration(value)
        if column_type == "string" and isinstance(value, str):
            return value.encode().decode()  # Refuses half of a surrogate pair.
    except (ValueError, ArithmeticError) as error:
        raise InputError(f"{_shown(value)} is not a usable {column_type}: {error}") from error
    if (column_type, type(value)) in (("boolean", bool), ("binary", bytes)):
        return value
    raise InputError(f"{_shown(value)} is not of type {column_type}")


def _shown(value: Any) -> str:
    return f"the text {value[:60]!r}" if isinstance(value, str) else str(value)[:60]


def _as_number(value: int | float | Decimal, column_type: ColumnType) -> Value:
    exact = as_decimal(value)
    if exact.is_nan():
        raise ValueError("NaN is a missing value, so test it with `is null`")
    if column_type in FLOATS:
        return float(value) + 0.0  # Negative zero becomes zero.
    if exact.is_infinite() or abs(exact.adjusted()) > _MAX_EXPONENT:
        raise ValueError("it is out of range")
    return int(exact) if column_type in INTEGERS and exact == int(exact) else exact


def as_decimal(number: Any) -> Decimal:
    """A double means the digits it prints as, so that 0.1 equals the decimal 0.10."""
    if isinstance(number, float) and abs(number) < EXACT_IN_DOUBLE:
        return Decimal(repr(number))
    return Decimal(number)


class Grid:
    """The values of an integer or decimal type: whole numbers of its smallest step."""

    def __init__(self, column_type: ColumnType) -> None:
        stored = arrow_type(column_type)
        self.is_integer = column_type in INTEGERS
        self.scale = 0 if self.is_integer else stored.scale
        self.highest = (2 ** (stored.bit_width - 1) if self.is_integer else 10**stored.precision) - 1
        self.lowest = -self.highest - self.is_integer

    def steps(self, number: Any) -> Fraction | float:
        exact = as_decimal(number)
        return Fraction(exact) * 10**self.scale if exact.is_finite() else float(exact)

    def value(self, steps: int) -> int | Decimal:
        return steps if self.is_integer else Decimal(f"{steps}e-{self.scale}")

    def held(self, number: Any) -> int | Decimal | None:
        """The number as a column of the type holds it, or None if it cannot."""
        steps = self.steps(number)
        return self.value(int(steps)) if self.lowest <= steps <= self.highest and steps % 1 == 0 else None


def _as_moment(value: str | date, column_type: ColumnType) -> date:
    moment = parse_moment(value) if isinstance(value, str) else value
    if not isinstance(moment, datetime):
        moment = datetime.combine(moment, time())
    if column_type == "timestamp":
        if moment.tzinfo is None:
            raise ValueError("the column has a time zone, so give a time with an offset such as +00:00")
        moment = moment.astimezone(UTC)
    elif moment.tzinfo is not None:
        raise ValueError("the column has no time zone")
    if column_type != "date":
        return datetime.combine(moment.date(), moment.timetz())
    if moment.time() != time():
        raise ValueError("the column has no time of day")
    return moment.date()


def _as_duration(value: Any) -> timedelta:
    if isinstance(value, timedelta):
        micros = value // MICROSECOND
    elif value == 0:
        micros = 0
    else:
        raise ValueError("give its unit, as in 3 days, 12 hours, 5 minutes or 1.5 seconds")
    if abs(micros) >= 2**63:
        raise ValueError("it is out of range")
    return micros * MICROSECOND


def parse_duration(amount: Decimal, unit: str) -> timedelta:
    try:
        return round(Fraction(amount) * _UNITS[unit.lower().removesuffix("s")]) * MICROSECOND
    except OverflowError:
        raise InputError(f"{plain_text(amount)[:30]} {unit} is too long a time.") from None


def _duration_text(duration: timedelta) -> str:
    """In the largest unit that gives a whole number."""
    micros = duration // MICROSECOND
    unit = next((unit for unit, size in _UNITS.items() if micros % size == 0), "second")
    amount = Decimal(micros) / _UNITS[unit]
    return f"{plain_text(amount)} {unit}{'s' * (abs(amount) != 1)}"


def parse_moment(text: str) -> datetime:
    return datetime.fromisoformat(text.replace("Z", "+00:00"))


def plain_text(value: Value) -> str:
    """The shortest text that `from_plain_text` reads back exactly."""
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    if isinstance(value, Decimal):
        digits = format(value, "f")
        return (digits.rstrip("0").rstrip(".") if "." in digits else digits) if value else "0"
    if isinstance(value, timedelta):
        return _duration_text(value)
    if isinstance(value, bytes):
        return value.hex()
    return value.isoformat(" ") if isinstance(value, datetime) else str(value)


def from_plain_text(text: str, column_type: ColumnType) -> Value:
    if column_type == "boolean":
        return {"true": True, "false": False}[text]
    if column_type == "binary":
        return bytes.fromhex(text)
    if column_type == "duration":
        amount, unit = text.split()
        return parse_duration(Decimal(amount), unit)
    return as_type(Decimal(text) if is_number(column_type) else text, column_type)


def json_value(value: Value) -> bool | int | float | str:
    """The value itself where JSON can hold it, and otherwise its text."""
    if isinstance(value, int | str) or (isinstance(value, float) and math.isfinite(value)):
        return value
    return plain_text(value)


def rounded(amount: Any) -> Any:
    """Drops the noise in a sum's last digits, so that ten weights of 0.1 read as 1."""
    return float(f"{amount:.13g}") if isinstance(amount, float) and math.isfinite(amount) else amount


SHARE_TOLERANCE = 1e-12
"""So that 7 of 100 rows are a share of 0.07, which floating point denies."""
