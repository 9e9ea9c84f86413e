"""Conditions and rules: frozen data, in the user's own names and values."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from sparkrules.core.names import NULL_OPS, SET_OPS
from sparkrules.core.spelling import name_text, value_text
from sparkrules.core.terms import EQUALITY, PAIRS, Term, column_text, op_of
from sparkrules.core.types import Value

DEFAULT_ID = "default"

ClassCounts = tuple[float, ...]
"""Rows of each class, in the order of the model's classes. Sums of weights where rows have weights."""


@dataclass(frozen=True)
class Condition:
    """A test of a column or a term. `value` is a tuple for `in` and `not in`, and None for the null tests.

    `a != b` is the term `a == b`, tested for being false.
    """

    column: str
    op: str
    value: Value | tuple[Value, ...] | None = None

    @classmethod
    def of(cls, column: str, op: str, values: Sequence[Value]) -> Condition:
        """The condition with these `values`, whichever kind of operator it has."""
        return cls(column, op, tuple(values) if op in SET_OPS else next(iter(values), None))

    @property
    def values(self) -> tuple[Value, ...]:
        """The values it mentions, however many."""
        if self.value is None:
            return ()
        return self.value if isinstance(self.value, tuple) else (self.value,)

    @property
    def size(self) -> int:
        """The comparisons a reader meets: each listed value counts as one, and as two on a pair."""
        return (len(self.values) or 1) * (2 if op_of(self.column) in PAIRS else 1)

    def __str__(self) -> str:
        if isinstance(self.column, Term) and self.column.op == EQUALITY:
            return (" == " if self.value else " != ").join(map(column_text, self.column.operands))
        start, values = f"{column_text(self.column)} {self.op}", ", ".join(map(value_text, self.values))
        if self.op in NULL_OPS:
            return start
        return f"{start} ({values})" if self.op in SET_OPS else f"{start} {values}"


@dataclass(frozen=True)
class Rule:
    """Rows that meet every condition get `label`. A model gives an id to each rule that has none."""

    conditions: tuple[Condition, ...]
    label: Value
    id: str = ""
    covered: ClassCounts | None = None
    """The rows that meet this rule, whatever the other rules do."""
    decided: ClassCounts | None = None
    """The rows for which this is the deciding rule."""
    assumed: ClassCounts | None = None
    """What scoring uses in place of counts between an edit and the next recount."""
    weight: float | None = None
    """The strength of its vote, in a model with weighted voting."""
    comment: str = ""
    points: int | None = None
    """What it adds on a scorecard. Its `label` is then the class that those speak for."""

    @property
    def size(self) -> int:
        return sum(condition.size for condition in self.conditions)

    def __str__(self) -> str:
        return rule_text(self)


def conditions_text(conditions: Iterable[Condition]) -> str:
    return " AND ".join(map(str, conditions)) or "true"


def outcome_text(rule: Rule, label: str | None = None) -> str:
    if rule.points is not None:
        return f"{rule.points:+} POINTS"
    return value_text(rule.label) if label is None else f"{name_text(label)} = {value_text(rule.label)}"


def rule_text(rule: Rule, label: str | None = None) -> str:
    return f"IF {conditions_text(rule.conditions)} THEN {outcome_text(rule, label)}"
