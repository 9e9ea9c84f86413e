"""Iterated local search on the whole list: perturb a part, repair the errors, and accept as annealing does.

A list that costs `d` more is accepted with chance `exp(-d / T)`. The temperature `T` falls linearly to 0.
"""

import numpy as np

from sparkrules.binning.literals import COLUMN, LABEL, LENGTH, meets, predicate
from sparkrules.core.compiled import compiled, subroutine
from sparkrules.learners.compact.one_rule import drop_literal, grow, refine, widen_to
from sparkrules.learners.compact.solution import (
    RULES,
    WORK,
    Problem,
    Solution,
    copy_solution,
    insert,
    random_below,
    remove,
    total_cost,
)
from sparkrules.search.criterion import LEAST_GAIN

# Of 100 moves, those under each number repair a row, refine a rule or weaken one. The rest delete rules.
_REPAIR, _REFINE, _WEAKEN = 30, 40, 60
_ANY, _NEW = np.int64(-1), np.int64(1)


@compiled
def cover_class(problem: Problem, solution: Solution, label: int, most_rules: int) -> None:
    """Greedy covering: adds rules for one class while they are worth their cost."""
    failures = 0
    while failures < 3 and solution.state[RULES] < most_rules:
        seed_row = _wrong_row(problem, solution, solution, _ANY, label) if failures else _ANY
        if failures and seed_row < 0:
            return
        failures += not _add_rule(problem, solution, label, seed_row, np.int64(0), 0.0)


@compiled
def refine_all(problem: Problem, solution: Solution) -> None:
    for position in range(solution.state[RULES] - 1, -1, -1):
        _refine_in_place(problem, solution, min(position, solution.state[RULES] - 1))


@compiled
def improve(
    problem: Problem,
    best: Solution,
    current: Solution,
    trial: Solution,
    work: int,
    most_rules: int,
    temperature: float,
) -> None:
    """Spends `work` on `best`. `temperature` is the one to start from."""
    copy_solution(best, current)
    best_cost = current_cost = total_cost(problem, best)
    end = problem.state[WORK] + work
    while problem.state[WORK] < end:
        copy_solution(current, trial)
        problem.state[WORK] += len(trial.first) + 100 * trial.state[RULES] + 2_000
        _perturb_and_repair(problem, trial, current)
        while trial.state[RULES] > most_rules:
            _remove_weakest(problem, trial)
        cost = total_cost(problem, trial)
        if is_accepted(problem, cost - current_cost, temperature * (end - problem.state[WORK]) / work):
            current, trial, current_cost = trial, current, cost
            if cost < best_cost - LEAST_GAIN:
                best_cost = cost
                copy_solution(current, best)


@subroutine
def is_accepted(problem: Problem, added_cost: float, temperature: float) -> bool:
    tolerance = -np.log((random_below(problem.state, 1_000) + 1) / 1_000) * temperature
    return added_cost <= max(tolerance, 0.0) + LEAST_GAIN


@subroutine
def _perturb_and_repair(problem: Problem, solution: Solution, before: Solution) -> None:
    count = solution.state[RULES]
    move = random_below(problem.state, 100) if count else 0
    position = random_below(problem.state, max(count, 1))
    if move < _REPAIR:
        # A new rule that does not pay yet may do so once the rules it overlaps have adapted.
        row = _wrong_row(problem, solution, before, _ANY, _ANY)
        if row >= 0:
            _repair(problem, solution, row, problem.costs[0])
        return
    if move < _REFINE:
        _refine_in_place(problem, solution, position)
        return
    rule = remove(problem, solution, position)
    if move < _WEAKEN and rule[-1, LENGTH] > 1:
        drop_literal(rule, random_below(problem.state, rule[-1, LENGTH]))
        insert(problem, solution, rule, position)
    else:
        for _ in range(random_below(problem.state, 3)):
            row = _wrong_row(problem, solution, before, _NEW, _ANY)
            other = _nearest_rule(problem, solution, row) if row >= 0 else -1
            if other >= 0:
                remove(problem, solution, other)
    failures = 0
    while failures < 2:
        row, cost = _wrong_row(problem, solution, before, _NEW, _ANY), total_cost(problem, solution)
        if row < 0:
            break
        _repair(problem, solution, row, 0.0)
        failures += total_cost(problem, solution) > cost - LEAST_GAIN


