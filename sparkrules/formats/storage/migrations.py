"""Restating the rules of older formats, so that they pick the rows that they picked when saved."""

from collections.abc import Mapping
from dataclasses import replace

from sparkrules.core import float32
from sparkrules.core.names import ORDER_OPS
from sparkrules.core.rules import Condition, Rule
from sparkrules.core.types import ColumnType


def from_format_1(rule: Rule, types: Mapping[str, ColumnType]) -> Rule:
    """Format 1 compared a 32-bit float as it is stored, so the float 0.4 met `> 0.4`. That is `>= 0.4`."""
    conditions = (
        _as_stored(condition)
        if types[condition.column] == "float" and condition.op in ORDER_OPS
        else condition
        for condition in rule.conditions
    )
    return replace(rule, conditions=tuple(conditions))


def _as_stored(condition: Condition) -> Condition:
    (bound,), strict = condition.values, condition.op in ("<", ">=")
    printed, stored = map(float, float32.readings(bound))
    was_above, is_above = (
        stored >= edge if strict else stored > edge
        for edge in (float(str(bound)), float(float32.stored_bounds(bound, strict)))
    )
    if was_above == is_above:
        return condition
    below, above = ("<", ">=") if was_above else ("<=", ">")
    return Condition(condition.column, below if condition.op in ("<", "<=") else above, printed)
