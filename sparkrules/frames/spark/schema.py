"""The names and types of a Spark DataFrame's columns."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from sparkrules.core.terms import field
from sparkrules.core.types import ColumnType
from sparkrules.frames.sql.text import backticked

if TYPE_CHECKING:
    from pyspark.sql import Column, DataFrame
    from pyspark.sql.types import StructField, StructType


def spark_types(frame: DataFrame | StructType) -> dict[str, ColumnType]:
    schema: Any = getattr(frame, "schema", frame)
    return {column.name: type_of_spark(column) for column in schema.fields}


def type_of_spark(column: StructField) -> ColumnType:
    """Text with a length or a collation is `string`."""
    kind = column.dataType.simpleString()
    if kind.startswith(("interval day", "interval hour", "interval minute", "interval second")):
        return "duration"
    return "string" if kind.startswith(("string", "varchar", "char", "void")) else kind


def columns_and_fields(schema: StructType) -> dict[str, StructField]:
    """At any depth. A column that is named like a field hides it."""

    def within(struct: Any, *path: str) -> Iterator[tuple[str, StructField]]:
        for one in getattr(struct, "fields", ()):
            yield field(*path, one.name), one
            yield from within(one.dataType, *path, one.name)

    names = {column.name: column for column in schema.fields}
    return names | {name: one for name, one in within(schema) if name not in names}


def spark_column(name: str) -> Column:
    """The column of exactly this name, dots and backticks included."""
    from pyspark.sql import functions as F

    return F.col(backticked(name))


def is_padded(column: StructField) -> bool:
    """CHAR(n): SQL ignores the spaces that fill its values, but Spark hands them over."""
    declared = column.metadata.get("__CHAR_VARCHAR_TYPE_STRING") or column.dataType.simpleString()
    return declared.startswith("char")
