"""What a search for a literal maximises, and within which bounds. A row of floats, for compiled code."""

from __future__ import annotations

import numpy as np

from sparkrules.compiled import subroutine

FOIL, UNIT, PRICE, MIN_POSITIVES, MIN_WEIGHT, MAX_WEIGHT, FLOOR = range(7)
LEAST_GAIN = 1e-6
"""In units of evidence: what a change must gain, lest rounding alone bring it about."""


def make_goal(
    unit: float,
    *,
    foil: bool = False,
    price: float = 1.0,
    min_positives: float = 0.0,
    min_weight: float = 0.0,
) -> np.ndarray:
    """What to maximise: FOIL gain in bits, or else `p - price * n`, with counts divided by `unit`.

    The rest are bounds on what a literal covers.
    """
    return np.array([foil, unit, price, min_positives, min_weight, np.inf, 0.0], float)


def limited(goal: np.ndarray, price: float, floor: float, max_weight: float) -> np.ndarray:
    """At another price, covering at most `max_weight`, with a precision a standard error over `floor`."""
    copy = goal.copy()
    copy[PRICE], copy[FLOOR], copy[MAX_WEIGHT] = price, floor, max_weight
    return copy


@subroutine
def as_aim(goal: np.ndarray) -> tuple[float, ...]:
    """A goal as a tuple, which stays in registers."""
    return goal[0], goal[1], goal[2], goal[3], goal[4], goal[5], goal[6]


@subroutine
def score_of(p: float, n: float, base: float, aim: tuple[float, ...], to_beat: float) -> float:
    """`base` is the precision before the literal. Anything that cannot beat `to_beat` may score -inf."""
    if p <= 0 or p < aim[MIN_POSITIVES] or not aim[MIN_WEIGHT] <= p + n <= aim[MAX_WEIGHT]:
        return -np.inf
    if aim[FOIL]:
        # lg(x) <= 1.45 * (x - 1) spares most of the logarithms.
        if 1.45 * p * (p - base * (p + n)) <= to_beat * base * (p + n) * aim[UNIT]:
            return -np.inf
        return p * np.log2(p / ((p + n) * base)) / aim[UNIT]
    floor = aim[FLOOR]
    if floor and p - floor * (p + n) < np.sqrt(floor * (1 - floor) * (p + n) * aim[UNIT]):
        return -np.inf
    return (p - aim[PRICE] * n) / aim[UNIT]
