"""Which parts of a time say something that recurs.

Rows close in time share their causes, such as a storm. So the rows of one hour, day or month (a cell) count
for little more than one row where cells differ more than chance explains. And a stretch of values must
stand out in more than one cycle: its strongest cycle is left out.
"""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from sparkrules.core.values import DAY, HOUR
from sparkrules.frames.arrow.terms import time_part

_CELLS_PER_CYCLE = {"hour": 24, "weekday": 7, "day": 365.25 / 12, "month": 12}
_LEAST_Z = {"hour": 3.0, "weekday": 3.0, "day": 3.5, "month": 3.0}
_MOST_BLOCKS = 24
"""Runs of whole cycles, within each of which the values are compared. A trend then shows as nothing."""
_JUMPS_OF_ONE_EVENT = 2
_DAYS_OF_A_SPELL = 4
"""Neighbouring days are alike, so a stretch of the month says less than as many days apart would."""


def recurring_steps(part: str, micros: np.ndarray, members: np.ndarray, weights: np.ndarray) -> set[int]:
    """The values of the part after which the class mix changes. `members` is by class and row."""
    cells, first_rows, cell_of_row = _cells(part, micros)
    values = time_part(part, micros[first_rows])
    cycles = ((cells - cells[0]) // _CELLS_PER_CYCLE[part]).astype(np.int64)
    blocks = cycles * min(cycles[-1] + 1, _MOST_BLOCKS) // (cycles[-1] + 1)
    if not blocks[-1] or not np.ptp(values):
        return set()
    rows, shape = np.bincount(cell_of_row, weights), (blocks[-1] + 1, values.max() + 1)
    places, steps = blocks * shape[1] + values, set[int]()
    for is_member in members:
        rates = np.bincount(cell_of_row, weights * is_member) / rows
        precision = _precision(rates, rows, _DAYS_OF_A_SPELL if part == "day" else 1)
        tables = (np.bincount(places, amount, np.prod(shape)) for amount in (precision * rates, precision))
        sums, totals = (table.reshape(shape) for table in tables)
        steps.update(_steps(sums, totals, values.min(), shape[1], _LEAST_Z[part]))
    return steps


def _cells(part: str, micros: np.ndarray) -> tuple[np.ndarray, ...]:
    cells = micros // (HOUR if part == "hour" else DAY)
    if part == "month":
        cells = cells.astype("datetime64[D]").astype("datetime64[M]").astype(np.int64)
    return np.unique(cells, return_index=True, return_inverse=True)


def _precision(rates: np.ndarray, rows: np.ndarray, run: int) -> np.ndarray:
    """Per cell, one over the variance of its rate: that of its rows, plus that between runs of cells."""
    share = (rates * rows).sum() / rows.sum()
    sampling = max(share * (1 - share), 1e-12) / rows
    if len(rates) < 2 * run:
        return 1 / sampling
    signs = np.repeat([1.0, -1.0], run)
    jumps, expected = np.convolve(rates, signs, "valid") ** 2, np.convolve(sampling, signs**2, "valid")
    usual = np.argsort(jumps, kind="stable")[: -_JUMPS_OF_ONE_EVENT * run]
    return 1 / (sampling + max((jumps - expected)[usual].sum() / max(2 * run * len(usual), 1), 0))


def _steps(sums: np.ndarray, totals: np.ndarray, low: int, end: int, least_z: float) -> Iterator[int]:
    """Binary segmentation by the Mantel-Haenszel statistic of each stretch of values against the others."""
    starts, ends = np.triu_indices(end - low + 1, 1)
    if len(starts) < 2:
        return
    under, weight = (np.pad(table[:, low:end], ((0, 0), (1, 0))).cumsum(axis=1) for table in (sums, totals))
    inside = weight[:, ends] - weight[:, starts]
    share = inside / np.maximum(weight[:, -1:], 1e-12)
    excess, variance = under[:, ends] - under[:, starts] - share * under[:, -1:], inside * (1 - share)
    excess *= np.sign(excess.sum(axis=0))
    without_one = (excess.sum(axis=0) - excess) / np.sqrt(np.maximum(variance.sum(axis=0) - variance, 1e-6))
    strengths = without_one.min(axis=0).round(6)
    if strengths[best := strengths.argmax()] < least_z:
        return
    edges = sorted({low, low + int(starts[best]), low + int(ends[best]), end})
    yield from (edge - 1 for edge in edges[1:-1])
    for start, stop in pairwise(edges):
        yield from _steps(sums, totals, start, stop, least_z)