@subroutine
def _repair(problem: Problem, solution: Solution, row: int, allowance: float) -> None:
    """Tries to put a row right: by a new rule, by widening the nearest, or by narrowing its own."""
    way, deciding = random_below(problem.state, 4), np.int64(solution.first[row])
    label, nearest = np.int64(problem.labels[row]), _nearest_rule(problem, solution, row)
    if deciding < solution.state[RULES] and (way == 0 or not problem.may_predict[label]):
        _refine_in_place(problem, solution, deciding)
    elif way == 1 and nearest >= 0:
        original = remove(problem, solution, nearest)
        rule, position = original.copy(), min(nearest, np.int64(solution.first[row]))
        widen_to(problem, rule, row)
        grow(problem, solution, rule, position, row)
        place, worth = refine(problem, solution, original, nearest)
        if not _place(problem, solution, rule, position, max(worth, 0.0) - allowance) and worth > 0:
            insert(problem, solution, original, place)
    elif problem.may_predict[label]:
        _add_rule(
            problem,
            solution,
            label,
            row,
            deciding if way == 2 else random_below(problem.state, deciding + 1),
            allowance,
        )


@subroutine
def _add_rule(
    problem: Problem, solution: Solution, label: int, seed_row: int, position: int, allowance: float
) -> bool:
    if solution.state[RULES] == len(solution.rules):
        return False
    rule = np.zeros(solution.rules.shape[1:], np.int64)
    rule[-1, LABEL] = label
    grow(problem, solution, rule, position, seed_row)
    return _place(problem, solution, rule, position, -allowance)


@subroutine
def _place(problem: Problem, solution: Solution, rule: np.ndarray, position: int, needed: float) -> bool:
    """Refines a rule and inserts it if worth more than `needed`. The rule it takes most from adapts."""
    if rule[-1, LENGTH] == 0:
        return False
    position, worth = refine(problem, solution, rule, position)
    if worth <= needed + LEAST_GAIN:
        return False
    _refine_in_place(problem, solution, insert(problem, solution, rule, position))
    return True


@subroutine
def _refine_in_place(problem: Problem, solution: Solution, position: int) -> None:
    """Deletes the rule if it is not worth its cost."""
    if position >= 0:
        rule = remove(problem, solution, position)
        position, worth = refine(problem, solution, rule, position)
        if worth > 0:
            insert(problem, solution, rule, position)


@subroutine
def _remove_weakest(problem: Problem, solution: Solution) -> None:
    weakest, lowest_cost = 0, np.inf
    for position in range(solution.state[RULES]):
        rule = remove(problem, solution, position)
        if total_cost(problem, solution) < lowest_cost:
            weakest, lowest_cost = position, total_cost(problem, solution)
        insert(problem, solution, rule, position)
    remove(problem, solution, weakest)


@subroutine
def _wrong_row(problem: Problem, solution: Solution, before: Solution, which: int, label: int) -> int:
    """A misclassified row by chance: of any class or of one, any or one that was right before. Else -1."""
    truth, first, labels = problem.labels, solution.first, solution.labels
    first_before, labels_before = before.first, before.labels
    is_wanted, count = np.empty(len(first), np.bool_), 0
    for row in range(len(first)):
        is_wrong = truth[row] != labels[np.uint32(first[row])]
        was_right = truth[row] == labels_before[np.uint32(first_before[row])]
        is_wanted[row] = is_wrong & (was_right | (which == _ANY)) & ((truth[row] == label) | (label == _ANY))
        count += is_wanted[row]
    problem.state[WORK] += 2 * len(first)
    to_skip = random_below(problem.state, max(count, 1))
    for row in range(len(first)):
        to_skip -= is_wanted[row]
        if to_skip < 0:
            return row
    return -1


@subroutine
def _nearest_rule(problem: Problem, solution: Solution, row: int) -> int:
    """The rule of the row's class that it fails in the fewest literals, ties by chance. Else -1."""
    best, fewest = -1, 1 << 30
    for position in range(solution.state[RULES]):
        if solution.labels[position] == problem.labels[row]:
            rule, failed = solution.rules[position], random_below(problem.state, 150)
            for place in range(rule[-1, LENGTH]):
                failed += 100 * (not meets(predicate(rule[place]), problem.codes[row, rule[place, COLUMN]]))
            if failed < fewest:
                best, fewest = position, failed
    return best
