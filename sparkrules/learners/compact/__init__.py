"""CompactRules: local search on the whole list, in a bounded number of Spark passes."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

from sparkrules.binning.anchors import Resolution
from sparkrules.learners.base import Learner
from sparkrules.learners.compact.continuing import continue_from
from sparkrules.learners.compact.fitting import Fit
from sparkrules.learners.lists.rule_list import RuleList
from sparkrules.learners.trace import Trace
from sparkrules.model.rule_model import RuleModel
from sparkrules.options import CompactOptions
from sparkrules.preparation.binned_table import BinnedTable
from sparkrules.tables.types import Value


@dataclass(frozen=True, kw_only=True)
class CompactRules(CompactOptions, Learner):
    """The default learner: the list with the best balance of errors against length that the search finds."""

    algorithm = "compact"
    merges_copies = False
    resolution = Resolution(coarse=32, fine=4_096)

    def fit(self, df: Any) -> RuleModel:
        if self.start_from is None:
            return super().fit(df)

        def fit_the_rest(rest: Any, **changed: Any) -> RuleModel:
            return Learner.fit(replace(self, **changed), rest)

        return continue_from(self.start_from, df, self, fit_the_rest, self.record(df))

    def given_classes(self) -> Iterable[Value]:
        return () if self.start_from is None else [rule.label for rule in self.start_from.rules]

    def learn(self, table: BinnedTable, trace: Trace) -> RuleList:
        return Fit(table, self, trace).run()
