"""One fit of CompactRules: a sample proposes, all rows tune, and what is left uncovered gets a fresh look."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from sparkrules.binning.categories import CategoryBins
from sparkrules.counting.rows import NO_FACTORS
from sparkrules.learners.compact.draft import Draft
from sparkrules.learners.compact.objective import caution, class_weights, make_objective
from sparkrules.learners.compact.operating_point import OperatingPoint
from sparkrules.learners.compact.proposal import MOST_RULES, Search, Task
from sparkrules.learners.compact.refiner import Refiner
from sparkrules.learners.compact.weighted_sample import WeightedSample, draw
from sparkrules.learners.lists.rule_list import RuleList, commonest_class, is_likeliest, tidy
from sparkrules.learners.lists.tuning import Measured
from sparkrules.learners.rules.goals import make_goal
from sparkrules.learners.salts import salts
from sparkrules.learners.trace import Trace
from sparkrules.options import CompactOptions
from sparkrules.preparation.binned_table import BinnedTable

_TOO_COARSE = 4
"""When a sampled negative stands for this many times more rows than a positive, negatives are drawn again."""
_HEAVIEST_AT_FIRST, _HEAVIEST_AMONG_UNCOVERED, _HEAVIEST = 2, 4, 8
_TUNING_PASSES = 12
"""Preparing the table takes up to five more, and then come two samples and a last count. That makes 20."""
_PASSES_OF_OPTIONS = {"weight": 1, "group": 3, "start_from": 2}
"""Counts that these need, which leave less for tuning."""
_PASSES_TO_REACH_LIMITS = 4
_PASSES_FOR_A_FRESH_LOOK = 2


class Fit:
    def __init__(self, table: BinnedTable, options: CompactOptions, trace: Trace) -> None:
        self._table, self._options, self._trace = table, options, trace
        taken = (passes for name, passes in _PASSES_OF_OPTIONS.items() if getattr(options, name) is not None)
        fetches_texts = any(
            isinstance(bins, CategoryBins) and bins.long_texts for bins in table.binning.columns
        )
        self._passes = _TUNING_PASSES - sum(taken) - fetches_texts
        self._limits = OperatingPoint.of(table, options)
        if self._limits and options.class_weight is not None:
            table.notes.append("class_weight has no effect beside min_precision or max_alert_rate.")
        self._class_weights = class_weights(table, None if self._limits else options.class_weight)
        self._objective = make_objective(table, options.group, self._class_weights)
        most_rules = MOST_RULES if options.max_rules is None else options.max_rules
        self._task = Task(commonest_class(table), most_rules, 1.0, salts(options.seed))
        self._reserved_passes = _PASSES_TO_REACH_LIMITS if self._limits else 0

    def run(self) -> RuleList:
        sample = self._draw(self._table.tally.rows)
        if self._limits:
            price = self._limits.search_price(lambda price: self._flagged_share(sample, price))
            self._task = replace(self._task, price=price)
        refiner, measured = self._start_refining(self._propose(sample))
        if not sample.is_whole:
            measured = refiner.tune(measured, self._reserved_passes + _PASSES_FOR_A_FRESH_LOOK)
            measured = self._look_again(refiner, measured)
        measured = refiner.tune(measured, self._reserved_passes)
        found = measured.found._replace(counts=measured.counts if refiner.rows is self._table.rows else None)
        if self._limits:
            refiner = self._on_real_rows(refiner)
            found = self._limits.reach(refiner, measured)
        return self._finish(found, 1 + max(refiner.passes_left, 0))

    def _propose(self, sample: WeightedSample) -> RuleList:
        search = Search(
            sample, self._task, _HEAVIEST_AT_FIRST if sample.coarseness > _TOO_COARSE else _HEAVIEST
        )
        draft = search.best()
        found = search.rule_list(draft)
        # Among few negatives only broad rules can be told. The negatives they cover are then drawn densely.
        for _ in range(2):
            if sample.coarseness <= _TOO_COARSE or not found.rules:
                break
            self._passes -= 1
            sample = self._draw(*sample.rows_uncovered_and_covered(found.rules), found)
            search = Search(sample, self._task, _HEAVIEST)
            draft = search.continued(draft, 0.5)
            found = search.rule_list(draft)
        self._trace_rules(f"proposed on {len(sample.codes):,} distinct rows", found, sample)
        if found.rules and not sample.beats_chance(found):
            self._trace.note("no rule is more than chance would give, so all are dropped")
            return RuleList([], [], self._task.default)
        self._note_binding_limits(search, draft)
        return found

    def _look_again(self, refiner: Refiner, measured: Measured) -> Measured:
        """Among the uncovered rows, errors can be drawn far more densely than in the first sample."""
        found, decided = measured.found, measured.counts.decided
        room = self._task.most_rules - len(found.rules)
        if room <= 0 or np.count_nonzero(decided[-1]) < 2 or refiner.passes_left < 1:
            return measured
        sample = self._draw(np.ceil(decided[-1] / decided.sum(axis=0) * self._table.tally.rows), 0, found)
        task = replace(self._task, default=found.default, most_rules=room)
        search = Search(sample, task, _HEAVIEST_AMONG_UNCOVERED)
        more = search.rule_list(search.continued(search.greedy(), 0.1))
        more = more.take(np.flatnonzero(sample.significant(more)))
        self._trace_rules("proposed on what is left uncovered", more, sample)
        if not more.rules:
            return measured
        longer = RuleList([*found.rules, *more.rules], [*found.labels, *more.labels], found.default)
        return min(measured, refiner.tune(refiner.measure(longer), self._reserved_passes), key=refiner.cost)

    def _start_refining(self, found: RuleList) -> tuple[Refiner, Measured]:
        """The cost of a condition follows from the list's errors on all rows."""
        table, objective, price = self._table, self._objective, self._task.price
        # Reweighted counts say nothing of `min_coverage`; the last check then enforces it alone.
        goal = make_goal(
            objective.unit, price=price, min_weight=table.min_weight if objective.is_plain else 0
        )
        refiner = Refiner(
            table=table,
            trace=self._trace,
            rows=objective.rows,
            goal=goal,
            costs=np.zeros(table.binning.layout.columns),
            factors=NO_FACTORS if objective.is_plain else objective.factors,
            passes_left=self._passes,
            in_rows=self._options.weight is not None and self._options.max_alert_rate is not None,
        )
        measured = refiner.measure(found)
        weights = measured.counts.decided.sum(axis=0) * objective.factors / objective.unit
        refiner.costs = caution(price) * objective.costs(
            refiner.errors(measured), (weights * np.where(objective.is_sought, 1, price)).sum()
        )
        return refiner, measured

    def _on_real_rows(self, refiner: Refiner) -> Refiner:
        """Limits are about rows as they are, whatever groups they form."""
        goal = make_goal(self._table.unit, price=self._task.price, min_weight=self._table.min_weight)
        return replace(refiner, rows=self._table.rows, goal=goal, factors=NO_FACTORS)

    def _finish(self, found: RuleList, recounts: int) -> RuleList:
        table, counts = self._table, found.counted(self._table)
        labels = np.array(found.labels, int)
        if table.target is None:
            decided = counts.decided[:-1] * self._class_weights
            labels = np.where(is_likeliest(decided, labels), labels, decided.argmax(axis=1))
        found = found._replace(labels=labels.tolist(), counts=counts)
        is_sound = self._limits.is_sound if self._limits else is_likeliest
        return tidy(table, found, is_sound, self._class_weights, recounts)

    def _draw(
        self, uncovered: np.ndarray, covered: np.ndarray | int = 0, found: RuleList | None = None
    ) -> WeightedSample:
        """From the rows of each class that the list leaves uncovered, and those it covers."""
        self._table.progress.stage("sampling")
        sizes = np.stack(np.broadcast_arrays(uncovered, covered), axis=1)
        rules = () if found is None else found.rules
        return draw(self._objective, self._options.sample_rows, sizes, next(self._task.salts), rules)

    def _flagged_share(self, sample: WeightedSample, price: float) -> float:
        search = Search(sample, replace(self._task, price=price), np.inf)
        return search.flagged_share(search.greedy())

    def _note_binding_limits(self, search: Search, draft: Draft) -> None:
        for limit, binds in zip(("max_rules", "max_conditions"), search.binding_limits(draft), strict=True):
            value = getattr(self._options, limit)
            reason = f"The limit of {MOST_RULES:,} rules" if value is None else f"{limit}={value}"
            if binds:
                self._table.notes.append(
                    f"{reason} ended the search, not the data: more would make fewer errors."
                )

    def _trace_rules(self, event: str, found: RuleList, sample: WeightedSample) -> None:
        if self._trace:
            decided = sample.decided(found) * self._table.tally.scale
            for rule, label, counts in zip(found.rules, found.labels, decided, strict=False):
                text = f"{event}, for {self._trace.class_name(label)}"
                self._trace.rule(text, rule, counts[label], counts.sum() - counts[label])
