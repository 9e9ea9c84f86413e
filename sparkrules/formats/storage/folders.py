"""A model's folder on the local disk or wherever Spark can write.

Both kinds write a file under a hidden name and then rename it, so a visible file is a whole one.
Neither ever deletes.
"""

from __future__ import annotations

import json
import os
import posixpath
import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

import pyarrow as pa
import pyarrow.parquet as pq

from sparkrules.core.errors import InputError
from sparkrules.core.types import type_of_arrow
from sparkrules.frames.spark.files import hadoop_path, list_files, literally

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

_VERSION, _PARQUET = "version=v", ".parquet"
MAX_FILE_BYTES = 256 * 2**20
_HIDDEN = ("_", ".")


class Folder(Protocol):
    failures: tuple[type[Exception], ...]
    """What the storage raises when it cannot do as asked."""

    def version_files(self) -> list[str]:
        """Paths such as `version=v000001-ab/rules.parquet`."""

    def is_free(self) -> bool:
        """Nothing is there but, at most, hidden files and empty folders."""

    def read(self, file: str) -> bytes | None:
        """None if the file is over the size limit."""

    def write(self, version: str, table: pa.Table) -> None: ...


def open_folder(path: str | os.PathLike[str], spark: SparkSession | None) -> Folder:
    if not isinstance(path, str | os.PathLike) or not os.fspath(path) or "\0" in os.fspath(path):
        raise InputError(f"A model's path is the name of a folder, not {path!r}.")
    text = os.path.expanduser(path)  # noqa: PTH111 (Path would collapse the slashes of a URL)
    if session := spark or _active_session():
        return SparkFolder(text, session)
    if url := re.match("file:(//[^/]*)?", text):  # As in Spark, `#`, `?` and `%` are part of the name.
        return LocalFolder(Path(text[url.end() :]))
    if re.match(r"[a-zA-Z][a-zA-Z0-9+.-]+:/", text):
        raise InputError(
            f"{text} is not a local path, so it needs a Spark session. Start one or pass spark=."
        )
    return LocalFolder(Path(text))


def _active_session() -> SparkSession | None:
    if "pyspark.sql" not in sys.modules:
        return None
    from pyspark.errors import PySparkException
    from pyspark.sql import SparkSession

    try:
        return SparkSession.active()
    except PySparkException:
        return None


class LocalFolder:
    failures: tuple[type[Exception], ...] = (OSError,)

    def __init__(self, root: Path) -> None:
        self._root = root

    def version_files(self) -> list[str]:
        """Not by `glob`, which passes over a folder that it cannot read, and so over the newest model."""
        try:
            versions = [path for path in self._root.iterdir() if path.name.startswith(_VERSION)]
        except (FileNotFoundError, NotADirectoryError):
            return []
        files = (file for version in versions for file in version.iterdir() if file.suffix == _PARQUET)
        return [f"{file.parent.name}/{file.name}" for file in files if not file.name.startswith(_HIDDEN)]

    def is_free(self) -> bool:
        nearest = next(path for path in (self._root, *self._root.absolute().parents) if path.exists())
        return nearest.is_dir() and (nearest != self._root or not self._has_files(self._root))

    def _has_files(self, folder: Path) -> bool:
        visible = (path for path in folder.iterdir() if not path.name.startswith(_HIDDEN))
        return any(path.is_symlink() or not path.is_dir() or self._has_files(path) for path in visible)

    def read(self, file: str) -> bytes | None:
        path = self._root / file
        return path.read_bytes() if path.stat().st_size <= MAX_FILE_BYTES else None

    def write(self, version: str, table: pa.Table) -> None:
        folder = self._root / version
        folder.mkdir(parents=True)
        with (folder / "_writing").open("wb") as file:
            pq.write_table(table, file)
            file.flush()
            os.fsync(file.fileno())
        (folder / "_writing").rename(folder / "rules.parquet")


class SparkFolder:
    # Classic Spark, Connect and py4j share no narrower base class.
    failures: tuple[type[Exception], ...] = (Exception,)

    def __init__(self, root: str, spark: SparkSession) -> None:
        self._root, self._spark = root.rstrip("/") or root, spark

    def version_files(self) -> list[str]:
        """Not by a pattern, which Hadoop refuses in a path that holds a colon."""
        found = (file.rsplit("/", 2) for file in list_files(self._spark, literally(self._root)))
        files = [parts for parts in found if parts[1].startswith(_VERSION) and parts[2].endswith(_PARQUET)]
        # Spark gives full names, and the models in folders further down are not this one.
        ending = posixpath.normpath(re.sub(r"^\w+:(//[^/]*|(?=/))", "", self._root)).lstrip("./")
        root = min((parts[0] for parts in files if parts[0].endswith(ending)), key=len, default=None)
        return [f"{version}/{name}" for folder, version, name in files if folder == root]

    def is_free(self) -> bool:
        return not list_files(self._spark, literally(self._root))

    def read(self, file: str) -> bytes | None:
        found = self._spark.read.format("binaryFile").load(literally(f"{self._root}/{file}"))
        for (content,) in found.selectExpr(f"IF(length <= {MAX_FILE_BYTES}, content, NULL)").collect():
            return None if content is None else bytes(content)
        return b""  # Spark skips an empty file.

    def write(self, version: str, table: pa.Table) -> None:
        """The rows travel as one JSON literal: `createDataFrame` would start a Python worker."""
        from pyspark.sql import functions as F

        rows = F.from_json(F.lit(json.dumps(table.to_pylist())), _ddl(pa.list_(pa.struct(table.schema))))
        frame = self._spark.range(1, numPartitions=1).select(F.inline(rows))
        frame.write.option("maxRecordsPerFile", 0).parquet(
            hadoop_path(f"{self._root}/{version}"), compression="snappy"
        )


def _ddl(data_type: pa.DataType) -> str:
    if pa.types.is_list(data_type):
        return f"array<{_ddl(data_type.value_type)}>"
    if pa.types.is_struct(data_type):
        return "struct<" + ",".join(f"`{field.name}`:{_ddl(field.type)}" for field in data_type) + ">"
    return type_of_arrow(data_type)
