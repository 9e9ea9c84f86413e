"""One fit of CompactRules: a sample proposes, all rows tune, and what is left uncovered gets a fresh look."""

import math
from dataclasses import replace

import numpy as np

from sparkrules.binning.categories import CategoryBins
from sparkrules.engine.statistics.near_misses import NO_FACTORS
from sparkrules.learners.compact.operating_point import OperatingPoint
from sparkrules.learners.compact.proposal import MOST_RULES, ListSearch, Task
from sparkrules.learners.compact.refiner import Refiner
from sparkrules.learners.compact.solution import Solution
from sparkrules.learners.compact.tiers import TierFit
from sparkrules.options import CompactOptions
from sparkrules.preparation.binned_table import BinnedTable
from sparkrules.search.criterion import make_criterion
from sparkrules.search.objective import class_weights, make_objective, penalty
from sparkrules.search.passes import salts
from sparkrules.search.rule_list import RuleList, commonest_class, is_likeliest, tidy
from sparkrules.search.trace import Trace
from sparkrules.search.tuning import Measured
from sparkrules.search.weighted_sample import WeightedSample, draw, information

_MOST_DOWNSAMPLING = 4
"""When a sampled negative stands for this many times more rows than a positive, negatives are drawn again."""
_HEAVIEST_AT_FIRST, _HEAVIEST_AMONG_UNCOVERED, _HEAVIEST = 2, 4, 8
_TUNING_PASSES = 12
"""Preparing the table takes up to five more, and then come two samples and a last count. That makes 20."""
_PASSES_OF_WEIGHT, _PASSES_OF_GROUP, _PASSES_OF_START = 1, 3, 2
"""Counts that these options need, which leave less for tuning."""
_PASSES_TO_REACH_LIMITS = 4
_PASSES_FOR_A_FRESH_LOOK = 2
_SPARE_BITS = 2


