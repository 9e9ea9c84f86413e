"""The few pairs of columns worth building, told from one matrix product over all of them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sparkrules.frames.row_hash import row_hashes
from sparkrules.preparation.features.probe import Probe

MOST_COLUMNS = 2_000
_MOST_GAINING, _MOST_ALIKE = 32, 12
_LEAST_GAIN = 4.0
"""As a chi-square."""
_ALIKE = 0.8
_MANY_COLUMNS = 100


class Pair(NamedTuple):
    left: str
    right: str
    label: int
    """The class, among the probe's, that it says most about."""


def opposed(probe: Probe, names: Sequence[str]) -> list[Pair]:
    """Pairs where a regression on both columns' ranks, with opposite signs, beats one on either alone.

    And pairs that are nearly alike, whose ranks are too coarse to show what their gap says.
    """
    if len(names) < 2:
        return []
    correlations = _correlations(np.vstack([probe.ranks(names), probe.members]), probe.weights)
    count = len(names)
    between, gains = correlations[:count, :count], np.zeros((count, count))
    labels = np.zeros((count, count), int)
    for label, own in enumerate(correlations[count:, :count]):
        beside = own[:, None] - between * own  # Of each row's column, what the other does not explain.
        gain = np.minimum(beside**2, beside.T**2) / np.maximum(1 - between**2, 1e-9) * (beside * beside.T < 0)
        labels[gain > gains], gains = label, np.maximum(gain, gains)
    places = _highest(gains * probe.weights.sum(), _LEAST_GAIN, _MOST_GAINING)
    places += _highest(between, _ALIKE, _MOST_ALIKE)
    return [Pair(names[left], names[right], labels[left, right]) for left, right in dict.fromkeys(places)]


def agreeing(probe: Probe, names: Sequence[str]) -> list[Pair]:
    """Pairs whose being equal goes with a class.

    Each value gets a random sign in each row. Equal values multiply to 1, and the others cancel out.
    """
    if len(names) < 2:
        return []
    rows = len(probe.weights)
    salts = row_hashes([probe.positions], rows, 0) | 1
    signs = np.array(
        [
            np.sign(row_hashes([values], rows, 0) * salts) * values.is_valid().to_numpy(zero_copy_only=False)
            for values in map(probe.arrays.__getitem__, names)
        ],
        float,
    )
    weights, gains = probe.weights, np.zeros((len(names), len(names)))
    labels, overall = np.zeros(gains.shape, int), _products(signs, weights) / weights.sum()
    for label, own in enumerate(probe.class_weights):
        members, share = own > 0, own.sum() / weights.sum()
        excess = _products(signs[:, members], own[members]) - own.sum() * overall
        gain = excess**2 / max(own.sum() * (1 - share), 1)
        labels[gain > gains], gains = label, np.maximum(gain, gains)
    places = _highest(gains, _LEAST_GAIN, _MOST_GAINING)
    # Nearly always equal: the few rows that differ are lost in the noise of other pairs.
    places += _highest(overall, _ALIKE, _MOST_ALIKE)
    return [Pair(names[left], names[right], labels[left, right]) for left, right in dict.fromkeys(places)]


def _correlations(columns: np.ndarray, weights: np.ndarray) -> np.ndarray:
    sums = (columns * weights).sum(axis=1)
    products = _products(columns, weights) - np.outer(sums, sums) / weights.sum()
    spreads = np.sqrt(np.maximum(products.diagonal(), 1e-9))
    return products / np.outer(spreads, spreads)


def _products(columns: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """By BLAS only if there are many: its threads spin on afterwards, and slow a small fit by a quarter."""
    return np.einsum("ik,jk->ij", columns * weights, columns, optimize=len(columns) > _MANY_COLUMNS)


def _highest(scores: np.ndarray, least: float, most: int) -> list[tuple[int, int]]:
    left, right = np.nonzero(np.triu(scores > least, 1))
    best = np.argsort(-scores[left, right].round(9), kind="stable")[:most]
    return list(zip(left[best].tolist(), right[best].tolist(), strict=True))
