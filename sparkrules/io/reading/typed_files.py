"""Parquet, ORC and Avro files, each of which carries a schema of its own."""

from __future__ import annotations

import logging
import re
from typing import TYPE_CHECKING

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import functions as F
from pyspark.sql.types import StringType, StructField, StructType

from sparkrules.core.errors import InputError
from sparkrules.frames.spark.files import literally
from sparkrules.frames.sql.text import backticked
from sparkrules.io.paths import on_this_machine
from sparkrules.io.reading.names import matched_names
from sparkrules.io.reading.request import Needs, Source, folded
from sparkrules.io.refusals import refuse
from sparkrules.io.settings import set_for_this_command

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

log = logging.getLogger(__name__)

_MOST_REMOTE_SCHEMAS = 32
"""Each costs a Spark job."""


def read_typed(
    spark: SparkSession, pattern: str, files: list[str], source: Source, needs: Needs, partitions: list[str]
) -> DataFrame:
    """With the columns of all files, where Spark would take those of one."""
    footers = _local_footers(files) if source.input_format == "parquet" else {}
    nanoseconds = {
        field.name: field.type for schema in footers.values() for field in schema if _is_nanoseconds(field)
    }
    if nanoseconds:
        set_for_this_command(spark, {"spark.sql.legacy.parquet.nanosAsLong": "true"})
    options = {"mergeSchema": "true", **source.read_option}
    reader = spark.read.format(str(source.input_format)).options(**options)
    frame = reader.load(pattern)
    if partitions:
        fields = [StructField(f.name, StringType()) if f.name in partitions else f for f in frame.schema]
        frame = reader.schema(StructType(fields)).load(pattern)
    asked = dict(zip(frame.columns, matched_names(frame.columns, source, needs), strict=True))
    used = {name for name in frame.columns if needs.uses(asked[name], source)}
    if len(files) > 1 and "mergeschema" not in map(str.lower, source.read_option):
        columns = {file: schema.names for file, schema in footers.items()} or _columns(spark, files, source)
        _require_in_every_file(columns, used)
    times = {name: F.expr(_as_time(name, kind, name in used)) for name, kind in nanoseconds.items()}
    return frame.withColumns(times) if times else frame


def _local_footers(files: list[str]) -> dict[str, pa.Schema]:
    paths = {file: on_this_machine(file) for file in files}
    if not all(paths.values()):
        return {}
    footers = {}
    for file, path in paths.items():
        try:
            # Spark's own times are stored as INT96, which Arrow would take for nanoseconds.
            with pq.ParquetFile(path, coerce_int96_timestamp_unit="us") as parquet:
                footers[file] = parquet.schema_arrow
        except pa.ArrowInvalid:
            continue  # Spark names a damaged file, or skips it if it is empty or told to.
    return footers


def _columns(spark: SparkSession, files: list[str], source: Source) -> dict[str, list[str]]:
    """Of one file from each job that wrote some. Of many, a spread from the first to the last."""
    by_job = sorted({re.sub(r"part-\d+|[.-]c\d{3}\b", "", file): file for file in files}.values())
    spread = {
        by_job[step * (len(by_job) - 1) // _MOST_REMOTE_SCHEMAS] for step in range(_MOST_REMOTE_SCHEMAS + 1)
    }
    reader = spark.read.format(str(source.input_format)).options(**source.read_option)
    return {file: reader.load(literally(file)).columns for file in sorted(spread)} if len(spread) > 1 else {}


def _require_in_every_file(columns: dict[str, list[str]], used: set[str]) -> None:
    present = {file: set(map(folded, names)) for file, names in columns.items()}
    everywhere = set.intersection(*present.values()) if present else set()
    for name in sorted({name for names in columns.values() for name in names}):
        if folded(name) not in everywhere:
            lacking = next(file for file, names in present.items() if folded(name) not in names)
            if folded(name) in map(folded, used):
                raise InputError(
                    f"{lacking} lacks the column {name!r}, which other files have. To read it as missing "
                    "there, give --read-option mergeSchema=true."
                )
            log.info("Column %r is missing in some files, such as %s.", name, lacking)


def _is_nanoseconds(field: pa.Field) -> bool:
    return pa.types.is_timestamp(field.type) and field.type.unit == "ns"


def _as_time(name: str, kind: pa.TimestampType, is_used: bool) -> str:
    """Spark's times end at microseconds. Rules do too, but a column that is only copied must lose nothing."""
    column = backticked(name)
    micros = f"(({column} - pmod({column}, 1000)) DIV 1000)"
    since_1970 = f"make_dt_interval(0, 0, 0, CAST({micros} AS DECIMAL(18,0)) / 1000000)"
    time = f"timestamp_micros({micros})" if kind.tz else f"TIMESTAMP_NTZ'1970-01-01 00:00:00' + {since_1970}"
    if is_used:
        return time
    message = f"Column {name!r} has nanoseconds, which Spark cannot write: {{}}. Leave it out of --keep."
    return f"IF(pmod({column}, 1000) > 0, {refuse(message, f'string({column})')}, {time})"
