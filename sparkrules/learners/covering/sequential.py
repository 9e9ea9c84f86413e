"""Sequential covering: each class in turn against the rest, a rule at a time."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np

from sparkrules.learners.base import Learner
from sparkrules.learners.covering.bottom_up import BottomUp
from sparkrules.learners.covering.elimination import cover
from sparkrules.learners.covering.exhaustive import Exhaustive
from sparkrules.learners.covering.judge import Judge, measure_named, merits
from sparkrules.learners.covering.pruning import Pruned
from sparkrules.learners.covering.results import as_rule_list, as_voters, voting
from sparkrules.learners.covering.search import Retried, Search
from sparkrules.learners.covering.top_down import TopDown
from sparkrules.learners.lists.rule_list import RuleList, is_likeliest, sought_classes, tidy
from sparkrules.learners.lists.tuning import tune_thresholds
from sparkrules.learners.rules.found import Found
from sparkrules.learners.salts import salts
from sparkrules.learners.trace import Trace
from sparkrules.measures import Coverage, Measure
from sparkrules.model.rule_model import RuleModel
from sparkrules.options import CoveringOptions
from sparkrules.preparation.binned_table import BinnedTable


@dataclass(frozen=True, kw_only=True)
class SequentialCovering(CoveringOptions, Learner):
    """Finds one rule by an exhaustive, top-down or bottom-up search, removes its rows, and repeats."""

    algorithm = "covering"

    def fit(self, df: Any) -> RuleModel:
        return voting(super().fit(df), self.conflicts, df)

    def learn(self, table: BinnedTable, trace: Trace) -> RuleList:
        labels = sought_classes(table, self.every_class)
        measure = measure_named(self.measure)
        judges = [
            Judge(table, measure, (label,), self.evidence, table.min_weight, self._ratio) for label in labels
        ]
        # All searches are set up first, so that one too large is refused before any has run.
        searches = list(self._searches(table, judges, trace))
        rules: list[Found] = []
        for judge, search in zip(judges, searches, strict=True):
            trace.note(f"class {trace.class_name(judge.labels[0])}")
            rules += cover(judge, search, trace, self._removes_only_positives)
        return self._settled(table, trace, as_rule_list(table, rules))

    def _searches(self, table: BinnedTable, judges: list[Judge], trace: Trace) -> Iterator[Search]:
        chance, histograms = salts(self.seed), cache(table.rows.count_literals)
        for judge in judges:
            growing = replace(judge, min_weight=judge.min_weight * 2 / 3) if self.prune else judge
            search: Search
            if self.search == "exhaustive":
                search = Exhaustive(growing, trace, self, histograms()[0])
            elif self.search == "bottom-up":
                search = BottomUp(growing, trace, self.seeds, chance)
            else:
                search = TopDown(growing, trace, self.beam_width)
            if self.prune:
                search = Pruned(search, judge, trace, chance)
            yield Retried(search) if self.prune or self.search == "bottom-up" else search

    def _settled(self, table: BinnedTable, trace: Trace, found: RuleList) -> RuleList:
        if self.order != "class":
            found = _best_first(table, found, measure_named(self.order))
        if self.conflicts != "first":
            return as_voters(table, found)
        # Tuning seeks the fewest errors, which no other ratio asks for.
        if self._ratio == 1 and self.evidence:
            found = tune_thresholds(table, trace, found)
        is_sound = is_likeliest if self._ratio <= 1 else lambda _, labels: np.ones(len(labels), bool)
        return tidy(table, found, is_sound, keep_default_rules=self.every_class)

    @property
    def _ratio(self) -> float:
        return 0.0 if self.acceptance == "strict" else self.max_ratio

    @property
    def _removes_only_positives(self) -> bool:
        if self.remove is None:
            return self.conflicts != "first" or self.search == "exhaustive"
        return self.remove == "positives"


def _best_first(table: BinnedTable, found: RuleList, measure: Measure) -> RuleList:
    """By what each rule covers alone."""
    covered = found.counted(table).covered / table.unit
    scores = merits(measure, Coverage(covered, table.totals / table.unit, np.array(found.labels, int)))
    return found.take(np.argsort(-scores, kind="stable"))
