"""The model: rules, a default class, and a way to settle conflicts."""

from __future__ import annotations

from dataclasses import dataclass

from sparkrules.model.rules import ClassCounts, Rule
from sparkrules.model.training import Training
from sparkrules.tables.types import ColumnType, Value


@dataclass(frozen=True, kw_only=True)
class RuleModel:
    label: str
    label_type: ColumnType
    classes: tuple[Value, ...]
    columns: dict[str, ColumnType]
    """The types of the columns that the rules test."""
    rules: tuple[Rule, ...]
    default: Value
    default_counts: ClassCounts | None = None
    """The rows that no rule covers."""
    weight: str | None = None
    """The column that weighted the counts."""
    training: Training | None = None

    @property
    def size(self) -> int:
        return sum(rule.size for rule in self.rules)
