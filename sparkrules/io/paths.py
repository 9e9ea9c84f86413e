"""What a path tells: its format, and whether it lies on this machine."""

from __future__ import annotations

import os
import re
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from sparkrules.frames.spark.files import exists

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
_CODECS = {
    ".gz": "gzip",
    ".bz2": "bzip2",
    ".deflate": "deflate",
    ".snappy": "snappy",
    ".lz4": "lz4",
    ".zst": "zstd",
}


def codec_of(path: str) -> str | None:
    """Spark's name for the compression that a file's name tells."""
    return _CODECS.get(PurePosixPath(path.lower()).suffix)


def ending_of(path: str) -> str:
    """The ending of a file's name, under any compression."""
    name = PurePosixPath(path.lower())
    return (name.with_suffix("") if codec_of(path) else name).suffix


def format_of(path: str) -> str | None:
    return _FORMATS.get(ending_of(path))


def foreign_ending(path: str) -> str | None:
    """An ending such as `.xlsx`, which promises a format that we lack. `v1.2` and `a.b/` have none."""
    ending = re.search(r"(?<=[^/])\.[a-z][a-z0-9]{0,6}$", path.lower())
    return ending[0] if ending and not format_of(path) else None


def format_named(name: str | None) -> str | None:
    """Spark's name for a format, which the user may call by its files' ending."""
    return _FORMATS.get(f".{name}".lower(), name)


def is_delta(spark: SparkSession, path: str) -> bool:
    """Ask this before listing a folder: Databricks refuses to read a Delta table's as any other format."""
    return not Path(path).is_file() and exists(spark, f"{path.rstrip('/')}/_delta_log")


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
