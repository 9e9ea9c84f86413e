"""What both engines count: a small table of cells.

A cell counts rows that are alike in `KEYS`. Each row is counted once with `rule` at `ALL`, and once
more for every rule that it meets. In those further cells `predicted`, `baseline` and `met` are `ALL`.
"""

from __future__ import annotations

from dataclasses import dataclass

from sparkrules.errors import InputError
from sparkrules.model.checks import MAX_CLASSES
from sparkrules.model.rule_model import RuleModel
from sparkrules.model.scoring.fitting import require_comparable
from sparkrules.tables.types import ColumnType, is_number

ALL = -1
UNLABELLED = -1
NO_RULE, ONE_RULE, AGREEING_RULES, CONFLICTING_RULES = range(4)  # The values of `met`.
FINE, BAD_WEIGHT, BAD_VALUE = range(3)  # The values of `fault`.

KEYS = ["rule", "decider", "predicted", "baseline", "met", "fault", "label"]
# Sums of doubles depend on their order. So an amount is cut into its whole part and two runs of
# binary places, each a whole number, and those add up exactly.
PART_SCALE = 2.0**30
PARTS = ("whole", "high", "low")


@dataclass(frozen=True)
class Request:
    """What to count. A column that is not used is None."""

    model: RuleModel
    baseline: RuleModel | None
    label: str | None
    weight: str | None
    value: str | None

    @property
    def amounts(self) -> dict[str, str]:
        """The columns to add up, by their role."""
        roles = {"weight": self.weight, "value": self.value}
        return {role: name for role, name in roles.items() if name is not None}

    @property
    def sums(self) -> list[str]:
        return ["rows", *(f"{role}_{part}" for role in self.amounts for part in PARTS)]

    def label_reading_type(self, found: ColumnType | None) -> ColumnType:
        require_comparable(self.model.label, self.model.label_type, found or self.model.label_type)
        return found if found and is_number(found) else self.model.label_type

    def require_number(self, role: str, found: ColumnType | None) -> None:
        if found is not None and not is_number(found):
            raise InputError(f"The {role} column {self.amounts[role]!r} has type {found}, not a number.")

    def too_many_classes(self) -> InputError:
        return InputError(f"The label {self.label!r} has too many values. The limit is {MAX_CLASSES:,}.")
