"""Conditions and rules: frozen data, in the user's own names and values."""

from __future__ import annotations

from dataclasses import dataclass

from sparkrules.tables.types import Value

OPS = ("<", "<=", ">", ">=", "==", "!=", "in", "not in", "is null", "is not null")

ClassCounts = tuple[float, ...]
"""Rows of each class, in the order of the model's classes. Sums of weights where rows have weights."""


@dataclass(frozen=True)
class Condition:
    """A test of one column. `value` is a tuple for `in` and `not in`, and None for the null tests."""

    column: str
    op: str
    value: Value | tuple[Value, ...] | None = None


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

    @property
    def size(self) -> int:
        """The comparisons a reader meets: each listed value counts as one."""
        return sum(len(test.value) if isinstance(test.value, tuple) else 1 for test in self.conditions)
