"""The most recall of the target that a precision floor and a cap on alerts allow.

Both come down to a price for a false alert. The search runs somewhat under the price that just keeps
the limits. On all rows, rules then widen or narrow until a limit is exactly reached.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from sparkrules.counting.kernels.near_misses import GAINED, HOPELESS, LOST, SPARE
from sparkrules.counting.rows import ListCounts
from sparkrules.learners.compact.refiner import Refiner
from sparkrules.learners.lists.rule_list import RuleList
from sparkrules.learners.lists.tuning import Change, Measured, changed
from sparkrules.learners.rules.goals import UNIT, limited
from sparkrules.options import CompactOptions
from sparkrules.preparation.binned_table import SHARE_TOLERANCE, BinnedTable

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
            # A tighter cap is reached by narrowing ordinary rules: a higher price finds only lucky corners.
            price = _highest_price_over(self.cap, flagged_share, price, max(price, 1 / _DISCOUNT), steps=5)
        return max(price * _DISCOUNT, self._lowest_price)

    def is_sound(self, decided: np.ndarray, labels: np.ndarray) -> np.ndarray:
        flagged = decided.sum(axis=1)
        is_precise = _precision(decided, self.table) >= self.floor
        return is_precise & (np.cumsum(flagged * is_precise) <= self._most_flagged)

    def reach(self, refiner: Refiner, found: RuleList, counts: ListCounts) -> Measured:
        """The list of most recall among those tried, cut to the cap. `refiner` counts real rows."""
        # A cap cuts the end of the list, so the least precise rules go there.
        order = np.argsort(-_precision(counts.decided[:-1], self.table), kind="stable")
        best = measured = refiner.measure(found.take(order))
        while refiner.passes_left > (self.cap < 1) and (changes := self._changes(refiner, measured)):
            measured = refiner.measure(changed(measured.found, changes))
            best = max(best, measured, key=self._found_within_limits)
        while refiner.passes_left > 0 and best.counts.decided[:-1].sum() > self._most_flagged:
            best = refiner.measure(self._cut_to_the_cap(refiner, best))
        return best

    @property
    def _most_flagged(self) -> float:
        return self.cap * float(self.table.totals.sum()) * (1 + SHARE_TOLERANCE)

    @property
    def _lowest_price(self) -> float:
        positives = self.table.totals[self.table.target]
        return min(_LEAST_LIFT * positives / (self.table.totals.sum() - positives), 0.5)

    def _found_within_limits(self, measured: Measured) -> float:
        """The rule that crosses the cap counts for the part of it that fits."""
        decided = measured.counts.decided[:-1]
        precision = _precision(decided, self.table)
        flagged = decided.sum(axis=1) * (precision >= self.floor)
        return float(precision @ np.diff(np.minimum(np.cumsum(flagged), self._most_flagged), prepend=0))

    def _changes(self, refiner: Refiner, measured: Measured) -> list[Change]:
        """One change per rule, at the highest price that still fills the cap."""
        choices, price = _Choices(refiner, measured, self.floor), self._lowest_price
        if self.cap < 1:
            room = self._most_flagged - measured.counts.decided[:-1].sum()
            price = _highest_price_over(room, choices.widening_at, price, _HIGHEST_PRICE, steps=10)
        return choices.at(price)

    def _cut_to_the_cap(self, refiner: Refiner, measured: Measured) -> RuleList:
        """Narrows the rule that crosses the cap and ends the list there, or else deletes that rule."""
        flagged = np.cumsum([0, *measured.counts.decided[:-1].sum(axis=1)])
        last = int(np.argmax(flagged > self._most_flagged)) - 1
        # With no later rule, its rows would all be left to the default.
        outcomes = measured.histograms.copy()
        outcomes[:, GAINED] += outcomes[:, SPARE]
        outcomes[:, LOST] += outcomes[:, HOPELESS]
        choices = _Choices(refiner, measured._replace(histograms=outcomes), self.floor)
        narrowing = choices.within(last, self._most_flagged - flagged[last], self._lowest_price)
        if narrowing is None:
            return changed(measured.found, [Change(0.0, last, None)])
        return changed(measured.found.take(range(last + 1)), [narrowing])


class _Choices:
    """The changes open to each rule of a measured list."""

    def __init__(self, refiner: Refiner, measured: Measured, floor: float) -> None:
        self._refiner, self._measured, self._floor = refiner, measured, floor
        self.precision = _precision(measured.counts.decided[:-1], refiner.table)
        self.positions = range(len(self.precision))
        self._outcomes = [refiner.outcomes(measured, position) for position in self.positions]

    def at(self, price: float) -> list[Change]:
        """A change must gain more than chance would. A rule under the floor has no choice."""
        cost, unit = self._refiner.costs.mean(), self._refiner.goal[UNIT]

        def is_evident(change: Change) -> bool:
            chance = _STANDARD_ERRORS * math.sqrt(price * abs(change.widening) / unit)
            is_forced = self.precision[change.position] < self._floor
            return is_forced or change.gain > (0 if change.rule is None else max(cost, chance))

        evident = (list(filter(is_evident, options)) for options in self._options(price, self.positions))
        return [max(options, key=_gain) for options in evident if options]

    def widening_at(self, price: float) -> float:
        return sum(change.widening for change in self.at(price))

    def within(self, position: int, most: float, price: float) -> Change | None:
        """The best change after which a rule flags at most this weight."""
        present = self._outcomes[position][GAINED] + self._outcomes[position][LOST]
        options = self._options(price, [position], most)[0]
        fitting = [change for change in options if change.rule and present + change.widening <= most]
        return max(fitting, key=_gain, default=None)

    def _options(
        self, price: float, positions: Iterable[int], max_weight: float = np.inf
    ) -> list[list[Change]]:
        refiner, measured = self._refiner, self._measured
        goal = limited(refiner.goal, price, self._floor, max_weight)
        replacements = refiner.replacements(measured, goal, thresholds_only=False)
        return [refiner.options(measured, at, replacements, goal, self._outcomes[at]) for at in positions]


def _gain(change: Change) -> float:
    return change.gain


def _precision(decided: np.ndarray, table: BinnedTable) -> np.ndarray:
    return decided[:, table.target] / np.maximum(decided.sum(axis=1), 1)


def _highest_price_over(
    limit: float, flagged: Callable[[float], float], low: float, high: float, steps: int
) -> float:
    """By bisection. Just over the limit, because trimming an excess is exact and filling a gap is not."""
    for _ in range(steps if flagged(low) > limit else 0):
        middle = math.sqrt(low * high)
        low, high = (middle, high) if flagged(middle) > limit else (low, middle)
    return low
