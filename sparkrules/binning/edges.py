"""Which values of an ordered column need a threshold between them.

Candidate edges are sorted values. One threshold goes between each two neighbours, so a column with few
values keeps them all apart, and one with many keeps its quantiles, its tails and its class boundaries.
"""

from typing import NamedTuple

import numpy as np

from sparkrules.core.compiled import compiled, subroutine

MAX_BOUNDARIES = 32
SMALLEST_SEGMENT_SHARE = 1 / 256
# Rows outside the sample may lie inside a boundary's gap, so the gap gets several thresholds.
GAP_FRACTIONS = np.array([1, 8, 16, 24, 32, 40, 48, 56, 63]) / 64


class Resolution(NamedTuple):
    """How many quantile bins an ordered column gets."""

    coarse: int = 255
    fine: int = 0
    """More bins within the coarse ones, for a learner that tunes thresholds after finding them."""


def candidate_edges(
    values: np.ndarray, labels: np.ndarray, multiplicity: np.ndarray, resolution: Resolution, is_sample: bool
) -> tuple[np.ndarray, np.ndarray, int]:
    """The coarse edges, all edges, and the number of distinct values."""
    ordered = np.sort(values)
    starts = np.flatnonzero(np.concatenate(([True], ordered[1:] != ordered[:-1])))[: len(ordered)]
    distinct = ordered[starts]
    if len(distinct) <= resolution.coarse:
        return distinct, distinct, len(distinct)
    order = np.argsort(values)
    boundaries = _class_boundaries(np.append(starts, len(values)), labels[order], multiplicity[order])
    tail = 4 ** np.arange(int(np.log2(len(distinct) / resolution.coarse)) // 2 + 1) - 1
    ranks = [_quantile_ranks(starts, len(values), resolution.coarse), tail, len(distinct) - 1 - tail]
    coarse = distinct[np.unique(np.concatenate([*ranks, boundaries - 1, boundaries]))]
    if is_sample:
        coarse = np.union1d(coarse, _inside_gaps(distinct[boundaries[:4] - 1], distinct[boundaries[:4]]))
    if len(distinct) <= resolution.fine:
        return coarse, np.union1d(coarse, distinct), len(distinct)
    fine = distinct[_quantile_ranks(starts, len(values), resolution.fine)]
    return coarse, np.union1d(coarse, fine), len(distinct)


def _quantile_ranks(starts: np.ndarray, rows: int, bins: int) -> np.ndarray:
    """Positions among the distinct values. A value that fills a bin brings its neighbours, to stand alone."""
    ranks = np.searchsorted(starts, np.arange(bins) * rows // max(bins, 1), side="right") - 1
    heavy = ranks[1:][ranks[1:] == ranks[:-1]]
    return np.clip(np.concatenate([ranks, heavy - 1, heavy + 1]), 0, len(starts) - 1)


def _inside_gaps(lows: np.ndarray, highs: np.ndarray) -> np.ndarray:
    finite = np.isfinite(lows) & np.isfinite(highs)
    lows, highs = lows[finite, None], highs[finite, None]
    steps = highs * GAP_FRACTIONS - lows * GAP_FRACTIONS
    return np.clip(lows + steps.astype(lows.dtype), lows, highs).ravel()


@compiled
def _class_boundaries(starts: np.ndarray, labels: np.ndarray, multiplicity: np.ndarray) -> np.ndarray:
    """Positions among the distinct values before which the class mix changes, strongest first.

    A segment without a significant cut is halved and searched on, so a narrow spike is still found.
    """
    found = np.zeros(MAX_BOUNDARIES, np.int64)
    strengths = np.zeros(MAX_BOUNDARIES)
    classes = labels.max() + 1
    needed = 2 * np.log(len(starts)) + 3 * classes
    segments = [(0, len(starts) - 1)]
    while segments:
        first, end = segments.pop()
        if end - first < 2:
            continue
        cut, strength = _best_cut(starts, labels, multiplicity, first, end, classes)
        if strength > max(needed, strengths[-1]):
            place = MAX_BOUNDARIES - 1
            while place > 0 and strengths[place - 1] < strength:
                found[place], strengths[place] = found[place - 1], strengths[place - 1]
                place -= 1
            found[place], strengths[place] = cut, strength
        elif strength > 0 and starts[end] - starts[first] > len(labels) * SMALLEST_SEGMENT_SHARE:
            cut = (first + end) // 2
        else:
            continue
        segments.append((first, cut))
        segments.append((cut, end))
    return found[: np.count_nonzero(strengths)]


@subroutine
def _best_cut(
    starts: np.ndarray, labels: np.ndarray, multiplicity: np.ndarray, first: int, end: int, classes: int
) -> tuple[int, float]:
    """The cut of a segment with the highest chi-square, which weighs a rare class as much as a common one."""
    totals, left = np.zeros(classes, np.int64), np.zeros(classes, np.int64)
    for row in range(starts[first], starts[end]):
        totals[labels[row]] += multiplicity[row]
    rows, left_rows = totals.sum(), 0
    best, best_strength = first, 0.0
    if totals.max() == rows:
        return best, best_strength
    inverse = 1 / np.maximum(totals, 1)
    for cut in range(first + 1, end):
        for row in range(starts[cut - 1], starts[cut]):
            left[labels[row]] += multiplicity[row]
            left_rows += multiplicity[row]
        # With many classes only every few cuts can be afforded.
        if classes > 32 and cut % (classes // 32 + 1):
            continue
        # Summed afresh from integers: a running sum of floats would depend on the order of tied rows.
        share, squares = left_rows / rows, 0.0
        for label in range(classes):
            squares += (left[label] - share * totals[label]) ** 2 * inverse[label]
        if squares > best_strength * share * (1 - share):
            best, best_strength = cut, squares / (share * (1 - share))
    return best, best_strength
