"""Whether a sample of cells holds numbers, and written how."""

import re
from collections.abc import Sequence
from decimal import MAX_PREC, Context, Decimal

from sparkrules.core.types import arrow_type
from sparkrules.io.fields.spelling import MINUS, grouping_marks, number_pattern

_DECIMAL_DIGITS, _SPARE_PLACES = 38, 18
_INTEGER_BITS = {"tinyint": 8, "smallint": 16, "int": 32, "bigint": 64}
_DECORATED = re.compile(rf"[-+{MINUS}($€£¥ ]*\d[\d.,' \u00a0\u202f]*([-)%$€£¥ ]*| \w{{1,3}})")


def misfits(cells: Sequence[str], decimal: str, *, whole: bool = False) -> list[str]:
    pattern = re.compile(number_pattern(decimal, whole=whole))
    return [cell for cell in cells if not pattern.fullmatch(cell)]


def decimal_marks(cells: Sequence[str], allowed: str) -> list[str]:
    """The decimal marks under which every cell is a number. Two only where the choice changes a value."""
    marks = [mark for mark in allowed if all(map(re.compile(number_pattern(mark)).fullmatch, cells))]
    return marks if has_marks(cells) else marks[:1]


def has_marks(cells: Sequence[str]) -> bool:
    return any("." in cell or "," in cell for cell in cells)


def is_code(cell: str) -> bool:
    return re.fullmatch(f"[-+{MINUS}]?0[0-9]+([.,][0-9]*)?", cell) is not None


def resembles_number(cell: str) -> bool:
    """Also true with a currency, a unit or accountants' brackets."""
    return _DECORATED.fullmatch(cell) is not None or not misfits([cell], ".")


def fits(cells: Sequence[str], decimal: str, integer_type: str) -> bool:
    """Whether whole numbers are all within the type's range."""
    limit = 2 ** (_INTEGER_BITS[integer_type] - 1)
    digits = (_plain(cell, decimal).partition(".")[0] for cell in cells)
    return all(len(number) < 40 and -limit <= int(number) < limit for number in digits)


def widened_decimal(cells: Sequence[str], decimal: str, known: str) -> str:
    """The known decimal type if it holds every digit of these numbers. Otherwise one with room to spare."""
    values = [Decimal(_plain(cell, decimal)) for cell in cells]
    finite = [value for value in values if value.is_finite() and value]
    before = max((value.adjusted() + 1 for value in finite), default=0)
    after = max(
        (-int(value.normalize(Context(prec=MAX_PREC)).as_tuple().exponent) for value in finite), default=0
    )
    stored = arrow_type(known)
    if before <= stored.precision - stored.scale and after <= stored.scale:
        return known
    scale = max(after, min(_SPARE_PLACES, _DECIMAL_DIGITS - before), 0)
    return f"decimal({_DECIMAL_DIGITS},{min(scale, _DECIMAL_DIGITS)})"


def _plain(cell: str, decimal: str) -> str:
    return cell.translate(str.maketrans(MINUS + decimal, "-.", grouping_marks(decimal)))
