"""The list under search, and the sample it is judged on. Plain arrays, for compiled code."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from sparkrules.binning.literals import ABOVE, AT_MOST, IN, IS_NULL, LAST_CODE, NOT_IN
from sparkrules.compiled import compiled, inlined, subroutine
from sparkrules.counting.kernels.hashing import mix
from sparkrules.learners.rules.literal_rows import CODES, COLUMN, COUNT, LITERAL_WIDTH, OP, cost_of

# The entries of `Draft.state`.
RULES, ERRORS = range(2)
# The entries of `Space.state`.
RANDOM, WORK = range(2)
# A rule is a matrix of literal rows. Its last row holds these instead.
LENGTH, LABEL = range(2)
MISSED = 256
"""What each missed literal adds to a row's mark, beside its place in the rule."""


class Space(NamedTuple):
    """The sample in coarse codes, and what a list may be and costs."""

    codes: np.ndarray
    by_column: np.ndarray
    labels: np.ndarray
    weights: np.ndarray
    offsets: np.ndarray
    flags: np.ndarray
    costs: np.ndarray
    """Per column, in units: what a condition must gain."""
    value_bits: np.ndarray
    """Per column: the FOIL gain that a further value in a set must bring."""
    goals: np.ndarray
    """By class, for growing and for polishing."""
    may_predict: np.ndarray
    unit: float
    state: np.ndarray


class Draft(NamedTuple):
    rules: np.ndarray
    """By position, with room to spare."""
    labels: np.ndarray
    """By position; after the last rule's comes the default."""
    first: np.ndarray
    """Per row, the position of its deciding rule."""
    state: np.ndarray


def empty_draft(space: Space, default: int, room: int, longest: int) -> Draft:
    errors = space.weights[space.labels != default].sum()
    rules = np.zeros((room, longest + 1, LITERAL_WIDTH), np.int64)
    return Draft(
        rules,
        np.full(room + 1, default, np.int32),
        np.zeros(len(space.labels), np.int32),
        np.array([0, errors]),
    )


