"""RIPPER (Cohen, 1995)."""

from __future__ import annotations

import math
from dataclasses import dataclass

from sparkrules.binning.literals import Conjunction, simplify
from sparkrules.learners.base import Learner
from sparkrules.learners.lists.rule_list import (
    RuleList,
    commonest_class,
    note_max_rules,
    sought_classes,
    tidy,
)
from sparkrules.learners.lists.tuning import tune_thresholds
from sparkrules.learners.ripper.class_rules import ClassRules, ClassTask, Counts
from sparkrules.learners.salts import salts
from sparkrules.learners.trace import Trace
from sparkrules.options import RipperOptions
from sparkrules.preparation.binned_table import BinnedTable


@dataclass(frozen=True, kw_only=True)
class Ripper(RipperOptions, Learner):
    """Learns each class's rules against the later classes, rarest first; the commonest is the default."""

    algorithm = "ripper"

    def learn(self, table: BinnedTable, trace: Trace) -> RuleList:
        order = list(sought_classes(table, every_class=False))
        rows, left, splits = table.rows, table.totals, salts(self.seed)
        rules: list[Conjunction] = []
        labels: list[int] = []
        for position, label in enumerate(order):
            trace.note(f"class {trace.class_name(label)}")
            room = math.inf if self.max_rules is None else self.max_rules - len(rules)
            share = table.totals[label] / (table.totals.sum() - table.totals[order[:position]].sum())
            everything = Counts(int(left[label]), int(left.sum() - left[label]))
            task = ClassTask(label, rows, everything, float(share), room)
            found = ClassRules(table, trace, splits, task).learn(self.optimizations)
            rules, labels = rules + found, labels + [label] * len(found)
            if found and position + 1 < len(order):
                rows = rows.without(found)
                left = rows.count_rules(()).decided[0]
        if len(rules) == self.max_rules:
            note_max_rules(table)
        learned = RuleList(list(map(simplify, rules)), labels, commonest_class(table))
        return tidy(table, tune_thresholds(table, trace, learned))
