"""The list under search, and the sample it is judged on. Plain arrays, for compiled code."""

from typing import NamedTuple

import numpy as np

from sparkrules.binning.literals import COLUMN, COUNT, LABEL, LENGTH, LITERAL_WIDTH, meets, predicate
from sparkrules.core.compiled import compiled, inlined, subroutine
from sparkrules.engine.hashing import mix

# The entries of `Solution.state`.
RULES, LOSS = range(2)
# The entries of `Problem.state`.
RANDOM, WORK = range(2)
MISSED = 256
"""What each missed literal adds to a row's mark, beside its place in the rule."""


class Problem(NamedTuple):
    """The sample in coarse codes, and what a list may be and costs."""

    codes: np.ndarray
    by_column: np.ndarray
    labels: np.ndarray
    weights: np.ndarray
    losses: np.ndarray
    """By prediction and class, per unit of weight. For errors, a prediction is a class; for tiers, a rate."""
    stakes: np.ndarray
    """Scratch. Per row, the loss that the rule in hand would save or add."""
    offsets: np.ndarray
    flags: np.ndarray
    costs: np.ndarray
    """Per column, in units: what a condition must gain."""
    discounts: np.ndarray
    """Per column: what a rule of one literal on it is spared."""
    column_cost: float
    """What the first use of a column adds."""
    value_bits: np.ndarray
    """Per column: the FOIL gain that a further value in a set must bring."""
    criteria: np.ndarray
    """By class, for growing and for refining."""
    may_predict: np.ndarray
    unit: float
    state: np.ndarray


class Solution(NamedTuple):
    rules: np.ndarray
    """By position, with room to spare."""
    labels: np.ndarray
    """By position; after the last rule's comes the default."""
    first: np.ndarray
    """Per row, the position of its deciding rule."""
    state: np.ndarray


def empty_solution(problem: Problem, default: int, room: int, longest: int) -> Solution:
    errors = problem.weights @ problem.losses[default][problem.labels]
    rules = np.zeros((room, longest + 1, LITERAL_WIDTH), np.int64)
    return Solution(
        rules,
        np.full(room + 1, default, np.int32),
        np.zeros(len(problem.labels), np.int32),
        np.array([0, errors]),
    )


@inlined
def saving(losses: np.ndarray, before: int, after: int, label: int) -> int:
    """On a row of this class, when its prediction changes."""
    return np.int64(losses[np.uint32(before), np.uint32(label)] - losses[np.uint32(after), np.uint32(label)])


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
def copy_solution(source: Solution, target: Solution) -> None:
    copy_values(source.rules[: source.state[RULES]], target.rules)
    copy_values(source.labels[: source.state[RULES] + 1], target.labels)
    copy_values(source.first, target.first)
    copy_values(source.state, target.state)


@inlined
def cost_of(literal: np.ndarray, costs: np.ndarray) -> float:
    return costs[literal[COLUMN]] * max(literal[COUNT], 1)


@subroutine
def rule_cost(rule: np.ndarray, costs: np.ndarray) -> float:
    total = 0.0
    for place in range(rule[-1, LENGTH]):
        total += cost_of(rule[place], costs)
    return total


@compiled
def total_cost(problem: Problem, solution: Solution) -> float:
    total = solution.state[LOSS] / problem.unit
    is_used = np.zeros(len(problem.costs), np.bool_)
    for position in range(solution.state[RULES]):
        rule = solution.rules[position]
        total += rule_cost(rule, problem.costs) - problem.discounts[rule[0, COLUMN]] * (rule[-1, LENGTH] == 1)
        for place in range(rule[-1, LENGTH]):
            total += 0.0 if is_used[rule[place, COLUMN]] else problem.column_cost
            is_used[rule[place, COLUMN]] = True
    return total


@subroutine
def near_rows(by_column: np.ndarray, rule: np.ndarray, misses_allowed: int) -> tuple[np.ndarray, np.ndarray]:
    """The rows that miss no literal, or at most one; and for every row its mark."""
    misses = np.zeros(by_column.shape[1], np.uint16)
    for place in range(rule[-1, LENGTH]):
        codes, holds, mark = by_column[rule[place, COLUMN]], predicate(rule[place]), np.uint16(MISSED + place)
        for row in range(len(codes)):
            misses[row] += np.uint16(0) if meets(holds, codes[row]) else mark
    rows, count, limit = (
        np.empty(len(misses), np.int32),
        np.uint64(0),
        np.uint16(MISSED * (1 + misses_allowed)),
    )
    for row in range(len(misses)):
        rows[count] = row
        count += np.uint64(misses[row] < limit)
    return rows[: np.int64(count)], misses


@compiled
def insert(problem: Problem, solution: Solution, rule: np.ndarray, position: int) -> int:
    """Returns the position of the rule from which it takes the most weight, or -1 if from none."""
    count, label, first, labels = solution.state[RULES], rule[-1, LABEL], solution.first, solution.labels
    for later in range(count, position, -1):
        copy_values(solution.rules[later - 1], solution.rules[later])
    for later in range(count + 1, position, -1):
        labels[later] = labels[later - 1]
    copy_values(rule, solution.rules[position])
    labels[position], solution.state[RULES] = label, count + 1
    moved = np.int32(position)
    for row in range(len(first)):
        first[row] += first[row] >= moved
    taken, truth, weights, losses = (
        np.zeros(count + 2, np.int64),
        problem.labels,
        problem.weights,
        problem.losses,
    )
    for row in near_rows(problem.by_column, rule, np.int64(0))[0]:
        if first[row] > position:
            solution.state[LOSS] -= weights[row] * saving(losses, labels[first[row]], label, truth[row])
            taken[first[row]] += weights[row]
            first[row] = position
    problem.state[WORK] += len(first)
    loser, most = -1, 0
    for later in range(position + 1, count + 1):
        if taken[later] > most:
            loser, most = later, taken[later]
    return loser


@subroutine
def remove(problem: Problem, solution: Solution, position: int) -> np.ndarray:
    """Returns the rule. Its rows fall to the later rules."""
    rule, count, first, labels = (
        solution.rules[position].copy(),
        solution.state[RULES] - 1,
        solution.first,
        solution.labels,
    )
    for later in range(position, count):
        copy_values(solution.rules[later + 1], solution.rules[later])
    for later in range(position, count + 1):
        labels[later] = labels[later + 1]
    solution.state[RULES] = count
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
        for place in range(solution.rules[later, -1, LENGTH]):
            rows = covered[: keep_rows(problem.by_column, rows, solution.rules[later, place], covered)]
            if len(rows) == 0:
                break
        for row in rows:
            first[row] = later
    truth, weights, losses, label = problem.labels, problem.weights, problem.losses, rule[-1, LABEL]
    for row in freed:
        solution.state[LOSS] += weights[row] * saving(losses, labels[first[row]], label, truth[row])
    problem.state[WORK] += len(first) + (count - position) * (2 * len(freed) + 50)
    return rule


@subroutine
def keep_rows(by_column: np.ndarray, rows: np.ndarray, literal: np.ndarray, out: np.ndarray) -> int:
    """Copies the rows that meet a literal to `out`, which may be `rows`. Returns their number."""
    codes, kept, holds = by_column[literal[COLUMN]], np.uint64(0), predicate(literal)
    for i in range(len(rows)):
        row = out[kept] = rows[i]
        kept += np.uint64(meets(holds, codes[np.uint32(row)]))
    return np.int64(kept)
