"""Dividing rows at random into a growing and a pruning side."""

from dataclasses import dataclass

import numpy as np

from sparkrules.core.compiled import compiled, inlined, subroutine
from sparkrules.engine.hashing import salted
from sparkrules.engine.rows import ROW, WEIGHT, Filter, MemoryRows

GROW, PRUNE = 0, 1
"""The sides of a split: two thirds and one third of the rows."""
_TWO_THIRDS = np.uint64(2**65 // 3)


@dataclass(frozen=True)
class Side(Filter):
    """Of the split that `salt` names. Needs merged rows, or duplicates stay together.

    Eliminate before taking a side, not after: Spark does not store the parts of a divided row.
    """

    salt: int
    side: int

    def keep(self, rows: MemoryRows) -> np.ndarray:
        return _one_side(
            rows.block.keys, rows.block.multiplicity, rows.selected, self.salt, self.side == GROW
        )


@compiled
def _one_side(
    keys: np.ndarray, multiplicity: np.ndarray, selected: np.ndarray, salt: int, growing: bool
) -> np.ndarray:
    return side_of(selected, growing_parts(keys, multiplicity, selected, salt), growing)


@subroutine
def side_of(selected: np.ndarray, parts: np.ndarray, growing: bool) -> np.ndarray:
    side, kept = np.empty_like(selected), np.uint64(0)
    for i in range(len(selected)):
        weight = parts[i] if growing else selected[i, WEIGHT] - parts[i]
        side[kept, ROW], side[kept, WEIGHT] = selected[i, ROW], weight
        kept += np.uint64(weight > 0)
    return side[: np.int64(kept)]


@subroutine
def growing_parts(keys: np.ndarray, multiplicity: np.ndarray, selected: np.ndarray, salt: int) -> np.ndarray:
    """Of each row's weight.

    Gathering has loops of its own, so that those that throw the dice compile to vector code. In scalar code
    a throw becomes a branch that the processor cannot guess, which takes five times as long.
    """
    picked_keys, parts = np.empty(len(selected), np.uint64), np.empty(len(selected), np.int64)
    merged, count = np.empty(len(selected), np.uint32), np.uint64(0)
    for i in range(len(selected)):
        row = np.uint64(selected[i, ROW])
        picked_keys[i], parts[i], merged[count] = keys[row], selected[i, WEIGHT], i
        count += np.uint64(multiplicity[row] != 1)
    bits = salted(picked_keys, salt)
    for i in range(len(selected)):
        parts[i] *= bits[i] < _TWO_THIRDS
    _divide_merged(merged[: np.int64(count)], bits, multiplicity, selected, parts)
    return parts


@subroutine
def _divide_merged(
    merged: np.ndarray, bits: np.ndarray, multiplicity: np.ndarray, selected: np.ndarray, parts: np.ndarray
) -> None:
    """Corrects `parts` at these places, whose selected rows have several duplicates."""
    dice = np.empty(len(merged), np.uint64)
    weights, sizes = np.empty(len(merged), np.int64), np.empty(len(merged), np.int64)
    for i, at in enumerate(merged):
        dice[i], weights[i], sizes[i] = (
            bits[at],
            selected[at, WEIGHT],
            multiplicity[np.uint64(selected[at, ROW])],
        )
    for i in range(len(merged)):
        weights[i] = _growing_part(dice[i], weights[i], sizes[i])
    for i, at in enumerate(merged):
        parts[at] = weights[i]


@inlined
def _growing_part(bits: np.uint64, weight: int, multiplicity: int) -> int:
    """Of a merged row's weight, as if each copy threw a die."""
    growing = total = 0
    for copy in range(8):
        byte = np.int64((bits >> np.uint64(8 * copy)) & np.uint64(255))
        growing += (copy < multiplicity) & (byte < 171)
        total += byte
    if multiplicity > 8:  # The sum of eight bytes is near enough to normal.
        deviation = (total - 1020) / 209 * np.sqrt(multiplicity * 2 / 9)
        growing = min(max(np.int64(multiplicity * 2 / 3 + deviation + 0.5), 0), multiplicity)
    return weight if growing == multiplicity else np.int64(weight / multiplicity * growing)
