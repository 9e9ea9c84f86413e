"""The rules that a round chooses among, beside those on the card. All are in coarse codes."""

from __future__ import annotations

import random
from collections.abc import Sequence
from functools import cache

import numpy as np

from sparkrules.binning.binning import Binning
from sparkrules.binning.literals import (
    ABOVE,
    AT_MOST,
    COLUMN,
    IN,
    IS_NULL,
    LITERAL_WIDTH,
    NOT_IN,
    NOT_NULL,
    Conjunction,
    Literal,
    as_literal,
    simplify,
)
from sparkrules.core.compiled import compiled
from sparkrules.engine.matching import ONE, trailing_zeros
from sparkrules.learners.scorecard.design import MOST_STEP, Design
from sparkrules.search.best_literal import best_literal
from sparkrules.search.criterion import RIDGE, TOTAL, make_criterion
from sparkrules.search.edits import edited

_OPPOSITES = {AT_MOST: ABOVE, IN: NOT_IN, IS_NULL: NOT_NULL}
_OPPOSITES |= {opposite: op for op, opposite in _OPPOSITES.items()}
_BEST_STEPS, _BEAM, _MOST_PARENTS, _MOST_COMBINATIONS = 48, 12, 50, 180
_SHIFTS = (1, 1, 2, 3, 5, 8)
_FIXED_POINT = 2.0**50


class Proposer:
    def __init__(
        self, binning: Binning, is_open: np.ndarray, has_missing: np.ndarray, longest: int, salt: int
    ) -> None:
        """`is_open` says which columns may be tested."""
        self._binning, self._has_missing, self._longest = binning, has_missing, longest
        self._offsets, self._random = binning.layout.coarse_offsets, random.Random(salt)
        self._flags = binning.flags[binning.coarse_bins] * np.repeat(is_open, np.diff(self._offsets))
        self._allows = cache(lambda literal: binning.allows(binning.refined(literal)))

    def propose(
        self, design: Design, card: Sequence[Conjunction], ridge: float, cost: float
    ) -> list[Conjunction]:
        """Single steps, a beam search from the best of them, and edits of the card's own rules."""
        steps = self._narrowed(design, [()], ridge, cost, _BEST_STEPS)
        shorter = [
            edited(rule, {place: None}) for rule in card for place in range(len(rule)) if len(rule) > 1
        ]
        parents = list(
            dict.fromkeys([*shorter, *card, *(self._opposite(rule) for rule in card if len(rule) == 1)])
        )
        parents = sorted(parents, key=lambda _: self._random.random())[:_MOST_PARENTS]
        longer = self._narrowed(design, [*steps[: 2 * _BEAM], *parents], ridge, cost, _MOST_COMBINATIONS)
        longest = self._narrowed(design, longer[: 2 * _BEAM], ridge, cost, _MOST_COMBINATIONS // 5)
        moved = [
            edited(rule, {place: self._shifted(literal, way)})
            for rule in card
            for place, literal in enumerate(rule)
            if literal.op <= ABOVE
            for way in (-1, 1)
        ]
        resized = [
            edited(rule, {place: fewer})
            for rule in card
            for place, one in enumerate(rule)
            for fewer in _fewer(one)
        ]
        rules = map(self._canonical, [*steps, *longer, *longest, *shorter, *moved, *resized])
        return [rule for rule in dict.fromkeys(rules) if all(map(self._allows, rule))]

    def _narrowed(
        self, design: Design, parents: list[Conjunction], ridge: float, cost: float, most: int
    ) -> list[Conjunction]:
        """Both sides of the best splits of the parents' rows, at most one for each parent and column."""
        parents = [parent for parent in parents if len(parent) < self._longest]
        if not parents:
            return []
        # Gradient and curvature as two counts that are never negative, which `best_literal` can scan.
        scale = _FIXED_POINT / max(float(design.curvatures.sum()), 1e-200)
        sides = np.stack([MOST_STEP * design.curvatures + way * design.slopes for way in (1, -1)], axis=1)
        criterion = make_criterion(scale / MOST_STEP, foil=True)
        criterion[RIDGE] = 2 * MOST_STEP * ridge * scale
        gains, literals = _best_splits(
            design.codes,
            design.covers(parents),
            (sides * scale + 1).astype(np.int64),
            self._offsets,
            self._flags,
            criterion,
            cost,
        )
        # Each parent's best splits first, lest one strong parent or column fill the pool.
        ranks = np.argsort(np.argsort(-gains, axis=1, kind="stable"), axis=1, kind="stable")
        order = np.argsort(-gains / (1 + ranks), axis=None, kind="stable")[
            : min(most, np.count_nonzero(gains))
        ]
        rules = []
        for parent, column in zip(*np.unravel_index(order, gains.shape), strict=True):
            split = (as_literal(literals[parent, column]),)
            rules += [(*parents[parent], *side) for side in (split, self._opposite(split))]
        return rules

    def _opposite(self, step: Conjunction) -> Conjunction:
        return (step[0]._replace(op=_OPPOSITES[step[0].op]),)

    def _shifted(self, literal: Literal, way: int) -> Literal:
        last = self._offsets[literal.column + 1] - self._offsets[literal.column] - 2
        shift = way * _SHIFTS[int(self._random.random() * len(_SHIFTS))]
        return literal._replace(codes=(int(min(max(literal.codes[0] + shift, 1), last)),))

    def _canonical(self, rule: Conjunction) -> Conjunction:
        """Where no value is missing a step equals its opposite, so a column's steps all face one way."""
        if len(rule) > 1:
            rule = simplify(tuple(sorted(rule)))
        if len(rule) == 1 and rule[0].op in (AT_MOST, NOT_IN) and not self._has_missing[rule[0].column]:
            return self._opposite(rule) if self._allows(self._opposite(rule)[0]) else rule
        return rule


def _fewer(literal: Literal) -> list[Literal]:
    """A set without each of its values."""
    codes = literal.codes if literal.size > 1 else ()
    return [literal._replace(codes=codes[:at] + codes[at + 1 :]) for at in range(len(codes))]


@compiled
def _best_splits(
    codes: np.ndarray,
    covers: np.ndarray,
    sides: np.ndarray,
    offsets: np.ndarray,
    flags: np.ndarray,
    criterion: np.ndarray,
    cost: float,
) -> tuple[np.ndarray, np.ndarray]:
    """By parent and column, the gain of the best literal, or 0, and that literal."""
    columns, histogram, seed = len(offsets) - 1, np.empty((offsets[-1], 2), np.int64), np.empty(0, np.uint16)
    gains, literals = (
        np.zeros((len(covers), columns)),
        np.zeros((len(covers), columns, LITERAL_WIDTH), np.int64),
    )
    costs, starts, flat = np.full(1, cost), (2 * offsets).astype(np.uint64), histogram.ravel()
    for parent in range(len(covers)):
        flat[:] = 0
        for word in range(covers.shape[1]):
            bits = covers[parent, word]
            while bits:
                row, bits = np.uint64(64 * word) + trailing_zeros(bits), bits & (bits - ONE)
                first, second = sides[row, 0], sides[row, 1]
                for column in range(columns):
                    at = starts[column] + np.uint64(2 * codes[row, column])
                    flat[at], flat[at + ONE] = flat[at] + first, flat[at + ONE] + second
        criterion[TOTAL] = max(flat[: starts[1]].sum(), 1)
        for column in range(columns):
            found = literals[parent, column]
            gains[parent, column] = best_literal(
                histogram, offsets[column : column + 2], flags, costs, criterion, seed, 0.0, found
            )[0]
            found[COLUMN] = column
    return gains, literals
