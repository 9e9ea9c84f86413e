"""The search on a sample: several greedy starts, then local search on the more promising ones."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import repeat

import numpy as np

from sparkrules.binning.binning import transposed
from sparkrules.binning.literals import LENGTH, as_literal, simplify
from sparkrules.core.compiled import map_in_threads
from sparkrules.learners.compact.local_search import cover_class, improve, refine_all
from sparkrules.learners.compact.solution import (
    LOSS,
    RULES,
    Problem,
    Solution,
    empty_solution,
    insert,
    total_cost,
)
from sparkrules.options import Options
from sparkrules.search.criterion import MIN_WEIGHT, make_criterion
from sparkrules.search.objective import penalty
from sparkrules.search.rule_list import RuleList
from sparkrules.search.weighted_sample import WeightedSample

MOST_RULES, MOST_CONDITIONS = 1_000, 12
_UNIT = 2.0**20
_MOST_WEIGHT = 2.0**52
_SPARE_ROOM = 4
_STRICTNESS = (1, 1, 4, 16)
"""Local search seldom trades one broad rule for the many exact ones inside it, so some starts have those."""
_FEWEST_ROWS = 1.5
"""Unless the user says otherwise, since nobody can defend a rule that rests on one row."""
_WORK = 450_000
"""Steps of the inner loops, per root of the sample's size. Counted, not timed, so that every run agrees."""


def longest_rule(options: Options) -> int:
    return min(options.max_conditions or MOST_CONDITIONS, MOST_CONDITIONS)


@dataclass(frozen=True)
class Task:
    """What a search is asked for."""

    default: int
    most_rules: int
    fp_cost: float
    """What flagging a row wrongly costs, where missing one of the target costs 1."""
    salts: Iterator[int]


