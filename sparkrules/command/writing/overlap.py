"""Refusing to write onto, into or around what a command reads."""

from __future__ import annotations

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote

from sparkrules.errors import InputError

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

    from sparkrules.command.reading.request import Source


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


def folders_of(frame: DataFrame) -> list[str]:
    """Where the rows of a table or a view lie."""
    return sorted({unquote(file).rpartition("/")[0] for file in frame.inputFiles()})


def refuse_same_table(spark: SparkSession, table: str, source: Source) -> None:
    """Also where the input is a view of the table, or the path of its files."""
    if not spark.catalog.tableExists(table):
        return
    read = [source.input]
    if source.table and spark.catalog.tableExists(source.table):
        if _full_name(spark, source.table) == _full_name(spark, table):
            raise InputError(f"{table} is the input. Write to another table.")
        read = [*folders_of(spark.table(source.table))]
    for folder in folders_of(spark.table(table)):
        refuse_overlap(folder, "input", read)


def _full_name(spark: SparkSession, table: str) -> str:
    found = spark.catalog.getTable(table)
    return f"{found.catalog} {found.namespace} {found.name}".lower()
