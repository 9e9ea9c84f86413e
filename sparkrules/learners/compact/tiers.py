"""One fit of risk tiers: a sample proposes them, and all rows tune them.

The objective, in nats, is the log loss, plus `Objective.nats` for each comparison, plus a cost per column.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sparkrules.binning.literals import ABOVE, Conjunction
from sparkrules.learners.compact.proposal import MOST_RULES, ListSearch, Task
from sparkrules.learners.compact.refiner import Refiner
from sparkrules.learners.compact.solution import Solution
from sparkrules.learners.compact.tier_search import LEVEL_LOSSES, LOSS_SCALE, improve_tiers, level_of
from sparkrules.options import CompactOptions
from sparkrules.search.criterion import UNIT, make_criterion
from sparkrules.search.objective import Objective
from sparkrules.search.passes import salts
from sparkrules.search.rule_list import (
    RuleList,
    against_target,
    best_default,
    commonest_class,
    note_max_rules,
    stated_rates,
)
from sparkrules.search.trace import Trace
from sparkrules.search.tuning import Measured
from sparkrules.search.weighted_sample import WeightedSample, draw

SEARCH_COST = 1.5
"""See `models.probabilities`."""
_MOST_DOWNSAMPLING = 4
_HEAVIEST = 8
_EFFORT = 0.4
_COLUMN_COST = 1.3
"""Times the logarithm of the number of columns, since the best of many idle ones gains about that."""
_STEP_DISCOUNT = 0.8
"""Leaves a further step on a graded column about a nat to gain, which is what its rate gains by chance."""
_TUNING_PASSES, _RECOUNTS = 3, 2


class TierSearch(ListSearch):
    _improve = staticmethod(improve_tiers)
    is_graded: np.ndarray | bool = False
    """Per column, whether risk climbs along it in steps, so that one more step is no discovery."""

    def best(self) -> Solution:
        solution = self._round([self._empty(0, self._longest) for _ in range(2)], _EFFORT)[0]
        self.is_graded = self._staircases(solution)
        return self.continued(self.continued(solution, _EFFORT), _EFFORT)

    def _staircases(self, solution: Solution) -> np.ndarray:
        """Per column, whether it makes a tier alone, and bounds another tier on the same side."""
        rules, is_graded = self.rule_list(solution).rules, np.zeros(len(self._problem.costs), bool)
        bounds = Counter(
            one[:2] for one in {literal for rule in rules for literal in rule} if one.op <= ABOVE
        )
        is_graded[[rule[0].column for rule in rules if len(rule) == 1 and bounds[rule[0][:2]] > 1]] = True
        return is_graded

    def _losses(self) -> tuple[np.ndarray, np.ndarray, int]:
        return np.arange(self._table.binning.classes) == self._table.target, LEVEL_LOSSES, LOSS_SCALE

    def _set_costs(self, errors: float) -> None:
        costs = self._penalty * self._sample.objective.nats(self._totals * LOSS_SCALE)
        column_cost = self._penalty * _COLUMN_COST * math.log(len(costs))
        self._problem = self._problem._replace(
            costs=costs,
            discounts=_STEP_DISCOUNT * costs * self.is_graded,
            column_cost=column_cost,
        )

    def _temperature(self) -> float:
        return super()._temperature() / 4


@dataclass(kw_only=True)
class TierRefiner(Refiner):
    """A list's labels are levels here, and each pass fits them again."""

    is_graded: np.ndarray

    def measure(self, found: RuleList) -> Measured:
        measured = super().measure(found)
        return measured._replace(found=with_levels(found, self.effective_rows(measured.counts.decided)))

    def losses(self, found: RuleList) -> np.ndarray:
        is_target = np.arange(self.table.binning.classes) == self.table.target
        return LEVEL_LOSSES[[*found.labels, found.default]].take(is_target.astype(int), axis=1)

    def reading_cost(self, rule: Conjunction) -> float:
        is_step = len(rule) == 1 and self.is_graded[rule[0].column]
        return super().reading_cost(rule) * (1 - _STEP_DISCOUNT * is_step)

    def effective_rows(self, by_class: np.ndarray) -> np.ndarray:
        """Negatives and positives."""
        return against_target(self.table, by_class * self.factors * LOSS_SCALE / self.criterion[UNIT])


