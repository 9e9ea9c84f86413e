"""Whether a sample of cells holds dates, and written how. pandas proposes the formats."""

import re
import warnings
from collections.abc import Sequence
from datetime import datetime

from sparkrules.io.fields.spelling import ISO_DATE, ISO_TIME, ISO_ZONE, SPARK_DATE_FIELDS

_ISO_TYPES = {
    "date": ISO_DATE,
    "timestamp_ntz": f"{ISO_DATE}({ISO_TIME})?",
    "timestamp": f"{ISO_DATE}{ISO_TIME}{ISO_ZONE}",
}
_DATE_LIKE = re.compile(
    r"(\d{4}([-/.])\d\d?\2\d\d?|\d\d?([-/. ])(\d\d?|[A-Za-z]{3,9})\3(\d\d|\d{4})|[A-Za-z]{3,9} \d\d?,? \d{4})"
    r"([T ,]+\d\d?:\d\d.*)?"
)
_PROPOSERS = 20


def resembles_date(cell: str) -> bool:
    return _DATE_LIKE.fullmatch(cell) is not None


def iso_type(cells: Sequence[str]) -> str | None:
    """The narrowest type that holds the cells, if all are written in ISO 8601."""
    fitting = (kind for kind, pattern in _ISO_TYPES.items() if all(map(re.compile(pattern).fullmatch, cells)))
    return next(fitting, None)


def type_of(date_format: str) -> str:
    if "%z" in date_format:
        return "timestamp"
    return "timestamp_ntz" if "%M" in date_format else "date"


def order_of(date_format: str) -> str | None:
    """`dmy` or `mdy`, or None where a leading year or a month's name leaves no doubt."""
    return {"%d%m": "dmy", "%m%d": "mdy"}.get("".join(re.findall("%.", date_format)[:2]))


def is_readable(date_format: str) -> bool:
    """Whether it gives a whole date, in fields that Spark can parse."""
    fields = re.findall("%.?", date_format)
    parts = ({"%d"}, {"%m", "%b", "%B"}, {"%y", "%Y"})
    is_known = set(fields) <= set(SPARK_DATE_FIELDS) and len(set(fields)) == len(fields)
    return is_known and "'" not in date_format and all(part.intersection(fields) for part in parts)


def parses(cell: str, date_format: str) -> bool:
    try:
        datetime.strptime(cell, date_format)
    except ValueError:
        return False
    return True


def proposed_formats(cells: Sequence[str]) -> list[str]:
    try:
        from pandas.tseries.api import guess_datetime_format
    except ImportError:  # Before pandas 2.2, whose releases no longer change, it was here.
        from pandas.core.tools.datetimes import guess_datetime_format  # type: ignore

    spread = cells[:: max(1, len(cells) // _PROPOSERS)]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        guesses = {guess_datetime_format(cell, dayfirst=first) for cell in spread for first in (False, True)}
    # Nobody writes the year, then the day, then the month.
    return sorted(guess for guess in guesses if guess and is_readable(guess) and not re.match("%Y.%d", guess))
