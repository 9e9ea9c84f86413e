"""Refusing to write onto, into or around what a command reads."""

from __future__ import annotations

import re
from collections.abc import Iterable
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote

from sparkrules.core.errors import InputError
from sparkrules.io.writing.catalog import describe, tables_read

if TYPE_CHECKING:
    from pyspark.sql import DataFrame


def _parts(path: str) -> tuple[str, ...]:
    """One spelling for a place, through links and whichever way its scheme is written."""
    path = re.sub(r"^(file|dbfs):/+", "/", path)
    if remote := re.match(r"\w+://(.*)", path):
        return ("//", *filter(None, remote[1].split("/")))
    return Path(path).resolve().parts


def refuse_overlap(target: str, role: str, sources: Iterable[str | None]) -> None:
    """A source is a file, a folder or a pattern. Output inside one would be read as input by the next run."""
    written = _parts(target)
    for source in filter(None, sources):
        read = _parts(source)
        if all(
            ours == theirs or fnmatchcase(ours, theirs) for ours, theirs in zip(written, read, strict=False)
        ):
            raise InputError(f"{target} overlaps the {role}, {source}. Write somewhere else.")


def places_read(frame: DataFrame) -> set[str]:
    """The folders where the rows of a table or a view lie."""
    from pyspark.errors import AnalysisException

    locations = set()
    for table in tables_read(frame):
        with suppress(AnalysisException):  # A view may read tables that its user may not describe.
            locations.add(describe(frame.sparkSession, table).location)
    # For a Hive text table, Spark lists the table's own folder as a file.
    files = set(map(unquote, frame.inputFiles())) - locations
    return {*filter(None, locations), *(file.rpartition("/")[0] for file in files)}


def refuse_same_table(table: str, rows: DataFrame, path: str | None = None) -> None:
    """Also where the rows come from a view of the table, or from the `path` of its files."""
    spark = rows.sparkSession
    if not spark.catalog.tableExists(table):
        return
    written, read = spark.table(table), [f"{name.lower()}." for name in tables_read(rows)]
    # A snapshot or a branch of a table has the table's name and one more part.
    if any(name.startswith(f"{own.lower()}.") for own in tables_read(written) for name in read):
        raise InputError(f"{table} is the input, or the input is a view of it. Write to another table.")
    sources = [path] if path else places_read(rows)
    for folder in places_read(written):
        refuse_overlap(folder, "input", sources)
