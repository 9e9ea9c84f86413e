"""Binned rows in one piece of memory."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sparkrules.counting.hashing import first_copies, row_keys
from sparkrules.counting.kernel import sums_by

EXTRAS = ("weights", "copies", "evidence")
_CODES_PER_EXTRA = 4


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

    def to_records(self, extras: Sequence[str]) -> np.ndarray:
        """One uint16 matrix: the codes, then each named extra."""
        parts = [getattr(self, name).view(np.uint16).reshape(-1, _CODES_PER_EXTRA) for name in extras]
        return np.hstack([self.codes, *parts]) if parts else self.codes

    @staticmethod
    def from_records(records: np.ndarray, extras: Sequence[str]) -> Block:
        width = records.shape[1] - _CODES_PER_EXTRA * len(extras)
        # Copied even where a view would do: numba compiles again for arrays that are read-only.
        values = np.array(records[:, width:]).view(np.int64).T if extras else ()
        named = {name: column.copy() for name, column in zip(extras, values, strict=True)}
        return Block.of(np.array(records[:, :width]), **named)


def record_width(columns: int, extras: Sequence[str]) -> int:
    return columns + 1 + _CODES_PER_EXTRA * len(extras)
