"""Column types for written rules: from the user's `schema=`, or failing that from the rules' literals."""

from collections.abc import Collection, Mapping, Sequence
from datetime import date, datetime
from decimal import Decimal
from typing import Any

import pyarrow as pa

from sparkrules.core.errors import InputError
from sparkrules.core.types import ColumnType, type_of_arrow
from sparkrules.core.values import EXACT_IN_DOUBLE, as_decimal
from sparkrules.formats.text.syntax import read
from sparkrules.frames import is_spark, open_frame
from sparkrules.frames.spark.schema import spark_types

_MAX_DECIMAL_DIGITS = 38
_SYNONYMS = {"long": "bigint", "integer": "int", "short": "smallint", "byte": "tinyint", "bool": "boolean"}


def type_named(name: str) -> ColumnType:
    spelling = name.lower().replace(" ", "")
    return _SYNONYMS.get(spelling, spelling)


def schema_types(schema: Any, wanted: Collection[str]) -> dict[str, ColumnType]:
    """Every column of a DataFrame, a Spark or Arrow schema, a dict or text such as `x double, c string`.

    Typing a pandas column means reading it, so only the `wanted` ones get a type.
    """
    if isinstance(schema, str):
        schema = dict(read(" ".join(schema.splitlines()), "types"))
    if isinstance(schema, Mapping):
        return {str(name): type_named(str(column_type)) for name, column_type in schema.items()}
    if isinstance(schema, pa.Schema):
        return {field.name: type_of_arrow(field.type) for field in schema}
    if type(schema).__name__ == "StructType" or is_spark(schema):
        return spark_types(schema)
    frame = open_frame(schema)
    return {name: frame.type_of(name) if name in wanted else "" for name in frame.names}


def literal_type(values: Sequence[Any], *, is_label: bool = False) -> ColumnType:
    """The type that the first value suggests, wide enough for the others of its kind."""
    first = values[0] if values else ""
    if isinstance(first, Decimal):
        return _number_type([value for value in values if isinstance(value, Decimal)], is_label)
    if isinstance(first, date):
        moment = next((value for value in values if isinstance(value, datetime)), None)
        return "date" if moment is None else "timestamp" if moment.tzinfo else "timestamp_ntz"
    return "boolean" if isinstance(first, bool) else "string"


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
