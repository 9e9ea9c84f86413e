"""Files as Spark sees them, on any storage."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING
from urllib.parse import unquote

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession


def hadoop_path(path: str) -> str:
    """Hadoop would take the start of a relative path such as `run_12:00/rows` for a scheme."""
    return f"./{path}" if re.match(r"(?!file:)[^/]*:(?!/)", path) else path


def literally(path: str) -> str:
    """A path for Spark's readers, which would take brackets and stars for a pattern."""
    return re.sub(r"([\\*?\[\]{}])", r"\\\1", hadoop_path(path))


def list_files(spark: SparkSession, pattern: str) -> list[str]:
    """The full names of the data files that Spark would read there. Empty where nothing exists."""
    found = _binary_files(spark, pattern)
    return [] if found is None else sorted(map(unquote, set(found.inputFiles())))


def exists(spark: SparkSession, path: str) -> bool:
    """Also true of the hidden names that `list_files` leaves out."""
    return _binary_files(spark, literally(path)) is not None


def _binary_files(spark: SparkSession, pattern: str) -> DataFrame | None:
    from pyspark.errors import AnalysisException

    reader = spark.read.format("binaryFile").options(recursiveFileLookup=True, ignoreMissingFiles=False)
    try:
        # Given one path that is a pattern or is absent, Spark 4 logs a stack trace. Given two, it does not.
        found = reader.load([pattern, pattern])
        _ = found.schema  # Connect analyses lazily.
    except AnalysisException as error:
        if "PATH_NOT_FOUND" in str(error):
            return None
        raise
    return found
