"""RIPPER (Cohen, 1995): each class's rules against the later classes, stopped by description length."""

import math

from sparkrules.binning.literals import Conjunction, simplify
from sparkrules.engine.filters import Uncovered
from sparkrules.engine.statistics.coverage import class_totals
from sparkrules.learners.ripper.class_rules import ClassRules, ClassTask, Counts
from sparkrules.options import RipperOptions
from sparkrules.preparation.binned_table import BinnedTable
from sparkrules.search.passes import salts
from sparkrules.search.rule_list import RuleList, commonest_class, note_max_rules, sought_classes, tidy
from sparkrules.search.trace import Trace
from sparkrules.search.tuning import tune_thresholds


def learn(options: RipperOptions, table: BinnedTable, trace: Trace) -> RuleList:
    order = list(sought_classes(table, every_class=False))
    rows, left, splits = table.rows, table.totals, salts(options.seed)
    rules: list[Conjunction] = []
    labels: list[int] = []
    for position, label in enumerate(order):
        trace.note(f"class {trace.class_name(label)}")
        room = math.inf if options.max_rules is None else options.max_rules - len(rules)
        share = table.totals[label] / (table.totals.sum() - table.totals[order[:position]].sum())
        everything = Counts(int(left[label]), int(left.sum() - left[label]))
        task = ClassTask(label, rows, everything, float(share), room)
        found = ClassRules(table, trace, splits, task).learn(options.optimizations)
        rules, labels = rules + found, labels + [label] * len(found)
        if found and position + 1 < len(order):
            rows = rows.select(Uncovered(tuple(found)))
            left = class_totals(rows)
    if len(rules) == options.max_rules:
        note_max_rules(table)
    learned = RuleList(list(map(simplify, rules)), labels, commonest_class(table))
    return tidy(table, tune_thresholds(table, trace, learned))
