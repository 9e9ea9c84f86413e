"""Reading a command's input, whatever its format."""

from __future__ import annotations

import re
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from pyspark.errors import AnalysisException, ParseException

from sparkrules.core.errors import InputError, suggestion
from sparkrules.frames.spark.files import hadoop_path, list_files, literally
from sparkrules.io.fields.conversion import convert
from sparkrules.io.fields.numbers import is_code
from sparkrules.io.paths import format_of, is_delta, on_this_machine
from sparkrules.io.reading.csv_files import read_csv
from sparkrules.io.reading.json_files import read_json
from sparkrules.io.reading.labels import require_one_spelling
from sparkrules.io.reading.names import listing, matched_names
from sparkrules.io.reading.request import Needs, Source
from sparkrules.io.reading.typed_files import read_typed
from sparkrules.io.refusals import spark_message

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

_FILE_FORMATS = (None, "parquet", "orc", "avro", "csv", "json")
_KEPT_BY_SPARK = re.compile(r"0|-?[1-9]\d*|\d{4}-\d\d-\d\d( .*)?|__HIVE_DEFAULT_PARTITION__")
# Hadoop cannot name the checksum file of a local file whose own name holds a colon.
_NO_CHECKSUMS = {
    "fs.file.impl": "org.apache.hadoop.fs.RawLocalFileSystem",
    "fs.file.impl.disable.cache": "true",
}
_TEXT_OPTIONS = (
    "types",
    "delimiter",
    "encoding",
    "skip_rows",
    "decimal",
    "date_order",
    "date_format",
    "missing",
)


def read(spark: SparkSession, source: Source, needs: Needs) -> DataFrame:
    """The rows of a source, with the columns that are needed under the names they were asked for by."""
    if source.input and source.input_format is None and is_delta(spark, source.input):
        # Read as plain Parquet, a Delta table would also give the rows that were deleted from it.
        source = replace(source, input_format="delta")
    if source.table:
        frame = _as_stored(_read_table(spark, source), source, needs)
    elif source.input_format in _FILE_FORMATS:
        if not source.input:
            raise InputError("Give INPUT or --table.")
        return _read_files(spark, source.input, source, needs)
    else:
        reader = spark.read.format(str(source.input_format)).options(**source.read_option)
        frame = _as_stored(reader.load(source.input), source, needs)
    return _narrowed(frame, source.where)


def _as_stored(frame: DataFrame, source: Source, needs: Needs) -> DataFrame:
    if given := [name for name in _TEXT_OPTIONS if getattr(source, name) not in (None, {})]:
        option = "--" + given[0].replace("_", "-")
        raise InputError(f"{option} is for CSV and JSON, but {source.name} has its own types.")
    names = matched_names(frame.columns, source, needs)
    return frame if names == frame.columns else frame.toDF(*names)


def _read_table(spark: SparkSession, source: Source) -> DataFrame:
    name = str(source.table)
    if not spark.catalog.tableExists(name):
        database, _, table = name.rpartition(".")
        exists = not database or spark.catalog.databaseExists(database)
        query = f"SHOW TABLES IN {database}" if database else "SHOW TABLES"
        others = spark.sql(query).collect() if exists else []
        raise InputError(f"There is no table {name!r}.{suggestion(table, (row.tableName for row in others))}")
    return spark.read.options(**source.read_option).table(name)


def _read_files(spark: SparkSession, path: str, source: Source, needs: Needs) -> DataFrame:
    pattern, files = _find(spark, path)
    source = replace(source, input_format=source.input_format or _format(path, files))
    if any(":" in Path(file).name and on_this_machine(file) for file in files):
        source = replace(source, read_option={**_NO_CHECKSUMS, **source.read_option})
    partitions = _text_partitions(spark, pattern, files, source, needs)
    if source.input_format == "csv":
        table = read_csv(spark, pattern, files, source, needs, partitions)
    elif source.input_format == "json":
        table = read_json(spark, pattern, source, needs, partitions)
    else:
        typed = read_typed(spark, pattern, files, source, needs, partitions)
        return _narrowed(_as_stored(typed, source, needs), source.where)
    frame = _narrowed(convert(table, needs), source.where)
    require_one_spelling(frame, source, needs)
    return frame


def _find(spark: SparkSession, path: str) -> tuple[str, list[str]]:
    """A path means itself where that exists, and is a pattern otherwise."""
    for pattern in dict.fromkeys((literally(path), hadoop_path(path))):
        if files := list_files(spark, pattern):
            return pattern, files
    local = Path(path)
    if local.exists():
        raise InputError(f"{path} holds no data file. Spark leaves out names that start with _ or a dot.")
    siblings = map(str, local.parent.glob("*"))
    raise InputError(f"There is no data at {path}.{suggestion(path, siblings)}")


def _format(path: str, files: list[str]) -> str:
    formats = {format_of(file) for file in files}
    if len(formats) == 1 and (found := formats.pop()):
        return found
    endings = sorted({Path(file).suffix.lower() or "no ending" for file in files})
    if set(endings) & {".xlsx", ".xls", ".ods"}:
        raise InputError(f"{path} is a workbook, which Spark cannot read. Save the sheet as CSV.")
    if len(endings) > 1:
        raise InputError(f"{path} mixes kinds of file ({listing(endings)}). Pick one, as in '{path}/*.csv'.")
    raise InputError(f"The name {path} does not tell its format. Give it, as in --input-format csv.")


def _text_partitions(
    spark: SparkSession, pattern: str, files: list[str], source: Source, needs: Needs
) -> list[str]:
    """The columns of folders such as `code=007` or, if only copied, `v=1.10`, which Spark would retype."""
    names = set()
    for name, value in {pair for file in files for pair in re.findall(r"/([^/=`]+)=([^/]*)(?=/)", file)}:
        is_altered = is_code(value) if needs.uses(name, source) else not _KEPT_BY_SPARK.fullmatch(value)
        if needs.types[name] == "string" if name in needs.types else is_altered:
            names.add(name)
    # Folders above the one that is read make no columns.
    return sorted(names.intersection(spark.read.format("binaryFile").load(pattern).columns)) if names else []


def _narrowed(frame: DataFrame, where: str | None) -> DataFrame:
    if not where:
        return frame
    try:
        narrowed = frame.where(where)
        _ = narrowed.schema  # Connect analyses lazily.
    except (AnalysisException, ParseException) as error:
        raise InputError(f"--where {where!r} does not work: {spark_message(error)}") from error
    return narrowed
