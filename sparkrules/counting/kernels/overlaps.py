"""Rows counted by the set of rules they meet, from which the result of any subset or order follows."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from sparkrules.compiled import compiled
from sparkrules.counting.kernels.hashing import first_copies, row_keys
from sparkrules.counting.kernels.lists import CHUNK, ListTests, misses
from sparkrules.counting.kernels.picks import ROW, WEIGHT, sums_by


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


def overlaps_of(codes: np.ndarray, picks: np.ndarray, tests: ListTests) -> Overlaps:
    return _distinct(_rules_met(codes, picks, tests), picks[:, WEIGHT].copy())


def merge_overlaps(first: Overlaps, second: Overlaps) -> Overlaps:
    return _distinct(*map(np.concatenate, zip(first, second, strict=True)))


def _distinct(keys: np.ndarray, weights: np.ndarray) -> Overlaps:
    as_codes = keys.view(np.uint16)
    kept, place = first_copies(as_codes, row_keys(as_codes))
    return Overlaps(keys[kept], sums_by(place, weights, len(kept)))


@compiled
def _rules_met(codes: np.ndarray, picks: np.ndarray, tests: ListTests) -> np.ndarray:
    keys = np.empty((len(picks), len(tests.failed) + 1), np.uint64)
    for top in range(0, len(picks), CHUNK):
        once = misses(codes, picks[top : top + CHUNK], tests)[0]
        for i in range(once.shape[1]):
            keys[top + i, -1] = codes[picks[top + i, ROW], -1]
            for word in range(len(once)):
                keys[top + i, word] = ~once[word, i]
    return keys
