"""The covering loop: learn one rule, remove the rows it covers, and repeat."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from sparkrules.engine.filters import Uncovered
from sparkrules.engine.rows import Rows
from sparkrules.engine.statistics.coverage import class_totals
from sparkrules.learners.covering.evaluator import Evaluator
from sparkrules.preparation.binned_table import BinnedTable
from sparkrules.search.rule_list import Found, RuleList, best_default, commonest_class, note_max_rules
from sparkrules.search.trace import Trace

ATTEMPTS = 3


class RuleSearch(Protocol):
    def find(self, rows: Rows, prior: np.ndarray) -> Found | None:
        """An acceptable rule, if there is one. `prior` is the rows' weight in each class."""


@dataclass(frozen=True)
class Retried:
    """For a search that depends on chance, lest one unlucky split or batch of seeds end a class."""

    search: RuleSearch

    def find(self, rows: Rows, prior: np.ndarray) -> Found | None:
        return next(filter(None, (self.search.find(rows, prior) for _ in range(ATTEMPTS))), None)


def cover(evaluator: Evaluator, search: RuleSearch, trace: Trace, only_positives: bool) -> list[Found]:
    """Rules for the evaluator's classes, starting from the whole table, until the search finds no more."""
    table, names = evaluator.table, ", ".join(map(trace.class_name, evaluator.labels[:3]))
    rows, left = table.rows, table.totals.copy()
    rules: list[Found] = []
    while len(rules) != table.options.max_rules and left[list(evaluator.labels)].any():
        if np.count_nonzero(left) == 1:
            # No condition tells one class from itself. These rows are the default's, or the next rule's.
            break
        table.progress.stage(f"finding rule {len(rules) + 1} for {names}")
        found = search.find(rows, left)
        if found is None:
            trace.note("no further rule is acceptable")
            break
        rules.append(found)
        rows = rows.select(Uncovered((found.rule,), found.label if only_positives else None))
        before, left = left, class_totals(rows)
        if trace:
            trace.rule(f"added for {trace.class_name(found.label)}", found.rule, found.p, found.n)
            removed, staying = (
                count / table.class_sizes.scale for count in ((before - left).sum(), left.sum())
            )
            trace.note(f"  removed {removed:.10g} rows, {staying:.10g} left")
    return rules


def as_rule_list(table: BinnedTable, rules: Sequence[Found]) -> RuleList:
    """In the same order. Past `max_rules`, those go that put the fewest rows right."""
    limit = table.options.max_rules
    if limit is not None and len(rules) >= limit:
        note_max_rules(table)
        by_worth = sorted(range(len(rules)), key=lambda at: rules[at].n - rules[at].p)
        rules = [rules[at] for at in sorted(by_worth[:limit])]
    return RuleList([found.rule for found in rules], [found.label for found in rules], commonest_class(table))


def as_voters(table: BinnedTable, found: RuleList) -> RuleList:
    """Every rule stays. The default is the commonest class among the rows that none covers."""
    counts = found.counted(table)
    return found._replace(default=best_default(table, counts.decided[-1], found.default), counts=counts)
