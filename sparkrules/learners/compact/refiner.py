"""Checking and tuning proposed rules on all rows: thresholds move, and conditions and rules come and go."""

from __future__ import annotations

import numpy as np

from sparkrules.binning.literals import ABOVE, AT_MOST, simplify
from sparkrules.counting.kernels.near_misses import GAINED, LOST, SPARE
from sparkrules.learners.compact.proposal import longest_rule
from sparkrules.learners.lists.tuning import Change, Measured, Replacements, Tuner, replacing
from sparkrules.learners.rules.changes import DROPPED, best_addition, covered_outcomes, present_score
from sparkrules.learners.rules.goals import PRICE, UNIT
from sparkrules.learners.rules.literal_rows import (
    CODES,
    COLUMN,
    COUNT,
    LITERAL_WIDTH,
    OP,
    as_literal,
    as_rows,
)

_SMALL_MOVES = 0.5


class Refiner(Tuner):
    adds_conditions = True

    def changes(self, measured: Measured) -> list[Change]:
        """One change for each rule. Thresholds that move little hardly interfere, so those go together."""
        replacements = self.replacements(measured, self.goal, thresholds_only=False)
        changes, sharing_rule_deleted = [], False
        for position, rule in enumerate(measured.found.rules):
            outcomes = self.outcomes(measured, position)
            options = self.options(measured, position, replacements, self.goal, outcomes)
            moves = [
                place
                for place, test in enumerate(rule)
                if test.op in (AT_MOST, ABOVE)
                and replacements.gains[position, place] >= 0
                and replacements.literals[position, place, OP] == test.op
                and replacements.literals[position, place, COUNT] != DROPPED
            ]
            moved = np.abs(replacements.widening[position, moves]).sum()
            if moves and moved <= _SMALL_MOVES * (outcomes[GAINED] + outcomes[LOST]):
                options.append(replacing(measured.found, position, moves, replacements))
            best = max(options, key=lambda change: change.gain)
            if best.rule is None and best.gain >= 0 and outcomes[SPARE] / self.goal[UNIT] > best.gain:
                # Two rules that each make the other needless must not both go.
                best = best._replace(gain=-1) if sharing_rule_deleted else best
                sharing_rule_deleted = True
            if best.gain >= 0:
                changes.append(best)
        return changes

    def options(
        self,
        measured: Measured,
        position: int,
        replacements: Replacements,
        goal: np.ndarray,
        outcomes: np.ndarray,
    ) -> list[Change]:
        """Deleting the rule, its best replacement of one literal, and its best further literal."""
        rule, p, n = measured.found.rules[position], int(outcomes[GAINED]), int(outcomes[LOST])
        score = (p - goal[PRICE] * n) / goal[UNIT]
        options = [Change(self.reading_cost(rule) - score, position, None, -p - n)]
        if replacements.gains[position].max() >= 0:
            options.append(
                replacing(measured.found, position, [replacements.gains[position].argmax()], replacements)
            )
        if len(rule) < longest_rule(self.table.options):
            present = present_score(p, n, goal)
            starts, found = measured.starts[position], np.empty(LITERAL_WIDTH, np.int64)
            histograms, bins = measured.histograms[starts[0] : starts[-1]], self._bins(starts)
            flags, rows = self.table.binning.flags[bins], as_rows([rule], len(rule))[0][0]
            best, new_p, new_n = best_addition(
                histograms, starts - starts[0], rows, flags, self.costs, goal, present, found
            )
            if new_p:
                column, count = found[COLUMN], found[COUNT]
                places = starts[column] - starts[0] + found[CODES:][:count]
                found[CODES:][:count] = bins[places] - self.table.binning.layout.offsets[column]
                options.append(
                    Change(
                        best - present, position, simplify((*rule, as_literal(found))), new_p + new_n - p - n
                    )
                )
        return options

    def outcomes(self, measured: Measured, position: int) -> np.ndarray:
        """Of the rows that a rule decides."""
        rule = measured.found.rules[position]
        column = rule[0].column
        starts = measured.starts[position]
        rows = as_rows([rule], len(rule))[0][0]
        return covered_outcomes(measured.histograms[starts[column] : starts[column + 1]], rows, column)

    def outcomes_after(self, measured: Measured, change: Change) -> np.ndarray:
        """Of the rows that a rule would decide after a change to one of its columns."""
        if change.rule is None:
            return np.zeros_like(measured.histograms[0])
        rule, starts = measured.found.rules[change.position], measured.starts[change.position]
        column = min(set(rule) ^ set(change.rule) or rule).column
        layout, counts = self.table.binning.layout, measured.histograms[starts[column] : starts[column + 1]]
        # A column that the rule does not test yet is counted by coarse bin, and so gets a coarse literal.
        own_bins = self._bins(starts)[starts[column] - starts[0] :][: len(counts)]
        by_code = np.zeros((own_bins[-1] + 1 - layout.offsets[column], counts.shape[1]), np.int64)
        by_code[own_bins - layout.offsets[column]] = counts
        return covered_outcomes(by_code, as_rows([change.rule], len(change.rule))[0][0], column)

    def _bins(self, starts: np.ndarray) -> np.ndarray:
        """For each place in one rule's histograms, the table's bin that ends it."""
        binning = self.table.binning
        offsets, coarse_offsets = binning.layout.offsets, binning.layout.coarse_offsets
        parts, done = [], 0
        for column in np.flatnonzero(np.diff(starts) != np.diff(coarse_offsets)):
            # All its bins if the rule tests the column, and none if it went uncounted.
            own = offsets[column] + np.arange(starts[column + 1] - starts[column])
            parts += [binning.coarse_bins[done : coarse_offsets[column]], own]
            done = coarse_offsets[column + 1]
        return np.concatenate([*parts, binning.coarse_bins[done:]])
