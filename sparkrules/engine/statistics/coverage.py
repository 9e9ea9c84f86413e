"""What each rule covers, alone and as part of a list."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sparkrules.binning.literals import Conjunction
from sparkrules.core.compiled import compiled, subroutine
from sparkrules.engine.block import sums_by
from sparkrules.engine.matching import CHUNK, ONE, RuleBitsets, misses, rule_bitsets, trailing_zeros
from sparkrules.engine.rows import ROW, WEIGHT, MemoryRows, Rows, Statistic


class ListCounts(NamedTuple):
    """By rule and class."""

    covered: np.ndarray
    decided: np.ndarray
    """The rows whose first rule this is; one more entry holds the rows that no rule covers."""

    @staticmethod
    def empty(rules: int, classes: int) -> ListCounts:
        return ListCounts(np.zeros((rules, classes), np.int64), np.zeros((rules + 1, classes), np.int64))


@dataclass(frozen=True)
class RuleCounts(Statistic[ListCounts]):
    rules: Sequence[Conjunction]

    def run(self, rows: MemoryRows) -> ListCounts:
        return match_list(rows, self.rules)[0]


@dataclass(frozen=True)
class Unshared(Statistic[np.ndarray]):
    """The rows that one rule alone covers, by `[rule, target or rest]`."""

    rules: Sequence[Conjunction]
    target: int

    def run(self, rows: MemoryRows) -> np.ndarray:
        _, first, second = match_list(rows, self.rules)
        places = 2 * first.astype(np.int64) + (rows.block.codes[:, -1][rows.selected[:, ROW]] != self.target)
        weights = rows.selected[:, WEIGHT] * (second == len(self.rules))
        return sums_by(places, weights, 2 * len(self.rules) + 2).reshape(-1, 2)[:-1]


def class_totals(rows: Rows) -> np.ndarray:
    return rows.aggregate(RuleCounts(())).decided[0]


def match_list(rows: MemoryRows, rules: Sequence[Conjunction]) -> tuple[ListCounts, np.ndarray, np.ndarray]:
    """The counts, and each row's first and second rule, with the number of rules for none."""
    counts = ListCounts.empty(len(rules), rows.layout.classes)
    return counts, *_count_list(rows.block.codes, rows.selected, rule_bitsets(rows.layout, rules), counts)


@compiled
def _count_list(
    codes: np.ndarray, selected: np.ndarray, bitsets: RuleBitsets, counts: ListCounts
) -> tuple[np.ndarray, np.ndarray]:
    first, second = np.empty(len(selected), np.int32), np.empty(len(selected), np.int32)
    for top in range(0, len(selected), CHUNK):
        chunk = selected[top : top + CHUNK]
        count_matches(codes, chunk, misses(codes, chunk, bitsets)[0], counts, first[top:], second[top:])
    return first, second


@subroutine
def count_matches(
    codes: np.ndarray,
    selected: np.ndarray,
    once: np.ndarray,
    counts: ListCounts,
    first: np.ndarray,
    second: np.ndarray,
) -> None:
    """Adds to `counts`, and fills in each row's `first` and `second` rule."""
    covered, decided = counts
    rules = len(covered)
    meeting = np.empty(len(selected), np.uint32)
    for i in range(len(selected)):
        first[i] = second[i] = rules
    for word in range(len(once)):
        # Listing the selected rows first spares a branch that the processor could not guess.
        count = np.uint64(0)
        for i in range(len(selected)):
            meeting[count] = i
            count += np.uint64(~once[word, i] != 0)
        for at in meeting[: np.int64(count)]:
            met, label = ~once[word, at], codes[np.uint64(selected[at, ROW]), -1]
            while met:
                rule = 64 * word + np.int64(trailing_zeros(met))
                covered[np.uint64(rule), label] += selected[at, WEIGHT]
                first[at], second[at] = min(first[at], rule), min(second[at], max(first[at], rule))
                met &= met - ONE
    for i in range(len(selected)):
        decided[np.uint32(first[i]), codes[np.uint64(selected[i, ROW]), -1]] += selected[i, WEIGHT]
