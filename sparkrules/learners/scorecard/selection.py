"""Best-subset search in the quadratic model of the loss, by adding, dropping and swapping rules.

Sweeping the Hessian (Goodnight, 1979) gives each move's exact gain with all other weights fitted again.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from sparkrules.core.compiled import compiled, subroutine

_NO_GAIN = 1e-6
_SLACK = 6
"""Conditions that a card may run over by, before the least useful rules go."""


class Terms(NamedTuple):
    """By candidate. The first is the base, which stays."""

    costs: np.ndarray
    sizes: np.ndarray
    signs: np.ndarray
    """The sign that a weight must have, or 0."""


class Subset:
    def __init__(self, hessian: np.ndarray, target: np.ndarray, chosen: int, terms: Terms) -> None:
        """Maximises `target @ w - w @ hessian @ w / 2`, starting from the first `chosen` candidates."""
        self._swept = np.block([[hessian, target[:, None]], [target, 0]])
        self._terms, self.is_in = terms, np.zeros(len(target), bool)
        for candidate in range(chosen):
            _sweep(self._swept, self.is_in, candidate)

    @property
    def weights(self) -> np.ndarray:
        return self._swept[:-1, -1][self.is_in]

    @property
    def value(self) -> float:
        return float(-self._swept[-1, -1] / 2)

    def improve(self, moves: int, max_size: int, max_rules: int, shadow_cost: float) -> float:
        """A card that is full is searched at a shadow cost for each condition. Returns that for next time."""
        terms, sizes = self._terms, self._terms.sizes
        priced = terms._replace(costs=terms.costs + shadow_cost * sizes)
        _search(self._swept, self.is_in, priced, moves, max_size + _SLACK, max_rules)
        shadow_cost *= 0.7
        while sizes[self.is_in].sum() > max_size:
            held = np.flatnonzero(self.is_in & (sizes > 0))
            worth = (self._swept[held, -1] ** 2 / -self._swept[held, held] / 2 - terms.costs[held]) / sizes[
                held
            ]
            shadow_cost = max(shadow_cost, 0.8 * worth.min())
            _sweep(self._swept, self.is_in, held[worth.argmin()])
        _search(self._swept, self.is_in, terms, moves, max_size, max_rules)
        return shadow_cost


@compiled
def _sweep(swept: np.ndarray, is_in: np.ndarray, candidate: int) -> None:
    pivot, row = swept[candidate, candidate], swept[candidate].copy()
    for i in range(len(row)):
        factor = row[i] / pivot
        for j in range(len(row)):
            swept[i, j] -= factor * row[j]
    for i in range(len(row)):
        swept[i, candidate] = swept[candidate, i] = row[i] / abs(pivot)
    swept[candidate, candidate], is_in[candidate] = -1 / pivot, not is_in[candidate]


@compiled
def _search(
    swept: np.ndarray, is_in: np.ndarray, terms: Terms, moves: int, max_size: int, max_rules: int
) -> None:
    """Dropping is not counted among the moves."""
    costs, sizes, signs = terms
    while True:
        room, rules, leaving, entering, best = max_size, -1, -1, -1, _NO_GAIN
        for i in range(len(is_in)):
            room, rules = room - sizes[i] * is_in[i], rules + is_in[i]
            if i and is_in[i]:
                gain = (
                    np.inf if swept[i, -1] * signs[i] < 0 else costs[i] + swept[i, -1] ** 2 / swept[i, i] / 2
                )
                if gain > best:
                    leaving, best = i, gain
        if leaving < 0 and moves > 0:
            leaving, entering = _best_entry(swept, is_in, terms, room, rules < max_rules)
            moves -= 1
        if leaving < 0 and entering < 0:
            return
        for candidate in (leaving, entering):
            if candidate > 0:
                _sweep(swept, is_in, candidate)


@subroutine
def _best_entry(
    swept: np.ndarray, is_in: np.ndarray, terms: Terms, room: int, may_add: bool
) -> tuple[int, int]:
    """The candidate that gains most for each condition that it adds, and the rule it replaces or else 0."""
    costs, sizes, signs = terms
    leaving, entering, best = -1, -1, _NO_GAIN
    for i in range(0 if may_add else 1, len(is_in)):
        if not is_in[i]:
            continue
        precision = -1 / swept[i, i] if i else 0.0
        freed, refund = sizes[i], costs[i] - swept[i, -1] ** 2 * precision / 2 if i else 0.0
        for j in range(1, len(is_in)):
            if not is_in[j] and sizes[j] - freed <= room:
                slope = swept[-1, j] + swept[i, j] * swept[i, -1] * precision
                gain = slope**2 / (swept[j, j] + swept[i, j] ** 2 * precision) / 2 - costs[j] + refund
                gain /= max(sizes[j] - freed, 1)
                if gain > best and slope * signs[j] >= 0:
                    leaving, entering, best = i, j, gain
    return leaving, entering
