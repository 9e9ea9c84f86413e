"""Arrow arrays in the one form that the other layers expect."""

from __future__ import annotations

from collections.abc import Collection

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparkrules.core.errors import InputError
from sparkrules.core.types import FLOATS, arrow_type, is_decimal, is_supported, type_of_arrow


def standardize(values: pa.Array | pa.ChunkedArray) -> pa.Array:
    """One array in the Arrow type of its column type, with NaN as null. Unsupported types pass through."""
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


def as_numbers(values: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """Values as int64 or float64 in the same order, and which are present. The others hold anything."""
    column_type = type_of_arrow(values.type)
    present = values.is_valid().to_numpy(zero_copy_only=False)
    if is_decimal(column_type):
        values = values.cast(pa.string()).cast(pa.float64())  # Only the way through text rounds correctly.
    is_float = column_type in FLOATS or is_decimal(column_type)
    stored = np.dtype(f"{'f' if is_float else 'i'}{values.type.bit_width // 8}")
    numbers = np.frombuffer(values.buffers()[1] or b"", stored)[values.offset : values.offset + len(values)]
    return numbers.astype(np.float64 if is_float else np.int64), present


def positions_in(values: pa.Array, known: pa.Array) -> np.ndarray:
    """Each value's position among the known ones, or their number for any other."""
    return pc.index_in(without_negative_zero(values), value_set=known).fill_null(len(known)).to_numpy()


def without_negative_zero(values: pa.Array) -> pa.Array:
    """Arrow hashes the two zeros apart, but every comparison finds them equal."""
    return pc.add(values, pa.scalar(0.0, values.type)) if pa.types.is_floating(values.type) else values


def summed(table: pa.Table, sums: Collection[str], maxima: Collection[str] = ()) -> pa.Table:
    """Grouped by all other columns."""
    keys = [name for name in table.column_names if name not in sums and name not in maxima]
    aggregates = [*((name, "sum") for name in sums), *((name, "max") for name in maxima)]
    groups = table.group_by(keys, use_threads=False).aggregate(aggregates)
    return pa.table(
        {key: groups[key] for key in keys} | {name: groups[f"{name}_{how}"] for name, how in aggregates}
    )


def bytes_of(values: pa.Array) -> np.ndarray:
    """All values of a binary array, end to end and not copied."""
    _, offsets, data = values.buffers()
    offset_type = np.int64 if pa.types.is_large_binary(values.type) else np.int32
    start, end = np.frombuffer(offsets, offset_type)[[values.offset, values.offset + len(values)]]
    view = np.frombuffer(data, np.uint8)[start:end]
    view.flags.writeable = False  # Always, or numba would compile once for each kind.
    return view
