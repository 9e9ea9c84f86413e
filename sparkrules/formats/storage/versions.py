"""Saving adds a version; loading takes the newest. Nothing is ever deleted or rewritten."""

from __future__ import annotations

import os
import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import pyarrow as pa
import pyarrow.parquet as pq

from sparkrules.core.errors import InputError, storage_failure
from sparkrules.formats.storage.folders import MAX_FILE_BYTES, Folder, open_folder
from sparkrules.formats.storage.records import from_table, to_table
from sparkrules.models.checks import MAX_RULES
from sparkrules.models.model import AnyModel, Model

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

Path = str | os.PathLike[str]

# The number orders saves without trusting a clock. The random part keeps simultaneous saves apart.
_VERSION_FILE = re.compile(r"(version=v(\d{8})-[0-9a-f]{8})/[^/]+")
_MALFORMED = (pa.ArrowException, OSError, ValueError, LookupError, TypeError, AttributeError, ArithmeticError)


@contextmanager
def _reporting(action: str, failures: tuple[type[Exception], ...]) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except failures as error:
        # Java prints the innermost cause last, and py4j puts a lone one on the second line.
        lines = (
            re.findall("^Caused by: (.*)", str(error), re.MULTILINE)[-1:] or str(error).strip().splitlines()
        )
        cause = " ".join(line.strip() for line in lines[:2])
        raise storage_failure(f"Cannot {action}: {cause[:400]}", error) from error


def _versions(folder: Folder) -> list[re.Match[str]]:
    """Oldest first."""
    return [match for file in sorted(folder.version_files()) if (match := _VERSION_FILE.fullmatch(file))]


def _next_number(folder: Folder, path: Path, overwrite: bool) -> int:
    versions = _versions(folder)
    # A save that finishes between the two listings is a model, not a stranger's files.
    if not versions and not folder.is_free() and not (versions := _versions(folder)):
        raise InputError(f"{path} already holds something that is not a model. Choose another path.")
    if versions and not overwrite:
        raise InputError(f"{path} already holds a model. To replace it, use overwrite=True (--overwrite).")
    return int(versions[-1][2]) + 1 if versions else 1


def check_save(path: Path, overwrite: bool, spark: SparkSession | None) -> None:
    folder = open_folder(path, spark)
    with _reporting(f"save a model to {path}", folder.failures):
        _next_number(folder, path, overwrite)


def save(model: Model, path: Path, overwrite: bool, spark: SparkSession | None) -> None:
    folder, table = open_folder(path, spark), to_table(model)
    with _reporting(f"save the model to {path}", folder.failures):
        version = f"version=v{_next_number(folder, path, overwrite):08d}-{secrets.token_hex(4)}"
        folder.write(version, table)
        if version not in (match[1] for match in _versions(folder)):
            raise InputError(
                f"The model written to {path} cannot be found there. On a cluster, use a path that the"
                " driver and the executors share."
            )


def load(model_class: type[AnyModel], path: Path, spark: SparkSession | None) -> AnyModel:
    """A damaged newest version is an error: falling back would silently score with other rules."""
    folder, files = _saved_files(path, spark)
    if not files:
        raise InputError(f"There is no complete saved model at {path}.")
    newest = _load_file(model_class, folder, path, files[-1])
    if isinstance(newest, InputError):
        raise newest
    return newest


def history(
    model_class: type[AnyModel], path: Path, spark: SparkSession | None = None
) -> Iterator[AnyModel | InputError]:
    """Every version, newest first. In place of a damaged one stands what is wrong with it."""
    folder, files = _saved_files(path, spark)
    return (_load_file(model_class, folder, path, file) for file in reversed(files))


def _saved_files(path: Path, spark: SparkSession | None) -> tuple[Folder, list[str]]:
    folder = open_folder(path, spark)
    with _reporting(f"load a model from {path}", folder.failures):
        return folder, [match[0] for match in _versions(folder)]


def _load_file(model_class: type[AnyModel], folder: Folder, path: Path, file: str) -> AnyModel | InputError:
    """Raises where the file cannot be read at all, since then nothing is known of it."""
    action = f"load the model {path}/{file}"
    with _reporting(action, folder.failures):
        content = folder.read(file)
    try:
        return from_table(model_class, _read_table(content))
    except InputError as error:
        return InputError(f"Cannot {action}: {str(error).rstrip('.')}.")
    except _MALFORMED:
        return InputError(f"Cannot {action}: the file is truncated or damaged.")


def _read_table(content: bytes | None) -> pa.Table:
    if content is None:
        raise InputError(f"it is over the limit of {MAX_FILE_BYTES // 2**20} MB")
    file = pq.ParquetFile(pa.BufferReader(content))
    # Sizes come from the row groups: pyarrow aborts the process on a column's damaged metadata.
    size = sum(file.metadata.row_group(index).total_byte_size for index in range(file.num_row_groups))
    if file.metadata.num_rows > MAX_RULES + 1 or size > MAX_FILE_BYTES:
        raise InputError("it holds more than any model does")
    return file.read(use_threads=False)
