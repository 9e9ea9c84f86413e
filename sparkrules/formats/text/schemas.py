"""Column types for written rules: from the user's `schema=`, or failing that from the rules' literals."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import Any

import pyarrow as pa

from sparkrules.core.errors import InputError
from sparkrules.core.rules import Condition
from sparkrules.core.terms import EQUALITY, TIME_PARTS, field, inputs_of, is_derived, op_of, path_of
from sparkrules.core.types import ColumnType, Value, type_of_arrow
from sparkrules.core.values import EXACT_IN_DOUBLE, as_decimal
from sparkrules.formats.text.syntax import read
from sparkrules.frames import is_spark, open_frame
from sparkrules.frames.spark.schema import columns_and_fields, type_of_spark
from sparkrules.models.conditions import Columns

_MAX_DECIMAL_DIGITS = 38
_SYNONYMS = {"long": "bigint", "integer": "int", "short": "smallint", "byte": "tinyint", "bool": "boolean"}


def type_named(name: str) -> ColumnType:
    spelling = name.lower().replace(" ", "")
    return _SYNONYMS.get(spelling, spelling)


def schema_columns(schema: Any, tested: Iterable[str]) -> Columns:
    """The columns and fields of a DataFrame, a Spark or Arrow schema, a dict or text such as `x double`.

    Typing a pandas column means reading it, so only those that the `tested` ones need get a type.
    """
    if isinstance(schema, str):
        schema = dict(read(" ".join(schema.splitlines()), "types"))
    if isinstance(schema, Mapping):
        return Columns({str(name): type_named(str(column_type)) for name, column_type in schema.items()})
    if isinstance(schema, pa.Schema):
        return Columns(dict(_arrow_types(schema)))
    if type(schema).__name__ == "StructType" or is_spark(schema):
        listed = columns_and_fields(getattr(schema, "schema", schema))
        return Columns({name: type_of_spark(column) for name, column in listed.items()})
    frame = open_frame(schema)
    present = set(frame.names)
    wanted = [
        name
        for name in inputs_of(tested)
        if name in present or (path_of(name)[0] in present and name in frame.leaves(path_of(name)[0]))
    ]
    return Columns(
        dict.fromkeys(frame.names, "") | {name: frame.type_of(name) for name in wanted},
        orders={name: order for name in wanted if (order := frame.order_of(name))},
    )


def _arrow_types(columns: Iterable[pa.Field], *path: str) -> Iterator[tuple[str, ColumnType]]:
    for column in columns:
        yield field(*path, column.name), type_of_arrow(column.type)
        if pa.types.is_struct(column.type):
            yield from _arrow_types(column.type, *path, column.name)


def literal_types(conditions: Iterable[Condition]) -> dict[str, ColumnType]:
    """What the conditions suggest of each column and field."""
    literals: dict[str, list[Value]] = defaultdict(list)
    for condition in conditions:
        literals[condition.column] += condition.values
    types = {
        name: literal_type(values) for name, values in literals.items() if values and not is_derived(name)
    }
    for term in sorted(filter(is_derived, literals), key=lambda term: op_of(term) == EQUALITY):
        operands = inputs_of([term])
        if op_of(term) in TIME_PARTS or literal_type(literals[term]) == "duration":
            guess = "timestamp_ntz"
        elif op_of(term) != EQUALITY:
            guess = "double"
        elif not (guess := next((types[name] for name in operands if name in types), "")):
            raise InputError(
                f"Nothing says what {operands[1]!r} is. If it is text, put it in quotes. If it is a column,"
                " give a schema, or list both columns on a line such as `columns: a string, b string`."
            )
        types = dict.fromkeys(operands, guess) | types
    return dict.fromkeys(inputs_of(literals), "string") | types


def literal_type(values: Sequence[Any], *, is_label: bool = False) -> ColumnType:
    """The type that the first value suggests, wide enough for the others of its kind."""
    first = values[0] if values else ""
    if isinstance(first, Decimal):
        return _number_type([value for value in values if isinstance(value, Decimal)], is_label)
    if isinstance(first, date):
        moment = next((value for value in values if isinstance(value, datetime)), None)
        return "date" if moment is None else "timestamp" if moment.tzinfo else "timestamp_ntz"
    return {bool: "boolean", bytes: "binary", timedelta: "duration"}.get(type(first), "string")


def _number_type(numbers: list[Decimal], is_label: bool) -> ColumnType:
    """A tested column is taken for a double where that loses nothing, so that its SQL allows for NaN."""
    if not all(number.is_finite() for number in numbers):
        return "double"
    scale = max(0, *(-int(number.as_tuple().exponent) for number in numbers))
    fit_double = all(abs(n) < EXACT_IN_DOUBLE and as_decimal(float(n)) == n for n in numbers)
    if scale == 0 and (is_label or not fit_double) and all(-(2**63) <= n < 2**63 for n in numbers):
        return "bigint"
    if fit_double or max(number.adjusted() for number in numbers) + scale >= _MAX_DECIMAL_DIGITS:
        return "double"
    if scale > _MAX_DECIMAL_DIGITS:
        raise InputError(f"A number has more than {_MAX_DECIMAL_DIGITS} decimal places.")
    return f"decimal({_MAX_DECIMAL_DIGITS},{scale})"
