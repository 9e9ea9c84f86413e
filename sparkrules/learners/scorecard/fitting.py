"""One fit of a scorecard: a sample proposes, and all rows decide the rules, thresholds and points."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations, compress
from typing import cast

import numpy as np

from sparkrules.binning.literals import ABOVE, Conjunction, pack
from sparkrules.core.errors import InputError
from sparkrules.engine.statistics.card import CardCounts, CardLoss
from sparkrules.engine.statistics.coverage import RuleCounts
from sparkrules.engine.statistics.near_misses import near_miss_starts
from sparkrules.learners.scorecard.constraints import Constraints
from sparkrules.learners.scorecard.design import MOST_STEP
from sparkrules.learners.scorecard.search import Card, CardSearch, ridges
from sparkrules.learners.scorecard.selection import Subset
from sparkrules.models.combiners.points import POINTS_TO_DOUBLE, SUREST_POINTS, chance_of
from sparkrules.options import ScorecardOptions
from sparkrules.preparation.binned_table import BinnedTable
from sparkrules.search.criterion import make_criterion
from sparkrules.search.objective import Objective, make_objective, null_loss
from sparkrules.search.passes import salts
from sparkrules.search.replacements import ROUNDING_SLACK, best_replacements
from sparkrules.search.rule_list import RuleList, against_target, commonest_class
from sparkrules.search.trace import Trace
from sparkrules.search.tuning import Change, Replacements, changed, replacing
from sparkrules.search.weighted_sample import draw

_LOGITS_PER_POINT = math.log(2) / POINTS_TO_DOUBLE
_SAMPLE_ROWS, _SAMPLE_VALUES = 50_000, 10_000_000
_PASSES = 5
_LEAST_MOVE_COST = 1.0
"""In nats. A threshold moves for a quarter of this, or to a rounder number at that loss."""


def learn(options: ScorecardOptions, table: BinnedTable, trace: Trace) -> RuleList:
    if table.positive is None:
        raise InputError("A scorecard ranks one class. With more than two, name it as target.")
    table, chance = replace(table, target=table.positive), salts(options.seed)
    constraints, objective = (
        Constraints(table, options),
        make_objective(table, options.group, np.ones(table.binning.classes)),
    )
    size = options.sample_rows or min(_SAMPLE_ROWS, _SAMPLE_VALUES // table.binning.layout.columns)
    sample = draw(objective, size, table.class_sizes.rows, 0, next(chance), ())
    card = CardSearch(sample, constraints, next(chance)).best()
    own = [rule for rule in card.rules if rule not in constraints.kept]
    proposed = RuleList(own, [cast(int, table.target)] * len(own), commonest_class(table))
    trace.rules(f"proposed on {len(sample.codes):,} distinct rows", proposed, sample.covered)
    if own and not sample.beats_chance(proposed):
        trace.note("no rule is more than chance would give, so all are dropped")
        constraints.max_size = 0
        card = CardSearch(sample, constraints, next(chance)).best()
    rules, points = _Tuner(objective, constraints, trace).tune(card)
    if (
        sum(table.binning.most_size(rule) for rule in rules if rule not in constraints.kept)
        >= constraints.max_size
        > 0
    ):
        table.notes.append(f"The card is as large as max_size={options.max_size} allows.")
    return _as_rule_list(table, rules, points)


class _Tuner:
    """Each pass gives a Newton step, the rules not worth their cost, and the thresholds' best moves."""

    def __init__(self, objective: Objective, constraints: Constraints, trace: Trace) -> None:
        self._objective, self._table, self._limits, self._trace = (
            objective,
            objective.table,
            constraints,
            trace,
        )
        classes = np.arange(self._table.binning.classes)
        is_positive, totals = (
            (classes == self._table.target)[:, None],
            np.arange(-SUREST_POINTS, SUREST_POINTS + 1),
        )
        wrong = chance_of(np.where(is_positive, -totals, totals))
        loss = np.logaddexp(0, np.where(is_positive, -totals, totals) * _LOGITS_PER_POINT)
        curvature = np.maximum(wrong * (1 - wrong), wrong / MOST_STEP)
        link = np.stack([loss, np.where(is_positive, wrong, -wrong), curvature], axis=-1)
        scale = objective.filling(loss.max())
        self._link, self._unit = link * (objective.factors * scale)[:, None, None], objective.unit * scale
        rows = against_target(self._table, self._table.class_sizes.rows)
        self._null_loss = null_loss(rows.astype(float))

    def tune(self, card: Card) -> tuple[Sequence[Conjunction], np.ndarray]:
        """Moves made together may interfere. If the card gets worse, their better half is tried."""
        rules, points = card.rules, np.rint(card.weights / _LOGITS_PER_POINT).astype(np.int64)
        best, lowest, moves = (rules, points), math.inf, list[Change]()
        for _ in range(_PASSES):
            self._table.progress.stage(f"tuning {len(rules)} rules on all rows")
            counts = self._objective.rows.aggregate(CardLoss(rules, points, self._link))
            stays, fitted, cost = self._refitted(rules, points, counts)
            is_settled = stays.all() and np.abs(fitted - points).max() <= 1
            if cost <= lowest + len(moves) * ROUNDING_SLACK * self._move_cost or not moves:
                best, lowest = (list(compress(rules, stays[1:])), fitted), cost
                curvatures = self._hessian(counts)[stays][:, stays]
                moves = self._moves(rules, counts, stays[1:])
                self._trace.note(
                    f"on all rows, {len(best[0])} rules stay and {len(moves)} may move  (cost {cost:.6g})"
                )
            else:
                moves, is_settled = sorted(moves, key=lambda move: -move.gain)[: len(moves) // 2], True
            if is_settled and not moves:
                break
            rules, points = changed(RuleList(best[0], [0] * len(best[0]), 0), moves).rules, best[1]
        rules, points = best[0], self._merged(*best, curvatures)
        matters = [own != 0 or rule in self._limits.kept for rule, own in zip(rules, points[1:], strict=True)]
        return list(compress(rules, matters)), points[[True, *matters]]

    def _merged(self, rules: Sequence[Conjunction], points: np.ndarray, hessian: np.ndarray) -> np.ndarray:
        """Two rules on nearly the same rows only share the ridge's penalty, so one takes all the points."""
        own = [at for at, rule in enumerate(rules, 1) if rule not in self._limits.kept]
        points = points.copy()
        for pair in combinations(own, 2):
            small, large = sorted(pair, key=lambda at: abs(points[at]))
            apart = hessian[small, small] + hessian[large, large] - 2 * hessian[small, large]
            loss = apart * (points[small] * _LOGITS_PER_POINT) ** 2 / 2
            if points[small] * points[large] > 0 and loss < self._limits.condition_cost(self._null_loss) / 4:
                points[large], points[small] = points[large] + points[small], 0
        return points

    def _hessian(self, counts: CardCounts) -> np.ndarray:
        return (counts.hessian + np.tril(counts.hessian, -1).T) / self._unit

    @property
    def _move_cost(self) -> float:
        return max(self._limits.condition_cost(self._null_loss) / 4, _LEAST_MOVE_COST)

    def _refitted(
        self, rules: Sequence[Conjunction], points: np.ndarray, counts: CardCounts
    ) -> tuple[np.ndarray, np.ndarray, float]:
        """Which stay, their whole points, and the cost that the quadratic model expects of them."""
        limits, weights = self._limits, points * _LOGITS_PER_POINT
        hessian, gradient = self._hessian(counts), counts.gradient / self._unit
        terms, pull = limits.terms(rules, len(rules), self._null_loss), (hessian * weights).sum(axis=1)
        least = self._table.min_weight / self._table.totals.sum() * counts.covered[0]
        terms.costs[(counts.covered < max(least, 1)) & (terms.sizes > 0)] = np.inf
        subset = Subset(hessian + np.diag(ridges(len(points))), gradient + pull, len(points), terms)
        subset.improve(0, limits.max_size, limits.max_rules, 0.0)
        fitted = np.clip(np.rint(subset.weights / _LOGITS_PER_POINT), -SUREST_POINTS, SUREST_POINTS)
        # The base makes up for the rounding of the others.
        left = subset.weights / _LOGITS_PER_POINT - fitted
        fitted[0] += np.rint((hessian[0, subset.is_in] * left).sum() / max(hessian[0, 0], 1e-9))
        loss = counts.loss[0] / self._unit + (weights * (gradient + pull / 2)).sum() - subset.value
        cost = loss + limits.cost(list(compress(rules, subset.is_in[1:])), self._null_loss)
        return subset.is_in, fitted.astype(np.int64), cost

    def _moves(self, rules: Sequence[Conjunction], counts: CardCounts, stays: np.ndarray) -> list[Change]:
        """By position among the rules that stay."""
        binning, found = self._table.binning, RuleList(rules, [0] * len(rules), 0)
        space = binning.layout.offsets, binning.flags, np.full(binning.layout.columns, self._move_cost)
        starts = near_miss_starts(binning.layout, rules)
        best = Replacements(
            *best_replacements(
                counts.histograms, starts, pack(rules), *space, make_criterion(self._unit), True
            )
        )
        return [
            replacing(found, at, np.flatnonzero(best.gains[at] >= 0).tolist(), best)._replace(
                position=position
            )
            for position, at in enumerate(np.flatnonzero(stays).tolist())
            if best.gains[at].max() >= 0
        ]


def _as_rule_list(table: BinnedTable, rules: Sequence[Conjunction], points: np.ndarray) -> RuleList:
    """Each column's steps together and in order, the columns of most points first. Then the combinations."""
    own, spread = dict(zip(rules, [0] * len(rules), strict=True)), Counter[int]()
    for rule, amount in zip(rules, points[1:].tolist(), strict=True):
        own[rule] += amount
        spread[rule[0].column] += abs(amount) * (len({one.column for one in rule}) == 1)

    def place(rule: Conjunction) -> tuple:
        if len({one.column for one in rule}) > 1:
            return (1, -own[rule])
        return (0, -spread[rule[0].column], rule[0].column, rule[0].op > ABOVE, rule[0].codes, rule[0].op)

    rules = sorted(own, key=place)
    amounts = [own[rule] for rule in rules]
    counts, default = table.rows.aggregate(RuleCounts(rules)), commonest_class(table)
    labels = [cast(int, table.target) if amount > 0 else default for amount in amounts]
    return RuleList(rules, labels, default, counts, "points", [*amounts, int(points[0])])
