"""The compiled loops that divide rows into a growing and a pruning side."""

from __future__ import annotations

import numpy as np

from sparkrules.compiled import compiled, subroutine
from sparkrules.counting.kernels.hashing import mix
from sparkrules.counting.kernels.lists import ListTests, keep_unmatched
from sparkrules.counting.kernels.picks import ROW, WEIGHT, keep_meeting, next_literal

_TWO_THIRDS = np.uint64(2**65 // 3)


@compiled
def sides(
    keys: np.ndarray, copies: np.ndarray, picks: np.ndarray, salt: int
) -> tuple[np.ndarray, np.ndarray]:
    growing, pruning = np.empty_like(picks), np.empty_like(picks)
    grown = pruned = np.uint64(0)
    for i in range(len(picks)):
        row, weight = picks[i, ROW], picks[i, WEIGHT]
        bits, count = mix(keys[np.uint64(row)] ^ np.uint64(salt)), copies[np.uint64(row)]
        part = weight * (bits < _TWO_THIRDS) if count == 1 else _growing_part(bits, weight, count)
        growing[grown, ROW], growing[grown, WEIGHT] = row, part
        pruning[pruned, ROW], pruning[pruned, WEIGHT] = row, weight - part
        grown += np.uint64(part > 0)
        pruned += np.uint64(part < weight)
    return growing[: np.int64(grown)], pruning[: np.int64(pruned)]


@subroutine
def _growing_part(bits: np.uint64, weight: int, copies: int) -> int:
    """Of a merged row's weight, as if each copy threw a die."""
    growing = total = 0
    for copy in range(8):
        byte = np.int64((bits >> np.uint64(8 * copy)) & np.uint64(255))
        growing += (copy < copies) & (byte < 171)
        total += byte
    if copies > 8:  # The sum of eight bytes is near enough to normal.
        deviation = (total - 1020) / 209 * np.sqrt(copies * 2 / 9)
        growing = min(max(np.int64(copies * 2 / 3 + deviation + 0.5), 0), copies)
    return weight if growing == copies else np.int64(weight / copies * growing)


@compiled
def prefixes(
    codes: np.ndarray,
    picks: np.ndarray,
    unless: ListTests,
    keys: np.ndarray,
    copies: np.ndarray,
    packed: np.ndarray,
    target: int,
    salt: int,
    out: np.ndarray,
) -> None:
    """Rows that meet a rule of `unless` are left out."""
    scratch, at = np.empty_like(picks), np.int64(0)
    for rule in range(len(out)):
        literals, first = packed[at], at + 1
        # After the first literal, far fewer rows are left to test and to split.
        covered = scratch[: keep_meeting(codes, picks, packed, first, scratch)]
        covered = covered[: keep_unmatched(codes, covered, unless)]
        both = sides(keys, copies, covered, salt)
        for side in range(2):
            rows, at = both[side], first
            for position in range(literals):
                rows = rows[: keep_meeting(codes, rows, packed, at, rows)] if position else rows
                at = next_literal(packed, at)
                weight = positives = 0
                for i in range(len(rows)):
                    is_positive = codes[np.uint64(rows[i, ROW]), -1] == target
                    weight, positives = weight + rows[i, WEIGHT], positives + rows[i, WEIGHT] * is_positive
                out[rule, position, side, 0], out[rule, position, side, 1] = positives, weight - positives