@inlined
def random_below(state: np.ndarray, end: int) -> int:
    state[RANDOM] += 1
    return np.int64(mix(np.uint64(state[RANDOM]) * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(11)) % end


@subroutine
def copy_values(source: np.ndarray, target: np.ndarray) -> None:
    """Slice assignment would check for overlap and broadcast, at several times the cost."""
    flat_source, flat_target = source.ravel(), target.ravel()
    for i in range(len(flat_source)):
        flat_target[i] = flat_source[i]


@subroutine
def copy_draft(source: Draft, target: Draft) -> None:
    copy_values(source.rules[: source.state[RULES]], target.rules)
    copy_values(source.labels[: source.state[RULES] + 1], target.labels)
    copy_values(source.first, target.first)
    copy_values(source.state, target.state)


@subroutine
def rule_cost(rule: np.ndarray, costs: np.ndarray) -> float:
    total = 0.0
    for place in range(rule[-1, LENGTH]):
        total += cost_of(rule[place], costs)
    return total


@compiled
def total_cost(space: Space, draft: Draft) -> float:
    total = draft.state[ERRORS] / space.unit
    for position in range(draft.state[RULES]):
        total += rule_cost(draft.rules[position], space.costs)
    return total


@subroutine
def near_rows(by_column: np.ndarray, rule: np.ndarray, misses_allowed: int) -> tuple[np.ndarray, np.ndarray]:
    """The rows that miss no literal, or at most one; and for every row its mark."""
    misses = np.zeros(by_column.shape[1], np.uint16)
    for place in range(rule[-1, LENGTH]):
        _mark_misses(by_column[rule[place, COLUMN]], rule[place], np.uint16(MISSED + place), misses)
    rows, count, limit = (
        np.empty(len(misses), np.int32),
        np.uint64(0),
        np.uint16(MISSED * (1 + misses_allowed)),
    )
    for row in range(len(misses)):
        rows[count] = row
        count += np.uint64(misses[row] < limit)
    return rows[: np.int64(count)], misses


@subroutine
def _mark_misses(codes: np.ndarray, test: np.ndarray, mark: int, misses: np.ndarray) -> None:
    """`meets` for a whole column, in loops that the compiler turns into vector instructions."""
    op, zero = test[OP], np.uint16(0)
    if op in (IN, NOT_IN):
        fails = np.zeros(len(codes), np.bool_)
        for place in range(test[COUNT]):
            listed = np.uint16(test[CODES + place])
            for row in range(len(codes)):
                fails[row] |= codes[row] == listed
        is_in = op == IN
        for row in range(len(codes)):
            misses[row] += mark if (fails[row] != is_in) | (codes[row] == zero) else zero
        return
    low, high = _range_of(test)
    for row in range(len(codes)):
        misses[row] += mark if (codes[row] < low) | (codes[row] > high) else zero


@compiled
def insert(space: Space, draft: Draft, rule: np.ndarray, position: int) -> int:
    """Returns the position of the rule from which it takes the most weight, or -1 if from none."""
    count, label, first, labels = draft.state[RULES], rule[-1, LABEL], draft.first, draft.labels
    for later in range(count, position, -1):
        copy_values(draft.rules[later - 1], draft.rules[later])
    for later in range(count + 1, position, -1):
        labels[later] = labels[later - 1]
    copy_values(rule, draft.rules[position])
    labels[position], draft.state[RULES] = label, count + 1
    moved = np.int32(position)
    for row in range(len(first)):
        first[row] += first[row] >= moved
    taken, truth, weights = np.zeros(count + 2, np.int64), space.labels, space.weights
    for row in near_rows(space.by_column, rule, np.int64(0))[0]:
        if first[row] > position:
            draft.state[ERRORS] += weights[row] * (
                np.int64(truth[row] == labels[first[row]]) - (truth[row] == label)
            )
            taken[first[row]] += weights[row]
            first[row] = position
    space.state[WORK] += len(first)
    loser, most = -1, 0
    for later in range(position + 1, count + 1):
        if taken[later] > most:
            loser, most = later, taken[later]
    return loser


@subroutine
def remove(space: Space, draft: Draft, position: int) -> np.ndarray:
    """Returns the rule. Its rows fall to the later rules."""
    rule, count, first, labels = (
        draft.rules[position].copy(),
        draft.state[RULES] - 1,
        draft.first,
        draft.labels,
    )
    for later in range(position, count):
        copy_values(draft.rules[later + 1], draft.rules[later])
    for later in range(position, count + 1):
        labels[later] = labels[later + 1]
    draft.state[RULES] = count
    freed, found, moved = np.empty(len(first), np.int32), np.uint64(0), np.int32(position)
    for row in range(len(first)):
        freed[found] = row
        found += np.uint64(first[row] == moved)
    for row in range(len(first)):
        first[row] -= first[row] > moved
    freed = freed[: np.int64(found)]
    for row in freed:
        first[row] = count
    covered = np.empty_like(freed)
    for later in range(count - 1, position - 1, -1):
        rows = freed
        for place in range(draft.rules[later, -1, LENGTH]):
            rows = covered[: keep_rows(space.by_column, rows, draft.rules[later, place], covered)]
            if len(rows) == 0:
                break
        for row in rows:
            first[row] = later
    truth, weights, label = space.labels, space.weights, rule[-1, LABEL]
    for row in freed:
        draft.state[ERRORS] += weights[row] * (
            np.int64(truth[row] == label) - (truth[row] == labels[first[row]])
        )
    space.state[WORK] += len(first) + (count - position) * (2 * len(freed) + 50)
    return rule


@subroutine
def keep_rows(by_column: np.ndarray, rows: np.ndarray, test: np.ndarray, out: np.ndarray) -> int:
    """Copies the rows that meet a literal to `out`, which may be `rows`. Returns their number."""
    codes, kept, op = by_column[test[COLUMN]], np.uint64(0), test[OP]
    if op in (IN, NOT_IN):
        is_in, count = op == IN, test[COUNT]
        for i in range(len(rows)):
            code, is_listed = codes[np.uint32(rows[i])], False
            for place in range(CODES, CODES + count):
                is_listed |= test[place] == code
            out[kept] = rows[i]
            kept += np.uint64((is_listed == is_in) & (code != 0))
    else:
        low, high = _range_of(test)
        for i in range(len(rows)):
            code = codes[np.uint32(rows[i])]
            out[kept] = rows[i]
            kept += np.uint64((code >= low) & (code <= high))
    return np.int64(kept)


@subroutine
def _range_of(test: np.ndarray) -> tuple[np.uint16, np.uint16]:
    """The lowest and highest code that meet a threshold or a null test."""
    op = test[OP]
    low = test[CODES] + 1 if op == ABOVE else np.int64(op != IS_NULL)
    return np.uint16(low), np.uint16(test[CODES] if op == AT_MOST else 0 if op == IS_NULL else LAST_CODE)
