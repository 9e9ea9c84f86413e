"""Growing and refining one rule against the rest of the list.

A row is a positive if the rule would lower its loss, and a negative if the rule would raise it. Rows that an
earlier rule takes, or that come out the same either way, do not count.
"""

import numpy as np

from sparkrules.binning.literals import COLUMN, COUNT, LABEL, LENGTH, LITERAL_WIDTH, meets, predicate
from sparkrules.core.compiled import subroutine
from sparkrules.engine.statistics.histograms import add_row
from sparkrules.learners.compact.solution import (
    MISSED,
    RULES,
    WORK,
    Problem,
    Solution,
    copy_values,
    cost_of,
    keep_rows,
    near_rows,
    random_below,
    rule_cost,
    saving,
)
from sparkrules.search.best_literal import best_literal
from sparkrules.search.criterion import LEAST_GAIN, MIN_WEIGHT
from sparkrules.search.edits import DROPPED, best_edit

GROWING, REFINING = range(2)
_ROWS_PER_GROWING_STEP = 1_000
_REFINING_STEPS = 12
_WORK_PER_BIN = 4


@subroutine
def drop_literal(rule: np.ndarray, place: int) -> None:
    rule[-1, LENGTH] -= 1
    for later in range(place, rule[-1, LENGTH]):
        copy_values(rule[later + 1], rule[later])


@subroutine
def grow(problem: Problem, solution: Solution, rule: np.ndarray, position: int, seed_row: int) -> None:
    """Adds literals by FOIL gain, each covering any seed row, and keeps the best run of them."""
    label, weights, offsets = rule[-1, LABEL], problem.stakes, problem.offsets
    positives, negatives = _contested(
        problem, solution, near_rows(problem.by_column, rule, np.int64(0))[0], label, position
    )
    seed = problem.codes[seed_row] if seed_row >= 0 else problem.codes[0, :0]
    histogram = np.empty((offsets[-1], 2), np.int64)
    best_length, best_worth = rule[-1, LENGTH], -np.inf
    while True:
        length, cost = rule[-1, LENGTH], rule_cost(rule, problem.costs)
        p, n = _weight_of(weights, positives), _weight_of(weights, negatives)
        if length and (p - n) / problem.unit - cost > best_worth:
            best_length, best_worth = length, (p - n) / problem.unit - cost
        if (n == 0 and length) or length == len(rule) - 1 or p / problem.unit - cost <= best_worth:
            break
        histogram[:] = 0
        _add_some(problem, histogram, positives, np.int64(0))
        _add_some(problem, histogram, negatives, np.int64(1))
        problem.state[WORK] += _WORK_PER_BIN * offsets[-1] + 2 * (len(positives) + len(negatives))
        criterion = problem.criteria[label, GROWING]
        _, covers, _ = best_literal(
            histogram, offsets, problem.flags, problem.value_bits, criterion, seed, 0.0, rule[length]
        )
        if not covers and length == 0 and len(seed):
            # Where classes interact, as in `a == b`, no first literal gains. The second may, after any first.
            column = random_below(problem.state, len(problem.costs))
            _, covers, _ = best_literal(
                histogram,
                offsets[column : column + 2],
                problem.flags,
                problem.value_bits[column:],
                criterion,
                seed[column:],
                -1.0,
                rule[0],
            )
            rule[0, COLUMN] = column
        if not covers:
            break
        positives = positives[: keep_rows(problem.by_column, positives, rule[length], positives)]
        negatives = negatives[: keep_rows(problem.by_column, negatives, rule[length], negatives)]
        rule[-1, LENGTH] += 1
    rule[-1, LENGTH] = best_length


@subroutine
def _contested(
    problem: Problem, solution: Solution, rows: np.ndarray, label: int, position: int
) -> tuple[np.ndarray, np.ndarray]:
    positives, negatives, p, n = np.empty_like(rows), np.empty_like(rows), np.uint64(0), np.uint64(0)
    first, labels, truth = solution.first, solution.labels, problem.labels
    weights, losses, stakes = problem.weights, problem.losses, problem.stakes
    for i in range(len(rows)):
        row = np.uint32(rows[i])
        saved = saving(losses, labels[np.uint32(first[row])], label, truth[row]) * (first[row] >= position)
        positives[p] = negatives[n] = row
        stakes[row] = weights[row] * abs(saved)
        p += np.uint64(saved > 0)
        n += np.uint64(saved < 0)
    problem.state[WORK] += len(first) + 2 * len(rows)
    return positives[: np.int64(p)], negatives[: np.int64(n)]


@subroutine
def _weight_of(weights: np.ndarray, rows: np.ndarray) -> int:
    total = 0
    for i in range(len(rows)):
        total += weights[np.uint32(rows[i])]
    return total


@subroutine
def _add_some(problem: Problem, histogram: np.ndarray, rows: np.ndarray, slot: int) -> None:
    """Subsamples many rows with a stride. Growing needs only rough counts, as refining counts them all."""
    stride = len(rows) // _ROWS_PER_GROWING_STEP + 1
    codes, offsets, weights = problem.codes, problem.offsets, problem.stakes
    for i in range(random_below(problem.state, stride), len(rows), stride):
        add_row(histogram, codes, rows[i], offsets, slot, weights[rows[i]] * stride)
    problem.state[WORK] += len(rows) // stride * len(offsets)


