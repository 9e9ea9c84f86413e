"""Binned rows in one piece of memory."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sparkrules.counting.kernels.hashing import first_copies, row_keys
from sparkrules.counting.kernels.picks import sums_by

EXTRAS = ("weights", "copies", "evidence")


@dataclass(frozen=True)
class Block:
    codes: np.ndarray
    """uint16, by row and column, with the class last."""
    weights: np.ndarray
    """int64, like the other extras. Of all of a row's copies together."""
    copies: np.ndarray
    evidence: np.ndarray

    @staticmethod
    def of(codes: np.ndarray, **extras: np.ndarray) -> Block:
        """Copies default to one, weights to copies, and evidence to weights."""
        copies = extras["copies"] if "copies" in extras else np.ones(len(codes), np.int64)
        weights = extras.get("weights", copies)
        return Block(codes, weights, copies, extras.get("evidence", weights))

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
        """Each distinct row once, in the order of first copies."""
        kept, place = first_copies(self.codes, self.keys)
        if len(kept) == len(self):
            return self
        sums = (sums_by(place, getattr(self, name), len(kept)) for name in EXTRAS)
        return Block(self.codes.take(kept, axis=0), *sums)
