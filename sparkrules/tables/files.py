"""Files as Spark sees them, on any storage."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING
from urllib.parse import unquote

if TYPE_CHECKING:
    from pyspark.sql import SparkSession


def literally(path: str) -> str:
    """A path for Spark's readers, which would take brackets and stars for a pattern."""
    return re.sub(r"([\\*?\[\]{}])", r"\\\1", path)


def list_files(spark: SparkSession, pattern: str) -> list[str]:
    """The full names of the data files that Spark would read there. Empty where nothing exists."""
    from pyspark.errors import AnalysisException

    try:
        # Given one path that is a pattern or is absent, Spark 4 logs a stack trace. Given two, it does not.
        reader = spark.read.format("binaryFile").option("recursiveFileLookup", True)
        found = set(reader.load([pattern, pattern]).inputFiles())
    except AnalysisException as error:
        if "PATH_NOT_FOUND" in str(error):
            return []
        raise
    return sorted(map(unquote, found))
