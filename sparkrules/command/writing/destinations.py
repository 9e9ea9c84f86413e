"""Where scored rows go. Each destination refuses, before any work, what it could not do safely."""

from __future__ import annotations

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from sparkrules.command.paths import format_of, is_delta, is_local
from sparkrules.command.writing.formats import for_spreadsheets, spark_options
from sparkrules.command.writing.staging import can_swap_folders, put_in_place, stage_beside
from sparkrules.errors import InputError
from sparkrules.tables.files import list_files, literally

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, DataFrameWriter, SparkSession

log = logging.getLogger(__name__)

_TRANSACTIONAL = ("delta", "iceberg")
_SPARK_FILES = ("part-", ".part-", "_SUCCESS", "._SUCCESS")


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
        writer = frame.write.options(**self._options)
        return writer.format(self.format) if self.format else writer

    @property
    def _options(self) -> dict[str, str]:
        return {**spark_options(self.format or "", self.name), **self.options}

    def _accept_repeat(self, old: DataFrame, new: DataFrame, remedy: str) -> None:
        """Where rows cannot be replaced in one step, only a run that would change nothing succeeds."""
        old_rows, new_rows = (frame.selectExpr("to_json(struct(*))") for frame in (old, new))
        if old_rows.exceptAll(new_rows).union(new_rows.exceptAll(old_rows)).take(1):
            raise InputError(
                f"{self.name} holds other rows, and its storage cannot replace them in one step, so a "
                f"failure could lose them. {remedy}"
            )
        log.info("%s already holds exactly these rows.", self.name)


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
            if not (file.is_file() and file.name.startswith(_SPARK_FILES)):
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
    """A path that only Spark reaches, or whose storage cannot swap two folders."""

    def exists(self) -> bool:
        return bool(list_files(self.spark, literally(self.name)))

    def write(self, frame: DataFrame) -> None:
        if not self.exists():
            # Overwriting clears the hidden leftovers of a killed attempt, which would block its retry.
            self._writer(frame).mode("overwrite" if self.overwrite else "error").save(self.name)
        elif self.format == "delta" and self.overwrite and is_delta(self.spark, self.name):
            self._writer(frame).mode("overwrite").save(self.name)
        else:
            self.check()
            reader = self.spark.read.format(str(self.format)).options(**self._options).schema(frame.schema)
            remedy = "Write to a new path, delete this one first, or use --output-format delta."
            self._accept_repeat(reader.load(literally(self.name)), frame, remedy)


class Table(Destination):
    def exists(self) -> bool:
        return self.spark.catalog.tableExists(self.name)

    def write(self, frame: DataFrame) -> None:
        if not self.exists():
            self._writer(frame).saveAsTable(self.name)
            return
        self.check()
        described = self.spark.sql(f"DESCRIBE TABLE EXTENDED {self.name}").collect()
        provider = {row[0]: row[1] for row in described}.get("Provider", "").lower()
        if provider in _TRANSACTIONAL:
            self._writer(frame).format(provider).mode("overwrite").saveAsTable(self.name)
        else:
            remedy = "Write to a new table, drop this one first, or use a Delta or Iceberg table."
            self._accept_repeat(self.spark.table(self.name), frame, remedy)


def files_at(
    spark: SparkSession, path: str, file_format: str | None, options: Mapping[str, str], overwrite: bool
) -> Destination:
    file_format = file_format or format_of(path) or "parquet"
    if is_local(spark, path) and file_format not in _TRANSACTIONAL:
        local = LocalFiles(spark, path, file_format, options, overwrite)
        if local.can_replace():
            return local
    return SparkFiles(spark, path, file_format, options, overwrite)


def write(frame: DataFrame, destination: Destination) -> None:
    destination.write(for_spreadsheets(frame) if destination.format == "csv" else frame)
    log.info("The scored rows are in %s.", destination.name)
