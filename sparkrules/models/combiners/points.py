"""A scorecard: a row's points are the base points plus those of every rule that it meets."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from sparkrules.core.rules import DEFAULT_ID, ClassCounts, conditions_text
from sparkrules.core.spelling import percent
from sparkrules.frames.protocol import Column, Frame, Matches
from sparkrules.frames.sql.text import first_of, joined
from sparkrules.models.combiners.base import Combiner, Decision

if TYPE_CHECKING:
    from sparkrules.frames.sql.dialects import SqlWriter
    from sparkrules.models.model import Model

POINTS_TO_DOUBLE = 20
SUREST_POINTS = 1_000
"""Beyond them the probability stays as it is, still above 0 and under 1."""
_TENTHS = 10


class Points(Combiner):
    """An outcome is a total, counted from the lowest that a row can have."""

    description = (
        "A row adds up the points of the rules it meets. "
        f"0 is even odds, and {POINTS_TO_DOUBLE} more double them."
    )
    takes_points = is_for_ranking = True
    outputs = (*Combiner.outputs, "points")

    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self._points, self._base = [rule.points or 0 for rule in model.rules], model.base_points or 0
        self._reach = [self._base + sum(end(points, 0) for points in self._points) for end in (min, max)]
        self._lowest, self._highest = np.clip(self._reach, -SUREST_POINTS, SUREST_POINTS).tolist()
        raising = (at for at, points in enumerate(self._points) if points > 0)
        self._raising = sorted(raising, key=lambda at: -self._points[at])
        """The first of these that a row meets is named as its rule."""

    @property
    def width(self) -> int:
        return 2 * len(self._points) + 1

    def decide(self, frame: Frame, matches: Matches) -> Decision:
        f, ranks = frame.functions, {rule: rank for rank, rule in enumerate(self._raising)}
        points, rank = frame.let(
            matches.total(dict(enumerate(self._points))) + self._base, matches.least(ranks, len(ranks))
        )
        outcome = f.least([f.greatest([points, self._lowest]), self._highest]) - self._lowest
        return Decision(outcome, f.take([*ranks, len(self._points)], rank), points)

    @cached_property
    def predictions(self) -> np.ndarray:
        model = self._model
        is_flagged = self._chances >= (0.5 if model.threshold is None else model.threshold)
        return np.where(is_flagged, model.positive_position, model.rule_classes[-1])

    def probabilities(self, classes: np.ndarray | int) -> np.ndarray:
        """The other classes share the rest as they shared the counted rows."""
        model = self._model
        others = np.array(model.table_counts or [0] * len(model.classes)) + 0.5
        others[model.positive_position] = 0
        rest = chance_of(-np.arange(self._lowest, self._highest + 1))
        return np.where(
            classes == model.positive_position, self._chances, rest * (others / others.sum())[classes]
        )

    def sql(self, writer: SqlWriter, tests: Sequence[str], output: str) -> str:
        model = self._model
        if output == "rule":
            branches = [(tests[at], writer.text(model.rules[at].id)) for at in self._raising]
            return first_of(branches, writer.text(DEFAULT_ID))
        terms = (
            f"CASE WHEN {test} THEN {rule.points} ELSE 0 END /* {rule.id} */"
            for test, rule in zip(tests, model.rules, strict=True)
        )
        total = "(" + joined("\n  + ", [str(self._base), *terms]) + ")"
        if output == "prediction":
            flagged = np.flatnonzero(self.predictions == model.positive_position)
            positive, other = (
                writer.literal(model.classes[at]) for at in (model.positive_position, model.rule_classes[-1])
            )
            if len(flagged) in (0, len(self.predictions)):
                return positive if len(flagged) else other
            return f"CASE WHEN {total} >= {self._lowest + flagged[0]} THEN {positive} ELSE {other} END"
        if output == "points":
            return total
        against = f"-{total}"
        if self._reach != [self._lowest, self._highest]:
            against = writer.greatest(
                [f"-{writer.greatest([total, str(-SUREST_POINTS)])}", str(-SUREST_POINTS)]
            )
        return f"1 / (1 + POWER(2, {writer.cast(against, 'double')} / {POINTS_TO_DOUBLE}))"

    def own_columns(self, explain: bool) -> Sequence[str]:
        return ("points", "explanation", "reasons") if explain else ("points",)

    def compute_own(
        self, frame: Frame, matches: Matches, decision: Decision, explain: bool
    ) -> Sequence[Column]:
        """A reason is one column's steps, or one combination, where it adds more than for the mean row."""
        if not explain:
            return [frame.functions.as_integer(decision.points)]
        f, rules, groups = frame.functions, self._model.rules, defaultdict(list)
        typical = [points * self._share(at) for at, points in enumerate(self._points)]
        # A column's reason names its narrowest step: the one that the fewest rows have on the risky side.
        risky = [
            self._share(at) if points > 0 else 1 - self._share(at) for at, points in enumerate(self._points)
        ]
        for at in sorted(range(len(rules)), key=risky.__getitem__):
            columns = {condition.column for condition in rules[at].conditions}
            groups[columns.pop() if len(columns) == 1 else at].append(at)
        amounts, named = [], []
        for members in groups.values():
            mean = round(_TENTHS * sum(typical[at] for at in members))
            amounts.append(matches.total({at: _TENTHS * self._points[at] for at in members}) - mean)
            raising = (matches.any_of([at]) == (self._points[at] > 0) for at in members)
            first = f.least([f.where(holds, rank, len(members) - 1) for rank, holds in enumerate(raising)])
            named.append(f.take(members, first))
        texts = [
            conditions_text(rule.conditions) if points > 0 else f"not ({conditions_text(rule.conditions)})"
            for rule, points in zip(rules, self._points, strict=True)
        ]
        return [
            f.as_integer(decision.points),
            *f.reasons(amounts or [decision.points * 0], named or [decision.points * 0], texts or [""]),
        ]

    @property
    def judged_classes(self) -> Sequence[int]:
        return [self._model.positive_position] * (len(self._points) + 1)

    def summary(self, position: int) -> str | None:
        is_counted = position < len(self._points) and self._model.is_counted
        return f"{percent(self._share(position))} of rows" if is_counted else None

    def importance(self, position: int) -> float:
        """The standard deviation of the points that a rule gives. Uncounted rules weigh as their points."""
        share = self._share(position) if self._model.is_counted else 0.5
        return abs(self._points[position]) * math.sqrt(share * max(1 - share, 0))

    def assumed(self, position: int) -> ClassCounts | None:
        """Shares of all rows, which reasons are measured against."""
        rule, total = self._model.rules_and_default[position], sum(self._model.table_counts or ())
        if rule.id == DEFAULT_ID or not (rule.covered and total):
            return rule.assumed
        return tuple(float(f"{count / total:.4g}") for count in rule.covered)

    @cached_property
    def _chances(self) -> np.ndarray:
        return chance_of(np.arange(self._lowest, self._highest + 1))

    def _share(self, position: int) -> float:
        rule, total = self._model.rules[position], sum(self._model.table_counts or ())
        return sum(rule.covered) / total if rule.covered and total else sum(rule.assumed or ())


def chance_of(points: np.ndarray) -> np.ndarray:
    return 1 / (1 + 2.0 ** (-points / POINTS_TO_DOUBLE))
