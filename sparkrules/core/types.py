"""Column types, under Spark's names, whichever kind of frame they came from."""

import datetime
import re
from decimal import Decimal

import pyarrow as pa

ColumnType = str
"""A key of `_ARROW_TYPES`, or `decimal(p,s)`. Any other text names a type that rules cannot test."""

Value = bool | int | float | Decimal | str | bytes | datetime.date | datetime.datetime | datetime.timedelta
"""A `timestamp` is a datetime in UTC; a `timestamp_ntz` has no zone."""

_ARROW_TYPES = {
    "boolean": pa.bool_(),
    "tinyint": pa.int8(),
    "smallint": pa.int16(),
    "int": pa.int32(),
    "bigint": pa.int64(),
    "float": pa.float32(),
    "double": pa.float64(),
    "string": pa.string(),
    "date": pa.date32(),
    "timestamp": pa.timestamp("us", "UTC"),
    "timestamp_ntz": pa.timestamp("us"),
    "duration": pa.duration("us"),
    "binary": pa.binary(),
}
_COLUMN_TYPES = {str(known): name for name, known in _ARROW_TYPES.items()} | {
    "null": "string",
    "large_string": "string",
    "string_view": "string",
    "large_binary": "binary",
    "binary_view": "binary",
    "date64[ms]": "date",
    "halffloat": "float",
    "uint8": "smallint",
    "uint16": "int",
    "uint32": "bigint",
    "uint64": "bigint",
}
_DECIMAL = re.compile(r"decimal\((\d{1,2}),(\d{1,2})\)")

INTEGERS = ("tinyint", "smallint", "int", "bigint")
FLOATS = ("float", "double")
TIMESTAMPS = ("timestamp", "timestamp_ntz")
TIMES = ("date", *TIMESTAMPS)
UNORDERED = ("string", "boolean", "binary")
STRUCT = "struct"
"""A column that rules test through its fields."""


def is_decimal(column_type: ColumnType) -> bool:
    return _DECIMAL.fullmatch(column_type) is not None


def is_number(column_type: ColumnType) -> bool:
    return column_type in INTEGERS or column_type in FLOATS or is_decimal(column_type)


def is_supported(column_type: ColumnType) -> bool:
    return column_type in _ARROW_TYPES or is_decimal(column_type)


def is_plain(column_type: ColumnType) -> bool:
    """Whether a label, or a column of a text file, can have this type."""
    return is_supported(column_type) and column_type not in ("duration", "binary")


def arrow_type(column_type: ColumnType) -> pa.DataType:
    decimal = _DECIMAL.fullmatch(column_type)
    return pa.decimal128(int(decimal[1]), int(decimal[2])) if decimal else _ARROW_TYPES[column_type]


def type_of_arrow(data_type: pa.DataType) -> ColumnType:
    """The narrowest column type that holds every value of an Arrow type."""
    if pa.types.is_dictionary(data_type):
        return type_of_arrow(data_type.value_type)
    if pa.types.is_decimal(data_type) and data_type.precision <= 38:
        return f"decimal({data_type.precision},{data_type.scale})"
    if pa.types.is_timestamp(data_type):
        return "timestamp" if data_type.tz else "timestamp_ntz"
    if pa.types.is_duration(data_type):
        return "duration"
    if pa.types.is_fixed_size_binary(data_type):
        return "binary"
    return _COLUMN_TYPES.get(str(data_type), str(data_type))
