"""How well bounds on the probe's columns tell one class from the others, as a chi-square."""

import math
from typing import NamedTuple

import numpy as np

from sparkrules.core.compiled import compiled


class Cut(NamedTuple):
    """The rows from `low` to `high`, against all others."""

    strength: float
    low: float
    high: float


class SortedColumn:
    def __init__(self, values: np.ndarray) -> None:
        """NaN is missing."""
        self.values, self._order = values, np.argsort(values)[: np.count_nonzero(values == values)]

    def best_cut(self, weights: np.ndarray, within: np.ndarray | None = None) -> Cut:
        """`weights` has each row's weight if it is of the class, and then each row's weight."""
        within = np.ones(len(self.values), bool) if within is None else within
        return Cut(*_best_cut(self.values, self._order, weights, within))

    def inside(self, cut: Cut) -> np.ndarray:
        return (cut.low <= self.values) & (self.values <= cut.high)


def best_of_two(left: SortedColumn, right: SortedColumn, weights: np.ndarray) -> float:
    """The strength of a bound on each column, found by moving each in turn."""
    best = 0.0
    for first, second in ((left, right), (right, left)):
        cut = first.best_cut(weights)
        for side in (first.inside(cut), ~first.inside(cut)):
            other = second.best_cut(weights, side)
            again = first.best_cut(weights, second.inside(other))
            best = max(best, cut.strength, other.strength, again.strength)
    return best


def most_telling(places: np.ndarray, weights: np.ndarray) -> SortedColumn:
    """Whether each row has the value that says most. `places` numbers the values, with NaN for missing."""
    present = ~np.isnan(places)
    members, rows = (np.bincount(places[present].astype(int), own[present], 1) for own in weights)
    all_members, all_rows = weights.sum(axis=1)
    strengths = (members * all_rows - rows * all_members) ** 2 / np.maximum(rows * (all_rows - rows), 1)
    return SortedColumn(np.where(present, places == strengths.argmax(), np.nan))


@compiled
def _best_cut(
    values: np.ndarray, order: np.ndarray, weights: np.ndarray, within: np.ndarray
) -> tuple[float, float, float]:
    all_members = all_rows = 0.0
    for row in range(len(values)):
        all_members, all_rows = all_members + weights[0, row], all_rows + weights[1, row]
    best, low, high = 0.0, math.nan, math.nan
    for side in range(2):
        members = rows = 0.0
        for at in range(len(order)):
            place, following = (len(order) - 1 - at, len(order) - 2 - at) if side else (at, at + 1)
            row = order[place]
            members, rows = members + weights[0, row] * within[row], rows + weights[1, row] * within[row]
            excess, spread = (members * all_rows - rows * all_members) ** 2, rows * (all_rows - rows)
            if excess > best * spread and (at + 1 == len(order) or values[order[following]] != values[row]):
                best = excess / spread
                low, high = (values[row], math.inf) if side else (-math.inf, values[row])
    return best * all_rows / max(all_members * (all_rows - all_members), 1.0), low, high
