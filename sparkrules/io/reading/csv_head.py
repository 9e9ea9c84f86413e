"""The first rows of a CSV file, and how they are laid out. CleverCSV finds the dialect."""

from __future__ import annotations

import codecs
import csv
import io
import json
from dataclasses import dataclass
from typing import TYPE_CHECKING

import clevercsv

from sparkrules.core.errors import InputError
from sparkrules.frames.spark.files import literally
from sparkrules.io.fields.spelling import PADDING
from sparkrules.io.paths import codec_of, on_this_machine
from sparkrules.io.reading.request import Source

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

HEAD_BYTES = 1 << 20
_HEAD_LINES = 5_000
_SNIFFED_CHARACTERS = 30_000
_DELIMITERS = [",", ";", "\t", "|"]
BOM = "\ufeff"
ENCODING_HINT = "Name its encoding, as in --encoding windows-1252, or save it as UTF-8."

Row = list[str]


@dataclass(frozen=True)
class Head:
    encoding: str
    delimiter: str
    escape: str
    line_end: str
    titles: list[Row]
    header: Row
    rows: list[Row]
    is_whole: bool
    first_row_after_bom: Row
    """The first row as Spark reads it behind a byte-order mark, which hides an opening quote."""
    has_empty_rows: bool
    is_padded: bool
    """Whether a space follows the delimiter before a quote, or in the header."""


def read_head(spark: SparkSession, file: str, source: Source) -> Head | None:
    """None for a file with nothing in it."""
    data, is_whole = _first_bytes(spark, file)
    encoding, text = _decode(data, is_whole, file, source.encoding)
    if not text.strip(PADDING):
        return None
    delimiter, escape = _dialect(text, source)
    numbered = _parse(text, delimiter, escape, is_whole, file)
    start = _header_place(numbered, source.skip_rows)
    if start is None:
        raise InputError(
            f"Found no row of column names at the top of {file}. Check --skip-rows and --delimiter."
        )
    header, body = numbered[start][1], numbered[start + 1 :]
    rows = [(line, row) for line, row in body if _filled(row) and row != header]
    _require_width(rows, len(header), delimiter, file)
    return Head(
        encoding=encoding,
        delimiter=delimiter,
        escape=escape,
        line_end="\r" if data.count(b"\r") > 2 * data.count(b"\n") else "\n",
        titles=[row for _, row in numbered[:start] if _filled(row)],
        header=header,
        rows=[row for _, row in rows],
        is_whole=is_whole,
        first_row_after_bom=next(csv.reader(io.StringIO(BOM + text), delimiter=delimiter)),
        has_empty_rows=len(rows) < len(body),
        is_padded=f'{delimiter} "' in text or f"{delimiter} " in text.split("\n")[numbered[start][0] - 1],
    )


def _first_bytes(spark: SparkSession, file: str) -> tuple[bytes, bool]:
    path = on_this_machine(file)
    if path and not codec_of(file):
        with path.open("rb") as stream:
            data = stream.read(HEAD_BYTES)
        return data, len(data) < HEAD_BYTES
    lines = (
        spark.read.text(literally(file), lineSep="\n").selectExpr("CAST(value AS BINARY)").take(_HEAD_LINES)
    )
    data = b"\n".join(line[0] for line in lines)
    return data[:HEAD_BYTES], len(lines) < _HEAD_LINES and len(data) < HEAD_BYTES


def _decode(data: bytes, is_whole: bool, file: str, encoding: str | None) -> tuple[str, str]:
    # Despite its module, this tells UTF-8, UTF-16 and UTF-32 apart in any text.
    encoding = codecs.lookup(encoding or json.detect_encoding(data)).name.removesuffix("-sig")
    try:
        text = codecs.getincrementaldecoder(encoding)().decode(data, final=is_whole)
    except UnicodeError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise InputError(f"Line {line} of {file} is not {encoding} text. {ENCODING_HINT}") from error
    return encoding, io.StringIO(text.removeprefix(BOM).replace("\0", ""), newline=None).read()


def _dialect(text: str, source: Source) -> tuple[str, str]:
    start = "".join(io.StringIO(text).readlines(_SNIFFED_CHARACTERS))
    found = clevercsv.Sniffer().sniff(start, [source.delimiter] if source.delimiter else _DELIMITERS)
    delimiter = source.delimiter or (found and found.delimiter) or ","
    escape = "\\" if found and found.escapechar == "\\" and '\\"' in start else '"'
    return delimiter, source.read_option.get("escape", escape)


def _parse(text: str, delimiter: str, escape: str, is_whole: bool, file: str) -> list[tuple[int, Row]]:
    """Each row with the number of its first line."""
    csv.field_size_limit(max(csv.field_size_limit(), HEAD_BYTES))
    escapechar = escape if len(escape) == 1 and escape != '"' else None
    # The line added at the end is a row of its own, unless an open quote swallows it.
    stream = io.StringIO(text + "\n\n")
    reader = csv.reader(stream, delimiter=delimiter, escapechar=escapechar, skipinitialspace=delimiter != " ")
    rows, line = [], 1
    for row in reader:
        rows.append((line, row))
        line = reader.line_num + 1
    if is_whole and rows[-1][1]:
        raise InputError(f"A quote opens on line {rows[-1][0]} of {file} and never closes.")
    while rows and not rows[-1][1]:
        rows.pop()
    return rows if is_whole else rows[:-1]


def _filled(row: Row) -> int:
    return sum(bool(cell.strip(PADDING)) for cell in row)


def _header_place(rows: list[tuple[int, Row]], skip_rows: int | None) -> int | None:
    """The header is the first row with more than half as many filled cells as the table's rows have."""
    if skip_rows is not None:
        return next(
            (place for place, (line, row) in enumerate(rows) if line > skip_rows and _filled(row)), None
        )
    widths = sorted(filter(None, (_filled(row) for _, row in rows[:200])))
    usual = widths[len(widths) // 2] if widths else 0
    return next((place for place, (_, row) in enumerate(rows) if _filled(row) > usual / 2), None)


def _require_width(rows: list[tuple[int, Row]], width: int, delimiter: str, file: str) -> None:
    for line, row in rows:
        if len(row) != width:
            raise InputError(
                f"Line {line} of {file} has {len(row)} cells, but the header has {width}: "
                f"{delimiter.join(row)[:80]!r}. Correct the line, or check --delimiter and --skip-rows."
            )