class ListSearch:
    """Each solution is searched with a random stream of its own, so threads change nothing."""

    _improve = staticmethod(improve)

    def __init__(self, sample: WeightedSample, task: Task, heaviest: float) -> None:
        self._sample, self._task, self._table = sample, task, sample.objective.table
        self._most_rules = min(task.most_rules, MOST_RULES)
        self._longest = longest_rule(self._table.options)
        self._penalty = penalty(task.fp_cost, min(sample.downsampling_ratio * min(task.fp_cost, 1), heaviest))
        weights = sample.search_weights(task.fp_cost, heaviest)
        self._problem = problem = _problem(sample, weights, *self._losses())
        self._totals = np.bincount(problem.labels, problem.weights, problem.losses.shape[1]) / problem.unit
        self._set_costs((self._totals.sum() - self._totals.max()) / 3)

    def greedy(self) -> Solution:
        return self._covering(self._fresh_problem(), self._orders()[0])

    def best(self) -> Solution:
        """Half of the starts go on after each round."""
        # With a target, the order of classes leaves no choice, so the starts differ in strictness.
        strictness = _STRICTNESS if self._table.target is not None else repeat(1)
        starts = [(self._fresh_problem(), *start) for start in zip(self._orders(), strictness, strict=False)]
        solutions = map_in_threads(lambda start: self._covering(*start), starts)
        while len(solutions) > 1:
            solutions = self._round(solutions, 0.25)[: len(solutions) // 2]
        return self.continued(solutions[0], 0.5)

    def continued(self, solution: Solution, effort: float) -> Solution:
        """The better of two more searches from a solution, which may come from another sample."""
        return self._round([self._copy(solution, self._longest) for _ in range(2)], effort)[0]

    def flagged_share(self, solution: Solution) -> float:
        rows = self._sample.block.multiplicity * self._sample.inverse_probability
        return float(rows[solution.first < solution.state[RULES]].sum() / rows.sum())

    def binding_limits(self, solution: Solution) -> tuple[bool, bool]:
        """Whether one more rule would pay, and whether a longer one would."""
        is_full = solution.state[RULES] >= self._most_rules
        if not is_full and self._longest == MOST_CONDITIONS:
            return False, False
        problem, wider = self._fresh_problem(), self._copy(solution, MOST_CONDITIONS)
        refine_all(problem, wider)
        for label in np.flatnonzero(problem.may_predict):
            cover_class(problem, wider, label, min(wider.state[RULES] + 1, len(wider.rules)))
        longest = wider.rules[: wider.state[RULES], -1, LENGTH].max(initial=0)
        return bool(is_full and wider.state[RULES] > self._most_rules), bool(longest > self._longest)

    def rule_list(self, solution: Solution) -> RuleList:
        """In the table's own, fine codes."""
        count, refined = solution.state[RULES], self._table.binning.refined
        rules = [
            simplify(tuple(refined(as_literal(row)) for row in rule[: rule[-1, LENGTH]]))
            for rule in solution.rules[:count]
        ]
        return RuleList(rules, solution.labels[:count].tolist(), int(solution.labels[count]))

    def _losses(self) -> tuple[np.ndarray, np.ndarray, int]:
        """The class that each counts as, the losses by prediction and such class, and their scale."""
        classes, target = np.arange(self._table.binning.classes), self._table.target
        counts_as = classes if target is None else np.where(classes == target, classes, self._task.default)
        return counts_as, classes[:, None] != classes, 1

    def _orders(self) -> list[list[int]]:
        """Orders in which to cover the classes. The first class of each is its default."""
        default = self._task.default
        others = [label for label in np.argsort(-self._totals, kind="stable").tolist() if label != default]
        shuffled = sorted(others, key=lambda _: next(self._task.salts))
        other_default = (
            [others[0], default, *others[1:]] if self._table.target is None else [default, *others]
        )
        return [[default, *others], [default, *reversed(others)], other_default, [default, *shuffled]]

    def _covering(self, problem: Problem, order: list[int], strictness: int = 1) -> Solution:
        """A greedy list, grown as if each row of the default class weighed `strictness` times more."""
        solution = self._empty(order[0], self._longest)
        strict = problem._replace(
            weights=problem.weights * np.where(problem.labels == order[0], strictness, 1)
        )
        for label in order[1:]:
            if problem.may_predict[label]:
                cover_class(strict, solution, label, self._most_rules)
        if strictness > 1:
            solution = self._copy(solution, self._longest)  # Counts its errors again, at their true weights.
        refine_all(problem, solution)
        return solution

    def _round(self, solutions: list[Solution], effort: float) -> list[Solution]:
        """Returns the solutions improved, best first. Costs follow the error rate of the best so far."""
        leader = min(solutions, key=self._cost)
        rows, rules = len(leader.first), leader.state[RULES]
        self._table.progress.stage(f"searching on {rows:,} rows, at {rules} rules")
        self._set_costs(leader.state[LOSS] / self._problem.unit)
        size = math.sqrt(rows * (len(self._problem.costs) + 10) * math.sqrt((rules + 1) / 10))
        work, temperature = int(effort * _WORK * size * 2 / len(solutions)), self._temperature()

        def search(job: tuple[Problem, Solution]) -> None:
            spare = (self._empty(0, self._longest) for _ in range(2))
            self._improve(*job, *spare, work, self._most_rules, temperature)

        map_in_threads(search, [(self._fresh_problem(), solution) for solution in solutions])
        return sorted(solutions, key=self._cost)

    def _temperature(self) -> float:
        return float(self._problem.costs.mean())

    def _set_costs(self, errors: float) -> None:
        self._problem.costs[:] = self._penalty * self._sample.objective.costs(errors, self._totals.sum())

    def _cost(self, solution: Solution) -> float:
        return total_cost(self._problem, solution)

    def _fresh_problem(self) -> Problem:
        return self._problem._replace(
            state=np.array([next(self._task.salts), 0]), stakes=self._problem.stakes.copy()
        )

    def _empty(self, default: int, longest: int) -> Solution:
        return empty_solution(self._problem, default, self._most_rules + _SPARE_ROOM, longest)

    def _copy(self, solution: Solution, longest: int) -> Solution:
        count = solution.state[RULES]
        copy = self._empty(int(solution.labels[count]), longest)
        for position, rule in enumerate(solution.rules[:count]):
            resized = np.zeros_like(copy.rules[0])
            resized[: len(rule) - 1], resized[-1] = rule[:-1], rule[-1]
            insert(self._problem, copy, resized, position)
        return copy


def _problem(
    sample: WeightedSample,
    weights_in_units: np.ndarray,
    counts_as: np.ndarray,
    losses: np.ndarray,
    scale: int,
) -> Problem:
    table, labels = sample.objective.table, counts_as[sample.labels].astype(np.int32)
    binning, classes = table.binning, np.arange(len(losses))
    may_predict = np.ones(len(classes), bool) if table.target is None else classes == table.target
    unit = min(_UNIT, _MOST_WEIGHT / max(float(weights_in_units.sum() * losses.max()), 1.0))
    weights = np.maximum(np.rint(weights_in_units * unit), 1).astype(np.int64)
    unit *= scale
    searched, real = (np.bincount(labels, by, len(classes)) for by in (weights, sample.true_weights))
    fewest = _FEWEST_ROWS if table.options.min_coverage is None else 0
    # Only errors make a row's stake its weight, so only they can bound a rule's rows while it grows.
    least = np.maximum(table.min_weight * searched / np.maximum(real, 1), fewest * unit) * (scale == 1)
    criteria = np.tile([make_criterion(unit, foil=True), make_criterion(unit)], (len(classes), 1, 1))
    criteria[:, :, MIN_WEIGHT] = least[:, None]
    return Problem(
        codes=sample.codes,
        by_column=transposed(sample.codes),
        labels=labels,
        weights=weights,
        losses=losses.astype(np.int32),
        stakes=np.empty_like(weights),
        offsets=binning.layout.coarse_offsets,
        flags=binning.flags[binning.coarse_bins],
        costs=np.zeros(binning.layout.columns),
        discounts=np.zeros(binning.layout.columns),
        column_cost=0.0,
        value_bits=binning.value_bits,
        criteria=criteria,
        may_predict=may_predict,
        unit=unit,
        state=np.zeros(2, np.int64),
    )
