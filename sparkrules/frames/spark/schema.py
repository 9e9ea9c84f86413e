"""The names and types of a Spark DataFrame's columns."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from sparkrules.core.types import ColumnType
from sparkrules.frames.sql.text import backticked

if TYPE_CHECKING:
    from pyspark.sql import Column, DataFrame
    from pyspark.sql.types import StructType


def spark_types(frame: DataFrame | StructType) -> dict[str, ColumnType]:
    """Every column's type. Text with a length or a collation is `string`."""
    text = ("string", "varchar", "char", "void")
    schema: Any = getattr(frame, "schema", frame)
    names = {field.name: field.dataType.simpleString() for field in schema.fields}
    return {name: "string" if kind.startswith(text) else kind for name, kind in names.items()}


def spark_column(name: str) -> Column:
    """The column of exactly this name, dots and backticks included."""
    from pyspark.sql import functions as F

    return F.col(backticked(name))


def padded_columns(frame: DataFrame) -> set[str]:
    """Those of type CHAR(n). SQL ignores the spaces that fill their values, but Spark hands them over."""
    declared = {
        field.name: field.metadata.get("__CHAR_VARCHAR_TYPE_STRING") or field.dataType.simpleString()
        for field in frame.schema.fields
    }
    return {name for name, column_type in declared.items() if column_type.startswith("char")}