@subroutine
def refine(problem: Problem, solution: Solution, rule: np.ndarray, position: int) -> tuple[int, float]:
    """Drops, replaces or adds a literal while that gains. Returns the rule's best position and worth."""
    for steps_left in range(_REFINING_STEPS, -1, -1):
        rows, misses = near_rows(problem.by_column, rule, np.int64(1))
        position = _best_position(problem, solution, rows, misses, rule[-1, LABEL], position)
        sides = _contested(problem, solution, rows, rule[-1, LABEL], position)
        worth, changed = _best_step(problem, rule, sides, misses, steps_left > 0)
        if not changed:
            break
    return position, worth


@subroutine
def _best_position(
    problem: Problem, solution: Solution, rows: np.ndarray, misses: np.ndarray, label: int, near: int
) -> int:
    """Of equally good positions, the one closest to `near`."""
    gains, losses = np.zeros(solution.state[RULES] + 1, np.int64), problem.losses
    first, labels, truth, weights = solution.first, solution.labels, problem.labels, problem.weights
    for i in range(len(rows)):
        row = np.uint32(rows[i])
        if misses[row] == 0:
            gains[first[row]] += weights[row] * saving(losses, labels[first[row]], label, truth[row])
    best, best_gain, gain = len(gains) - 1, gains[-1], 0
    for position in range(len(gains) - 1, -1, -1):
        gain += gains[position]
        if gain > best_gain or (gain == best_gain and abs(position - near) < abs(best - near)):
            best, best_gain = position, gain
    return best


@subroutine
def _near_misses(
    problem: Problem, rule: np.ndarray, sides: tuple[np.ndarray, np.ndarray], misses: np.ndarray, swapped: int
) -> tuple[np.ndarray, ...]:
    """Histograms of the rows that meet the rule, of those that miss only its `swapped` literal, and by place
    on its own column of those that miss another. Then where each place's starts, and the totals by place.
    """
    codes, offsets, weights, length = problem.codes, problem.offsets, problem.stakes, rule[-1, LENGTH]
    covered, freed = np.zeros((offsets[-1], 2), np.int64), np.zeros((offsets[-1], 2), np.int64)
    starts = np.zeros(length + 1, np.int64)
    for place in range(length):
        starts[place + 1] = starts[place] + offsets[rule[place, COLUMN] + 1] - offsets[rule[place, COLUMN]]
    moved, totals, counted = np.zeros((starts[-1], 2), np.int64), np.zeros((length + 1, 2), np.int64), 0
    for slot, rows in enumerate(sides):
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
    problem.state[WORK] += counted + 2 * _WORK_PER_BIN * offsets[-1]
    return covered, freed, moved, starts, totals


@subroutine
def _best_step(
    problem: Problem,
    rule: np.ndarray,
    sides: tuple[np.ndarray, np.ndarray],
    misses: np.ndarray,
    may_change: bool,
) -> tuple[float, bool]:
    """Returns the rule's worth before the step, and whether there was one.

    Any literal may move on its own column. One, chosen by chance, may give way to a literal on any column.
    """
    length, criterion, cost = (
        rule[-1, LENGTH],
        problem.criteria[rule[-1, LABEL], REFINING],
        rule_cost(rule, problem.costs),
    )
    swapped = random_below(problem.state, length)
    covered, freed, moved, starts, totals = _near_misses(problem, rule, sides, misses, swapped)
    p, n = totals[length, 0], totals[length, 1]
    worth = (p - n) / problem.unit - cost if p + n >= criterion[MIN_WEIGHT] else -cost
    best, best_place, edits = worth + LEAST_GAIN, -1, np.empty((length + 1, LITERAL_WIDTH), np.int64)
    for place in range(min(length + 1, len(rule) - 1) if may_change else 0):
        wide_p, wide_n = p + totals[place, 0], n + totals[place, 1]
        may_drop = place < length and length > 1 and wide_p + wide_n >= criterion[MIN_WEIGHT]
        rest = cost - (cost_of(rule[place], problem.costs) if place < length else 0.0)
        scores = best, (wide_p - wide_n) / problem.unit if may_drop else -np.inf, rest
        column, histogram, offsets = 0, covered, problem.offsets
        if place == swapped:
            histogram = _plus(freed, covered)
        elif place < length:
            column, offsets = rule[place, COLUMN], np.array([0, starts[place + 1] - starts[place]])
            histogram = _plus(moved[starts[place] : starts[place + 1]], covered[problem.offsets[column] :])
        flags, costs = problem.flags[problem.offsets[column] :], problem.costs[column:]
        best, is_better = best_edit(histogram, offsets, flags, costs, criterion, scores, edits[place])
        if is_better:
            edits[place, COLUMN], best_place = edits[place, COLUMN] + column, place
    if best_place >= 0 and edits[best_place, COUNT] == DROPPED:
        drop_literal(rule, best_place)
    elif best_place >= 0:
        copy_values(edits[best_place], rule[best_place])
        rule[-1, LENGTH] += best_place == length
    return worth, best_place >= 0


@subroutine
def _plus(target: np.ndarray, source: np.ndarray) -> np.ndarray:
    for at in range(len(target)):
        target[at, 0] += source[at, 0]
        target[at, 1] += source[at, 1]
    return target


@subroutine
def widen_to(problem: Problem, rule: np.ndarray, row: int) -> None:
    """Drops the literals that the row fails."""
    for place in range(rule[-1, LENGTH] - 1, -1, -1):
        if not meets(predicate(rule[place]), problem.codes[row, rule[place, COLUMN]]):
            drop_literal(rule, place)
