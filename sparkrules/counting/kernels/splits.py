"""The compiled loops that divide rows into a growing and a pruning side."""

from __future__ import annotations

import numpy as np

from sparkrules.compiled import compiled, inlined, subroutine
from sparkrules.counting.kernels.hashing import salted
from sparkrules.counting.kernels.lists import ListTests, keep_unmatched
from sparkrules.counting.kernels.picks import ROW, WEIGHT, keep_meeting, next_literal, same_literal

_TWO_THIRDS = np.uint64(2**65 // 3)


@compiled
def one_side(keys: np.ndarray, copies: np.ndarray, picks: np.ndarray, salt: int, growing: bool) -> np.ndarray:
    return _side(picks, _growing_parts(keys, copies, picks, salt), growing)


@subroutine
def _side(picks: np.ndarray, parts: np.ndarray, growing: bool) -> np.ndarray:
    side, kept = np.empty_like(picks), np.uint64(0)
    for i in range(len(picks)):
        weight = parts[i] if growing else picks[i, WEIGHT] - parts[i]
        side[kept, ROW], side[kept, WEIGHT] = picks[i, ROW], weight
        kept += np.uint64(weight > 0)
    return side[: np.int64(kept)]


@subroutine
def _growing_parts(keys: np.ndarray, copies: np.ndarray, picks: np.ndarray, salt: int) -> np.ndarray:
    """Of each pick's weight.

    Gathering has loops of its own, so that those that throw the dice compile to vector code. In scalar code
    a throw becomes a branch that the processor cannot guess, which takes five times as long.
    """
    picked_keys, parts = np.empty(len(picks), np.uint64), np.empty(len(picks), np.int64)
    merged, count = np.empty(len(picks), np.uint32), np.uint64(0)
    for i in range(len(picks)):
        row = np.uint64(picks[i, ROW])
        picked_keys[i], parts[i], merged[count] = keys[row], picks[i, WEIGHT], i
        count += np.uint64(copies[row] != 1)
    bits = salted(picked_keys, salt)
    for i in range(len(picks)):
        parts[i] *= bits[i] < _TWO_THIRDS
    _divide_merged(merged[: np.int64(count)], bits, copies, picks, parts)
    return parts


@subroutine
def _divide_merged(
    merged: np.ndarray, bits: np.ndarray, copies: np.ndarray, picks: np.ndarray, parts: np.ndarray
) -> None:
    """Corrects `parts` at these places, whose picks have several copies."""
    dice = np.empty(len(merged), np.uint64)
    weights, sizes = np.empty(len(merged), np.int64), np.empty(len(merged), np.int64)
    for i, at in enumerate(merged):
        dice[i], weights[i], sizes[i] = bits[at], picks[at, WEIGHT], copies[np.uint64(picks[at, ROW])]
    for i in range(len(merged)):
        weights[i] = _growing_part(dice[i], weights[i], sizes[i])
    for i, at in enumerate(merged):
        parts[at] = weights[i]


@inlined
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
    scratch, at, shared = np.empty_like(picks), np.int64(0), np.int64(0)
    sides = scratch[:0], scratch[:0]  # Of the rows that meet the literal at `shared`.
    for rule in range(len(out)):
        literals, first = packed[at], at + 1
        # After the first literal, far fewer rows are left to test and to split. Variants often share it.
        if not shared or not same_literal(packed, first, shared):
            covered, shared = scratch[: keep_meeting(codes, picks, packed, first, scratch)], first
            covered = covered[: keep_unmatched(codes, covered, unless)]
            parts = _growing_parts(keys, copies, covered, salt)
            sides = _side(covered, parts, True), _side(covered, parts, False)
        for side in range(2):
            rows, at = sides[side], first
            for position in range(literals):
                rows = scratch[: keep_meeting(codes, rows, packed, at, scratch)] if position else rows
                at = next_literal(packed, at)
                weight = positives = 0
                for i in range(len(rows)):
                    is_positive = codes[np.uint64(rows[i, ROW]), -1] == target
                    weight, positives = weight + rows[i, WEIGHT], positives + rows[i, WEIGHT] * is_positive
                out[rule, position, side, 0], out[rule, position, side, 1] = positives, weight - positives
