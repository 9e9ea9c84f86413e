"""The most recall of the target that a precision floor and a cap on alerts allow.

Both come down to a false-positive cost, as in a Lagrangian relaxation. The search runs somewhat under the
cost that just keeps the limits. On all rows, rules then widen or narrow until a limit is exactly reached.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from sparkrules.core.values import SHARE_TOLERANCE
from sparkrules.engine.filters import Reweighted
from sparkrules.engine.statistics.coverage import RuleCounts
from sparkrules.engine.statistics.near_misses import GAINED, HOPELESS, LOST, SPARE
from sparkrules.learners.compact.refiner import Refiner
from sparkrules.options import CompactOptions
from sparkrules.preparation.binned_table import BinnedTable
from sparkrules.search.criterion import UNIT, limited
from sparkrules.search.rule_list import RuleList
from sparkrules.search.tuning import Change, Measured, changed

_HIGHEST_FP_COST = 100.0
_DISCOUNT = 0.5
_STANDARD_ERRORS = 3
_BISECTIONS_OF_WEIGHT = 20
_LEAST_LIFT = 2
"""Rows are never flagged for less than this many times the table's odds."""


@dataclass(frozen=True)
class OperatingPoint:
    table: BinnedTable
    floor: float
    cap: float
    """The largest share of the rows that may be flagged, whatever their weights."""

    @staticmethod
    def of(table: BinnedTable, options: CompactOptions) -> OperatingPoint | None:
        floor, cap = options.min_precision, options.max_alert_rate
        if floor is None and cap is None:
            return None
        return OperatingPoint(table, floor or 0.0, 1.0 if cap is None else cap)

    def search_fp_cost(self, flagged_share: Callable[[float], float]) -> float:
        """`flagged_share` tries a cost on the sample.

        The result is discounted: a limit binds a whole rule, so the rule's last rows may be worse than it.
        And at the cost where a good rule breaks even, the search would only fit noise.
        """
        fp_cost = max(self._lowest_fp_cost, min(self.floor / max(1 - self.floor, 1e-9), _HIGHEST_FP_COST))
        if self.cap < 1:
            # A tighter cap is reached by narrowing ordinary rules, since a higher cost overfits.
            fp_cost = _highest_fp_cost_over(
                self.cap, flagged_share, fp_cost, max(fp_cost, 1 / _DISCOUNT), steps=5
            )
        return max(fp_cost * _DISCOUNT, self._lowest_fp_cost)

    def is_sound(self, decided: np.ndarray, labels: np.ndarray) -> np.ndarray:
        return _precision(decided, self.table) >= self.floor

    def reach(self, refiner: Refiner, measured: Measured) -> RuleList:
        """The list of most recall among those tried, cut to the cap. `refiner` counts real rows."""
        # A cap cuts the end of the list, so the rules that find least for an alert go there.
        found_per_alert = measured.counts.decided[:-1, self.table.target] / np.maximum(_alerts(measured), 1)
        best = measured = refiner.measure(measured.found.take(np.argsort(-found_per_alert, kind="stable")))
        while refiner.passes_left > (self.cap < 1) and (changes := self._changes(refiner, measured)):
            measured = refiner.measure(changed(measured.found, changes))
            best = max(best, measured, key=self._found_within_limits)
        while refiner.passes_left > 0 and _alerts(best).sum() > self._most_alerts(best):
            best = refiner.measure(self._cut_to_the_cap(refiner, best))
        return best.found.head(self._rules_within_cap(best), best.counts)

    def found(self, rules: RuleList) -> int:
        return int(rules.counted(self.table).decided[:-1, self.table.target].sum())

    def cut(self, tiers: RuleList) -> RuleList:
        """The first tiers, as far as they keep the limits."""
        table, counts = self.table, tiers.counted(self.table)
        in_rows = counts
        if table.options.weight is not None:
            in_rows = table.rows.select(Reweighted("multiplicity")).aggregate(RuleCounts(tiers.rules))
        fits = np.cumsum(in_rows.decided[:-1].sum(axis=1)) <= self.cap * in_rows.decided.sum() * (
            1 + SHARE_TOLERANCE
        )
        fits &= _precision(counts.decided[:-1], table) >= self.floor
        return tiers.head(int(np.append(fits, False).argmin()), counts)

    def _most_alerts(self, measured: Measured) -> float:
        return self.cap * float(_in_rows(measured).counts.decided.sum()) * (1 + SHARE_TOLERANCE)

    def _rules_within_cap(self, measured: Measured) -> int:
        return int(np.count_nonzero(np.cumsum(_alerts(measured)) <= self._most_alerts(measured)))

    @property
    def _lowest_fp_cost(self) -> float:
        positives = self.table.totals[self.table.target]
        return min(_LEAST_LIFT * positives / (self.table.totals.sum() - positives), 0.5)

    def _found_within_limits(self, measured: Measured) -> float:
        """The rule that crosses the cap counts for the part of it that fits."""
        decided, alerts = measured.counts.decided[:-1], _alerts(measured)
        flagged = np.cumsum(alerts * (_precision(decided, self.table) >= self.floor))
        fitting = np.diff(np.minimum(flagged, self._most_alerts(measured)), prepend=0)
        return float(decided[:, self.table.target] / np.maximum(alerts, 1) @ fitting)

    def _changes(self, refiner: Refiner, measured: Measured) -> list[Change]:
        """One change per rule, at the highest false-positive cost that still fills the cap."""
        choices, fp_cost = _Choices(refiner, measured, self.floor), self._lowest_fp_cost
        if self.cap < 1:
            room = self._most_alerts(measured) - _alerts(measured).sum()
            fp_cost = _highest_fp_cost_over(
                room, choices.added_alerts_at, fp_cost, _HIGHEST_FP_COST, steps=10
            )
        return choices.at(fp_cost)

    def _cut_to_the_cap(self, refiner: Refiner, measured: Measured) -> RuleList:
        """Narrows the rule that crosses the cap and ends the list there, or else deletes that rule."""
        last = self._rules_within_cap(measured)
        room = self._most_alerts(measured) - _alerts(measured)[:last].sum()
        narrowing = _Choices(refiner, _as_if_last(measured), self.floor).within(
            last, room, self._lowest_fp_cost
        )
        if narrowing is None:
            return changed(measured.found, [Change(0.0, last, None)])
        return changed(measured.found.take(range(last + 1)), [narrowing])


