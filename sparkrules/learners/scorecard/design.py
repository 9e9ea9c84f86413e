"""The sample's rows as bits, 64 to a word, and the sums that Newton's method needs of them.

Rows stand in order of curvature, so a word's rows have nearly the same, and a Hessian is a count of bits.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np

from sparkrules.binning.binning import transposed
from sparkrules.binning.literals import COLUMN, LENGTH, Conjunction, meets, pack, predicate
from sparkrules.core.compiled import compiled
from sparkrules.engine.matching import ONE, bit_count, trailing_zeros

MOST_STEP = 4
"""In log odds. Curvature is raised so that no row asks for more, as in LogitBoost."""
_NEWTON_STEPS, _CONVERGED = 6, 0.02


class Design:
    def __init__(
        self, codes: np.ndarray, is_positive: np.ndarray, weights: np.ndarray, scores: np.ndarray
    ) -> None:
        """`codes` is by row and column, and `scores` are the present card's log odds."""
        slopes, curvatures = _derivatives(scores, is_positive, weights)
        # By the leading 16 bits, which numpy sorts in linear time.
        leading = (curvatures.astype(np.float32).view(np.uint32) >> 16).astype(np.uint16)
        self.order = order = np.argsort(leading, kind="stable")
        self.codes, self._is_positive, self._weights = (
            codes.take(order, axis=0),
            is_positive[order],
            weights[order],
        )
        self.slopes, self.curvatures = slopes[order], curvatures[order]
        self._by_column, self._bits = (
            transposed(self.codes),
            {None: _as_words(np.ones((1, len(order)), bool))[0]},
        )

    def covers(self, rules: Sequence[Conjunction]) -> np.ndarray:
        """By rule and word."""
        bits: dict[Any, np.ndarray] = self._bits
        if new := list(dict.fromkeys(literal for rule in rules for literal in rule if literal not in bits)):
            bits.update(zip(new, _as_words(_meeting(self._by_column, pack([tuple(new)])[0])), strict=True))
        return np.array([reduce(np.bitwise_and, map(bits.__getitem__, rule or [None])) for rule in rules])

    def hessian(self, covers: np.ndarray, curvatures: np.ndarray) -> np.ndarray:
        starts = np.arange(0, len(curvatures), 64)
        return _gram(covers, np.add.reduceat(curvatures, starts) / np.diff(starts, append=len(curvatures)))

    def fit(
        self, covers: np.ndarray, weights: np.ndarray, ridge: np.ndarray
    ) -> tuple[np.ndarray, float, np.ndarray]:
        """The weights of least loss, that loss with the ridge's, and the rows' scores as first ordered."""

        def measured(weights: np.ndarray) -> tuple[np.ndarray, float, np.ndarray]:
            scores = _scores(covers, weights, len(self.order))
            return (
                weights,
                _loss(scores, self._is_positive, self._weights) + float((ridge * weights**2).sum()) / 2,
                scores,
            )

        weights, loss, scores = measured(weights)
        for _ in range(_NEWTON_STEPS):
            slopes, curvatures = _derivatives(scores, self._is_positive, self._weights)
            gradient = sums(covers, slopes) - ridge * weights
            step = np.linalg.solve(self.hessian(covers, curvatures) + np.diag(ridge), gradient)
            if step @ gradient < _CONVERGED * math.sqrt(1 + loss / 100):
                break
            trials = (measured(weights + step / 2**halvings) for halvings in range(6))
            weights, loss, scores = next(
                (trial for trial in trials if trial[1] < loss), (weights, loss, scores)
            )
        in_first_order = np.empty_like(scores)
        in_first_order[self.order] = scores
        return weights, loss, in_first_order


def _as_words(is_met: np.ndarray) -> np.ndarray:
    words = np.zeros((len(is_met), -(-is_met.shape[1] // 64)), np.uint64)
    words.view(np.uint8)[:, : -(-is_met.shape[1] // 8)] = np.packbits(is_met, axis=1, bitorder="little")
    return words


def _derivatives(
    scores: np.ndarray, is_positive: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    chances = 1 / (1 + np.exp(-scores.clip(-30, 30)))
    residuals = is_positive - chances
    return weights * residuals, weights * np.maximum(chances * (1 - chances), np.abs(residuals) / MOST_STEP)


def _loss(scores: np.ndarray, is_positive: np.ndarray, weights: np.ndarray) -> float:
    return float((weights * np.log1p(np.exp(np.where(is_positive, -scores, scores).clip(max=300)))).sum())


@compiled
def _meeting(by_column: np.ndarray, literals: np.ndarray) -> np.ndarray:
    is_met = np.empty((literals[-1, LENGTH], by_column.shape[1]), np.bool_)
    for place in range(len(is_met)):
        codes, holds, out = by_column[literals[place, COLUMN]], predicate(literals[place]), is_met[place]
        for row in range(len(codes)):
            out[row] = meets(holds, codes[row])
    return is_met


@compiled
def _gram(covers: np.ndarray, by_word: np.ndarray) -> np.ndarray:
    """In integers, which the processor may add in any order."""
    scale = 2.0**24 / max(by_word.max(), 1e-200)
    whole, gram = (by_word * scale).astype(np.uint32), np.empty((len(covers), len(covers)))
    for i in range(len(covers)):
        for j in range(i + 1):
            total = np.uint64(0)
            for word in range(len(whole)):
                total += np.uint64(whole[word]) * np.uint64(
                    np.uint32(bit_count(covers[i, word] & covers[j, word]))
                )
            gram[i, j] = gram[j, i] = total / scale
    return gram


@compiled
def sums(covers: np.ndarray, values: np.ndarray) -> np.ndarray:
    totals = np.zeros(len(covers))
    for rule in range(len(covers)):
        total = 0.0
        for word in range(covers.shape[1]):
            bits = covers[rule, word]
            while bits:
                total, bits = total + values[np.uint64(64 * word) + trailing_zeros(bits)], bits & (bits - ONE)
        totals[rule] = total
    return totals


@compiled
def _scores(covers: np.ndarray, weights: np.ndarray, rows: int) -> np.ndarray:
    scores = np.zeros(64 * covers.shape[1])
    for rule in range(len(covers)):
        for word in range(covers.shape[1]):
            bits, weight, out = covers[rule, word], weights[rule], scores[64 * word :]
            for place in range(64):
                out[place] += weight if bits >> np.uint64(place) & ONE else 0.0
    return scores[:rows]
