"""What makes a condition valid, given what is known of the columns."""

from __future__ import annotations

from collections import ChainMap, Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from sparkrules.core.errors import InputError, suggestion
from sparkrules.core.names import NULL_OPS, OPS, ORDER_OPS, SET_OPS
from sparkrules.core.rules import Condition
from sparkrules.core.spelling import value_text
from sparkrules.core.terms import EQUALITY, inputs_of, op_of, path_of, resolved, tested_type
from sparkrules.core.types import STRUCT, UNORDERED, ColumnType, Value, arrow_type
from sparkrules.core.values import as_decimal, as_type, parse_duration

MAX_CONDITIONS = 2_000


@dataclass(frozen=True)
class Columns:
    """As `Model` has them, except that a field may also be listed among the columns."""

    columns: dict[str, ColumnType]
    fields: dict[str, ColumnType] = field(default_factory=dict)
    orders: dict[str, tuple[str, ...]] = field(default_factory=dict)

    def checked(self, conditions: Sequence[Condition]) -> tuple[Condition, ...]:
        if len(conditions) > MAX_CONDITIONS:
            raise InputError(f"A rule holds at most {MAX_CONDITIONS:,} conditions, not {len(conditions):,}.")
        return tuple(map(self._checked, conditions))

    def type_of(self, column: str) -> ColumnType:
        return tested_type(resolved(column, self.columns), ChainMap(self.fields, self.columns))

    def used_by(self, conditions: Sequence[Condition]) -> Columns:
        """No more than these checked conditions need."""
        tested = [condition.column for condition in conditions]
        inputs = inputs_of(tested)
        meanings = Counter(name for name, _ in {(name, op_of(name)) for name in (*tested, *inputs)})
        if twice := [name for name, count in meanings.items() if count > 1]:
            raise InputError(f"{twice[0]} is both a column's name and an expression. Rename the column.")
        bounded = (one.column for one in conditions if one.op in ORDER_OPS)
        return Columns(
            {path_of(name)[0]: STRUCT if op_of(name) else self.type_of(name) for name in inputs},
            {name: self.type_of(name) for name in inputs if op_of(name)},
            {
                name: _checked_order(name, self.orders[name])
                for name in bounded
                if self.type_of(name) == "string"
            },
        )

    def _checked(self, condition: Condition) -> Condition:
        column, op = resolved(condition.column, self.columns), condition.op
        for name in inputs_of([column]):
            require_type(name, self.type_of(name))
        column_type = self.type_of(column)
        if op not in OPS:
            raise InputError(f"{op!r} is not one of the operators {', '.join(OPS)}.")
        if op_of(column) == EQUALITY:
            if op not in ("==", "!=") or not isinstance(condition.value, bool):
                raise InputError(f"{column} is tested for being true or false, and in no other way.")
            return Condition(column, "==", condition.value == (op == "=="))
        if op in NULL_OPS:
            return Condition(column, op)
        given: Any = condition.value
        if op in SET_OPS and not (isinstance(given, tuple | list) and given):
            raise InputError(f"`{op}` on column {column!r} needs a list of at least one value.")
        try:
            values = [self._value(column, one, column_type) for one in (given if op in SET_OPS else [given])]
        except InputError as error:
            raise InputError(f"Column {column!r} has type {column_type}, and {error}.") from error
        if op in ORDER_OPS and column_type in UNORDERED:
            self._require_order(column, op, values[0])
        return Condition.of(column, op, values)

    def _value(self, column: str, value: Any, column_type: ColumnType) -> Value:
        """As in SQL, a gap between two dates may be given as a number of days."""
        is_bare = column_type == "duration" and isinstance(value, int | Decimal)
        if is_bare and all(self.type_of(name) == "date" for name in inputs_of([column])):
            value = parse_duration(as_decimal(value), "days")
        return as_type(value, column_type)

    def _require_order(self, column: str, op: str, bound: Value) -> None:
        if column not in self.orders or not isinstance(bound, str):
            raise InputError(
                f"Column {column!r} has type {self.type_of(column)}, which has no order to test with {op}."
            )
        if bound not in (order := self.orders[column]):
            raise InputError(
                f"{value_text(bound)} has no place in the order of {column!r}.{suggestion(bound, order)}"
            )


def require_type(name: str, column_type: ColumnType) -> None:
    try:
        arrow_type(column_type)
    except (KeyError, ValueError):
        raise InputError(f"Column {name!r} has type {column_type}, which rules cannot test.") from None


def _checked_order(name: str, order: Sequence[Any]) -> tuple[str, ...]:
    if len(set(order)) < len(order) or not all(isinstance(value, str) for value in order):
        raise InputError(f"The order of {name!r} must list texts, each of them once.")
    return tuple(order)
