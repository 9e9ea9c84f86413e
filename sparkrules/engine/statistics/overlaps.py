"""Rows counted by the set of rules they meet, from which the result of any subset or order follows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sparkrules.binning.literals import Conjunction
from sparkrules.core.compiled import compiled
from sparkrules.engine.block import sums_by
from sparkrules.engine.hashing import first_occurrences, row_keys
from sparkrules.engine.matching import CHUNK, RuleBitsets, misses, rule_bitsets
from sparkrules.engine.rows import ROW, WEIGHT, MemoryRows, Statistic


class Overlaps(NamedTuple):
    """An entry for each set of rules and class that occur together, in no fixed order."""

    keys: np.ndarray
    """uint64: a bit for each rule, 64 to a word, and then the class."""
    weights: np.ndarray

    @property
    def labels(self) -> np.ndarray:
        return self.keys[:, -1].astype(np.int64)

    def meeting(self, rule: int) -> np.ndarray:
        """The positions of the entries that a rule covers."""
        return np.flatnonzero(self.keys[:, rule // 64] & np.uint64(1 << rule % 64) != 0)


@dataclass(frozen=True)
class OverlapCounts(Statistic[Overlaps]):
    """With many rules the answer grows with the rows."""

    rules: Sequence[Conjunction]

    def run(self, rows: MemoryRows) -> Overlaps:
        met = _rules_met(rows.block.codes, rows.selected, rule_bitsets(rows.layout, self.rules))
        return _distinct(met, rows.selected[:, WEIGHT].copy())

    def merge(self, first: Overlaps, second: Overlaps) -> Overlaps:
        return _distinct(*map(np.concatenate, zip(first, second, strict=True)))


def _distinct(keys: np.ndarray, weights: np.ndarray) -> Overlaps:
    as_codes = keys.view(np.uint16)
    kept, place = first_occurrences(as_codes, row_keys(as_codes))
    return Overlaps(keys[kept], sums_by(place, weights, len(kept)))


@compiled
def _rules_met(codes: np.ndarray, selected: np.ndarray, bitsets: RuleBitsets) -> np.ndarray:
    keys = np.empty((len(selected), len(bitsets.failed) + 1), np.uint64)
    for top in range(0, len(selected), CHUNK):
        once = misses(codes, selected[top : top + CHUNK], bitsets)[0]
        for i in range(once.shape[1]):
            keys[top + i, -1] = codes[selected[top + i, ROW], -1]
            for word in range(len(once)):
                keys[top + i, word] = ~once[word, i]
    return keys
