"""Columns that tell when a row happened. A bound on one would never hold again, or would always hold."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparkrules.core.values import DAY
from sparkrules.frames.arrow.terms import on_the_clock
from sparkrules.preparation.features.probe import Probe, centred_ranks

_BIRTH = re.compile(r"birth|(?<![a-z])(born|dob)(?![a-z])", re.IGNORECASE)
_ISO_DATE = r"^\d{4}-\d\d-\d\d($|[T ]\d\d:)"
_A_GENERATION = 25 * 365 * DAY
_NEARLY_ALL, _LOOSELY = 0.98, 0.85
_MONTHS = 12
_YEARS = (1900, 2200)


def event_times(probe: Probe, times: Sequence[str]) -> list[str]:
    """All times but those that are lasting facts, as a date of birth is."""
    moments = {name: np.where(*on_the_clock(probe.arrays[name], "UTC")[::-1], np.nan) for name in times}
    spans = {name: _span(values) for name, values in moments.items() if not np.isnan(values).all()}

    def is_lasting(name: str) -> bool:
        own = moments[name]
        if _BIRTH.search(name) or (spans[name] >= _A_GENERATION and not np.nansum(own % DAY)):
            return True
        # Such as the day on which an account was opened, beside the time of a payment.
        return any(
            spans[name] > 2 * spans[other] > 0
            and np.sum(own <= moments[other]) > _NEARLY_ALL * np.sum(~np.isnan(own + moments[other]))
            and not follows(own, moments[other])
            for other in spans
        )

    return [name for name in spans if not is_lasting(name)]


def running_numbers(probe: Probe, numbers: Sequence[str], events: Sequence[str]) -> list[str]:
    """Such as ids, and days since the start. One of few values is a category, unless they are years."""
    clocks = [probe.numbers(name) for name in events]

    def is_running(values: np.ndarray) -> bool:
        distinct = np.unique(values[~np.isnan(values)])
        are_years = len(distinct) > 1 and _YEARS[0] < distinct[0] < distinct[-1] < _YEARS[1]
        return (len(distinct) > _MONTHS or are_years) and any(follows(values, clock) for clock in clocks)

    return [name for name in numbers if clocks and is_running(probe.numbers(name))]


def are_dates(texts: pa.Array) -> bool:
    """As `read_csv` leaves them. The first value settles most columns."""
    present = texts.drop_null()
    return all(pc.all(pc.match_substring_regex(some, _ISO_DATE)).as_py() for some in (present[:1], present))


def follows(values: np.ndarray, clock: np.ndarray) -> bool:
    """Whether their rank correlation is nearly as strong as their ties allow."""
    both = ~np.isnan(values) & ~np.isnan(clock)
    first, second = centred_ranks(values[both]), centred_ranks(clock[both])
    shared, spreads = abs(first @ second), (first @ first, second @ second)
    return shared > max(_NEARLY_ALL * min(spreads), _LOOSELY * np.sqrt(np.prod(spreads)))


def dating_notes(dated: Sequence[str], written: Sequence[str]) -> list[str]:
    """`written` are the columns of dates as text."""
    notes = [
        f"Column {name!r} holds dates as text. Rules name none, since they will not come again. "
        "Convert it to dates or times to learn from their parts, or name it in features."
        for name in written
    ]
    if not dated:
        return notes
    return [
        *notes,
        f"Rules do not bound {', '.join(map(repr, dated))}: a bound on the time of the event, or on a number "
        "that follows it, would not hold on later rows. To allow one, name the column in features.",
    ]


def _span(moments: np.ndarray) -> float:
    """Without the extremes, where placeholders such as 1900-01-01 lie."""
    return float(np.ptp(np.nanquantile(moments, [0.05, 0.95])))
