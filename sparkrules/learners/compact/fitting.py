"""One fit of CompactRules: a sample proposes, all rows tune, and what is left uncovered gets a fresh look."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from sparkrules.learners.best_literal import goal
from sparkrules.learners.compact.objective import class_weights, make_objective
from sparkrules.learners.compact.operating_point import OperatingPoint
from sparkrules.learners.compact.proposal import MOST_RULES, Search
from sparkrules.learners.compact.refinement import Refiner
from sparkrules.learners.compact.weighted_sample import WeightedSample, draw
from sparkrules.learners.options import CompactOptions
from sparkrules.learners.rule_list import RuleList, is_likeliest, tidy
from sparkrules.learners.salts import salts
from sparkrules.learners.trace import Trace
from sparkrules.learners.tuning import Measured
from sparkrules.preparation.binned_table import BinnedTable

_MOST_SAMPLED_VALUES = 30_000_000
_TOO_COARSE = 4
_HEAVIEST, _HEAVIEST_AT_FIRST = 8, 2
_PASSES_TO_REACH_LIMITS = 3
_PASSES_FOR_A_FRESH_LOOK = 2


class Fit:
    def __init__(self, table: BinnedTable, options: CompactOptions, trace: Trace, passes: int) -> None:
        self._table, self._options, self._trace, self._passes = table, options, trace, passes
        self._salts = salts(options.seed)
        self._most_rules = MOST_RULES if options.max_rules is None else options.max_rules
        self._sample_size = options.sample_rows
        if options.sample_rows == CompactOptions.sample_rows:
            self._sample_size = min(options.sample_rows, _MOST_SAMPLED_VALUES // table.binning.layout.columns)
        self._limits = None
        if options.min_precision is not None or options.max_alert_rate is not None:
            cap = 1.0 if options.max_alert_rate is None else options.max_alert_rate
            self._limits = OperatingPoint(table, options.min_precision or 0.0, cap)
            if options.class_weight is not None:
                table.notes.append("class_weight has no effect beside min_precision or max_alert_rate.")
                options = replace(options, class_weight=None)
        self._class_weights = class_weights(table, options.class_weight)
        self._objective = make_objective(table, options, self._class_weights)
        weighted = table.totals * self._class_weights
        self._default = max(
            (label for label in range(len(weighted)) if label != table.target),
            key=lambda label: (round(weighted[label] / weighted.max(), 9), table.totals[label], label),
        )
        self._price = 1.0

    def run(self) -> RuleList:
        table = self._table
        table.progress.stage("sampling")
        sizes = np.stack([table.tally.rows, 0 * table.tally.rows], axis=1)
        sample = draw(self._objective, self._sample_size, sizes, next(self._salts))
        if self._limits:
            self._price = self._limits.search_price(lambda price: self._flagged_share(sample, price))
        found = self._propose(sample)
        refiner = self._refiner()
        measured = self._measure_and_price(refiner, found)
        reserved = _PASSES_TO_REACH_LIMITS if self._limits else 0
        if not sample.is_whole:
            measured = refiner.tune(measured, reserved + _PASSES_FOR_A_FRESH_LOOK)
            measured = self._look_again(refiner, measured)
        measured = refiner.tune(measured, reserved)
        if self._limits:
            measured = self._limits.reach(refiner, measured)
        found = measured.found._replace(counts=measured.counts if self._options.group is None else None)
        if table.target is None:
            found = found._replace(counts=found.counted(table))
            by_class = found.counts.decided[:-1] * self._class_weights
            labels = np.where(
                is_likeliest(by_class, np.array(found.labels, int)), found.labels, by_class.argmax(axis=1)
            )
            found = found._replace(labels=labels.astype(int).tolist())
        return tidy(
            table,
            found,
            self._limits.is_sound if self._limits else is_likeliest,
            self._class_weights,
            recounts=1 + max(refiner.passes_left, 0),
        )

    def _propose(self, sample: WeightedSample) -> RuleList:
        search = self._search(sample, _HEAVIEST_AT_FIRST if sample.coarseness > _TOO_COARSE else _HEAVIEST)
        draft = search.best()
        found = search.rule_list(draft)
        # Among few negatives only broad rules can be told. The negatives these cover are then sampled densely.
        for _ in range(2):
            if sample.coarseness <= _TOO_COARSE or not found.rules:
                break
            sizes = sample.counts_by_stratum(found.rules)
            self._passes -= 1
            sample = draw(self._objective, self._sample_size, sizes, next(self._salts), found.rules)
            search = self._search(sample, _HEAVIEST)
            draft = search.continued(draft, 1.0)
            found = search.rule_list(draft)
        for limit, binds in zip(("max_rules", "max_conditions"), search.binding_limits(draft), strict=True):
            if binds:
                value = getattr(self._options, limit)
                reason = f"The limit of {MOST_RULES:,} rules" if value is None else f"{limit}={value}"
                self._table.notes.append(
                    f"{reason} ended the search, not the data: a larger list would make fewer errors."
                )
        self._trace_rules(f"proposed on {len(sample.codes):,} distinct rows", found, sample)
        if found.rules and not sample.beats_chance(found):
            self._trace.note("no rule is more than chance would give, so all are dropped")
            return RuleList([], [], self._default)
        return found

    def _look_again(self, refiner: Refiner, measured: Measured) -> Measured:
        """Among the uncovered rows, the errors are sampled far more densely than the first sample could."""
        found, uncovered = measured.found, measured.counts.decided[-1]
        room = self._most_rules - len(found.rules)
        if room <= 0 or np.count_nonzero(uncovered) < 2 or refiner.passes_left < 1:
            return measured
        rows = np.ceil(uncovered / measured.counts.decided.sum(axis=0) * self._table.tally.rows)
        sample = draw(
            self._objective,
            self._sample_size,
            np.stack([rows, 0 * rows], axis=1),
            next(self._salts),
            found.rules,
        )
        search = Search(sample, self._price, found.default, room, self._salts, _HEAVIEST_AT_FIRST * 2)
        more = search.rule_list(search.continued(search.greedy(), 0.1))
        more = more.take(np.flatnonzero(sample.significant(more)))
        self._trace_rules("proposed on what is left uncovered", more, sample)
        if not more.rules:
            return measured
        longer = refiner.measure(
            RuleList([*found.rules, *more.rules], [*found.labels, *more.labels], found.default)
        )
        longer = refiner.tune(longer, _PASSES_TO_REACH_LIMITS if self._limits else 0)
        return min(measured, longer, key=refiner.cost)

    def _search(self, sample: WeightedSample, heaviest: float) -> Search:
        return Search(sample, self._price, self._default, self._most_rules, self._salts, heaviest)

    def _flagged_share(self, sample: WeightedSample, price: float) -> float:
        search = Search(sample, price, self._default, self._most_rules, self._salts, np.inf)
        return search.flagged_share(search.greedy())

    def _refiner(self) -> Refiner:
        table, objective = self._table, self._objective
        factors = objective.factors if (objective.factors != 1).any() else np.empty(0)
        aim = goal(
            objective.unit,
            price=self._price,
            min_weight=table.min_weight * objective.unit / table.unit
            if self._options.group is None and not len(factors)
            else 0,
        )
        return Refiner(
            table,
            self._trace,
            objective.rows,
            aim,
            np.zeros(table.binning.layout.columns),
            factors,
            self._passes,
        )

    def _measure_and_price(self, refiner: Refiner, found: RuleList) -> Measured:
        measured = refiner.measure(found)
        weights = measured.counts.decided.sum(axis=0) * self._objective.factors / self._objective.unit
        rows = float((weights * np.where(self._table.is_sought, 1.0, self._price)).sum())
        refiner.costs = self._objective.costs(refiner.errors(measured), rows)
        return measured

    def _trace_rules(self, event: str, found: RuleList, sample: WeightedSample) -> None:
        if self._trace:
            for rule, label, decided in zip(found.rules, found.labels, sample.decided(found), strict=False):
                counts = decided * self._table.tally.scale
                self._trace.rule(
                    f"{event}, for {self._trace.class_name(label)}",
                    rule,
                    counts[label],
                    counts.sum() - counts[label],
                )
