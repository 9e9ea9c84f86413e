"""The most recall of the target that a precision floor and a cap on alerts allow.

Both come down to a price for a false alert. The search runs at the price where the last row flagged just
keeps the limits. On all rows the price then falls, and rules widen, until a limit is really reached.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from sparkrules.counting.list_kernel import GAINED, LOST
from sparkrules.learners.best_literal import FLOOR, MAX_WEIGHT, PRICE
from sparkrules.learners.compact.refinement import Refiner
from sparkrules.learners.options import CompactOptions
from sparkrules.learners.tuning import Change, Measured, changed
from sparkrules.preparation.binned_table import BinnedTable

_HIGHEST_PRICE = 100.0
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
        """`flagged_share` tries a price on the sample."""
        lowest = max(self._lowest_price, min(self.floor / max(1 - self.floor, 1e-9), _HIGHEST_PRICE))
        return lowest if self.cap >= 1 else _highest_price_over(self.cap, flagged_share, lowest, steps=6)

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
        scale = refiner.factors if len(refiner.factors) else np.ones(self.table.binning.classes)
        decided = measured.counts.decided * scale
        room = self.cap * decided.sum() - decided[:-1].sum()
        precision = decided[:-1, self.table.target] / np.maximum(decided[:-1].sum(axis=1), 1)
        outcomes = [refiner.outcomes(measured, position) for position in range(len(precision))]

        def options_at(price: float, positions: range, max_weight: float = np.inf) -> list[list[Change]]:
            aim = refiner.goal.copy()
            aim[PRICE], aim[FLOOR], aim[MAX_WEIGHT] = price, self.floor, max_weight
            replacements = refiner.replacements(measured, aim, thresholds_only=False)
            return [refiner.options(measured, at, replacements, aim, outcomes[at]) for at in positions]

        def changes_at(price: float) -> dict[int, Change]:
            # Less than a condition's cost may be chance, and a rule under the floor has no choice.
            best = [
                max(options, key=lambda change: change.gain)
                for options in options_at(price, range(len(precision)))
            ]
            needed = np.where(precision < self.floor, -np.inf, refiner.costs.mean())
            return {change.position: change for change in best if change.gain > needed[change.position]}

        def widening(changes: dict[int, Change]) -> float:
            return sum(change.widening for change in changes.values())

        price = self._lowest_price
        if self.cap < 1:
            price = _highest_price_over(room, lambda price: widening(changes_at(price)), price, steps=10)
        changes = changes_at(price)
        # The rest of the excess comes out of the rules that would widen, then out of the least precise.
        for position in sorted(range(len(precision)), key=lambda at: (at not in changes, precision[at])):
            if self.cap >= 1 or widening(changes) <= room:
                break
            changes.pop(position, None)
            spare = room - widening(changes)
            largest = float(outcomes[position][GAINED] + outcomes[position][LOST]) + spare
            deletion, *others = options_at(self._lowest_price, range(position, position + 1), largest)[0]
            fitting = [change for change in others if change.widening <= spare and change.gain > 0]
            if fitting or spare < 0:
                changes[position] = max(fitting or [deletion], key=lambda change: change.gain)
        return list(changes.values())


def _highest_price_over(limit: float, flagged: Callable[[float], float], low: float, steps: int) -> float:
    """By bisection. Just over the limit, because trimming an excess is exact and filling a gap is not."""
    high = _HIGHEST_PRICE
    for _ in range(steps if flagged(low) > limit else 0):
        middle = math.sqrt(low * high)
        low, high = (middle, high) if flagged(middle) > limit else (low, middle)
    return low
