"""Restating conditions for the types a table really has, so that no engine casts in its own way.

A column may have another type than at training: pandas turns integers with gaps into doubles, and
a CSV reader may pick a narrower type. The result is exactly what the printed rule says, or an error.
"""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from sparkrules.core import float32
from sparkrules.core.errors import InputError
from sparkrules.core.names import ORDER_OPS
from sparkrules.core.rules import Condition
from sparkrules.core.terms import inputs_of, is_derived, tested_type
from sparkrules.core.types import FLOATS, TIMES, ColumnType, is_number
from sparkrules.core.values import EXACT_IN_DOUBLE, Grid, as_decimal, kind, plain_text
from sparkrules.models.model import Model


def reading_types(model: Model, found: Mapping[str, ColumnType | None]) -> dict[str, ColumnType]:
    """The type in which to read each input. `found` has None for a column of nothing but nulls."""
    conditions = (condition for rule in model.rules for condition in rule.conditions)
    compared = set(inputs_of(one.column for one in conditions if one.values or is_derived(one.column)))
    types = {}
    for name, learned in model.inputs.items():
        actual = found[name] or learned
        if name in compared:
            require_comparable(name, learned, actual)
        types[name] = learned if kind(actual) == kind(learned) == "date" else actual
    return types


def require_comparable(name: str, learned: ColumnType, actual: ColumnType) -> None:
    if kind(actual) == kind(learned):
        return
    advice = f"Cast it to {learned}."
    if {actual, learned} <= set(TIMES):
        advice = "Only one of the two has a time zone, so convert the column with the zone you mean."
    raise InputError(f"Column {name!r} has type {actual}, but the model knows it as {learned}. {advice}")


def fitted_conditions(model: Model, types: Mapping[str, ColumnType]) -> list[list[Condition]]:
    """Each rule's conditions, with values that the columns can hold. `in ()` is met by no row."""
    return [[_fitted(condition, model, types) for condition in rule.conditions] for rule in model.rules]


def _fitted(condition: Condition, model: Model, types: Mapping[str, ColumnType]) -> Condition:
    learned, column_type = (tested_type(condition.column, known) for known in (model.inputs, types))
    if column_type == "string" and condition.op in ORDER_OPS:
        order = model.orders[condition.column]
        cut = order.index(condition.value) + (condition.op in ("<=", ">"))
        return Condition(condition.column, "in", order[:cut] if "<" in condition.op else order[cut:])
    if not condition.values or not is_number(column_type):
        return condition
    if column_type in FLOATS:
        return _fitted_to_floats(condition, learned, column_type)
    grid = Grid(column_type)
    if condition.op in ORDER_OPS:
        return _fitted_bound(condition, grid)
    if held := [value for value in map(grid.held, condition.values) if value is not None]:
        return Condition.of(condition.column, condition.op, held)
    return _always(condition.column, condition.op in ("!=", "not in"))


def _fitted_to_floats(condition: Condition, learned: ColumnType, column_type: ColumnType) -> Condition:
    values = [_as_double(condition.column, value) for value in condition.values]
    if condition.op in ORDER_OPS:
        if column_type == "float":
            values = float32.stored_bounds(np.array(values), condition.op in ("<", ">=")).tolist()
    elif "float" in (learned, column_type) and len(values := float32.stored_values(values)) > 1:
        return Condition.of(condition.column, "in" if condition.op in ("==", "in") else "not in", values)
    return Condition.of(condition.column, condition.op, values)


def _as_double(column: str, value: Any) -> float:
    if isinstance(value, float):
        return value
    if abs(value) >= EXACT_IN_DOUBLE or as_decimal(float(value)) != value:
        raise InputError(
            f"Column {column!r} holds floating-point numbers, which lack the digits to be compared with"
            f" {plain_text(value)}. Read it as integers or decimals (in pandas, Int64)."
        )
    return float(value)


def _fitted_bound(condition: Condition, grid: Grid) -> Condition:
    steps = grid.steps(condition.value)
    if not grid.lowest <= steps <= grid.highest:
        return _always(condition.column, (steps > grid.highest) == (condition.op in ("<", "<=")))
    rounded = math.floor(steps) if condition.op in (">", "<=") else math.ceil(steps)
    return Condition(condition.column, condition.op, grid.value(rounded))


def _always(column: str, met: bool) -> Condition:
    """Met by every value that is present, or by none."""
    return Condition(column, "is not null") if met else Condition(column, "in", ())
