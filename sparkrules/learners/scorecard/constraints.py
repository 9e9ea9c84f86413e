"""What a card's rules cost, and which signs their points may have."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import cast

import numpy as np

from sparkrules.binning.categories import CategoryBins
from sparkrules.binning.literals import ABOVE, IN, Conjunction, Literal
from sparkrules.core.errors import InputError
from sparkrules.core.names import NULL_OPS, ORDER_OPS
from sparkrules.core.rules import Rule
from sparkrules.core.terms import inputs_of
from sparkrules.learners.scorecard.selection import Terms
from sparkrules.options import ScorecardOptions
from sparkrules.preparation.binned_table import BinnedTable

KEPT_PREFIX = "_kept_by_sparkrules_"
"""Of the columns that say whether a row meets each rule of `start_from`."""
_KEPT = -1e12
RIDGE = 4.0
"""A normal prior on each rule's log odds, with a deviation of a half."""
_CONDITION_COST, _COMBINING_COST, _COLUMN_COST = 0.7, 2.0, 0.25
_SMALL_LOSS = 600


class Constraints:
    def __init__(self, table: BinnedTable, options: ScorecardOptions) -> None:
        columns, start = table.binning.columns, options.start_from
        self._binning, self._directions = (
            table.binning,
            [options.directed.get(bins.name, 0) for bins in columns],
        )
        for bins in columns:
            if bins.name in options.directed and bins.feature.is_categorical:
                raise InputError(f"The option monotone names {bins.name!r}, whose values have no order.")
        self.is_open = np.array([not bins.name.startswith(KEPT_PREFIX) for bins in columns])
        self._open_columns = int(self.is_open.sum())
        self.kept: dict[Conjunction, int] = {}
        """With the sign that each must have."""
        for at, rule in zip(
            np.flatnonzero(~self.is_open).tolist(), start.rules if start else (), strict=True
        ):
            sign, values = (
                sign_of_written(rule, options),
                cast(CategoryBins, columns[at]).values.to_pylist(),
            )
            if True in values:
                self.kept[(Literal(at, IN, (values.index(True) + 1,)),)] = sign
        self.max_size = options.max_size - (start.size if start else 0)
        unseen = len(start.rules) - len(self.kept) if start else 0
        self.max_rules = (
            options.max_size + len(self.kept) if options.max_rules is None else options.max_rules - unseen
        )

    def sign(self, rule: Conjunction) -> int | None:
        """The sign that keeps the score monotone: 0 for either, and None for neither."""
        if rule in self.kept:
            return self.kept[rule]
        return _agreed(
            self._directions[one.column] * (1 if one.op == ABOVE else -1) for one in rule if one.op <= ABOVE
        )

    def condition_cost(self, loss: float) -> float:
        """In nats. It grows with the loss at stake, or a large table's card would always be full."""
        return _CONDITION_COST * math.sqrt(1 + loss / _SMALL_LOSS)

    def cost(self, card: Sequence[Conjunction], loss: float) -> float:
        own = [rule for rule in card if rule not in self.kept]
        used = len({literal.column for rule in own for literal in rule})
        return sum(self._rule_cost(rule, loss) for rule in own) + sum(map(self._column_cost, range(used)))

    def terms(self, rules: Sequence[Conjunction], on_card: int, loss: float) -> Terms:
        """For the base and the rules, of which the first are on the card."""
        used = {one.column for rule in rules[:on_card] if rule not in self.kept for one in rule}
        first_use = self._column_cost(len(used))
        costs = [
            _KEPT
            if rule in self.kept
            else self._rule_cost(rule, loss) + first_use * len({one.column for one in rule} - used)
            for rule in rules
        ]
        sizes = [self._binning.most_size(rule) * (rule not in self.kept) for rule in rules]
        return Terms(np.array([0.0, *costs]), np.array([0, *sizes]), np.array([0, *map(self.sign, rules)]))

    def _rule_cost(self, rule: Conjunction, loss: float) -> float:
        return self.condition_cost(loss) * self._binning.size(rule) + _COMBINING_COST * (len(rule) - 1)

    def _column_cost(self, used: int) -> float:
        """Of one more column. As in a false discovery rate, it is low where most columns are in use."""
        return _COLUMN_COST * max(math.log(max(self._open_columns, 1) / (used + 1)), 0)


def sign_of_written(rule: Rule, options: ScorecardOptions) -> int:
    """As `Constraints.sign`, but a rule that no sign makes monotone is refused."""
    monotone, codes = options.directed, options.codes or {}
    directed = [
        one
        for one in rule.conditions
        if monotone.keys() & inputs_of([one.column])
        and one.op not in NULL_OPS
        and (one.op in ORDER_OPS or not set(one.values) <= set(codes.get(one.column, ())))
    ]
    sign = _agreed(monotone.get(one.column, 0) * (1 if ">" in one.op else -1) for one in directed)
    if sign is None or any(one.op not in ORDER_OPS or one.column not in monotone for one in directed):
        raise InputError(f"The rule {rule.id} of start_from breaks monotone whatever its points: {rule}")
    return sign


def _agreed(signs: Iterable[int]) -> int | None:
    demanded = set(signs) - {0}
    return None if len(demanded) > 1 else sum(demanded)