def _in_rows(measured: Measured) -> Measured:
    return measured if measured.in_rows is None else measured.in_rows


def _alerts(measured: Measured) -> np.ndarray:
    """By rule."""
    return _in_rows(measured).counts.decided[:-1].sum(axis=1)


def _as_if_last(measured: Measured) -> Measured:
    """With no later rule, a rule's rows would all be left to the default."""
    outcomes = measured.histograms.copy()
    outcomes[:, GAINED] += outcomes[:, SPARE]
    outcomes[:, LOST] += outcomes[:, HOPELESS]
    in_rows = None if measured.in_rows is None else _as_if_last(measured.in_rows)
    return measured._replace(histograms=outcomes, in_rows=in_rows)


class _Choices:
    """The changes open to each rule of a measured list."""

    def __init__(self, refiner: Refiner, measured: Measured, floor: float) -> None:
        self._refiner, self._measured, self._floor = refiner, measured, floor
        self.precision = _precision(measured.counts.decided[:-1], refiner.table)
        self.positions = range(len(self.precision))
        self._outcomes = [refiner.outcomes(measured, position) for position in self.positions]

    def at(self, fp_cost: float) -> list[Change]:
        """A change must gain more than chance would. A rule under the floor has no choice."""
        cost, unit = self._refiner.costs.mean(), self._refiner.criterion[UNIT]

        def is_significant(change: Change) -> bool:
            chance = _STANDARD_ERRORS * math.sqrt(fp_cost * abs(change.widening) / unit)
            is_forced = self.precision[change.position] < self._floor
            return is_forced or change.gain > (0 if change.rule is None else max(cost, chance))

        significant = (
            list(filter(is_significant, options)) for options in self._options(fp_cost, self.positions)
        )
        return [max(options, key=_gain) for options in significant if options]

    def added_alerts_at(self, fp_cost: float) -> float:
        return sum(map(self._added_alerts, self.at(fp_cost)))

    def within(self, position: int, most_alerts: float, fp_cost: float) -> Change | None:
        """The best change after which a rule flags at most this many rows.

        The search for a change bounds weight, so with weights that bound is found by bisection.
        """
        present = _contested(self._refiner.outcomes(_in_rows(self._measured), position))

        def fitting(max_weight: float) -> tuple[list[Change], bool]:
            changes = [change for change in self._options(fp_cost, [position], max_weight)[0] if change.rule]
            fit = [change for change in changes if present + self._added_alerts(change) <= most_alerts]
            return fit, len(fit) == len(changes)

        if self._measured.in_rows is None:
            return max(fitting(most_alerts)[0], key=_gain, default=None)
        found, low, high = [], 0.0, float(_contested(self._outcomes[position]))
        for _ in range(_BISECTIONS_OF_WEIGHT):
            fit, all_fit = fitting(middle := (low + high) / 2)
            found += fit
            low, high = (middle, high) if all_fit else (low, middle)
        return max(found, key=_gain, default=None)

    def _added_alerts(self, change: Change) -> float:
        if (rows := self._measured.in_rows) is None:
            return change.widening
        before = self._refiner.outcomes(rows, change.position)
        return _contested(self._refiner.outcomes_after(rows, change)) - _contested(before)

    def _options(
        self, fp_cost: float, positions: Iterable[int], max_weight: float = np.inf
    ) -> list[list[Change]]:
        refiner, measured = self._refiner, self._measured
        criterion = limited(refiner.criterion, fp_cost, self._floor, max_weight)
        replacements = refiner.replacements(measured, criterion, thresholds_only=False)
        return [
            refiner.options(measured, at, replacements, criterion, self._outcomes[at]) for at in positions
        ]


def _contested(outcomes: np.ndarray) -> int:
    """The rows that are flagged only because of this rule."""
    return int(outcomes[GAINED] + outcomes[LOST])


def _gain(change: Change) -> float:
    return change.gain


def _precision(decided: np.ndarray, table: BinnedTable) -> np.ndarray:
    return decided[:, table.target] / np.maximum(decided.sum(axis=1), 1)


def _highest_fp_cost_over(
    limit: float, flagged: Callable[[float], float], low: float, high: float, steps: int
) -> float:
    """By bisection. Just over the limit, because trimming an excess is exact and filling a gap is not."""
    for _ in range(steps if flagged(low) > limit else 0):
        middle = math.sqrt(low * high)
        low, high = (middle, high) if flagged(middle) > limit else (low, middle)
    return low
