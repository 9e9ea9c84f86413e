"""JSON Lines files. Spark types what JSON can express; dates are left as text to convert."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from pyspark.sql.types import DecimalType, DoubleType, StringType, StructField, StructType

from sparkrules.core.errors import InputError
from sparkrules.frames.spark.schema import spark_column
from sparkrules.frames.sql.text import backticked
from sparkrules.io.fields.conversion import TextTable
from sparkrules.io.fields.inference import Inference
from sparkrules.io.reading.names import matched_names
from sparkrules.io.reading.request import Needs, Source

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, DataFrameReader, SparkSession

_SAMPLE_ROWS, _SAMPLED_CHARACTERS = 5_000, 200
_WIDE = DecimalType(38, 18)
_MALFORMED = "_malformed"


def read_json(
    spark: SparkSession, pattern: str, source: Source, needs: Needs, partitions: list[str]
) -> TextTable:
    options = {**source.read_option, "columnNameOfCorruptRecord": _MALFORMED}
    if source.encoding:
        options["encoding"] = source.encoding
    fields = spark.read.options(**options).json(pattern).schema.fields
    if any(field.name == _MALFORMED for field in fields):
        raise _not_json_lines(spark.read.options(**options).json(pattern, "_ int, _malformed string"), source)
    if not fields:
        raise InputError(f"{source.input} is empty.")
    names = matched_names([field.name for field in fields], source, needs)
    # Read as text, a column of a given type keeps every digit until it is converted.
    typed = {*source.types, *needs.types, *partitions}
    in_quotes = {name for field, name in zip(fields, names, strict=True) if field.dataType == StringType()}
    copied = {name for name in names if needs.copies(name) and not needs.uses(name, source)}
    fractions = [
        f.name for f, name in zip(fields, names, strict=True) if name in copied and f.dataType == DoubleType()
    ]
    exact = _exact_types(spark.read.options(**options), pattern, fractions)
    fields = [
        StructField(field.name, StringType() if name in typed else exact.get(field.name, field.dataType))
        for field, name in zip(fields, names, strict=True)
    ]
    frame = spark.read.options(**options).json(pattern, StructType(fields), mode="FAILFAST").toDF(*names)
    if codes := [float(word) for word in source.missing or () if re.fullmatch(r"-?\d+(\.\d+)?", word)]:
        frame = frame.replace(dict.fromkeys(codes), subset=[backticked(n) for n in names if n not in copied])
    texts = [field.name for field in frame.schema.fields if field.dataType == StringType()]
    rows = (
        frame.select(*(spark_column(name).substr(1, _SAMPLED_CHARACTERS) for name in texts)).take(
            _SAMPLE_ROWS
        )
        if texts
        else []
    )
    sample = {
        name: [row[place] for row in rows if row[place] is not None] for place, name in enumerate(texts)
    }
    for name, cells in sample.items():
        if not source.encoding and any("\ufffd" in cell for cell in cells):
            raise InputError(
                f"Column {name!r} has text that is not UTF-8. Name the encoding with --encoding."
            )
    inference = Inference(source, sample, quotes_text=True)
    return TextTable(frame, inference, len(rows) < _SAMPLE_ROWS, "json", in_quotes)


def _exact_types(reader: DataFrameReader, pattern: str, names: list[str]) -> dict[str, DecimalType]:
    """A decimal type for each of these columns of numbers that a double would rob of digits. One pass."""
    if not names:
        return {}
    numbers = reader.json(pattern, StructType([StructField(name, _WIDE) for name in names]))
    checks = [
        check
        for name in map(backticked, names)
        for check in (
            f"any(try_cast(double({name}) AS {_WIDE.simpleString()}) != {name})",
            f"max(length(rtrim('0', substring_index(string({name} % 1 + 2), '.', -1))))",
        )
    ]
    (found,) = numbers.selectExpr(*checks).collect()
    by_column = zip(names, found[::2], found[1::2], strict=True)
    return {name: DecimalType(_WIDE.precision, places) for name, is_lossy, places in by_column if is_lossy}


def _not_json_lines(lines: DataFrame, source: Source) -> InputError:
    broken = lines.where(f"{_MALFORMED} IS NOT NULL").take(1)
    example = f": {broken[0][_MALFORMED][:80]!r}" if broken else ""
    return InputError(
        f"{source.input} has a line that is not one JSON object{example}. Correct it or, "
        "for one JSON array over many lines, give --read-option multiLine=true."
    )
