"""Selecting rows by rules, and their histograms.

`codes` is a block's matrix. `picks` is the selected rows, as pairs of row number and weight.
`packed` is rules as `literals.pack` writes them. Indices are made unsigned where it saves numba's
check for negative ones in an inner loop.
"""

from __future__ import annotations

import numpy as np

from sparkrules.compiled import compiled, inlined, subroutine

ROW, WEIGHT = 0, 1
HEADER = 4
"""The entries of a packed literal before its truth table."""


@inlined
def next_literal(packed: np.ndarray, at: int) -> int:
    return at + HEADER + np.int64(packed[at + 3])


@inlined
def add_row(
    histogram: np.ndarray, codes: np.ndarray, row: int, offsets: np.ndarray, slot: int, weight: int
) -> None:
    for column in range(len(offsets) - 1):
        histogram[np.uint64(offsets[column] + codes[np.uint64(row), column]), np.uint64(slot)] += weight


@subroutine
def keep_meeting(codes: np.ndarray, picks: np.ndarray, packed: np.ndarray, at: int, out: np.ndarray) -> int:
    """Copies the picks that meet one literal to `out`, which may be `picks`. Returns their number."""
    column, kept = packed[at], np.uint64(0)
    low, span = packed[at + 1], np.uint16(packed[at + 2] - packed[at + 1])
    table = packed[at + HEADER : next_literal(packed, at)]
    if len(table):
        last = np.uint16(len(table) - 1)
        for i in range(len(picks)):
            row = out[kept, ROW] = picks[i, ROW]
            out[kept, WEIGHT] = picks[i, WEIGHT]
            kept += np.uint64(table[min(codes[np.uint64(row), column], last)])
    else:
        for i in range(len(picks)):
            row = out[kept, ROW] = picks[i, ROW]
            out[kept, WEIGHT] = picks[i, WEIGHT]
            kept += np.uint64(np.uint16(codes[np.uint64(row), column] - low) <= span)
    return np.int64(kept)


@subroutine
def _cover(
    codes: np.ndarray, picks: np.ndarray, packed: np.ndarray, at: int, out: np.ndarray
) -> tuple[np.ndarray, int]:
    """The picks that the rule at `at` covers, and where the next rule starts."""
    literals, at = packed[at], at + 1
    for _ in range(literals):
        picks = out[: keep_meeting(codes, picks, packed, at, out)]
        at = next_literal(packed, at)
    return picks, at


@compiled
def covered_by(codes: np.ndarray, picks: np.ndarray, packed: np.ndarray) -> np.ndarray:
    return _cover(codes, picks, packed, np.int64(0), np.empty_like(picks))[0]


@compiled
def without(codes: np.ndarray, picks: np.ndarray, packed: np.ndarray, only_class: int) -> np.ndarray:
    left, scratch = np.empty_like(picks), np.empty_like(picks)
    is_gone, at = np.zeros(len(codes), np.bool_), np.int64(0)
    while at < len(packed):
        covered, at = _cover(codes, picks, packed, at, scratch)
        for i in range(len(covered)):
            row = np.uint64(covered[i, ROW])
            is_gone[row] |= only_class < 0 or codes[row, codes.shape[1] - 1] == only_class
        # Copying the others pays only once a rule has taken a good part of them.
        if 8 * len(covered) > len(picks) or at == len(packed):
            kept = np.uint64(0)
            for i in range(len(picks)):
                row = left[kept, ROW] = picks[i, ROW]
                left[kept, WEIGHT] = picks[i, WEIGHT]
                kept += np.uint64(not is_gone[np.uint64(row)])
            picks = left[: np.int64(kept)]
    return picks


@compiled
def histograms(
    codes: np.ndarray,
    picks: np.ndarray,
    packed: np.ndarray,
    offsets: np.ndarray,
    target: int,
    out: np.ndarray,
) -> None:
    """A rule reuses the rows of the literals it shares with the one before, as siblings in a tree do."""
    narrowed, places, at = [picks], [np.int64(0)], np.int64(0)
    for rule in range(len(out)):
        literals, at = np.int64(packed[at]), at + 1
        for depth in range(1, literals + 1):
            if depth >= len(places) or not same_literal(packed, at, places[depth]):
                while len(places) > depth:
                    narrowed.pop()
                    places.pop()
                kept = np.empty_like(narrowed[-1])
                narrowed.append(kept[: keep_meeting(codes, narrowed[-1], packed, at, kept)])
                places.append(at)
            at = next_literal(packed, at)
        covered = narrowed[literals]
        histogram = out[rule]
        for i in range(len(covered)):
            row = covered[i, ROW]
            label = np.int64(codes[np.uint64(row), len(offsets) - 1])
            add_row(
                histogram, codes, row, offsets, label if target < 0 else label != target, covered[i, WEIGHT]
            )


@subroutine
def same_literal(packed: np.ndarray, first: int, second: int) -> bool:
    same = 0
    while same < HEADER + packed[first + 3] and packed[first + same] == packed[second + same]:
        same += 1
    return same == HEADER + packed[first + 3]


@compiled
def sums_by(groups: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    """Like `np.bincount`, which would sum in floating point."""
    sums = np.zeros(count, np.int64)
    for i in range(len(groups)):
        sums[groups[i]] += values[i]
    return sums


@compiled
def sum_of_codes(codes: np.ndarray) -> int:
    flat, total = codes.ravel(), 0
    for i in range(len(flat)):
        total += np.int64(flat[i])
    return total
