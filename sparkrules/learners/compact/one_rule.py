"""Growing and polishing one rule against the rest of the list.

A row is a positive if the rule would put it right, and a negative if the rule would put it wrong.
Rows that an earlier rule takes, or that come out the same either way, do not count.
"""

from __future__ import annotations

import numpy as np

from sparkrules.compiled import subroutine
from sparkrules.counting.kernels.picks import add_row
from sparkrules.learners.compact.draft import (
    LABEL,
    LENGTH,
    MISSED,
    RULES,
    WORK,
    Draft,
    Space,
    copy_values,
    keep_rows,
    near_rows,
    random_below,
    rule_cost,
)
from sparkrules.learners.rules.best_literal import best_literal
from sparkrules.learners.rules.goals import LEAST_GAIN, MIN_WEIGHT
from sparkrules.learners.rules.literal_rows import COLUMN, LITERAL_WIDTH, cost_of, meets

GROWING, POLISHING = range(2)
_ROWS_PER_GROWING_STEP = 1_000
_POLISHING_STEPS = 12
_WORK_PER_BIN = 4


@subroutine
def drop_literal(rule: np.ndarray, place: int) -> None:
    rule[-1, LENGTH] -= 1
    for later in range(place, rule[-1, LENGTH]):
        copy_values(rule[later + 1], rule[later])


@subroutine
def grow(space: Space, draft: Draft, rule: np.ndarray, position: int, seed_row: int) -> None:
    """Adds literals by FOIL gain, each covering any seed row, and keeps the best run of them."""
    label, weights, offsets = rule[-1, LABEL], space.weights, space.offsets
    positives, negatives = _contested(
        space, draft, near_rows(space.by_column, rule, np.int64(0))[0], label, position
    )
    seed = space.codes[seed_row] if seed_row >= 0 else space.codes[0, :0]
    histogram = np.empty((offsets[-1], 2), np.int64)
    best_length, best_worth = rule[-1, LENGTH], -np.inf
    while True:
        length, cost = rule[-1, LENGTH], rule_cost(rule, space.costs)
        p, n = _weight_of(weights, positives), _weight_of(weights, negatives)
        if length and (p - n) / space.unit - cost > best_worth:
            best_length, best_worth = length, (p - n) / space.unit - cost
        if (n == 0 and length) or length == len(rule) - 1 or p / space.unit - cost <= best_worth:
            break
        histogram[:] = 0
        _add_some(space, histogram, positives, np.int64(0))
        _add_some(space, histogram, negatives, np.int64(1))
        space.state[WORK] += _WORK_PER_BIN * offsets[-1] + 2 * (len(positives) + len(negatives))
        goal = space.goals[label, GROWING]
        _, covers, _ = best_literal(
            histogram, offsets, space.flags, space.value_bits, goal, seed, 0.0, rule[length]
        )
        if not covers and length == 0 and len(seed):
            # Where classes interact, as in `a == b`, no first literal gains. The second may, after any first.
            column = random_below(space.state, len(space.costs))
            _, covers, _ = best_literal(
                histogram,
                offsets[column : column + 2],
                space.flags,
                space.value_bits[column:],
                goal,
                seed[column:],
                -1.0,
                rule[0],
            )
            rule[0, COLUMN] = column
        if not covers:
            break
        positives = positives[: keep_rows(space.by_column, positives, rule[length], positives)]
        negatives = negatives[: keep_rows(space.by_column, negatives, rule[length], negatives)]
        rule[-1, LENGTH] += 1
    rule[-1, LENGTH] = best_length


@subroutine
def _contested(
    space: Space, draft: Draft, rows: np.ndarray, label: int, position: int
) -> tuple[np.ndarray, np.ndarray]:
    positives, negatives, p, n = np.empty_like(rows), np.empty_like(rows), np.uint64(0), np.uint64(0)
    first, labels, truth = draft.first, draft.labels, space.labels
    for i in range(len(rows)):
        row = np.uint32(rows[i])
        reached, is_own, is_right = (
            first[row] >= position,
            truth[row] == label,
            truth[row] == labels[np.uint32(first[row])],
        )
        positives[p] = negatives[n] = row
        p += np.uint64(reached & is_own & (not is_right))
        n += np.uint64(reached & is_right & (not is_own))
    space.state[WORK] += len(first) + 2 * len(rows)
    return positives[: np.int64(p)], negatives[: np.int64(n)]


@subroutine
def _weight_of(weights: np.ndarray, rows: np.ndarray) -> int:
    total = 0
    for i in range(len(rows)):
        total += weights[np.uint32(rows[i])]
    return total


@subroutine
def _add_some(space: Space, histogram: np.ndarray, rows: np.ndarray, slot: int) -> None:
    """Of many rows, every few: a rule's first literals are plain to see, and polishing counts all."""
    stride = len(rows) // _ROWS_PER_GROWING_STEP + 1
    codes, offsets, weights = space.codes, space.offsets, space.weights
    for i in range(random_below(space.state, stride), len(rows), stride):
        add_row(histogram, codes, rows[i], offsets, slot, weights[rows[i]] * stride)
    space.state[WORK] += len(rows) // stride * len(offsets)


