"""Reduced-error pruning: a rule is found on some rows, and shortened on the others."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from sparkrules.core import measures
from sparkrules.engine.rows import Rows
from sparkrules.engine.splits import GROW, PRUNE, Side
from sparkrules.engine.statistics.coverage import RuleCounts, class_totals
from sparkrules.learners.covering.elimination import RuleSearch
from sparkrules.learners.covering.evaluator import Evaluator
from sparkrules.preparation.binned_table import BinnedTable
from sparkrules.search.rule_list import Found
from sparkrules.search.trace import Trace
from sparkrules.search.widenings import Widenings, generalise


@dataclass(frozen=True)
class Pruned:
    """Searches two thirds of the rows, and prunes the rule on the rest."""

    search: RuleSearch
    evaluator: Evaluator
    trace: Trace
    salts: Iterator[int]

    def find(self, rows: Rows, prior: np.ndarray) -> Found | None:
        salt = next(self.salts)
        growing = rows.select(Side(salt, GROW))
        growing_prior = class_totals(growing)
        grown = self.search.find(growing, growing_prior) if growing_prior[self.evaluator.labels[0]] else None
        if grown is None:
            return None
        pruned = reduced_error(self.evaluator.table, rows.select(Side(salt, PRUNE)), grown)
        if dropped := tuple(literal for literal in grown.rule if literal not in pruned.rule):
            self.trace.rule("  pruned away", dropped, pruned.p, pruned.n)
        # Acceptance holds on all rows. If only the pruning broke it, the rule stays as grown.
        rules = [pruned.rule, grown.rule]
        found = self.evaluator.counts_of(self.evaluator.seen(rows.aggregate(RuleCounts(rules)).covered))
        is_acceptable = replace(self.evaluator, evidence=0).accepts(found, 0, self.evaluator.seen(prior))
        best = int(is_acceptable.argmax())
        if not is_acceptable[best]:
            self.trace.rule("rejected", pruned.rule, found.p[0], found.n[0])
            return None
        return Found(rules[best], grown.label, *found.counts[best].tolist())


def reduced_error(table: BinnedTable, validation: Rows, found: Found) -> Found:
    """Drops conditions, from any position, while the rule does better on the validation rows.

    Of two rules equally accurate the better covers more.
    """

    def value(counts: np.ndarray) -> np.ndarray:
        return measures.merit(measures.pruning_value, measures.Coverage(counts, counts, 0))

    def choose(steps: Widenings) -> tuple[np.ndarray, list[np.ndarray]]:
        after, before = value(steps.after), value(steps.before)
        gained = steps.after[:, 0] - steps.before[:, 0]
        return (after >= before) & (gained > 0), [-after, -gained]

    return generalise(table.binning, validation, [found], choose)[0]
