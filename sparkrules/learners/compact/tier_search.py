"""Iterated local search for risk tiers: a falling rule list (Wang and Rudin, 2015) of lowest log loss.

A rule predicts a *level*: a rate on a fine grid of log odds. With the levels fixed, the loss is a sum over
rows, so the steps that serve errors serve here too. After each step the levels are fitted again.
"""

from __future__ import annotations

import numpy as np

from sparkrules.binning.literals import LABEL, LENGTH
from sparkrules.core.compiled import compiled, subroutine
from sparkrules.learners.compact.local_search import is_accepted
from sparkrules.learners.compact.one_rule import drop_literal, grow, refine
from sparkrules.learners.compact.solution import (
    LOSS,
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

LOSS_SCALE = 2**16
_LEVELS_PER_LOGIT, _MOST_LOGITS = 32, 12
_EVEN_ODDS = _LEVELS_PER_LOGIT * _MOST_LOGITS
LEVEL_LOSSES = np.rint(
    LOSS_SCALE
    * np.logaddexp(0, np.outer(np.arange(-_EVEN_ODDS, _EVEN_ODDS + 1) / _LEVELS_PER_LOGIT, [1, -1]))
).astype(np.int64)
"""By level, the log loss of a negative and of a positive."""

# Of 100 moves, those under each number add a tier, refine one, or weaken one. The rest replace one.
_ADD, _REFINE, _WEAKEN = 35, 60, 75
_PRIOR_ROWS = 0.5


@compiled
def level_of(negatives: float, positives: float) -> int:
    """From effective rows."""
    level = np.rint(np.log((positives + _PRIOR_ROWS) / (negatives + _PRIOR_ROWS)) * _LEVELS_PER_LOGIT)
    return _EVEN_ODDS + int(min(max(level, -_EVEN_ODDS), _EVEN_ODDS))


@compiled
def improve_tiers(
    problem: Problem,
    best: Solution,
    current: Solution,
    trial: Solution,
    work: int,
    most_rules: int,
    temperature: float,
) -> None:
    _settle(problem, best)
    copy_solution(best, current)
    best_cost = current_cost = total_cost(problem, best)
    positives, end = np.flatnonzero(problem.labels), problem.state[WORK] + work
    while problem.state[WORK] < end and len(positives) and most_rules:
        copy_solution(current, trial)
        problem.state[WORK] += len(trial.first) + 100 * trial.state[RULES] + 2_000
        _perturb(problem, trial, positives, most_rules)
        cost = total_cost(problem, trial)
        if is_accepted(problem, cost - current_cost, temperature * (end - problem.state[WORK]) / work):
            current, trial, current_cost = trial, current, cost
            if cost < best_cost - LEAST_GAIN:
                best_cost = cost
                copy_solution(current, best)


@subroutine
def _perturb(problem: Problem, solution: Solution, positives: np.ndarray, most_rules: int) -> None:
    count = solution.state[RULES]
    move, position = (
        random_below(problem.state, 100) if count else 0,
        random_below(problem.state, max(count, 1)),
    )
    if _ADD <= move < _WEAKEN:
        rule = remove(problem, solution, position)
        if move >= _REFINE and rule[-1, LENGTH] > 1:
            drop_literal(rule, random_below(problem.state, rule[-1, LENGTH]))
            insert(problem, solution, rule, position)
            rule = _lifted(problem, solution, position)
        _put_back(problem, solution, rule)
        return
    if move >= _WEAKEN or count == most_rules:
        remove(problem, solution, position)
        _settle(problem, solution)
        if random_below(problem.state, 3) == 0:
            return
    seed_row = positives[random_below(problem.state, len(positives))]
    rule = np.zeros(solution.rules.shape[1:], np.int64)
    rise = _LEVELS_PER_LOGIT // 2 + random_below(problem.state, 2 * _LEVELS_PER_LOGIT)
    rule[-1, LABEL] = min(solution.labels[solution.first[seed_row]] + rise, 2 * _EVEN_ODDS)
    position = _position_of(solution, rule[-1, LABEL])
    grow(problem, solution, rule, position, seed_row)
    if rule[-1, LENGTH]:
        insert(problem, solution, rule, position)
        _put_back(problem, solution, _lifted(problem, solution, position))


@subroutine
def _lifted(problem: Problem, solution: Solution, position: int) -> np.ndarray:
    """Takes a rule out, with its own level and the others' fitted to the list that had it."""
    _fit_levels(problem, solution)
    return remove(problem, solution, position)


@subroutine
def _put_back(problem: Problem, solution: Solution, rule: np.ndarray) -> None:
    refine(problem, solution, rule, _position_of(solution, rule[-1, LABEL]))
    insert(problem, solution, rule, _position_of(solution, rule[-1, LABEL]))
    _settle(problem, solution)


@subroutine
def _position_of(solution: Solution, level: int) -> int:
    position = 0
    while position < solution.state[RULES] and solution.labels[position] >= level:
        position += 1
    return position


@subroutine
def _settle(problem: Problem, solution: Solution) -> None:
    """Fits the levels. A tier that is out of order moves, and goes if that does not help."""
    moves_left = 2
    while True:
        position = _fit_levels(problem, solution)
        if position < 0:
            break
        rule = remove(problem, solution, position)
        place = _position_of(solution, rule[-1, LABEL])
        if moves_left and place != position and rule[-1, LABEL] > solution.labels[solution.state[RULES]]:
            insert(problem, solution, rule, place)
            moves_left -= 1


@subroutine
def _fit_levels(problem: Problem, solution: Solution) -> int:
    """Returns a tier that is empty or whose rate is out of order, or else -1."""
    count, first, truth, weights = solution.state[RULES], solution.first, problem.labels, problem.weights
    totals, row_weight = np.zeros((count + 1, 2), np.int64), problem.unit / LOSS_SCALE
    for row in range(len(first)):
        totals[np.uint32(first[row]), np.uint32(truth[row])] += weights[row]
    problem.state[WORK] += 2 * len(first)
    solution.state[LOSS], misplaced = 0, -1
    for position in range(count, -1, -1):
        negatives, positives = totals[position, 0], totals[position, 1]
        level = solution.labels[position] = level_of(negatives / row_weight, positives / row_weight)
        solution.state[LOSS] += negatives * problem.losses[level, 0] + positives * problem.losses[level, 1]
        if position < count:
            solution.rules[position, -1, LABEL] = level
            if positives == 0 or level <= solution.labels[count]:
                misplaced = position
            elif level < solution.labels[position + 1] and misplaced < 0:
                misplaced = position + 1
    return misplaced
