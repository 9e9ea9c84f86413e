"""C4.5rules (Quinlan, 1993): the paths of a tree, simplified, selected by description length, and ordered."""

from sparkrules.learners.c45rules.pool import Pool
from sparkrules.learners.c45rules.ranking import ranked
from sparkrules.learners.c45rules.selection import cheapest_subset
from sparkrules.learners.c45rules.simplification import simplified
from sparkrules.learners.c45rules.tree import leaf_rules
from sparkrules.options import C45Options
from sparkrules.preparation.binned_table import BinnedTable
from sparkrules.search.rule_list import RuleList, sought_classes, tidy
from sparkrules.search.trace import Trace
from sparkrules.search.tuning import tune_thresholds


def learn(options: C45Options, table: BinnedTable, trace: Trace) -> RuleList:
    leaves = leaf_rules(table, trace, options.min_leaf, options.max_leaves)
    rules = simplified(table, trace, leaves, options.confidence, options.evidence)
    table.progress.stage(f"selecting among {len(rules)} rules")
    pool = Pool(table, rules)
    chosen = {
        label: cheapest_subset(pool, label, options.rule_cost, trace)
        for label in sought_classes(table, every_class=True)
    }
    return tidy(table, tune_thresholds(table, trace, ranked(pool, chosen, trace)))
