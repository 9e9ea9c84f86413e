"""The most recall of the target that a precision floor and a cap on alerts allow.

Both come down to a price for a false alert. The search runs somewhat under the price that just keeps
the limits. On all rows, rules then widen or narrow until a limit is exactly reached.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from sparkrules.counting.list_kernel import GAINED, LOST
from sparkrules.learners.best_literal import FLOOR, MAX_WEIGHT, PRICE, UNIT
from sparkrules.learners.compact.refinement import Refiner
from sparkrules.learners.options import CompactOptions
from sparkrules.learners.tuning import Change, Measured, changed
from sparkrules.preparation.binned_table import BinnedTable

_HIGHEST_PRICE = 100.0
_DISCOUNT = 0.5
_STANDARD_ERRORS = 3
_LEAST_LIFT = 2
"""Rows are never flagged for less than this many times the table's odds."""


@dataclass(frozen=True)
class OperatingPoint:
    table: BinnedTable
    floor: float
    cap: float
    """The largest share of the weight that may be flagged."""

    @staticmethod
    def of(table: BinnedTable, options: CompactOptions) -> OperatingPoint | None:
        floor, cap = options.min_precision, options.max_alert_rate
        if floor is None and cap is None:
            return None
        return OperatingPoint(table, floor or 0.0, 1.0 if cap is None else cap)

    def search_price(self, flagged_share: Callable[[float], float]) -> float:
        """`flagged_share` tries a price on the sample.

        The limits bind whole rules, so their last rows may be worse. And at the very price where a good
        rule breaks even, the search would only carve noise out of it.
        """
        price = max(self._lowest_price, min(self.floor / max(1 - self.floor, 1e-9), _HIGHEST_PRICE))
        if self.cap < 1:
            price = _highest_price_over(self.cap, flagged_share, price, steps=6)
        return max(price * _DISCOUNT, self._lowest_price)

    def is_sound(self, decided: np.ndarray, labels: np.ndarray) -> np.ndarray:
        flagged = decided.sum(axis=1)
        is_precise = decided[:, self.table.target] / np.maximum(flagged, 1) >= self.floor
        return is_precise & (np.cumsum(flagged * is_precise) <= self.cap * self.table.totals.sum())

    def reach(self, refiner: Refiner, measured: Measured) -> Measured:
        """The list of most recall among those tried, counting only rules that keep the limits."""
        best = measured
        while refiner.passes_left > 0 and (changes := self._changes(refiner, measured)):
            measured = refiner.measure(changed(measured.found, changes))
            best = max(best, measured, key=self._found_within_limits)
        return best

    @property
    def _lowest_price(self) -> float:
        positives = self.table.totals[self.table.target]
        return min(_LEAST_LIFT * positives / (self.table.totals.sum() - positives), 0.5)

    def _found_within_limits(self, measured: Measured) -> int:
        decided = measured.counts.decided[:-1]
        return int(decided[self.is_sound(decided, np.array(measured.found.labels)), self.table.target].sum())

    def _changes(self, refiner: Refiner, measured: Measured) -> list[Change]:
        """One change per rule, at the lowest price that the cap allows."""
        choices = _Choices(refiner, measured, self.floor)
        if self.cap >= 1:
            return list(choices.at(self._lowest_price).values())
        room = self.cap * choices.total - choices.flagged
        price = _highest_price_over(
            room, lambda price: _widening(choices.at(price)), self._lowest_price, steps=10
        )
        changes = choices.at(price)
        # The rest of the excess comes out of the rules that would change, then out of the least precise.
        for position in sorted(choices.positions, key=lambda at: (at not in changes, choices.precision[at])):
            if _widening(changes) <= room:
                break
            changes.pop(position, None)
            if change := choices.within(position, room - _widening(changes), self._lowest_price):
                changes[position] = change
        return list(changes.values())


class _Choices:
    """The changes open to each rule of a measured list."""

    def __init__(self, refiner: Refiner, measured: Measured, floor: float) -> None:
        self._refiner, self._measured, self._floor = refiner, measured, floor
        decided = measured.counts.decided * (refiner.factors if len(refiner.factors) else 1.0)
        self.total, self.flagged = decided.sum(), decided[:-1].sum()
        self.precision = decided[:-1, refiner.table.target] / np.maximum(decided[:-1].sum(axis=1), 1)
        self.positions = range(len(self.precision))
        self._outcomes = [refiner.outcomes(measured, position) for position in self.positions]

    def at(self, price: float) -> dict[int, Change]:
        """A change must gain more than chance would. A rule under the floor has no choice."""
        cost, unit = self._refiner.costs.mean(), self._refiner.goal[UNIT]

        def is_evident(change: Change) -> bool:
            chance = _STANDARD_ERRORS * math.sqrt(price * abs(change.widening) / unit)
            is_forced = self.precision[change.position] < self._floor
            return is_forced or change.gain > (0 if change.rule is None else max(cost, chance))

        evident = (list(filter(is_evident, options)) for options in self._options(price, self.positions))
        return {options[0].position: max(options, key=_gain) for options in evident if options}

    def within(self, position: int, spare: float, price: float) -> Change | None:
        """The best change that flags at most `spare` more, which may be negative. Deletion, if none does."""
        largest = float(self._outcomes[position][GAINED] + self._outcomes[position][LOST]) + spare
        deletion, *others = self._options(price, [position], largest)[0]
        fitting = [change for change in others if change.widening <= spare and change.gain > 0]
        return max(fitting, key=_gain, default=deletion if spare < 0 else None)

    def _options(
        self, price: float, positions: Iterable[int], max_weight: float = np.inf
    ) -> list[list[Change]]:
        refiner, measured, aim = self._refiner, self._measured, self._refiner.goal.copy()
        aim[PRICE], aim[FLOOR], aim[MAX_WEIGHT] = price, self._floor, max_weight
        replacements = refiner.replacements(measured, aim, thresholds_only=False)
        return [refiner.options(measured, at, replacements, aim, self._outcomes[at]) for at in positions]


def _gain(change: Change) -> float:
    return change.gain


def _widening(changes: dict[int, Change]) -> float:
    return sum(change.widening for change in changes.values())


def _highest_price_over(limit: float, flagged: Callable[[float], float], low: float, steps: int) -> float:
    """By bisection. Just over the limit, because trimming an excess is exact and filling a gap is not."""
    high = _HIGHEST_PRICE
    for _ in range(steps if flagged(low) > limit else 0):
        middle = math.sqrt(low * high)
        low, high = (middle, high) if flagged(middle) > limit else (low, middle)
    return low
