"""Which classes get rules, and how the rules found become a list or a vote."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from sparkrules.learners.lists.rule_list import RuleList, best_default, commonest_class
from sparkrules.learners.lists.tuning import tune_thresholds
from sparkrules.learners.rules.found import Found
from sparkrules.learners.trace import Trace
from sparkrules.model.rule_model import RuleModel
from sparkrules.preparation.binned_table import BinnedTable

_MOST_BINS_TUNED = 2**23


def sought_classes(table: BinnedTable, every_class: bool) -> tuple[int, ...]:
    """The target, or else the classes from the rarest on. The commonest, as the default, needs none."""
    if table.target is not None:
        return (table.target,)
    by_size = np.argsort(table.totals, kind="stable").tolist()
    return tuple(by_size if every_class else by_size[:-1])


def as_rule_list(table: BinnedTable, rules: Sequence[Found]) -> RuleList:
    """In the same order. Past `max_rules`, those go that put the fewest rows right."""
    limit = table.options.max_rules
    if limit is not None and len(rules) >= limit:
        note_max_rules(table)
        by_worth = sorted(range(len(rules)), key=lambda at: rules[at].n - rules[at].p)
        rules = [rules[at] for at in sorted(by_worth[:limit])]
    return RuleList([found.rule for found in rules], [found.label for found in rules], commonest_class(table))


def note_max_rules(table: BinnedTable) -> None:
    table.notes.append(f"The list is as long as max_rules={table.options.max_rules} allows.")


def tuned(table: BinnedTable, trace: Trace, found: RuleList) -> RuleList:
    """Tuning holds all rules' histograms at once, so a very long list stays as it is."""
    fits = len(found.rules) * int(table.binning.layout.offsets[-1]) <= _MOST_BINS_TUNED
    return tune_thresholds(table, trace, found) if fits and found.rules else found


def as_voters(table: BinnedTable, found: RuleList) -> RuleList:
    """Every rule stays. The default is the commonest class among the rows that none covers."""
    counts = found.counted(table)
    return found._replace(default=best_default(table, counts.decided[-1], found.default), counts=counts)


def voting(model: RuleModel, conflicts: str, df: Any) -> RuleModel:
    """What each rule decides in a vote is known only by scoring the rows."""
    return model if conflicts == "first" else model.with_conflicts(conflicts).recount(df, model.weight)
