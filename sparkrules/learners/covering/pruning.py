"""Reduced-error pruning: a rule is found on some rows, and shortened on the others."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from sparkrules import measures
from sparkrules.counting.rows import GROW, PRUNE, Rows
from sparkrules.learners.covering.judge import Judge
from sparkrules.learners.covering.search import Search
from sparkrules.learners.rules.found import Found
from sparkrules.learners.rules.widenings import Widenings, generalise
from sparkrules.learners.trace import Trace
from sparkrules.preparation.binned_table import BinnedTable


@dataclass(frozen=True)
class Pruned:
    """Searches two thirds of the rows, and prunes the rule on the rest."""

    search: Search
    judge: Judge
    trace: Trace
    salts: Iterator[int]

    def find(self, rows: Rows, prior: np.ndarray) -> Found | None:
        salt = next(self.salts)
        growing = rows.side(salt, GROW)
        growing_prior = growing.count_rules(()).decided[0]
        grown = self.search.find(growing, growing_prior) if growing_prior[self.judge.labels[0]] else None
        if grown is None:
            return None
        pruned = reduced_error(self.judge.table, rows.side(salt, PRUNE), grown)
        if dropped := tuple(test for test in grown.rule if test not in pruned.rule):
            self.trace.rule("  pruned away", dropped, pruned.p, pruned.n)
        # Acceptance holds on all rows. If only the pruning broke it, the rule stays as grown.
        rules = [pruned.rule, grown.rule]
        found = self.judge.tallies(self.judge.seen(rows.count_rules(rules).covered))
        is_acceptable = replace(self.judge, evidence=0).accepts(found, 0, self.judge.seen(prior))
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
