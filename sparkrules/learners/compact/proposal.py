"""The search on a sample: several greedy starts, then local search on the more promising ones."""

from __future__ import annotations

import math
import random
from collections.abc import Iterator

import numpy as np

from sparkrules.binning.binning import transposed
from sparkrules.binning.literals import literal, simplify
from sparkrules.compiled import map_in_threads
from sparkrules.learners.best_literal import goal
from sparkrules.learners.compact.draft import (
    ERRORS,
    LENGTH,
    RULES,
    Draft,
    Space,
    empty_draft,
    insert,
    total_cost,
)
from sparkrules.learners.compact.local_search import cover_class, improve, polish_all
from sparkrules.learners.compact.objective import T
from sparkrules.learners.compact.weighted_sample import WeightedSample
from sparkrules.learners.literal_rows import as_literal
from sparkrules.learners.rule_list import RuleList

MOST_RULES, MOST_CONDITIONS = 1_000, 12
_UNIT = 2**20
_SPARE_ROOM = 4
_MOST_WEIGHT = 2.0**61


class Search:
    """Each draft is searched with a random stream of its own, so threads change nothing."""

    def __init__(
        self,
        sample: WeightedSample,
        price: float,
        default: int,
        most_rules: int,
        salts: Iterator[int],
        heaviest: float,
    ) -> None:
        self._sample, self._default, self._salts = sample, default, salts
        table = self._table = sample.objective.table
        self._most_rules = min(most_rules, MOST_RULES)
        self._longest = min(table.options.max_conditions or MOST_CONDITIONS, MOST_CONDITIONS)
        classes = np.arange(table.binning.classes)
        may_predict = np.ones(len(classes), bool) if table.target is None else classes == table.target
        labels = np.where(may_predict, classes, default)[sample.labels].astype(np.int32)

        in_units = sample.search_weights(price, heaviest)
        # A condition that dodges one heavy negative has gained less than it seems to.
        self._caution = max(1.0, (1 + min(sample.coarseness * min(price, 1), heaviest)) / 2) ** T["caut"]
        self._rows = float(in_units.sum())
        unit = min(_UNIT, _MOST_WEIGHT / max(self._rows, 1) / 2**8)
        weights = np.maximum(np.rint(in_units * unit), 1).astype(np.int64)
        self._totals = np.bincount(labels, weights, len(classes))
        per_weight = self._totals / np.maximum(np.bincount(labels, sample.true_weights, len(classes)), 1)
        goals = [
            [goal(unit, foil=True, min_weight=least), goal(unit, min_weight=least)]
            for least in table.min_weight * per_weight
        ]
        binning = table.binning
        self._space = Space(
            sample.codes,
            transposed(sample.codes),
            labels,
            weights,
            binning.layout.coarse_offsets,
            binning.flags[binning.coarse_bins],
            np.zeros(binning.layout.columns + 1),
            np.array(goals),
            may_predict,
            float(unit),
            np.zeros(2, np.int64),
            np.array([T[k] for k in ("add", "pol", "weak", "allow", "sub", "vb")], float),
        )
        self._set_costs((self._rows - self._totals.max() / unit) / 3)

    def greedy(self, order: list[int] | None = None, space: Space | None = None) -> Draft:
        """Covers the classes in turn. The first is the default, and later ones' rules go in front."""
        order, space = order or self._by_size(), space or self._fresh_space()
        draft = self._empty(order[0])
        for label in order[1:]:
            if space.may_predict[label]:
                cover_class(space, draft, label, self._most_rules)
        polish_all(space, draft)
        return draft

    def best(self) -> Draft:
        """Half of the starts go on after each round."""
        orders = self._orders()
        spaces = [self._fresh_space() for _ in orders]
        drafts = map_in_threads(lambda start: self.greedy(*start), zip(orders, spaces, strict=True))
        while len(drafts) > 2:
            drafts = self._round(drafts, 0.25)[: len(drafts) // 2]
        return self.continued(self._round(drafts, 0.25)[0], 0.5)

    def continued(self, draft: Draft, effort: float) -> Draft:
        """Two more searches from a draft, which may come from another sample."""
        return self._round([self._copy(draft), self._copy(draft)], effort)[0]

    def flagged_share(self, draft: Draft) -> float:
        weights = self._sample.true_weights
        return float(weights[draft.first < draft.state[RULES]].sum() / weights.sum())

    def binding_limits(self, draft: Draft) -> tuple[bool, bool]:
        """Whether one more rule would pay, and whether a longer one would."""
        is_full = draft.state[RULES] >= self._most_rules
        if not is_full and self._longest == MOST_CONDITIONS:
            return False, False
        space, wider = self._fresh_space(), self._copy(draft, MOST_CONDITIONS)
        polish_all(space, wider)
        for label in np.flatnonzero(space.may_predict):
            cover_class(space, wider, label, min(wider.state[RULES] + 1, len(wider.rules)))
        longest = wider.rules[: wider.state[RULES], -1, LENGTH].max(initial=0)
        return bool(is_full and wider.state[RULES] > self._most_rules), bool(longest > self._longest)

    def rule_list(self, draft: Draft) -> RuleList:
        """In the table's own, fine codes."""
        binning, count = self._table.binning, draft.state[RULES]
        offsets, coarse_offsets = binning.layout.offsets, binning.layout.coarse_offsets
        rules = []
        for rule in draft.rules[:count]:
            tests = []
            for column, op, codes, _ in map(as_literal, rule[: rule[-1, LENGTH]]):
                fine = (
                    int(binning.coarse_bins[coarse_offsets[column] + code] - offsets[column])
                    for code in codes
                )
                tests.append(literal(column, op, tuple(fine)))
            rules.append(simplify(tuple(tests)))
        return RuleList(rules, draft.labels[:count].tolist(), int(draft.labels[count]))

    def _round(self, drafts: list[Draft], effort: float) -> list[Draft]:
        """Costs follow the error rate of the best draft so far. Returns the drafts improved, best first."""
        leader = min(drafts, key=self._cost)
        self._table.progress.stage(f"searching on {len(leader.first):,} rows, at {leader.state[RULES]} rules")
        self._set_costs(leader.state[ERRORS] / self._space.unit)
        size = (
            math.sqrt(len(leader.first) * (self._table.binning.layout.columns + 10) / 8_000)
            * ((leader.state[RULES] + 1) / 10) ** T["rw"]
        )
        work = int(effort * T["work"] * size * 2 / len(drafts))
        heat = T["heat"] * float(self._space.costs[:-1].mean())

        def search(job: tuple[Space, Draft]) -> None:
            improve(*job, self._empty(0), self._empty(0), work, self._most_rules, heat)

        map_in_threads(search, [(self._fresh_space(), draft) for draft in drafts])
        return sorted(drafts, key=self._cost)

    def _by_size(self) -> list[int]:
        others = [
            label for label in np.argsort(-self._totals, kind="stable").tolist() if label != self._default
        ]
        return [self._default, *others]

    def _orders(self) -> list[list[int]]:
        default, *others = self._by_size()
        generator = random.Random(next(self._salts))
        orders = [[default, *others], [default, *reversed(others)]]
        for start in range(int(T["starts"]) - 2):
            shuffled = sorted(others, key=lambda _: generator.random())
            may_lead = self._table.target is None and start % 2 == 0 and self.free_default
            orders.append([others[0], default, *others[1:]] if may_lead else [default, *shuffled])
        return orders

    free_default = True

    def _set_costs(self, errors: float) -> None:
        self._space.costs[:-1] = self._caution * self._sample.objective.costs(errors, self._rows)
        self._space.costs[-1] = T["rule"] * self._space.costs[:-1].mean()

    def _cost(self, draft: Draft) -> float:
        return total_cost(self._space, draft)

    def _fresh_space(self) -> Space:
        return self._space._replace(state=np.array([next(self._salts), 0]))

    def _empty(self, default: int, longest: int | None = None) -> Draft:
        return empty_draft(self._space, default, self._most_rules + _SPARE_ROOM, longest or self._longest)

    def _copy(self, draft: Draft, longest: int | None = None) -> Draft:
        count = draft.state[RULES]
        copy = self._empty(int(draft.labels[count]), longest)
        for position, rule in enumerate(draft.rules[:count]):
            resized = np.zeros_like(copy.rules[0])
            resized[: len(rule) - 1], resized[-1] = rule[:-1], rule[-1]
            insert(self._space, copy, resized, position)
        return copy
