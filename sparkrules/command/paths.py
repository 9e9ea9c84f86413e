"""What a path tells: its format, and whether it lies on this machine."""

from __future__ import annotations

import os
import re
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from sparkrules.tables.files import list_files, literally

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

_FORMATS = {
    ".parquet": "parquet",
    ".pq": "parquet",
    ".orc": "orc",
    ".avro": "avro",
    ".csv": "csv",
    ".tsv": "csv",
    ".tab": "csv",
    ".txt": "csv",
    ".json": "json",
    ".jsonl": "json",
    ".ndjson": "json",
}
COMPRESSIONS = (".gz", ".bz2", ".deflate", ".snappy", ".lz4", ".zst")


def format_of(path: str) -> str | None:
    """The format that a file's name tells, under any compression."""
    name = PurePosixPath(path.lower())
    if name.suffix in COMPRESSIONS:
        name = name.with_suffix("")
    return _FORMATS.get(name.suffix)


def format_named(name: str | None) -> str | None:
    """Spark's name for a format, which the user may call by its files' ending."""
    return _FORMATS.get(f".{name}".lower(), name)


def is_delta(spark: SparkSession, path: str) -> bool:
    return bool(list_files(spark, f"{literally(path.rstrip('/'))}/_delta_log/*.json"))


def on_this_machine(file: str) -> Path | None:
    """The file behind a name from `list_files`, if Python can open it too."""
    if urlsplit(file).scheme != "file":
        return None
    path = Path("/" + file.removeprefix("file:").lstrip("/"))
    return path if path.exists() else None


def is_url(path: str) -> bool:
    return re.match(r"(?!file:)[a-zA-Z][a-zA-Z0-9+.-]+:/", path) is not None


def is_local(spark: SparkSession, path: str) -> bool:
    """Whether Spark and Python mean the same place by this path."""
    if is_url(path) or "DATABRICKS_RUNTIME_VERSION" in os.environ or ".connect." in type(spark).__module__:
        return False
    # SET also consults Hadoop's own configuration files, which `spark.conf` does not.
    return path.startswith("file:") or spark.sql("SET fs.defaultFS").collect()[0][1].startswith("file:")
