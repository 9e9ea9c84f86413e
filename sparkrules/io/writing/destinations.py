"""Where scored rows go. Each destination refuses, before any work, what it could not do safely."""

from __future__ import annotations

import logging
import os
import re
import secrets
import uuid
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from pyspark.errors import PySparkException
from pyspark.sql import functions as F

from sparkrules.core.errors import InputError
from sparkrules.frames.spark.files import exists, hadoop_path, list_files, literally
from sparkrules.frames.sql.text import backticked, spark_text
from sparkrules.io.paths import format_of, is_delta, is_local
from sparkrules.io.writing.catalog import describe
from sparkrules.io.writing.formats import for_spreadsheets, spark_options
from sparkrules.io.writing.repeats import rows_beyond
from sparkrules.io.writing.staging import can_swap_folders, put_in_place, stage_beside

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, DataFrameWriter, SparkSession

log = logging.getLogger(__name__)

_TRANSACTIONAL = ("delta", "iceberg")
_FILE_FORMATS = ("parquet", "orc", "avro", "csv", "json", "xml", "text")
_SPARK_FILE = re.compile(r"\.?(part-\d+|_SUCCESS)")
_NEEDS_COLUMN_MAPPING = re.compile(r"[ ,;{}()\n\t=]")


@dataclass(frozen=True)
class Destination:
    spark: SparkSession
    name: str
    format: str | None
    options: Mapping[str, str]
    overwrite: bool

    def check(self) -> None:
        if self.exists() and not self.overwrite:
            raise InputError(f"{self.name} already exists. Choose another output, or give --overwrite.")

    def exists(self) -> bool:
        raise NotImplementedError

    def write(self, frame: DataFrame) -> None:
        raise NotImplementedError

    def _writer(self, frame: DataFrame) -> DataFrameWriter:
        writer = frame.write.options(**self._properties(frame, self.format), **self._options)
        return writer.format(self.format) if self.format else writer

    @property
    def _options(self) -> dict[str, str]:
        return {**spark_options(self.format or "", self.name), **self.options}

    def _properties(self, frame: DataFrame, provider: str | None) -> dict[str, str]:
        """Delta, which is the default on Databricks, refuses some names unless it may map them."""
        provider = provider or ("delta" if "DATABRICKS_RUNTIME_VERSION" in os.environ else None)
        is_needed = provider == "delta" and any(map(_NEEDS_COLUMN_MAPPING.search, frame.columns))
        return {key: "name" for key in ["delta.columnMapping.mode"] if is_needed and key not in self.options}

    def _replace(self, table: str, frame: DataFrame) -> None:
        """In one transaction of Delta or Iceberg. The table keeps its partitioning."""
        if _columns(self.spark.table(table)) == _columns(frame):
            frame.writeTo(table).options(**self.options).overwrite(F.lit(True))
            return
        provider, _, layout = describe(self.spark, table)
        settings = ", ".join(
            f"{spark_text(key)} = {spark_text(value)}"
            for key, value in self._properties(frame, provider).items()
        )
        clauses = f"{layout} TBLPROPERTIES ({settings})" if settings else layout
        view = f"scored_{uuid.uuid4().hex}"
        frame.createTempView(view)
        try:
            self.spark.sql(f"REPLACE TABLE {table} USING {provider} {clauses} AS SELECT * FROM {view}")
        finally:
            self.spark.catalog.dropTempView(view)

    def _accept_repeat(self, old: DataFrame | None, new: DataFrame, remedy: str) -> None:
        """Where rows cannot be replaced in one step, only a run that would change nothing succeeds."""
        if old is None or self._beyond(old, new).union(self._beyond(new, old)).take(1):
            raise InputError(
                f"{self.name} holds other rows, and its storage cannot replace them in one step, so a "
                f"failure could lose them. {remedy}"
            )
        log.info("%s already holds exactly these rows.", self.name)

    def _beyond(self, frame: DataFrame, other: DataFrame) -> DataFrame:
        return rows_beyond(frame, other, empty_is_null=self.format == "csv")


def _columns(frame: DataFrame) -> list[tuple[str, str]]:
    """Hive keeps names in lower case."""
    return [(name.lower(), kind) for name, kind in frame.dtypes]


class LocalFiles(Destination):
    """A folder of Spark's files, or one file for a name such as scores.csv."""

    @property
    def path(self) -> Path:
        return Path(self.name.removeprefix("file:")).resolve()

    @property
    def is_one_file(self) -> bool:
        return self.format in ("csv", "json") and format_of(self.name) is not None

    @property
    def _is_file_onto_file(self) -> bool:
        return self.is_one_file and self.path.is_file()

    def exists(self) -> bool:
        return self.path.exists() and not (self.path.is_dir() and not any(self.path.iterdir()))

    def can_replace(self) -> bool:
        if not (self.overwrite and self.exists()) or self._is_file_onto_file:
            return True
        return can_swap_folders(self.path)

    def check(self) -> None:
        super().check()
        if not self.exists() or self._is_file_onto_file:
            return
        if not self.path.is_dir() and format_of(self.name) is None:
            raise InputError(f"{self.name} is not a table, so it is not replaced. Choose another output.")
        for file in self.path.iterdir() if self.path.is_dir() else ():
            if not (file.is_file() and _SPARK_FILE.match(file.name)):
                raise InputError(
                    f"{self.name} is not replaced: it holds {file.name}, which is not scored output."
                )

    def write(self, frame: DataFrame) -> None:
        with stage_beside(self.path) as stage:
            result = stage / "result"
            self._writer(frame.coalesce(1) if self.is_one_file else frame).save(f"file://{result}")
            if self.is_one_file:
                (result,) = result.glob("part-*")
            put_in_place(result, self.path, overwrite=self.overwrite)


