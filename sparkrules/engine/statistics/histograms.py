"""The rows in each bin, under each of many rules."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sparkrules.binning.literals import LENGTH, Conjunction, pack
from sparkrules.core.compiled import compiled, inlined
from sparkrules.engine.filters import keep_meeting, same_literal
from sparkrules.engine.rows import ROW, WEIGHT, MemoryRows, Statistic


@dataclass(frozen=True)
class Histograms(Statistic[np.ndarray]):
    """By `[rule, bin, class]`, or with a target by `[rule, bin, target or rest]`."""

    rules: Sequence[Conjunction] = ((),)
    target: int | None = None

    def run(self, rows: MemoryRows) -> np.ndarray:
        offsets, target = rows.layout.offsets, -1 if self.target is None else self.target
        out = np.zeros((len(self.rules), offsets[-1], rows.layout.classes if target < 0 else 2), np.int64)
        _fill(rows.block.codes, rows.selected, pack(self.rules), offsets, target, out)
        return out


@inlined
def add_row(
    histogram: np.ndarray, codes: np.ndarray, row: int, offsets: np.ndarray, slot: int, weight: int
) -> None:
    for column in range(len(offsets) - 1):
        histogram[np.uint64(offsets[column] + codes[np.uint64(row), column]), np.uint64(slot)] += weight


@compiled
def _fill(
    codes: np.ndarray,
    selected: np.ndarray,
    rules: np.ndarray,
    offsets: np.ndarray,
    target: int,
    out: np.ndarray,
) -> None:
    """A rule reuses the rows of the literals it shares with the one before, as siblings in a tree do."""
    narrowed = [selected]
    for position in range(len(rules)):
        rule, shared = rules[position], 0
        while shared < min(rule[-1, LENGTH], len(narrowed) - 1) and same_literal(
            rule[shared], rules[position - 1, shared]
        ):
            shared += 1
        while len(narrowed) > shared + 1:
            narrowed.pop()
        for place in range(shared, rule[-1, LENGTH]):
            narrowed.append(keep_meeting(codes, narrowed[-1], rule[place], np.empty_like(narrowed[-1])))
        covered, histogram = narrowed[-1], out[position]
        for i in range(len(covered)):
            row = covered[i, ROW]
            label = np.int64(codes[np.uint64(row), len(offsets) - 1])
            add_row(
                histogram, codes, row, offsets, label if target < 0 else label != target, covered[i, WEIGHT]
            )