class Fit:
    def __init__(self, table: BinnedTable, options: CompactOptions, trace: Trace) -> None:
        self._table, self._options, self._trace = table, options, trace
        taken = [
            _PASSES_OF_WEIGHT * (options.weight is not None),
            _PASSES_OF_GROUP * (options.group is not None),
            _PASSES_OF_START * (options.start_from is not None),
        ]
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
        if not self._limits or self._limits.cap == 1:
            return self._fewest_errors()
        # Tiers cut at the cap are a second candidate, which a search by errors does not always reach.
        notes = len(self._table.notes)
        fit = TierFit(self._objective, self._options, self._trace)
        tiers = self._limits.cut(fit.run())
        del self._table.notes[notes:]
        self._passes = max(self._passes - fit.passes, self._reserved_passes + 1)
        return max(self._fewest_errors(), tiers, key=self._limits.found)

    def _fewest_errors(self) -> RuleList:
        sample = self._draw(self._table.class_sizes.rows)
        if self._limits:
            fp_cost = self._limits.search_fp_cost(lambda fp_cost: self._flagged_share(sample, fp_cost))
            self._task = replace(self._task, fp_cost=fp_cost)
        refiner, measured = self._start_refining(self._propose(sample))
        if not sample.is_whole and refiner.passes_left > self._reserved_passes:
            measured = refiner.tune(measured, self._reserved_passes + _PASSES_FOR_A_FRESH_LOOK)
            measured = self._look_again(refiner, measured)
        measured = refiner.tune(measured, self._reserved_passes)
        found = measured.found._replace(counts=measured.counts if refiner.rows is self._table.rows else None)
        if self._limits:
            refiner = self._on_real_rows(refiner)
            found = self._limits.reach(refiner, measured)
        return self._finish(found, 1 + max(refiner.passes_left, 0))

    def _propose(self, sample: WeightedSample) -> RuleList:
        search = ListSearch(
            sample,
            self._task,
            _HEAVIEST_AT_FIRST if sample.downsampling_ratio > _MOST_DOWNSAMPLING else _HEAVIEST,
        )
        solution = search.best()
        found = search.rule_list(solution)
        # Few negatives support only broad rules, so the negatives that those cover are sampled again.
        for _ in range(2):
            if sample.downsampling_ratio <= _MOST_DOWNSAMPLING or not found.rules:
                break
            self._passes -= 1
            sample = self._draw(*sample.rows_uncovered_and_covered(found.rules), found)
            search = ListSearch(sample, self._task, _HEAVIEST)
            solution = search.continued(solution, 0.5)
            found = search.rule_list(solution)
        self._trace.rules(f"proposed on {len(sample.codes):,} distinct rows", found, sample.decided)
        if found.rules and not sample.beats_chance(found):
            self._trace.note("no rule is more than chance would give, so all are dropped")
            return RuleList([], [], self._task.default)
        self._note_binding_limits(search, solution)
        return found

    def _look_again(self, refiner: Refiner, measured: Measured) -> Measured:
        """Among the uncovered rows, errors can be drawn far more densely than in the first sample."""
        found, decided = measured.found, measured.counts.decided
        room = self._task.most_rules - len(found.rules)
        if room <= 0 or np.count_nonzero(decided[-1]) < 2 or refiner.passes_left < 1:
            return measured
        sample = self._draw(
            np.ceil(decided[-1] / decided.sum(axis=0) * self._table.class_sizes.rows), 0, found
        )
        task = replace(self._task, default=found.default, most_rules=room)
        search = ListSearch(sample, task, _HEAVIEST_AMONG_UNCOVERED)
        more = search.rule_list(search.continued(search.greedy(), 0.1))
        more = more.take(np.flatnonzero(sample.significant(more)))
        self._trace.rules("proposed on what is left uncovered", more, sample.decided)
        if not more.rules:
            return measured
        longer = RuleList([*found.rules, *more.rules], [*found.labels, *more.labels], found.default)
        return min(measured, refiner.tune(refiner.measure(longer), self._reserved_passes), key=refiner.cost)

    def _start_refining(self, found: RuleList) -> tuple[Refiner, Measured]:
        """The cost of a condition follows from the list's errors on all rows."""
        table, objective, fp_cost = self._table, self._objective, self._task.fp_cost
        # Reweighted counts say nothing of `min_coverage`; the last check then enforces it alone.
        criterion = make_criterion(
            objective.unit, fp_cost=fp_cost, min_weight=table.min_weight if objective.is_plain else 0
        )
        refiner = Refiner(
            table=table,
            trace=self._trace,
            rows=objective.rows,
            criterion=criterion,
            costs=np.zeros(table.binning.layout.columns),
            factors=NO_FACTORS if objective.is_plain else objective.factors,
            passes_left=self._passes,
            in_rows=self._options.weight is not None and self._options.max_alert_rate is not None,
        )
        measured = refiner.measure(found)
        weights = measured.counts.decided.sum(axis=0) * objective.factors / objective.unit
        refiner.costs = penalty(fp_cost) * objective.costs(
            refiner.errors(measured), (weights * np.where(objective.is_sought, 1, fp_cost)).sum()
        )
        return refiner, measured

    def _on_real_rows(self, refiner: Refiner) -> Refiner:
        """Limits are about rows as they are, whatever groups they form."""
        criterion = make_criterion(
            self._table.unit, fp_cost=self._task.fp_cost, min_weight=self._table.min_weight
        )
        return replace(refiner, rows=self._table.rows, criterion=criterion, factors=NO_FACTORS)

    def _finish(self, found: RuleList, recounts: int) -> RuleList:
        table, counts = self._table, found.counted(self._table)
        labels = np.array(found.labels, int)
        if table.target is None:
            decided = counts.decided[:-1] * self._class_weights
            labels = np.where(is_likeliest(decided, labels), labels, decided.argmax(axis=1))
        found = found._replace(labels=labels.tolist(), counts=counts)
        is_sound = self._limits.is_sound if self._limits else is_likeliest
        found = tidy(table, found, is_sound, self._class_weights, recounts)
        return found if self._limits else self._without_chance_ending(found)

    def _without_chance_ending(self, found: RuleList) -> RuleList:
        """The last rules divide the few rows left, which some literal does by chance however they fall."""
        table = self._table
        while len(found.rules) > 1:
            counts, label = found.counted(table), found.labels[-1]
            last, left = counts.decided[-2:] / table.unit
            told = information(last[label], last.sum(), last[label] + left[label], last.sum() + left.sum())
            if told > math.log2(table.binning.layout.columns) + _SPARE_BITS:
                break
            found = tidy(table, found.head(len(found.rules) - 1, counts), class_weights=self._class_weights)
        return found

    def _draw(
        self, uncovered: np.ndarray, covered: np.ndarray | int = 0, found: RuleList | None = None
    ) -> WeightedSample:
        """From the rows of each class that the list leaves uncovered, and those it covers."""
        rules = () if found is None else found.rules
        return draw(
            self._objective, self._options.sample_rows, uncovered, covered, next(self._task.salts), rules
        )

    def _flagged_share(self, sample: WeightedSample, fp_cost: float) -> float:
        search = ListSearch(sample, replace(self._task, fp_cost=fp_cost), np.inf)
        return search.flagged_share(search.greedy())

    def _note_binding_limits(self, search: ListSearch, solution: Solution) -> None:
        limits = {"max_rules": self._options.max_rules, "max_conditions": self._options.max_conditions}
        for (limit, value), binds in zip(limits.items(), search.binding_limits(solution), strict=True):
            reason = f"The limit of {MOST_RULES:,} rules" if value is None else f"{limit}={value}"
            if binds:
                self._table.notes.append(
                    f"{reason} ended the search, not the data: more would make fewer errors."
                )