def with_levels(found: RuleList, rows: np.ndarray) -> RuleList:
    *levels, default = (level_of(*tier) for tier in rows.astype(float).tolist())
    return RuleList(found.rules, levels, default)


class TierFit:
    """`table.target` is the positive class, which every tier is given until the model is cut."""

    def __init__(self, objective: Objective, options: CompactOptions, trace: Trace) -> None:
        self._objective, self._table, self._options, self._trace = objective, objective.table, options, trace
        most_rules = MOST_RULES if options.max_rules is None else options.max_rules
        self._task = Task(commonest_class(self._table), most_rules, 1.0, salts(options.seed))
        self.passes = 0

    def run(self) -> RuleList:
        found = self._propose()
        if found.rules:
            found = self._tune(found)
        if len(found.rules) == self._options.max_rules:
            note_max_rules(self._table)
        return self._falling(self._for_target(found))

    def _propose(self) -> RuleList:
        sample = self._draw(self._table.class_sizes.rows, 0, ())
        search = TierSearch(sample, self._task, _HEAVIEST)
        solution = search.best()
        found, self._is_graded = search.rule_list(solution), np.asarray(search.is_graded)
        if sample.downsampling_ratio > _MOST_DOWNSAMPLING and found.rules:
            # The top tiers hold few sampled negatives, so the negatives that tiers cover are drawn densely.
            sample = self._draw(*sample.rows_uncovered_and_covered(found.rules), found.rules)
            search = TierSearch(sample, self._task, _HEAVIEST)
            search.is_graded = self._is_graded
            found = search.rule_list(search.continued(solution, _EFFORT))
        self._trace.rules(
            f"proposed on {len(sample.codes):,} distinct rows", self._for_target(found), sample.decided
        )
        if found.rules and not sample.beats_chance(self._for_target(found)):
            self._trace.note("no rule is more than chance would give, so all are dropped")
            return found.take([])
        return with_levels(found, against_target(self._table, sample.estimated(found.rules)))

    def _tune(self, found: RuleList) -> RuleList:
        objective, table = self._objective, self._table
        scale = objective.filling(int(LEVEL_LOSSES.max()))
        refiner = TierRefiner(
            table=table,
            trace=self._trace,
            rows=objective.rows,
            criterion=make_criterion(objective.unit * scale * LOSS_SCALE),
            costs=np.zeros(table.binning.layout.columns),
            factors=objective.factors * scale,
            passes_left=_TUNING_PASSES,
            is_graded=self._is_graded,
        )
        measured = refiner.measure(found)
        refiner.costs = objective.nats(refiner.effective_rows(measured.counts.decided.sum(axis=0)))
        measured = refiner.tune(measured)
        self.passes += _TUNING_PASSES - refiner.passes_left
        return measured.found._replace(counts=measured.counts if objective.rows is table.rows else None)

    def _falling(self, found: RuleList) -> RuleList:
        """Without tiers that are too small or no riskier than the default, and with the riskiest first."""
        table = self._table
        for recounts_left in range(_RECOUNTS, -1, -1):
            self.passes += found.counts is None
            counts = found.counted(table)
            *rates, default = stated_rates(table, found.rules, counts, SEARCH_COST)[:, table.target]
            stays = (counts.decided[:-1].sum(axis=1) >= max(table.min_weight, 1)) & (
                np.array(rates) > default
            )
            order = [at for at in np.argsort(np.negative(rates), kind="stable").tolist() if stays[at]]
            if not recounts_left or order == list(range(len(order))):
                break
            found = found.take(order)
        found = found.head(int(np.append(stays, False).argmin()), counts)
        return found._replace(default=best_default(table, found.counted(table).decided[-1], found.default))

    def _for_target(self, found: RuleList) -> RuleList:
        return found._replace(
            labels=[int(self._table.target or 0)] * len(found.rules), default=self._task.default
        )

    def _draw(
        self, uncovered: np.ndarray, covered: np.ndarray | int, rules: Sequence[Conjunction]
    ) -> WeightedSample:
        self.passes += 1
        return draw(
            self._objective, self._options.sample_rows, uncovered, covered, next(self._task.salts), rules
        )
