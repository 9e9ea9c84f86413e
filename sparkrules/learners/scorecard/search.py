"""The search on a sample."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from sparkrules.binning.literals import MISSING, Conjunction
from sparkrules.learners.scorecard.constraints import RIDGE, Constraints
from sparkrules.learners.scorecard.design import Design, sums
from sparkrules.learners.scorecard.proposals import Proposer
from sparkrules.learners.scorecard.selection import Subset
from sparkrules.search.objective import null_loss
from sparkrules.search.weighted_sample import WeightedSample

_LONGEST = 3
_HEAVIEST = 4
_MOVES, _PATIENCE, _LEAST_ROUNDS = 8, 6, 35


class Card(NamedTuple):
    rules: Sequence[Conjunction]
    weights: np.ndarray
    """In log odds: the base's, then the rules'."""


class CardSearch:
    def __init__(self, sample: WeightedSample, constraints: Constraints, salt: int) -> None:
        table = sample.objective.table
        self._sample, self._table, self._constraints = sample, table, constraints
        self._rows = sample.codes, sample.labels == table.target, sample.search_weights(1.0, _HEAVIEST)
        self._totals = np.bincount(self._rows[1], self._rows[2], 2)
        self._null_loss = null_loss(self._totals)
        longest = min(table.options.max_conditions or _LONGEST, _LONGEST)
        has_missing = (sample.codes[:, :-1] == MISSING).any(axis=0)
        self._proposer = Proposer(table.binning, constraints.is_open, has_missing, longest, salt)

    def best(self) -> Card:
        """In the table's own codes. A round that makes the card worse is undone, and the next does less."""
        limits, odds = self._constraints, math.log(self._totals[1] / self._totals[0])
        card, cost, scores = Card([], np.array([odds])), math.inf, np.full(len(self._rows[0]), odds)
        moves, shadow_cost, idle = _MOVES + len(limits.kept), 0.0, 0
        for _ in range(_LEAST_ROUNDS + limits.max_size // 4):
            self._table.progress.stage(f"searching on {len(scores):,} rows, at {len(card.rules)} rules")
            design = Design(*self._rows, scores)
            trial, shadow_cost = self._chosen(design, card, moves, shadow_cost)
            trial, loss, trial_scores = self._fitted(design, trial)
            trial_cost = loss + limits.cost(trial.rules, self._null_loss)
            idle = 0 if trial_cost < cost - limits.condition_cost(self._null_loss) / 4 else idle + 1
            if trial_cost < cost:
                card, cost, scores, moves = trial, trial_cost, trial_scores, min(2 * moves, _MOVES)
            else:
                moves = max(moves // 2, 1)
            if idle == _PATIENCE:
                break
        # Sampling by class shifts the base alone.
        true_totals = np.bincount(self._rows[1], self._sample.true_weights, 2)
        card.weights[0] += math.log(true_totals[1] / true_totals[0]) - odds
        return Card([tuple(map(self._table.binning.refined, rule)) for rule in card.rules], card.weights)

    def _chosen(self, design: Design, card: Card, moves: int, shadow_cost: float) -> tuple[Card, float]:
        limits, own = self._constraints, [rule for rule in card.rules if rule not in self._constraints.kept]
        proposed = self._proposer.propose(
            design, own, RIDGE, limits.condition_cost(self._null_loss) + shadow_cost
        )
        rules = list(
            dict.fromkeys(
                [*card.rules, *limits.kept, *(rule for rule in proposed if limits.sign(rule) is not None)]
            )
        )
        covers, terms = design.covers([(), *rules]), limits.terms(rules, len(card.rules), self._null_loss)
        if self._table.min_weight:
            is_small = sums(covers, self._sample.true_weights[design.order]) < self._table.min_weight
            terms.costs[is_small & (terms.sizes > 0)] = np.inf
        hessian = design.hessian(covers, design.curvatures)
        target = sums(covers, design.slopes) + (hessian[:, : len(card.weights)] * card.weights).sum(axis=1)
        subset = Subset(hessian + np.diag(ridges(len(covers))), target, len(card.weights), terms)
        shadow_cost = subset.improve(moves, limits.max_size, limits.max_rules, shadow_cost)
        return Card(list(compress(rules, subset.is_in[1:])), subset.weights), shadow_cost

    def _fitted(self, design: Design, card: Card) -> tuple[Card, float, np.ndarray]:
        """Also the loss and the rows' scores. A rule whose weight takes the wrong sign goes."""
        while True:
            penalties = ridges(len(card.weights))
            weights, loss, scores = design.fit(design.covers([(), *card.rules]), card.weights, penalties)
            stays = weights * [0, *map(self._constraints.sign, card.rules)] >= 0
            card = Card(list(compress(card.rules, stays[1:])), weights[stays])
            if stays.all():
                return card, loss, scores


def ridges(size: int) -> np.ndarray:
    """The base has next to none."""
    return np.array([1e-6, *[RIDGE] * (size - 1)])