class SparkFiles(Destination):
    """A path that only Spark reaches, or whose storage cannot swap two folders. Nothing there is deleted."""

    def exists(self) -> bool:
        return bool(self._files)

    def check(self) -> None:
        if not self._is_unfinished:
            super().check()

    def write(self, frame: DataFrame) -> None:
        if not self.exists():
            self._add(frame)
            return
        old = self._read_like(frame)
        if self._is_unfinished and old is not None and not self._beyond(old, frame).take(1):
            log.info("%s holds part of these rows, from a run that failed. Adding the rest.", self.name)
            self._add(self._beyond(frame, old))
        else:
            super().check()
            remedy = "Write to a new path, delete this one first, or use --output-format delta."
            self._accept_repeat(old, frame, remedy)

    @property
    def _files(self) -> list[str]:
        return list_files(self.spark, literally(self.name))

    @property
    def _is_unfinished(self) -> bool:
        """Some committers publish each task's file as it ends, and the job's marker last."""
        names = [file.rpartition("/")[2] for file in self._files]
        return (
            bool(names)
            and all(map(_SPARK_FILE.match, names))
            and not exists(self.spark, f"{self.name}/_SUCCESS")
        )

    def _add(self, frame: DataFrame) -> None:
        # Under a number of its own, the job does not commit the hidden files of a killed one.
        writer = self._writer(frame).option("mapreduce.job.application.attempt.id", secrets.randbits(30))
        writer.mode("append" if self.format in _FILE_FORMATS else "error").save(hadoop_path(self.name))

    def _read_like(self, frame: DataFrame) -> DataFrame | None:
        """The rows that are there, or None if they have other columns."""
        if (
            not all(_SPARK_FILE.match(file.rpartition("/")[2]) for file in self._files)
            and self.format in _FILE_FORMATS
        ):
            return None
        reader = self.spark.read.format(str(self.format)).options(**self._options)
        old = reader.load(literally(self.name))
        if self.format not in ("csv", "json"):
            return old if _columns(old) == _columns(frame) else None
        names = sorted(frame.columns) if self.format == "json" else frame.columns
        is_alike = old.columns in (names, []) or self._options.get("header", "true").lower() != "true"
        return reader.schema(frame.schema).load(literally(self.name)) if is_alike else None


class DeltaFiles(Destination):
    def exists(self) -> bool:
        return is_delta(self.spark, self.name) or bool(list_files(self.spark, literally(self.name)))

    def write(self, frame: DataFrame) -> None:
        self.check()
        if is_delta(self.spark, self.name):
            # As a table's name, a path must be absolute.
            path = (
                str(Path(self.name.removeprefix("file:")).resolve())
                if is_local(self.spark, self.name)
                else self.name
            )
            self._replace(f"delta.{backticked(path)}", frame)
        elif self.exists():
            raise InputError(f"{self.name} holds files, and is no Delta table. Choose another output.")
        else:
            self._writer(frame).mode("append").save(self.name)


class Table(Destination):
    def exists(self) -> bool:
        return self.spark.catalog.tableExists(self.name)

    def write(self, frame: DataFrame) -> None:
        self.check()
        if not self.exists():
            self._create(frame)
        elif describe(self.spark, self.name).provider in _TRANSACTIONAL:
            self._replace(self.name, frame)
        else:
            old = self.spark.table(self.name)
            remedy = "Write to a new table, drop this one first, or use a Delta or Iceberg table."
            self._accept_repeat(old if _columns(old) == _columns(frame) else None, frame, remedy)

    def _create(self, frame: DataFrame) -> None:
        try:
            self._writer(frame).saveAsTable(self.name)
        except PySparkException as error:
            taken = re.search(r"LOCATION_ALREADY_EXISTS.*location '(.+?)' already", str(error))
            if not taken:
                raise
            # A run that failed left files in the table's folder, and no table.
            file_format = self.format or "parquet"
            SparkFiles(self.spark, taken[1], file_format, self.options, self.overwrite).write(frame)
            self.spark.catalog.createTable(self.name, taken[1], file_format, frame.schema, **self._options)


def files_at(
    spark: SparkSession, path: str, file_format: str | None, options: Mapping[str, str], overwrite: bool
) -> Destination:
    if file_format == "delta" or is_delta(spark, path):
        if file_format not in (None, "delta"):
            raise InputError(f"{path} is a Delta table, which {file_format} files would spoil.")
        return DeltaFiles(spark, path, "delta", options, overwrite)
    file_format = file_format or format_of(path) or "parquet"
    if is_local(spark, path) and file_format not in _TRANSACTIONAL:
        local = LocalFiles(spark, path, file_format, options, overwrite)
        if local.can_replace():
            return local
    return SparkFiles(spark, path, file_format, options, overwrite)


def write(frame: DataFrame, destination: Destination) -> None:
    destination.write(for_spreadsheets(frame) if destination.format == "csv" else frame)
    log.info("The scored rows are in %s.", destination.name)
