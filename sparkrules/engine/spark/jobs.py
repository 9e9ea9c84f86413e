"""Running passes in Spark for one fit, and cleaning up after them."""

from __future__ import annotations

import gc
import itertools
import pickle
import re
import shutil
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial, reduce
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from sparkrules.core.errors import InputError
from sparkrules.core.progress import Progress
from sparkrules.engine.placement import Placement
from sparkrules.frames.spark.mapping import Batches, map_in_arrow

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

Merge = Callable[[Any, Any], Any]

_ANSWER = "answer binary, size long"
_FAN_IN = 32
_TASKS, _TASKS_PER_FULL_COLLECTION = itertools.count(1), 32
_FROZEN_BY_PYTHON = 1_000
"""Python 3.12 starts with some objects frozen. More are the user's, and stay so."""


class SparkJobs:
    def __init__(self, collect_limit_mb: float, scratch_dir: str | None, progress: Progress) -> None:
        self.placement = Placement(collect_limit_mb)
        self.passes = 0
        self.rows_fetched = 0
        self._scratch_dir, self._progress = scratch_dir, progress
        self._releases: dict[int, Callable[[], Any]] = {}

    @contextmanager
    def one_pass(self) -> Iterator[None]:
        """Counts a pass over the rows, and gives an executor's complaint back as what it is."""
        self.passes += 1
        self._progress.tick(f"(Spark pass {self.passes})")
        try:
            yield
        except Exception as error:
            if missing := re.search(r"ModuleNotFoundError: No module named '(\w+)", str(error)):
                advice = "Install sparkrules-learn on every node, or ship an environment with --archives."
                raise InputError(
                    f"The executors cannot import the package {missing[1]!r}. {advice}"
                ) from error
            if complaint := re.search(r"sparkrules\.errors\.InputError: (.*)", str(error)):
                raise InputError(complaint[1]) from error
            raise

    def aggregate(
        self,
        frame: DataFrame,
        partitions: int,
        answer: Callable[[Batches], Iterable[Any]],
        merge: Merge,
        to_driver: int,
    ) -> Any:
        """Merges what `answer` yields for each partition, in a tree that ends in `to_driver` parts.

        None if nothing was yielded.
        """
        answers = map_in_arrow(frame, partial(_merge_partition, answer, merge), _ANSWER)
        while partitions > to_driver:
            partitions = -(-partitions // _FAN_IN)
            answers = map_in_arrow(
                answers.repartition(partitions), partial(_merge_partition, _unpack, merge), _ANSWER
            )
        with self.one_pass():
            parts = answers.collect()
        return reduce(merge, (_load(*part) for part in parts)) if parts else None

    def keep(self, frame: DataFrame) -> DataFrame | None:
        """The frame, stored so that passes need not compute it again. None if that is impossible."""
        try:
            kept = frame.persist()
            self._releases[id(kept)] = kept.unpersist
            return kept
        except Exception:  # Serverless platforms refuse, each with an error of its own.
            return None if self._scratch_dir is None else self._write_scratch(frame, self._scratch_dir)

    def release(self, frame: DataFrame) -> None:
        self._releases.pop(id(frame), lambda: None)()

    def close(self) -> None:
        while self._releases:
            with suppress(Exception):  # A dead session must not hide the error that killed it.
                self._releases.popitem()[1]()

    def _write_scratch(self, frame: DataFrame, scratch_dir: str) -> DataFrame:
        path = f"{scratch_dir.rstrip('/')}/sparkrules-{uuid.uuid4().hex}"
        spark = frame.sparkSession

        def delete() -> None:
            # Spark has no public delete, but overwriting empties a folder on any file system.
            try:
                spark.range(0).write.mode("overwrite").parquet(path)
            finally:
                shutil.rmtree(path.removeprefix("file:"), ignore_errors=True)

        self._releases[id(delete)] = delete
        with self.one_pass():
            frame.write.option("compression", "none").option("parquet.enable.dictionary", "false").parquet(
                path
            )
        kept = spark.read.schema(frame.schema).parquet(path)
        self._releases[id(kept)] = self._releases.pop(id(delete))
        return kept


def _merge_partition(answer: Callable[[Batches], Iterable[Any]], merge: Merge, batches: Batches) -> Batches:
    parts = iter(answer(batches))
    first = next(parts, None)
    if first is not None:
        data = pickle.dumps(reduce(merge, parts, first), protocol=5)
        packed = pa.array([pa.compress(data, "lz4", asbytes=True)], pa.binary())
        yield pa.record_batch([packed, pa.array([len(data)])], ["answer", "size"])
    _shorten_next_collection()


def _shorten_next_collection() -> None:
    """PySpark collects garbage after every task, and walking numba's objects is a third of a short one.

    So they are frozen until that collection ends. The worker's next task finds the collector as it was.
    """
    if next(_TASKS) % _TASKS_PER_FULL_COLLECTION == 0 or gc.get_freeze_count() > _FROZEN_BY_PYTHON:
        return

    def thaw(phase: str, collection: dict[str, int]) -> None:
        if phase == "stop" and collection["generation"] == 2:
            gc.unfreeze()
            gc.callbacks.remove(thaw)

    gc.collect(1)
    gc.freeze()
    gc.callbacks.append(thaw)


def _unpack(batches: Batches) -> Iterator[Any]:
    for batch in batches:
        for packed, size in zip(*batch.columns, strict=True):
            yield _load(packed.as_buffer(), size.as_py())


def _load(packed: bytes, size: int) -> Any:
    return pickle.loads(pa.decompress(packed, size, "lz4"))
