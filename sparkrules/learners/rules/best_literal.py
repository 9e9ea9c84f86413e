"""The best literal in a histogram of positives and negatives, value sets included."""

from __future__ import annotations

import numpy as np

from sparkrules.binning.literals import (
    ABOVE,
    AT_MOST,
    IN,
    IN_SET,
    IS_NULL,
    MAX_SET_SIZE,
    NOT_IN,
    NOT_IN_SET,
    NOT_NULL,
    ROUNDNESS_SHIFT,
)
from sparkrules.compiled import compiled, inlined, subroutine
from sparkrules.learners.rules.goals import FOIL, PRICE, as_aim, score_of
from sparkrules.learners.rules.literal_rows import CODES, COLUMN, COUNT, OP

NO_SEED = np.empty(0, np.uint16)
_TIE = 1e-9


@compiled
def best_literal(
    histogram: np.ndarray,
    offsets: np.ndarray,
    flags: np.ndarray,
    costs: np.ndarray,
    goal: np.ndarray,
    seed: np.ndarray,
    to_beat: float,
    out: np.ndarray,
) -> tuple[float, int, int]:
    """Writes the best literal to `out`; returns its score and its p and n. If none beats `to_beat`, p is 0.

    `costs[column]` is charged for each value listed, and by FOIL gain for each after the first.
    With a `seed` row, only literals that cover it compete. Ties go to the earlier column.
    A column may have no bins.
    """
    aim = as_aim(goal)
    all_p = all_n = 0
    counted = 0
    while offsets[counted + 1] == offsets[0]:
        counted += 1
    for at in range(offsets[0], offsets[counted + 1]):
        all_p, all_n = all_p + histogram[at, 0], all_n + histogram[at, 1]
    base = all_p / max(all_p + all_n, 1)
    best, best_p, best_n = to_beat, 0, 0
    listed = np.empty((2, MAX_SET_SIZE), np.int64)

    for column in range(len(offsets) - 1):
        start, end = offsets[column], offsets[column + 1]
        if start == end:
            continue
        cost = 0.0 if aim[FOIL] else costs[column]
        own = np.int64(seed[column]) if len(seed) else -1
        null_p, null_n = histogram[start, 0], histogram[start, 1]
        known_p, known_n = all_p - null_p, all_n - null_n
        for op, p, n, fits in ((IS_NULL, null_p, null_n, own <= 0), (NOT_NULL, known_p, known_n, own != 0)):
            if fits and null_p + null_n and flags[start] >> op & 1:
                score = score_of(p, n, base, aim, best + cost) - cost
                if score > best + _TIE:
                    best, best_p, best_n = score, p, n
                    out[COLUMN], out[OP], out[COUNT] = column, op, 0
        if own == 0:
            continue

        if flags[start + 1] & (1 << AT_MOST | 1 << ABOVE):
            under_p = under_n = untried = 0
            for at in range(np.uint64(start + 1), np.uint64(end - 1)):
                if histogram[at, 0] | histogram[at, 1]:
                    under_p, under_n = under_p + histogram[at, 0], under_n + histogram[at, 1]
                    untried = 1 << AT_MOST | 1 << ABOVE
                allowed = untried & flags[at]
                if not allowed:
                    continue
                untried &= ~allowed
                code = np.int64(at) - start
                if allowed >> AT_MOST & 1 and own <= code:
                    score = score_of(under_p, under_n, base, aim, best + cost) - cost
                    if score > best + _TIE:
                        best, best_p, best_n = score, under_p, under_n
                        out[COLUMN], out[OP], out[COUNT], out[CODES] = column, AT_MOST, 1, code
                if allowed >> ABOVE & 1 and (own < 0 or own > code):
                    score = score_of(known_p - under_p, known_n - under_n, base, aim, best + cost) - cost
                    if score > best + _TIE:
                        best, best_p, best_n = score, known_p - under_p, known_n - under_n
                        out[COLUMN], out[OP], out[COUNT], out[CODES] = column, ABOVE, 1, code

        elif flags[start + 1] & (1 << IN | 1 << NOT_IN):
            odds = all_p / max(all_n, 1) if aim[FOIL] else aim[PRICE]
            lengths = _rank_categories(histogram[start:end], odds, own, listed)
            for op in (IN, NOT_IN):
                side, sign = op - IN, 1 if op == IN else -1
                if not flags[start + 1] >> op & 1 or (op == IN and own == end - start - 1):
                    continue
                p, n = (0, 0) if op == IN else (known_p, known_n)
                longest = lengths[side] if flags[start + 1] & (IN_SET if op == IN else NOT_IN_SET) else 1
                for count in range(1, min(longest, lengths[side]) + 1):
                    at = start + listed[side, count - 1]
                    p, n = p + sign * histogram[at, 0], n + sign * histogram[at, 1]
                    charge = cost + (count - 1) * costs[column]
                    score = score_of(p, n, base, aim, best + charge) - charge
                    if score > best + _TIE:
                        best, best_p, best_n = score, p, n
                        out[COLUMN], out[OP], out[COUNT] = column, op, count
                        for place in range(count):
                            out[CODES + place] = listed[side, place]
                # The ranking is by a linear score, so the best single value may not lead it.
                for code in range(1, end - start - 1 if op == IN and own < 0 else 0):
                    p, n = histogram[start + code, 0], histogram[start + code, 1]
                    score = score_of(p, n, base, aim, best + cost) - cost
                    if score > best + _TIE:
                        best, best_p, best_n = score, p, n
                        out[COLUMN], out[OP], out[COUNT], out[CODES] = column, IN, 1, code

    if best_p:
        if out[OP] in (AT_MOST, ABOVE):
            start, end = offsets[out[COLUMN]], offsets[out[COLUMN] + 1]
            out[CODES] = roundest_in_gap(histogram[start:end], flags[start:end], out[OP], out[CODES])
        else:
            _insertion_sort(out[CODES : CODES + out[COUNT]])
    return best, best_p, best_n


