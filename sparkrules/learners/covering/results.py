"""How the rules found become a list or a vote."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from sparkrules.learners.lists.rule_list import RuleList, best_default, commonest_class, note_max_rules
from sparkrules.learners.rules.found import Found
from sparkrules.model.rule_model import RuleModel
from sparkrules.preparation.binned_table import BinnedTable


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


def voting(model: RuleModel, conflicts: str, df: Any) -> RuleModel:
    """What each rule decides in a vote is known only by scoring the rows."""
    return model if conflicts == "first" else model.with_conflicts(conflicts).recount(df, model.weight)
