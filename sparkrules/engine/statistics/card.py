"""A scorecard's log loss, its derivatives, and what moving any threshold would change."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sparkrules.binning.literals import ABOVE, Conjunction
from sparkrules.core.compiled import compiled
from sparkrules.engine.matching import CHUNK, ONE, RuleBitsets, misses, rule_bitsets, trailing_zeros
from sparkrules.engine.rows import ROW, WEIGHT, MemoryRows, Statistic
from sparkrules.engine.statistics.near_misses import LOST, near_miss_starts


class CardCounts(NamedTuple):
    """In fixed point. Entry 0 of the derivatives is for the base points."""

    loss: np.ndarray
    gradient: np.ndarray
    hessian: np.ndarray
    """Its lower triangle."""
    covered: np.ndarray
    histograms: np.ndarray
    """As those of `near_misses`: loss that a rule saves on a bin's rows is gained, and loss added is lost."""


@dataclass(frozen=True)
class CardLoss(Statistic[CardCounts]):
    rules: Sequence[Conjunction]
    points: np.ndarray
    """The base points, then the rules'."""
    link: np.ndarray
    """By class and total, lowest first: the loss, gradient and curvature per unit of weight."""

    def run(self, rows: MemoryRows) -> CardCounts:
        size, starts = len(self.points), near_miss_starts(rows.layout, self.rules)
        shapes = 1, size, (size, size), size, (starts.max(initial=0), 4)
        counts = CardCounts(*(np.zeros(shape, np.int64) for shape in shapes))
        bounded = [sorted({one.column for one in rule if one.op <= ABOVE}) for rule in self.rules]
        columns = np.full((len(bounded), 1 + max(map(len, bounded), default=0)), -1)
        for position, own in enumerate(bounded):
            columns[position, : len(own)] = own
        bitsets = rule_bitsets(rows.layout, self.rules)
        _add(rows.block.codes, rows.selected, bitsets, self.points, self.link, columns, starts, counts)
        return counts


@compiled
def _add(
    codes: np.ndarray,
    selected: np.ndarray,
    bitsets: RuleBitsets,
    points: np.ndarray,
    link: np.ndarray,
    columns: np.ndarray,
    starts: np.ndarray,
    out: CardCounts,
) -> None:
    loss, gradient, hessian, covered, histograms = out
    failed, offsets, met, middle = (
        bitsets.failed,
        bitsets.offsets,
        np.zeros(len(points), np.uint64),
        link.shape[1] // 2,
    )
    for top in range(0, len(selected), CHUNK):
        chunk = selected[top : top + CHUNK]
        once, twice = misses(codes, chunk, bitsets)
        totals = np.empty(len(chunk), np.int64)
        for i in range(len(chunk)):
            count, total, weight = 1, points[0] + middle, chunk[i, WEIGHT]
            for word in range(len(once)):
                bits = ~once[word, i]
                while bits:
                    met[count] = np.uint64(64 * word + 1) + trailing_zeros(bits)
                    total, count, bits = total + points[met[count]], count + 1, bits & (bits - ONE)
            totals[i], label, at = total, codes[chunk[i, ROW], -1], min(max(total, 0), 2 * middle)
            loss[0] += np.int64(weight * link[label, at, 0])
            slope, curvature = np.int64(weight * link[label, at, 1]), np.int64(weight * link[label, at, 2])
            for first in range(count):
                gradient[met[first]] += slope
                covered[met[first]] += weight
                for second in range(first + 1):
                    hessian[met[first], met[second]] += curvature
        # Rule by rule, so that only its own histograms need be in the processor's cache.
        near = np.empty(len(chunk), np.uint64)
        for rule in range(len(points) - 1):
            word, place, own, count = rule // 64, np.uint64(rule % 64), points[rule + 1], 0
            for i in range(len(chunk) if columns[rule, 0] >= 0 else 0):
                near[count] = i
                count += np.int64(~twice[word, i] >> place & ONE)
            for i in near[:count]:
                row, is_met = np.uint64(chunk[i, ROW]), np.int64(~once[word, i] >> place & ONE)
                without, label = totals[i] - own * is_met, codes[row, -1]
                before, after = min(max(without, 0), 2 * middle), min(max(without + own, 0), 2 * middle)
                saved = np.int64(
                    chunk[i, WEIGHT] * (link[label, np.uint64(before), 0] - link[label, np.uint64(after), 0])
                )
                for slot in range(columns.shape[1]):
                    column = columns[rule, slot]
                    if column < 0:
                        break
                    code = codes[row, column]
                    counts = is_met | np.int64(failed[word, offsets[column] + code] >> place & ONE)
                    histograms[np.uint64(starts[rule, column] + code), LOST * (saved < 0)] += (
                        abs(saved) * counts
                    )
