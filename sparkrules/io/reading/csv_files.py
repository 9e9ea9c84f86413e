"""CSV files as a table of text cells, read by Spark the way their head is laid out."""

from __future__ import annotations

import logging
from collections import Counter
from typing import TYPE_CHECKING
from urllib.parse import unquote

from pyspark.sql import functions as F

from sparkrules.core.errors import InputError
from sparkrules.frames.sql.text import spark_is_in, spark_text
from sparkrules.io.fields.conversion import TextTable
from sparkrules.io.fields.inference import Inference
from sparkrules.io.fields.spelling import PADDING
from sparkrules.io.reading.csv_head import BOM, ENCODING_HINT, HEAD_BYTES, Head, Row, read_head
from sparkrules.io.reading.names import matched_names
from sparkrules.io.reading.request import Needs, Source, folded
from sparkrules.io.refusals import OPAQUE_TRUE, refuse

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

log = logging.getLogger(__name__)

_MALFORMED = "_malformed"
_UNDECODED = "\ufffd"
# Python and Spark may disagree on these in a header, so rows are compared without them.
_IGNORED = PADDING + BOM + '"\\'


def read_csv(
    spark: SparkSession, pattern: str, files: list[str], source: Source, needs: Needs, partitions: list[str]
) -> TextTable:
    """`partitions` are the columns from folder names that must stay text."""
    head = next(filter(None, (read_head(spark, file, source) for file in files)), None)
    if head is None:
        raise InputError(f"{source.input} is empty.")
    columns = _named_columns(head, source)
    # Cells that are written again keep their spaces, unless those are just how the file is laid out.
    cells = _read_cells(
        spark, pattern, head, source, partitions, trims=head.is_padded or not needs.written_as
    )
    in_header = set(map(folded, columns.values()))
    from_folders = [name for name in cells.columns[len(head.header) + 1 :] if folded(name) not in in_header]
    names = matched_names([*columns.values(), *from_folders], source, needs)
    if len(files) > 1:
        _require_same_header(cells, head)
    if head.titles:
        log.info("Skipped what stands above the header, from %r on.", " ".join(head.titles[0]).strip()[:80])
    is_whole = head.is_whole and len(files) == 1
    if head.has_empty_rows or not is_whole:
        log.info("Any empty rows and repeats of the header are skipped.")
    unused = set(cells.columns).difference((f"_c{place}" for place in columns), from_folders)
    rows, last = cells.where(_data_rows(head, source)), _cells(head)[-1]
    if needs.written_as:
        rows = rows.withColumn(last, F.expr(f"nullif(rtrim(chr(13), {last}), '')"))
    frame = rows.drop(*unused).toDF(*names)
    sample = {name: [row[place] for row in head.rows] for place, name in zip(columns, names, strict=False)}
    # Semicolons are what spreadsheets write where the comma is the decimal mark.
    inference = Inference(source, sample, usual_decimal=None if head.delimiter == ";" else ".")
    return TextTable(frame, inference, is_whole, "csv", names)


def _named_columns(head: Head, source: Source) -> dict[int, str]:
    """Names by position. A delimiter at the end of each line makes no column."""
    names = {
        place: cell.strip(PADDING) or f"_c{place}"
        for place, cell in enumerate(head.header)
        if cell.strip(PADDING) or any(row[place].strip(PADDING) for row in head.rows)
    }
    name, count = Counter(map(folded, names.values())).most_common(1)[0]
    if count > 1:
        raise InputError(
            f"The header of {source.input} has {name!r} {count} times. "
            "Rename the columns or, if this row is not the header, give --skip-rows."
        )
    return names


