"""JSON Lines files. Spark types what JSON can express; dates are left as text to convert."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from pyspark.sql.types import StringType, StructField, StructType

from sparkrules.command.reading.cells.conversion import TextTable
from sparkrules.command.reading.cells.inference import Inference
from sparkrules.command.reading.names import matched_names
from sparkrules.command.reading.request import Needs, Source
from sparkrules.errors import InputError
from sparkrules.tables.frames import spark_column

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

_SAMPLE_ROWS = 5_000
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
    fields = [
        StructField(field.name, StringType()) if name in typed else field
        for field, name in zip(fields, names, strict=True)
    ]
    frame = spark.read.options(**options).json(pattern, StructType(fields), mode="FAILFAST").toDF(*names)
    if codes := [float(word) for word in source.missing or () if re.fullmatch(r"-?\d+(\.\d+)?", word)]:
        frame = frame.replace(dict.fromkeys(codes))
    texts = [field.name for field in frame.schema.fields if field.dataType == StringType()]
    rows = frame.select(*map(spark_column, texts)).take(_SAMPLE_ROWS) if texts else []
    sample = {
        name: [row[place] for row in rows if row[place] is not None] for place, name in enumerate(texts)
    }
    for name, cells in sample.items():
        if not source.encoding and any("\ufffd" in cell for cell in cells):
            raise InputError(
                f"Column {name!r} has text that is not UTF-8. Name the encoding with --encoding."
            )
    return TextTable(frame, Inference(source, sample, quotes_text=True), is_whole=len(rows) < _SAMPLE_ROWS)


def _not_json_lines(lines: DataFrame, source: Source) -> InputError:
    broken = lines.where(f"{_MALFORMED} IS NOT NULL").take(1)
    example = f": {broken[0][_MALFORMED][:80]!r}" if broken else ""
    return InputError(
        f"{source.input} has a line that is not one JSON object{example}. Correct it or, "
        "for one JSON array over many lines, give --read-option multiLine=true."
    )