@subroutine
def polish(space: Space, draft: Draft, rule: np.ndarray, position: int) -> tuple[int, float]:
    """Drops, replaces or adds a literal while that gains. Returns the rule's best position and worth."""
    for steps_left in range(_POLISHING_STEPS, -1, -1):
        rows, misses = near_rows(space.by_column, rule, np.int64(1))
        position = _best_position(space, draft, rows, misses, rule[-1, LABEL], position)
        positives, negatives = _contested(space, draft, rows, rule[-1, LABEL], position)
        worth, changed = _best_step(space, rule, positives, negatives, misses, steps_left > 0)
        if not changed:
            break
    return position, worth


@subroutine
def _best_position(
    space: Space, draft: Draft, rows: np.ndarray, misses: np.ndarray, label: int, near: int
) -> int:
    """Of equally good positions, the one closest to `near`."""
    gains = np.zeros(draft.state[RULES] + 1, np.int64)
    first, labels, truth, weights = draft.first, draft.labels, space.labels, space.weights
    for i in range(len(rows)):
        row = np.uint32(rows[i])
        if misses[row] == 0:
            gains[first[row]] += weights[row] * (
                np.int64(truth[row] == label) - (truth[row] == labels[first[row]])
            )
    best, best_gain, gain = len(gains) - 1, gains[-1], 0
    for position in range(len(gains) - 1, -1, -1):
        gain += gains[position]
        if gain > best_gain or (gain == best_gain and abs(position - near) < abs(best - near)):
            best, best_gain = position, gain
    return best


@subroutine
def _best_step(
    space: Space,
    rule: np.ndarray,
    positives: np.ndarray,
    negatives: np.ndarray,
    misses: np.ndarray,
    may_change: bool,
) -> tuple[float, bool]:
    """Returns the rule's worth before the step, and whether there was one.

    Any literal may move on its own column. One, chosen by chance, may give way to a literal on any column.
    """
    codes, offsets, weights, costs, flags = (
        space.codes,
        space.offsets,
        space.weights,
        space.costs,
        space.flags,
    )
    length, goal = rule[-1, LENGTH], space.goals[rule[-1, LABEL], POLISHING]
    swapped = random_below(space.state, length)
    covered, freed = np.zeros((offsets[-1], 2), np.int64), np.zeros((offsets[-1], 2), np.int64)
    starts = np.zeros(length + 1, np.int64)
    for place in range(length):
        starts[place + 1] = starts[place] + offsets[rule[place, COLUMN] + 1] - offsets[rule[place, COLUMN]]
    moved, totals, counted = np.zeros((starts[-1], 2), np.int64), np.zeros((length + 1, 2), np.int64), 0
    for slot, rows in enumerate((positives, negatives)):
        for row in rows:
            place = np.int64(misses[row]) - MISSED if misses[row] else length
            totals[place, slot] += weights[row]
            if place == length:
                add_row(covered, codes, row, offsets, slot, weights[row])
            elif place == swapped:
                add_row(freed, codes, row, offsets, slot, weights[row])
            else:
                moved[starts[place] + codes[row, rule[place, COLUMN]], slot] += weights[row]
            counted += len(offsets) if place in (length, swapped) else 4
    space.state[WORK] += counted + 2 * _WORK_PER_BIN * offsets[-1]

    cost = rule_cost(rule, costs)
    p, n = totals[length, 0], totals[length, 1]
    worth = (p - n) / space.unit - cost if p + n >= goal[MIN_WEIGHT] else -cost
    if not may_change:
        return worth, False
    best, best_place, is_drop = worth + LEAST_GAIN, -1, False
    found, best_found = np.empty(LITERAL_WIDTH, np.int64), np.empty(LITERAL_WIDTH, np.int64)
    no_seed = codes[0, :0]
    for place in range(min(length + 1, len(rule) - 1)):
        rest = cost - (cost_of(rule[place], costs) if place < length else 0.0)
        if place < length and length > 1:
            without = (p + totals[place, 0] - n - totals[place, 1]) / space.unit - rest
            if without > best and p + n + totals[place, 0] + totals[place, 1] >= goal[MIN_WEIGHT]:
                best, best_place, is_drop = without, place, True
        if place == length:
            score, gained, _ = best_literal(covered, offsets, flags, costs, goal, no_seed, best + rest, found)
        elif place == swapped:
            _add_counts(covered, freed)
            score, gained, _ = best_literal(freed, offsets, flags, costs, goal, no_seed, best + rest, found)
        else:
            column = rule[place, COLUMN]
            start, end, own = offsets[column], offsets[column + 1], moved[starts[place] : starts[place + 1]]
            _add_counts(covered[start:end], own)
            one_column = np.array([0, end - start])
            score, gained, _ = best_literal(
                own, one_column, flags[start:end], costs[column:], goal, no_seed, best + rest, found
            )
            found[COLUMN] = column
        if gained:
            best, best_place, is_drop = score - rest, place, False
            copy_values(found, best_found)
    if is_drop:
        drop_literal(rule, best_place)
    elif best_place >= 0:
        copy_values(best_found, rule[best_place])
        rule[-1, LENGTH] += best_place == length
    return worth, best_place >= 0


@subroutine
def _add_counts(source: np.ndarray, target: np.ndarray) -> None:
    for at in range(len(source)):
        target[at, 0] += source[at, 0]
        target[at, 1] += source[at, 1]


@subroutine
def widen_to(space: Space, rule: np.ndarray, row: int) -> None:
    """Drops the literals that the row fails."""
    for place in range(rule[-1, LENGTH] - 1, -1, -1):
        if not meets(rule[place], space.codes[row, rule[place, COLUMN]]):
            drop_literal(rule, place)
