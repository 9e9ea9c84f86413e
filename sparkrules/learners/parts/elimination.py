"""The covering loop: learn one rule, remove the rows it covers, and repeat."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from sparkrules.counting.rows import GROW, PRUNE, Rows
from sparkrules.learners.parts.judge import Found, Judge
from sparkrules.learners.parts.pruning import reduced_error
from sparkrules.learners.trace import Trace

ATTEMPTS = 3
"""One unlucky split or batch of seeds does not end a class."""


class Search(Protocol):
    def find(self, rows: Rows, prior: np.ndarray) -> Found | None:
        """An acceptable rule, if there is one. `prior` is the rows' weight in each class."""


@dataclass(frozen=True)
class Retried:
    """For a search that depends on chance."""

    search: Search

    def find(self, rows: Rows, prior: np.ndarray) -> Found | None:
        return next(filter(None, (self.search.find(rows, prior) for _ in range(ATTEMPTS))), None)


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


def cover(judge: Judge, search: Search, trace: Trace, only_positives: bool) -> list[Found]:
    """Rules for the judge's classes, starting from the whole table, until the search finds no more."""
    table, names = judge.table, ", ".join(map(trace.class_name, judge.labels[:3]))
    rows, left = table.rows, table.totals.copy()
    rules: list[Found] = []
    while len(rules) != table.options.max_rules and left[list(judge.labels)].any():
        if np.count_nonzero(left) == 1:
            # No condition tells one class from itself. These rows are the default's, or the next rule's.
            break
        table.progress.stage(f"finding rule {len(rules) + 1} for {names}")
        found = search.find(rows, left)
        if found is None:
            trace.note("no further rule is acceptable")
            break
        rules.append(found)
        rows = rows.without([found.rule], found.label if only_positives else None)
        before, left = left, rows.count_rules(()).decided[0]
        if trace:
            trace.rule(f"added for {trace.class_name(found.label)}", found.rule, found.p, found.n)
            removed, staying = (count / table.tally.scale for count in ((before - left).sum(), left.sum()))
            trace.note(f"  removed {removed:.10g} rows, {staying:.10g} left")
    return rules
