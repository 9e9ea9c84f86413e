"""The best literal in a histogram of positives and negatives, value sets included."""

import numpy as np

from sparkrules.binning.literals import (
    ABOVE,
    AT_MOST,
    CODES,
    COLUMN,
    COUNT,
    IN,
    IN_SET,
    IS_NULL,
    MAX_SET_SIZE,
    NOT_IN,
    NOT_IN_SET,
    NOT_NULL,
    OP,
    ROUNDNESS_SHIFT,
)
from sparkrules.core.compiled import compiled, inlined, subroutine
from sparkrules.search.criterion import FOIL, FP_COST, as_terms, score_of

NO_SEED = np.empty(0, np.uint16)
_TIE = 1e-9

Best = tuple[float, int, int]
"""A score, and the positives and negatives that reach it."""
Scan = tuple[int, int, int, int, int]
"""A column's first bin and end, the seed row's code or -1, and the positives and negatives with a value."""


@compiled
def best_literal(
    histogram: np.ndarray,
    offsets: np.ndarray,
    flags: np.ndarray,
    costs: np.ndarray,
    criterion: np.ndarray,
    seed: np.ndarray,
    to_beat: float,
    out: np.ndarray,
) -> Best:
    """Writes the best literal to `out`; returns its score and its p and n. If none beats `to_beat`, p is 0.

    `costs[column]` is charged for each value listed, and by FOIL gain for each after the first.
    With a `seed` row, only literals that cover it compete. Ties go to the earlier column.
    A column may have no bins.
    """
    all_p = all_n = counted = 0
    while offsets[counted + 1] == offsets[0]:
        counted += 1
    for at in range(offsets[0], offsets[counted + 1]):
        all_p, all_n = all_p + histogram[at, 0], all_n + histogram[at, 1]
    terms, best = as_terms(criterion), (to_beat, np.int64(0), np.int64(0))
    odds, listed = (
        all_p / max(all_n, 1) if terms[FOIL] else terms[FP_COST],
        np.empty((2, MAX_SET_SIZE), np.int64),
    )
    for column in range(len(offsets) - 1):
        start, end, before = offsets[column], offsets[column + 1], best[0]
        if start == end:
            continue
        own = np.int64(seed[column]) if len(seed) else -1
        scan = start, end, own, all_p - histogram[start, 0], all_n - histogram[start, 1]
        scoring = terms, all_p / max(all_p + all_n, 1), 0.0 if terms[FOIL] else costs[column]
        best = _best_null_test(histogram, flags, scan, scoring, best, out)
        if own != 0 and flags[start + 1] & (1 << AT_MOST | 1 << ABOVE):
            best = _best_threshold(histogram, flags, scan, scoring, best, out)
        elif own != 0 and flags[start + 1] & (1 << IN | 1 << NOT_IN):
            lengths = _rank_categories(histogram[start:end], odds, own, listed)
            best = _best_values(histogram, flags, scan, scoring, best, out, (listed, lengths, costs[column]))
        if best[0] > before:
            out[COLUMN] = column
    if best[1] and out[OP] in (AT_MOST, ABOVE):
        start, end = offsets[out[COLUMN]], offsets[out[COLUMN] + 1]
        out[CODES] = roundest_in_gap(histogram[start:end], flags[start:end], out[OP], out[CODES])
    elif best[1]:
        _insertion_sort(out[CODES : CODES + out[COUNT]])
    return best


@subroutine
def _offer(p: int, n: int, scoring: tuple, best: Best, surcharge: float) -> tuple[bool, Best]:
    terms, base, cost = scoring
    score = score_of(p, n, base, terms, best[0] + (cost + surcharge)) - (cost + surcharge)
    return (True, (score, p, n)) if score > best[0] + _TIE else (False, best)


@inlined
def _best_null_test(
    histogram: np.ndarray, flags: np.ndarray, scan: Scan, scoring: tuple, best: Best, out: np.ndarray
) -> Best:
    start, _, own, known_p, known_n = scan
    null_p, null_n = histogram[start, 0], histogram[start, 1]
    for op, p, n, fits in ((IS_NULL, null_p, null_n, own <= 0), (NOT_NULL, known_p, known_n, own != 0)):
        if fits and null_p + null_n and flags[start] >> op & 1:
            is_better, best = _offer(p, n, scoring, best, 0.0)
            if is_better:
                out[OP], out[COUNT] = op, 0
    return best


@inlined
def _best_threshold(
    histogram: np.ndarray, flags: np.ndarray, scan: Scan, scoring: tuple, best: Best, out: np.ndarray
) -> Best:
    start, end, own, known_p, known_n = scan
    p = n = untried = 0
    for at in range(np.uint64(start + 1), np.uint64(end - 1)):
        if histogram[at, 0] | histogram[at, 1]:
            p, n, untried = p + histogram[at, 0], n + histogram[at, 1], 1 << AT_MOST | 1 << ABOVE
        allowed, code = untried & flags[at], np.int64(at) - start
        untried &= ~allowed
        if allowed >> AT_MOST & 1 and own <= code:
            is_better, best = _offer(p, n, scoring, best, 0.0)
            if is_better:
                out[OP], out[COUNT], out[CODES] = AT_MOST, 1, code
        if allowed >> ABOVE & 1 and (own < 0 or own > code):
            is_better, best = _offer(known_p - p, known_n - n, scoring, best, 0.0)
            if is_better:
                out[OP], out[COUNT], out[CODES] = ABOVE, 1, code
    return best


@inlined
def _best_values(
    histogram: np.ndarray,
    flags: np.ndarray,
    scan: Scan,
    scoring: tuple,
    best: Best,
    out: np.ndarray,
    ranking: tuple,
) -> Best:
    start, end, own, known_p, known_n = scan
    listed, lengths, value_cost = ranking
    for op in (IN, NOT_IN):
        side, sign = op - IN, 1 if op == IN else -1
        if not flags[start + 1] >> op & 1 or (op == IN and own == end - start - 1):
            continue
        p, n = (0, 0) if op == IN else (known_p, known_n)
        longest = lengths[side] if flags[start + 1] & (IN_SET if op == IN else NOT_IN_SET) else 1
        for count in range(1, min(longest, lengths[side]) + 1):
            at = start + listed[side, count - 1]
            p, n = p + sign * histogram[at, 0], n + sign * histogram[at, 1]
            is_better, best = _offer(p, n, scoring, best, (count - 1) * value_cost)
            if is_better:
                out[OP], out[COUNT] = op, count
                for place in range(count):
                    out[CODES + place] = listed[side, place]
        # The ranking is by a linear score, so the best single value may not lead it.
        for code in range(1, end - start - 1 if op == IN and own < 0 else 0):
            is_better, best = _offer(
                histogram[start + code, 0], histogram[start + code, 1], scoring, best, 0.0
            )
            if is_better:
                out[OP], out[COUNT], out[CODES] = IN, 1, code
    return best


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
