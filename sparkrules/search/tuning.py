"""Improving a whole list on all rows: each pass scores every small change to every rule exactly."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from sparkrules.binning.literals import COUNT, Conjunction, as_literal, pack, simplify
from sparkrules.engine.rows import Rows
from sparkrules.engine.statistics.coverage import ListCounts
from sparkrules.engine.statistics.near_misses import (
    NO_FACTORS,
    AsList,
    NearMissCounts,
    NearMisses,
    errors_by_class,
    near_miss_starts,
)
from sparkrules.preparation.binned_table import BinnedTable
from sparkrules.search.criterion import FP_COST, LEAST_GAIN, UNIT, make_criterion
from sparkrules.search.edits import DROPPED, edited
from sparkrules.search.replacements import ROUNDING_SLACK, best_replacements
from sparkrules.search.rule_list import RuleList
from sparkrules.search.trace import Trace

_NEGLIGIBLE_SHARE_OF_ERRORS = 0.001
_PASSES_FOR_THRESHOLDS = 3
_MOST_BINS = 2**23
"""Tuning holds all rules' histograms at once, so a very long list stays as it is."""


class Change(NamedTuple):
    gain: float
    position: int
    rule: Conjunction | None
    """None deletes it."""
    widening: float = 0
    """The weight of the rows that the rule gains, less that of the rows it gives up."""


class Replacements(NamedTuple):
    """By rule and literal, as `best_replacements` gives them."""

    literals: np.ndarray
    gains: np.ndarray
    widening: np.ndarray


class Measured(NamedTuple):
    found: RuleList
    counts: ListCounts
    histograms: np.ndarray
    starts: np.ndarray
    in_rows: Measured | None = None
    """The same without weights, if the tuner counts that."""


@dataclass(kw_only=True)
class Tuner:
    """Moves thresholds where that makes fewer errors, or as many with a shorter number."""

    adds_conditions: ClassVar[bool] = False
    table: BinnedTable
    trace: Trace
    rows: Rows
    criterion: np.ndarray
    costs: np.ndarray
    """Per column: what a condition must gain to be worth reading."""
    factors: np.ndarray
    """Per class, as in `AsList`."""
    passes_left: int
    in_rows: bool = False

    def tune(self, measured: Measured, spare_passes: int = 0) -> Measured:
        """Changes made together may interfere. If the list gets worse, their better half is tried."""
        changes = self.changes(measured)
        worth_a_pass = 0.0
        while self.passes_left > spare_passes and changes and self._gain(changes) >= worth_a_pass:
            worth_a_pass = _NEGLIGIBLE_SHARE_OF_ERRORS * self.errors(measured)
            trial = self.measure(changed(measured.found, changes))
            if self.cost(trial) <= self.cost(measured) + self._allowed_loss(changes):
                self._trace(changes, measured)
                measured, changes = trial, self.changes(trial)
            else:
                changes = sorted(changes, key=lambda change: -change.gain)[: len(changes) // 2]
        return measured

    def measure(self, found: RuleList) -> Measured:
        self.table.progress.stage(f"tuning {len(found.rules)} rules on all rows")
        self.passes_left -= 1
        as_list = AsList(self.factors, self.adds_conditions, self.in_rows)
        starts = near_miss_starts(self.table.binning.layout, found.rules, self.adds_conditions)

        def measured(near: NearMisses) -> Measured:
            in_rows = None if near.in_rows is None else measured(near.in_rows)
            return Measured(found, ListCounts(near.covered, near.decided), near.histograms, starts, in_rows)

        return measured(self.rows.aggregate(NearMissCounts(found.rules, self.losses(found), as_list)))

    def losses(self, found: RuleList) -> np.ndarray:
        classes, target = np.arange(self.table.binning.classes), self.table.target
        counts_as = classes if target is None else np.where(classes == target, classes, found.default)
        return errors_by_class([*found.labels, found.default], counts_as)

    def errors(self, measured: Measured) -> float:
        """In effective rows. A row wrongly given to a rule costs the criterion's false-positive cost."""
        factors = self.factors if len(self.factors) else 1.0
        wrong = measured.counts.decided * factors * self.losses(measured.found)
        return float(wrong[:-1].sum() * self.criterion[FP_COST] + wrong[-1].sum()) / self.criterion[UNIT]

    def cost(self, measured: Measured) -> float:
        return self.errors(measured) + sum(map(self.reading_cost, measured.found.rules))

    def reading_cost(self, rule: Conjunction) -> float:
        return sum(self.costs[literal.column] * literal.size for literal in rule)

    def changes(self, measured: Measured) -> list[Change]:
        replacements = self.replacements(measured, self.criterion, thresholds_only=True)
        gains = replacements.gains
        return [
            replacing(measured.found, position, np.flatnonzero(gains[position] >= 0).tolist(), replacements)
            for position in np.flatnonzero((gains >= 0).any(axis=1)).tolist()
        ]

    def replacements(self, measured: Measured, criterion: np.ndarray, thresholds_only: bool) -> Replacements:
        rules, binning = measured.found.rules, self.table.binning
        space = binning.layout.offsets, binning.flags, self.costs
        return Replacements(
            *best_replacements(
                measured.histograms, measured.starts, pack(rules), *space, criterion, thresholds_only
            )
        )

    def _allowed_loss(self, changes: Sequence[Change]) -> float:
        """Changes that promise next to nothing are made for rounder thresholds, which are worth a little."""
        slack = ROUNDING_SLACK * sum(self.reading_cost(change.rule or ()) for change in changes)
        return LEAST_GAIN + (slack if self._gain(changes) < slack else 0.0)

    @staticmethod
    def _gain(changes: Sequence[Change]) -> float:
        return sum(change.gain for change in changes)

    def _trace(self, changes: Sequence[Change], before: Measured) -> None:
        for gain, position, rule, _ in changes if self.trace else ():
            outcome = "is deleted" if rule is None else f"becomes {self.trace.words(rule)}"
            self.trace.note(
                f"on all rows, {self.trace.words(before.found.rules[position])} {outcome}  (gain {gain:.4g})"
            )


def replacing(found: RuleList, position: int, places: Sequence[int], replacements: Replacements) -> Change:
    """One rule with the literals at these places replaced or dropped."""
    rows = {place: replacements.literals[position, place] for place in places}
    edits = {place: None if row[COUNT] == DROPPED else as_literal(row) for place, row in rows.items()}
    gain, widening = (float(values[position, places].sum()) for values in replacements[1:])
    return Change(gain, position, simplify(edited(found.rules[position], edits)), widening)


def changed(found: RuleList, changes: Sequence[Change]) -> RuleList:
    rules: dict[int, Conjunction | None] = dict(enumerate(found.rules))
    rules.update({change.position: change.rule for change in changes})
    kept = {position: rule for position, rule in rules.items() if rule is not None}
    return RuleList(list(kept.values()), [found.labels[position] for position in kept], found.default)


def tune_thresholds(table: BinnedTable, trace: Trace, found: RuleList) -> RuleList:
    """Thresholds found on part of the rows fall only near the true boundaries. This puts them there."""
    layout = table.binning.layout
    if not 0 < near_miss_starts(layout, found.rules).max(initial=0) <= _MOST_BINS:
        return found
    tuner = Tuner(
        table=table,
        trace=trace,
        rows=table.rows,
        criterion=make_criterion(table.unit),
        costs=np.zeros(layout.columns),
        factors=NO_FACTORS,
        passes_left=_PASSES_FOR_THRESHOLDS,
    )
    measured = tuner.tune(tuner.measure(found))
    return measured.found._replace(counts=measured.counts)
