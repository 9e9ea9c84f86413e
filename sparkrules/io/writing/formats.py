"""How scored rows are written in each format."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from sparkrules.frames.sql.text import spark_text
from sparkrules.io.paths import codec_of, ending_of

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

# What a spreadsheet would run. A plain number and a sign alone are harmless.
_FORMULA = r"^(?![-+]([0-9.,]+([eE][-+]?[0-9]+)?)?$)(?=[\t\r]|\s*[-+=@\uff0b\uff0d\uff1d\uff20])"
MICROSECONDS = {
    "timestampFormat": "yyyy-MM-dd'T'HH:mm:ss.SSSSSSXXX",
    "timestampNTZFormat": "yyyy-MM-dd'T'HH:mm:ss.SSSSSS",
}


def spark_options(file_format: str, path: str) -> dict[str, str]:
    """Spark's defaults trim text, cut timestamps and escape quotes in a way that nothing else reads."""
    compression = {"compression": codec} if (codec := codec_of(path)) else {}
    if file_format == "json":
        return {"ignoreNullFields": "false", **MICROSECONDS, **compression}
    if file_format == "csv":
        return {
            "header": "true",
            "sep": "\t" if ending_of(path) in (".tsv", ".tab") else ",",
            "escape": '"',
            "multiLine": "true",
            "ignoreLeadingWhiteSpace": "false",
            "ignoreTrailingWhiteSpace": "false",
            **MICROSECONDS,
            **compression,
        }
    return {}


def for_spreadsheets(frame: DataFrame) -> DataFrame:
    """Flat cells, with an apostrophe before any text or name that would be run as a formula."""
    cells = []
    for place, field in enumerate(frame.schema.fields):
        cell, kind = f"c{place}", field.dataType.typeName()
        if kind in ("array", "map", "struct"):
            cell = f"to_json({cell})"
        elif kind == "binary":
            cell = f"hex({cell})"
        elif kind.startswith(("string", "varchar", "char", "void")):
            cell = f"IF({cell} RLIKE {spark_text(_FORMULA)}, concat(chr(39), {cell}), {cell})"
        cells.append(cell)
    names = ["'" + name if re.match(_FORMULA, name) else name for name in frame.columns]
    return frame.toDF(*(f"c{place}" for place in range(len(cells)))).selectExpr(*cells).toDF(*names)
