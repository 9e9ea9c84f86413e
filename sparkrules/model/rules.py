"""Conditions and rules: frozen data, in the user's own names and values."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # `--help` lists `OPS`, and should not wait for pyarrow.
    from sparkrules.tables.types import Value

OPS = ("<", "<=", ">", ">=", "==", "!=", "in", "not in", "is null", "is not null")
ORDER_OPS, SET_OPS, NULL_OPS = OPS[:4], OPS[6:8], OPS[8:]

CONFLICTS = ("first", "vote", "weighted", "counts")
DEFAULT_ID = "default"

ClassCounts = tuple[float, ...]
"""Rows of each class, in the order of the model's classes. Sums of weights where rows have weights."""


@dataclass(frozen=True)
class Condition:
    """A test of one column. `value` is a tuple for `in` and `not in`, and None for the null tests."""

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

    def __str__(self) -> str:
        from sparkrules.model.text.words import condition_text

        return condition_text(self)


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

    @property
    def size(self) -> int:
        """The comparisons a reader meets: each listed value counts as one."""
        return sum(len(test.values) or 1 for test in self.conditions)

    def __str__(self) -> str:
        from sparkrules.model.text.words import rule_text

        return rule_text(self)