def _read_cells(
    spark: SparkSession, pattern: str, head: Head, source: Source, partitions: list[str], *, trims: bool
) -> DataFrame:
    options = {
        "sep": head.delimiter,
        "escape": head.escape,
        "encoding": head.encoding.replace("-le", "le").replace("-be", "be"),
        "multiLine": "true",
        # The carriage return of a Windows line end is trimmed as padding, so the two kinds may be mixed.
        "lineSep": head.line_end,
        "ignoreLeadingWhiteSpace": str(trims),
        "ignoreTrailingWhiteSpace": str(trims),
        "unescapedQuoteHandling": "STOP_AT_CLOSING_QUOTE",
        "maxCharsPerColumn": str(HEAD_BYTES),
        **source.read_option,
        "header": "false",
        "mode": "PERMISSIVE",
        "columnNameOfCorruptRecord": _MALFORMED,
    }
    schema = ", ".join(f"`{name}` string" for name in (*_cells(head), _MALFORMED, *partitions))
    return spark.read.options(**options).csv(pattern, schema=schema)


def _cells(head: Head) -> list[str]:
    return [f"_c{place}" for place in range(len(head.header))]


def _is_one_of(rows: list[Row], head: Head) -> str:
    """SQL that is true for these rows. Spark's reader cannot skip by position."""
    width, without = len(head.header), str.maketrans("", "", _IGNORED)
    keys = [[cell.translate(without) for cell in (*row, *[""] * width)[:width]] for row in rows]
    first = f"translate(nvl(_c0, ''), {spark_text(_IGNORED)}, '')"
    whole = (
        f"translate(array_join(array({', '.join(_cells(head))}), chr(31), ''), {spark_text(_IGNORED)}, '')"
    )
    return (
        f"({spark_is_in(first, (key[0] for key in keys))} AND {spark_is_in(whole, map(chr(31).join, keys))})"
    )


def _data_rows(head: Head, source: Source) -> str:
    """SQL that is false for titles, headers and empty rows, and fails on a row that Spark would misread."""
    cells = _cells(head)
    line = f"concat_ws({spark_text(head.delimiter)}, {', '.join(cells)})"
    faults = {f"{_MALFORMED} IS NOT NULL": f"does not have the header's {len(cells)} cells. Correct the row."}
    if not source.encoding and not any(_UNDECODED in cell for row in head.rows for cell in row):
        faults[f"contains({line}, {spark_text(_UNDECODED)})"] = (
            f"is not {head.encoding} text. {ENCODING_HINT}"
        )
    faults[_swallows_rows(head)] = "opens a quote that never closes."
    refusals = " ".join(
        f"WHEN {test} THEN {refuse(f'A row of {source.input} near {{}}, {fault}', line)}"
        for test, fault in faults.items()
    )
    skipped = _is_one_of([[], *head.titles, head.header, head.first_row_after_bom], head)
    # Opaque, so that no later filter runs on a header or a title. Nor is this one restated for every
    # renamed column, which takes minutes on a wide table.
    return f"CASE WHEN {skipped} THEN false {refusals} ELSE {OPAQUE_TRUE} END"


def _swallows_rows(head: Head) -> str:
    """An open quote in the last column takes in the rows below, and leaves the count of cells right."""
    *others, last = _cells(head)
    mark = f"\\x{{{ord(head.delimiter):x}}}"
    ends_in_a_row = spark_text(f"\\n(?:[^\\n{mark}]*+{mark}){{{len(others)}}}[^\\n]*+\\s*\\n\\z")
    return f"contains({last}, chr(10)) AND {last} RLIKE {ends_in_a_row}"


def _require_same_header(cells: DataFrame, head: Head) -> None:
    """Spark takes columns by position, so a file with others, or in another order, would be misread."""
    headers = [head.header] if head.titles else [head.header, head.first_row_after_bom]
    titles = [*head.titles, head.first_row_after_bom] if head.titles else []
    marked = cells.selectExpr(
        "_metadata.file_path AS file",
        "monotonically_increasing_id() AS position",
        f"{_is_one_of(headers, head)} AS is_header",
        f"{_is_one_of([[], *titles], head)} AS is_above",
    )
    firsts = marked.where("is_header OR NOT is_above").groupBy("file")
    odd = firsts.agg(F.expr("min_by(is_header, position) AS same")).where("NOT same").take(1)
    if odd:
        raise InputError(
            f"{unquote(odd[0].file)} does not begin like the other files, with the columns "
            f"{head.delimiter.join(head.header)[:80]!r}. Give all the same top rows, or read them one by one."
        )
