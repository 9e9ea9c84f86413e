"""The steps of C4.5rules, in order."""

from __future__ import annotations

from dataclasses import dataclass

from sparkrules.learners.base import Learner
from sparkrules.learners.c45rules.pool import Pool
from sparkrules.learners.c45rules.ranking import ranked
from sparkrules.learners.c45rules.selection import cheapest_subset
from sparkrules.learners.c45rules.simplification import simplified
from sparkrules.learners.c45rules.tree import leaf_rules
from sparkrules.learners.lists.rule_list import RuleList, sought_classes, tidy
from sparkrules.learners.lists.tuning import tune_thresholds
from sparkrules.learners.trace import Trace
from sparkrules.options import C45Options
from sparkrules.preparation.binned_table import BinnedTable


@dataclass(frozen=True, kw_only=True)
class C45Rules(C45Options, Learner):
    """Grows a gain-ratio tree, shortens each leaf's rule, and keeps each class's most telling ones."""

    algorithm = "c45rules"

    def learn(self, table: BinnedTable, trace: Trace) -> RuleList:
        leaves = leaf_rules(table, trace, self.min_leaf, self.max_leaves)
        rules = simplified(table, trace, leaves, self.confidence, self.evidence)
        table.progress.stage(f"selecting among {len(rules)} rules")
        pool = Pool(table, rules)
        chosen = {
            label: cheapest_subset(pool, label, self.rule_cost, trace)
            for label in sought_classes(table, every_class=True)
        }
        return tidy(table, tune_thresholds(table, trace, ranked(pool, chosen, trace)))
