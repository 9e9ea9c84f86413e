"""The compiled loops that select and count rows, on the driver and on executors alike.

`codes` is a block's matrix. `picks` is the selected rows, as pairs of row number and weight.
`packed` is rules as `literals.pack` writes them. Indices are made unsigned where it saves numba's
check for negative ones in an inner loop.
"""

from __future__ import annotations

import numpy as np

from sparkrules.compiled import compiled, inlined, subroutine
from sparkrules.counting.hashing import grow_weight

ROW, WEIGHT = 0, 1
HEADER = 4
"""The entries of a packed literal before its truth table."""


@inlined
def holds(packed: np.ndarray, at: int, code: int) -> bool:
    inside = (code >= packed[at + 1]) & (code <= packed[at + 2])
    length = np.int64(packed[at + 3])
    if length:  # The table's last entry stands for all higher codes.
        inside &= packed[at + HEADER + min(np.int64(code), length - 1)] != 0
    return inside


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
def _filter(
    codes: np.ndarray, picks: np.ndarray, count: int, packed: np.ndarray, at: int, out: np.ndarray
) -> int:
    """Copies the first `count` picks that meet one literal to `out`, which may be `picks`. No branch to guess."""
    column, kept = packed[at], np.uint64(0)
    low, span = packed[at + 1], np.uint16(packed[at + 2] - packed[at + 1])
    has_table = packed[at + 3] > 0
    for i in range(count):
        row = picks[i, ROW]
        code = codes[np.uint64(row), column]
        out[kept, ROW], out[kept, WEIGHT] = row, picks[i, WEIGHT]
        kept += np.uint64(holds(packed, at, code) if has_table else np.uint16(code - low) <= span)
    return np.int64(kept)


@subroutine
def _cover(
    codes: np.ndarray, picks: np.ndarray, packed: np.ndarray, at: int, out: np.ndarray
) -> tuple[np.ndarray, int]:
    """The picks that the rule at `at` covers, and where the next rule starts."""
    literals, at = packed[at], at + 1
    for _ in range(literals):
        picks = out[: _filter(codes, picks, len(picks), packed, at, out)]
        at = next_literal(packed, at)
    return picks, at


@compiled
def covered_by(codes: np.ndarray, picks: np.ndarray, packed: np.ndarray) -> np.ndarray:
    return _cover(codes, picks, packed, np.int64(0), np.empty_like(picks))[0]


@compiled
def without(codes: np.ndarray, picks: np.ndarray, packed: np.ndarray, only_class: int) -> np.ndarray:
    left, scratch = np.empty_like(picks), np.empty_like(picks)
    at = np.int64(0)
    while at < len(packed):
        covered, at = _cover(codes, picks, packed, at, scratch)
        if len(covered) == 0:
            continue
        kept = hit = 0
        for i in range(len(picks)):
            row = picks[i, ROW]
            is_covered = hit < len(covered) and covered[hit, ROW] == row
            hit += is_covered
            left[kept, ROW], left[kept, WEIGHT] = row, picks[i, WEIGHT]
            kept += not is_covered or (only_class >= 0 and codes[row, -1] != only_class)
        picks = left[:kept]
    return picks


@compiled
def side(keys: np.ndarray, copies: np.ndarray, picks: np.ndarray, salt: int, pruning: int) -> np.ndarray:
    out, kept = np.empty_like(picks), np.uint64(0)
    for i in range(len(picks)):
        row, weight = np.uint64(picks[i, ROW]), picks[i, WEIGHT]
        growing = grow_weight(keys[row], salt, weight, copies[row])
        weight = weight - growing if pruning else growing
        out[kept, ROW], out[kept, WEIGHT] = row, weight
        kept += np.uint64(weight > 0)
    return out[: np.int64(kept)]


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
            if depth >= len(places) or not _same_literal(packed, at, places[depth]):
                while len(places) > depth:
                    narrowed.pop()
                    places.pop()
                kept = np.empty_like(narrowed[-1])
                narrowed.append(kept[: _filter(codes, narrowed[-1], len(kept), packed, at, kept)])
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
def _same_literal(packed: np.ndarray, first: int, second: int) -> bool:
    same = 0
    while same < HEADER + packed[first + 3] and packed[first + same] == packed[second + same]:
        same += 1
    return same == HEADER + packed[first + 3]


@compiled
def prefixes(
    codes: np.ndarray,
    picks: np.ndarray,
    keys: np.ndarray,
    copies: np.ndarray,
    packed: np.ndarray,
    unless: np.ndarray,
    target: int,
    salt: int,
    out: np.ndarray,
) -> None:
    scratch, at = np.empty_like(picks), np.int64(0)
    for rule in range(len(out)):
        covered, literals = picks, packed[at]
        at += 1
        for position in range(literals):
            covered = scratch[: _filter(codes, covered, len(covered), packed, at, scratch)]
            at = next_literal(packed, at)
            if position == 0 and len(unless):  # After the first literal, far fewer rows are left to test.
                covered = without(codes, covered, unless, np.int64(-1))
            all_rows = positives = growing = growing_positives = 0
            for i in range(len(covered)):
                row, weight = np.uint64(covered[i, ROW]), covered[i, WEIGHT]
                part = grow_weight(keys[row], salt, weight, copies[row])
                is_positive = codes[row, codes.shape[1] - 1] == target
                all_rows, positives = all_rows + weight, positives + weight * is_positive
                growing, growing_positives = growing + part, growing_positives + part * is_positive
            counts = out[rule, position]
            counts[0, 0], counts[0, 1] = growing_positives, growing - growing_positives
            counts[1, 0] = positives - growing_positives
            counts[1, 1] = all_rows - growing - counts[1, 0]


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
