"""CN2 (Clark and Niblett, 1989; unordered by Clark and Boswell, 1991)."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from sparkrules.learners.base import Learner
from sparkrules.learners.covering.elimination import cover
from sparkrules.learners.covering.judge import Judge, measure_named
from sparkrules.learners.covering.results import as_rule_list, as_voters, voting
from sparkrules.learners.covering.top_down import TopDown
from sparkrules.learners.lists.rule_list import RuleList, sought_classes, tidy
from sparkrules.learners.rules.found import Found
from sparkrules.learners.trace import Trace
from sparkrules.model.rule_model import RuleModel
from sparkrules.options import CN2Options
from sparkrules.preparation.binned_table import BinnedTable


@dataclass(frozen=True, kw_only=True)
class CN2(CN2Options, Learner):
    """A beam search for the best significant rule, which predicts the majority class of what it covers."""

    algorithm = "cn2"

    def fit(self, df: Any) -> RuleModel:
        return voting(super().fit(df), "first" if self.ordered else "counts", df)

    def learn(self, table: BinnedTable, trace: Trace) -> RuleList:
        labels = sought_classes(table, self.every_class or not self.ordered)
        measure = measure_named(self.measure)
        judge = Judge(table, measure, labels, self.evidence, table.min_weight, significance=self.significance)
        if self.ordered:
            found = as_rule_list(table, self._cover(judge, trace))
            return tidy(table, found, keep_default_rules=self.every_class)
        rules = [rule for label in labels for rule in self._cover(judge.of_class(label), trace)]
        return as_voters(table, as_rule_list(table, rules))

    def _cover(self, judge: Judge, trace: Trace) -> list[Found]:
        return cover(judge, TopDown(judge, trace, self.beam_width), trace, only_positives=not self.ordered)
