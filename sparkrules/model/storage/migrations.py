"""Restating the rules of older formats, so that they pick the rows that they picked when saved."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from sparkrules.model.rules import ORDER_OPS, Condition, Rule
from sparkrules.tables import float32
from sparkrules.tables.types import ColumnType


def from_format_1(rule: Rule, types: Mapping[str, ColumnType]) -> Rule:
    """Format 1 compared a 32-bit float as it is stored, so the float 0.4 met `> 0.4`. That is `>= 0.4`."""
    tests = (
        _as_stored(test) if types[test.column] == "float" and test.op in ORDER_OPS else test
        for test in rule.conditions
    )
    return replace(rule, conditions=tuple(tests))


def _as_stored(test: Condition) -> Condition:
    (bound,), strict = test.values, test.op in ("<", ">=")
    printed, stored = map(float, float32.readings(bound))
    was_above, is_above = (
        stored >= edge if strict else stored > edge
        for edge in (float(str(bound)), float(float32.stored_bounds(bound, strict)))
    )
    if was_above == is_above:
        return test
    below, above = ("<", ">=") if was_above else ("<=", ">")
    return Condition(test.column, below if test.op in ("<", "<=") else above, printed)