@inlined
def _rank_categories(histogram: np.ndarray, odds: float, own: int, listed: np.ndarray) -> tuple[int, int]:
    """Lists the categories richest in positives, the seed's first, and those richest in negatives."""
    rich = poor = 0
    if own > 0:
        listed[0, 0], rich = own, 1
    for code in range(1, len(histogram) - 1):
        worth = histogram[code, 0] - odds * histogram[code, 1]
        if worth == 0 or code == own:
            continue
        side, place, lowest = (0, rich, int(own > 0)) if worth > 0 else (1, poor, 0)
        while place > lowest:
            other = listed[side, place - 1]
            if abs(histogram[other, 0] - odds * histogram[other, 1]) >= abs(worth):
                break
            if place < MAX_SET_SIZE:
                listed[side, place] = other
            place -= 1
        if place < MAX_SET_SIZE:
            listed[side, place] = code
        rich, poor = min(rich + (side == 0), MAX_SET_SIZE), min(poor + (side == 1), MAX_SET_SIZE)
    return rich, poor


@subroutine
def _insertion_sort(codes: np.ndarray) -> None:
    for end in range(1, len(codes)):
        for place in range(end, 0, -1):
            if codes[place - 1] > codes[place]:
                codes[place - 1], codes[place] = codes[place], codes[place - 1]


@compiled
def roundest_in_gap(histogram: np.ndarray, flags: np.ndarray, op: int, code: int) -> int:
    """Of the thresholds that divide one column's rows as `code` does, the roundest and most central."""
    first = last = code
    while first > 1 and _is_empty(histogram, first):
        first -= 1
    while last < len(flags) - 2 and _is_empty(histogram, last + 1):
        last += 1
    best, best_merit = code, -1
    for other in range(first, last + 1):
        merit = (np.int64(flags[other]) >> ROUNDNESS_SHIFT << 20) + (1 << 19) - abs(2 * other - first - last)
        if flags[other] >> op & 1 and merit > best_merit:
            best, best_merit = other, merit
    return best


@subroutine
def _is_empty(histogram: np.ndarray, code: int) -> bool:
    seen = 0
    for slot in range(histogram.shape[1]):
        seen |= histogram[code, slot]
    return seen == 0
