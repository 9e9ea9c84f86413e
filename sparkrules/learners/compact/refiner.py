"""Checking and tuning proposed rules on all rows: thresholds move, and conditions and rules come and go."""

import numpy as np

from sparkrules.binning.literals import (
    ABOVE,
    AT_MOST,
    CODES,
    COLUMN,
    COUNT,
    LITERAL_WIDTH,
    OP,
    Conjunction,
    as_literal,
    pack,
    simplify,
)
from sparkrules.engine.statistics.near_misses import GAINED, LOST, SPARE
from sparkrules.learners.compact.proposal import longest_rule
from sparkrules.search.criterion import FP_COST, UNIT
from sparkrules.search.edits import DROPPED, bins_meeting
from sparkrules.search.replacements import best_addition, present_score
from sparkrules.search.tuning import Change, Measured, Replacements, Tuner, replacing

_SMALL_MOVES = 0.5


class Refiner(Tuner):
    adds_conditions = True

    def changes(self, measured: Measured) -> list[Change]:
        """One change for each rule. Thresholds that move little hardly interfere, so those go together."""
        replacements = self.replacements(measured, self.criterion, thresholds_only=False)
        changes, sharing_rule_deleted = [], False
        for position, rule in enumerate(measured.found.rules):
            outcomes = self.outcomes(measured, position)
            options = self.options(measured, position, replacements, self.criterion, outcomes)
            moves = [
                place
                for place, literal in enumerate(rule)
                if literal.op in (AT_MOST, ABOVE)
                and replacements.gains[position, place] >= 0
                and replacements.literals[position, place, OP] == literal.op
                and replacements.literals[position, place, COUNT] != DROPPED
            ]
            moved = np.abs(replacements.widening[position, moves]).sum()
            if moves and moved <= _SMALL_MOVES * (outcomes[GAINED] + outcomes[LOST]):
                options.append(replacing(measured.found, position, moves, replacements))
            best = max(options, key=lambda change: change.gain)
            if best.rule is None and best.gain >= 0 and outcomes[SPARE] / self.criterion[UNIT] > best.gain:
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
        criterion: np.ndarray,
        outcomes: np.ndarray,
    ) -> list[Change]:
        """Deleting the rule, its best replacement of one literal, and its best further literal."""
        rule, p, n = measured.found.rules[position], int(outcomes[GAINED]), int(outcomes[LOST])
        score = (p - criterion[FP_COST] * n) / criterion[UNIT]
        options = [Change(self.reading_cost(rule) - score, position, None, -p - n)]
        if replacements.gains[position].max() >= 0:
            options.append(
                replacing(measured.found, position, [replacements.gains[position].argmax()], replacements)
            )
        if len(rule) < longest_rule(self.table.options):
            present = present_score(p, n, criterion)
            starts, found = measured.starts[position], np.empty(LITERAL_WIDTH, np.int64)
            histograms, bins = measured.histograms[starts[0] : starts[-1]], self._bins(starts)
            flags, rows = self.table.binning.flags[bins], pack([rule])[0]
            best, new_p, new_n = best_addition(
                histograms, starts - starts[0], rows, flags, self.costs, criterion, present, found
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
        rule, starts = measured.found.rules[position], measured.starts[position]
        column = rule[0].column
        return _covered_outcomes(measured.histograms[starts[column] : starts[column + 1]], rule, column)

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
        return _covered_outcomes(by_code, change.rule, column)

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


def _covered_outcomes(outcomes: np.ndarray, rule: Conjunction, column: int) -> np.ndarray:
    return bins_meeting(pack([rule])[0], column, len(outcomes), -1) @ outcomes
