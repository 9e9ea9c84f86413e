"""Reading columns of a pandas or Spark DataFrame by their exact names."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from datetime import datetime
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from sparkrules.errors import InputError, suggestion
from sparkrules.tables.types import ColumnType, arrow_type, is_supported, type_of_arrow

if TYPE_CHECKING:
    import pandas as pd
    from pyspark.sql import Column, DataFrame
    from pyspark.sql.types import StructType


def is_spark(frame: Any) -> bool:
    """True for a Spark DataFrame, false for a pandas one. Imports neither library."""
    packages = {kind.__module__.split(".")[0] for kind in type(frame).__mro__ if kind.__name__ == "DataFrame"}
    if "pandas" in packages:
        return False
    if "pyspark" in packages and not type(frame).__module__.startswith("pyspark.pandas"):
        return True
    raise InputError(
        f"Expected a Spark or pandas DataFrame, not {type(frame).__module__}.{type(frame).__name__}."
    )


def column_names(frame: Any) -> list[str]:
    """Names as text, because pandas also allows numbers."""
    return frame.columns if is_spark(frame) else [str(name) for name in frame.columns]


def require_columns(frame: Any, names: Iterable[str], role: str = "column") -> None:
    present = Counter(column_names(frame))
    spellings = Counter(name.lower() for name in present) if is_spark(frame) else Counter()
    for name in names:
        if not present[name]:
            raise InputError(f"The table has no {role} {name!r}.{suggestion(name, present)}")
        if present[name] > 1:
            raise InputError(f"The table has {present[name]} columns named {name!r}. Rename or drop one.")
        if spellings[name.lower()] > 1:
            raise InputError(f"The table has columns that differ from {name!r} only by case. Rename one.")


def arrow_columns(frame: pd.DataFrame, names: Iterable[str]) -> dict[str, pa.Array]:
    """Columns of a pandas frame, each in the Arrow type of its column type, with NaN as null."""
    positions = {name: position for position, name in enumerate(column_names(frame))}
    return {name: _to_arrow(frame.iloc[:, positions[name]], name) for name in names}


def _to_arrow(series: pd.Series, name: str) -> pa.Array:
    try:
        values = pa.array(series, from_pandas=True)
        if series.dtype == object and pa.types.is_date(values.type):
            # Arrow goes by the first value, and would cut the times off later ones.
            kinds = set(map(type, series.dropna()))
            if any(issubclass(kind, datetime) for kind in kinds):
                raise TypeError("it mixes dates with times")
        return standardize(values)
    except (pa.ArrowException, OverflowError, TypeError, UnicodeError) as error:
        raise InputError(f"Column {name!r} does not hold values of one usable type: {error}") from error


def standardize(values: pa.Array | pa.ChunkedArray) -> pa.Array:
    """One array in the Arrow type of its column type, with NaN as null. Unsupported types pass through."""
    import pyarrow.compute as pc

    if isinstance(values, pa.ChunkedArray):
        values = values.combine_chunks()
    if pa.types.is_dictionary(values.type):
        values = values.dictionary_decode()
    column_type = type_of_arrow(values.type)
    if is_supported(column_type) and values.type != arrow_type(column_type):
        # Spark keeps microseconds, so finer timestamps are cut to agree with it.
        values = pc.cast(values, options=pc.CastOptions(arrow_type(column_type), allow_time_truncate=True))
    if pa.types.is_floating(values.type) and pc.any(is_nan := pc.is_nan(values)).as_py():
        values = pc.if_else(is_nan, None, values)
    return values


def require_utf8(values: pa.Array, name: str) -> None:
    """Spark and Parquet let any bytes pass as text, but no rule could spell them."""
    if pa.types.is_string(values.type):
        try:
            values.validate(full=True)
        except pa.ArrowInvalid as error:
            advice = "Decode it first, as with decode(CAST(... AS BINARY), 'ISO-8859-1') in Spark SQL."
            raise InputError(f"Column {name!r} has text that is not UTF-8. {advice}") from error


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


def backticked(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def padded_columns(frame: DataFrame) -> set[str]:
    """Those of type CHAR(n). SQL ignores the spaces that fill their values, but Spark hands them over."""
    declared = {
        field.name: field.metadata.get("__CHAR_VARCHAR_TYPE_STRING") or field.dataType.simpleString()
        for field in frame.schema.fields
    }
    return {name for name, column_type in declared.items() if column_type.startswith("char")}
