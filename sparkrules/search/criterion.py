"""The split criterion: what a search for a literal maximises, and its bounds. Floats, for compiled code."""

import numpy as np

from sparkrules.core.compiled import subroutine

FOIL, UNIT, FP_COST, MIN_POSITIVES, MIN_WEIGHT, MAX_WEIGHT, FLOOR, TOTAL, RIDGE = range(9)
LEAST_GAIN = 1e-6
"""In effective rows: what a change must gain, lest rounding alone bring it about."""


def make_criterion(
    unit: float,
    *,
    foil: bool = False,
    fp_cost: float = 1.0,
    min_positives: float = 0.0,
    min_weight: float = 0.0,
) -> np.ndarray:
    """FOIL gain in bits, or else `p - fp_cost * n`, with counts divided by `unit`.

    The rest are bounds on what a literal covers. Setting `TOTAL` to all the rows' weight turns FOIL gain into
    the fall in squared error, with `RIDGE` added to the divisor.
    """
    return np.array([foil, unit, fp_cost, min_positives, min_weight, np.inf, 0.0, 0.0, 0.0], float)


def limited(criterion: np.ndarray, fp_cost: float, floor: float, max_weight: float) -> np.ndarray:
    """At another cost, covering at most `max_weight`, with a precision a standard error over `floor`."""
    copy = criterion.copy()
    copy[FP_COST], copy[FLOOR], copy[MAX_WEIGHT] = fp_cost, floor, max_weight
    return copy


@subroutine
def as_terms(criterion: np.ndarray) -> tuple[float, ...]:
    """A criterion as a tuple, which stays in registers."""
    at = criterion
    return at[0], at[1], at[2], at[3], at[4], at[5], at[6], at[7], at[8]


@subroutine
def score_of(p: float, n: float, base: float, terms: tuple[float, ...], to_beat: float) -> float:
    """`base` is the precision before the literal. Anything that cannot beat `to_beat` may score -inf."""
    if p <= 0 or p < terms[MIN_POSITIVES] or not terms[MIN_WEIGHT] <= p + n <= terms[MAX_WEIGHT]:
        return -np.inf
    if terms[TOTAL]:
        return (
            (p - base * (p + n)) ** 2 / ((p + n) * (1 - (p + n) / terms[TOTAL]) + terms[RIDGE]) / terms[UNIT]
        )
    if terms[FOIL]:
        # lg(x) <= 1.45 * (x - 1) spares most of the logarithms.
        if 1.45 * p * (p - base * (p + n)) <= to_beat * base * (p + n) * terms[UNIT]:
            return -np.inf
        return p * np.log2(p / ((p + n) * base)) / terms[UNIT]
    floor = terms[FLOOR]
    if floor and p - floor * (p + n) < np.sqrt(floor * (1 - floor) * (p + n) * terms[UNIT]):
        return -np.inf
    return (p - terms[FP_COST] * n) / terms[UNIT]
