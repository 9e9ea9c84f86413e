"""Binned rows in one piece of memory."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sparkrules.core.compiled import compiled
from sparkrules.engine.hashing import first_occurrences, row_keys

EXTRAS = ("weights", "multiplicity", "effective_weights")


@dataclass(frozen=True)
class Block:
    codes: np.ndarray
    """uint16, by row and column, with the class last."""
    weights: np.ndarray
    """int64, like the other extras. Of all of a row's duplicates together."""
    multiplicity: np.ndarray
    effective_weights: np.ndarray
    """Weights divided so that the rows of one group and class add up to one row."""

    @staticmethod
    def of(codes: np.ndarray, **extras: np.ndarray) -> Block:
        """Multiplicity defaults to one, weights to multiplicity, and effective weights to weights."""
        multiplicity = extras["multiplicity"] if "multiplicity" in extras else np.ones(len(codes), np.int64)
        weights = extras.get("weights", multiplicity)
        return Block(codes, weights, multiplicity, extras.get("effective_weights", weights))

    @staticmethod
    def concatenate(blocks: Sequence[Block]) -> Block:
        fields = ("codes", *EXTRAS)
        return Block(*(np.concatenate([getattr(block, name) for block in blocks]) for name in fields))

    def __len__(self) -> int:
        return len(self.codes)

    @cached_property
    def keys(self) -> np.ndarray:
        """A hash of each row's codes."""
        return row_keys(self.codes)

    def take(self, rows: np.ndarray) -> Block:
        return Block(self.codes.take(rows, axis=0), *(getattr(self, name)[rows] for name in EXTRAS))

    def merged(self) -> Block:
        """Each distinct row once, in the order of first duplicates."""
        kept, place = first_occurrences(self.codes, self.keys)
        if len(kept) == len(self):
            return self
        sums = (sums_by(place, getattr(self, name), len(kept)) for name in EXTRAS)
        return Block(self.codes.take(kept, axis=0), *sums)


@compiled
def sums_by(groups: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    """Like `np.bincount`, which would sum in floating point."""
    sums = np.zeros(count, np.int64)
    for i in range(len(groups)):
        sums[groups[i]] += values[i]
    return sums
