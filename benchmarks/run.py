"""What the suites of one run share: the settings, a warm Spark session and the fits already made."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from pyspark.sql import DataFrame, SparkSession

from benchmarks.learners import make_learner
from benchmarks.planted import FIRST_SEED, Planted
from benchmarks.tables import FEWEST_ROWS, RealTable, folder_tables
from benchmarks.timing import timed
from sparkrules import RuleModel
from sparkrules.core.resources import usable_cores
from sparkrules.models.model import Training

SPARK_SETTINGS = {
    "spark.master": "local[*]",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.memory": "4g",
    "spark.sql.shuffle.partitions": str(2 * usable_cores()),
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.log.level": "ERROR",
}
_WARM_UP_ROWS = 200_000
_PLANTED_SEEDS = 2


def write_nowhere(frame: DataFrame) -> None:
    """Computes every column of every row."""
    frame.write.format("noop").mode("overwrite").save()


class SparkFit(NamedTuple):
    model: RuleModel
    training: Training
    seconds: float


@dataclass
class Run:
    data: Path
    work: Path
    scale: float
    tables: tuple[str, ...]
    learners: tuple[str, ...]
    seeds: int | None
    processes: int
    _fits: dict[tuple, SparkFit] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.work.mkdir(parents=True, exist_ok=True)

    def stop_spark(self) -> None:
        if session := self.__dict__.pop("spark", None):
            session.stop()

    def chosen_tables(self, tables: Iterable[RealTable] | None = None) -> list[RealTable]:
        """Those of `tables`, by default the data folder's, that were asked for. The largest comes first."""
        chosen = [
            table.shrunk(self.scale)
            for table in (folder_tables(self.data) if tables is None else tables)
            if not self.tables or table.name in self.tables
        ]
        if not chosen:
            raise ValueError(f"This suite has none of the tables {', '.join(self.tables)} in {self.data}.")
        return sorted(chosen, key=lambda table: -table.rows)

    def chosen_learners(self, names: Iterable[str]) -> list[str]:
        return [name for name in names if not self.learners or name in self.learners]

    @property
    def planted_seeds(self) -> range:
        return range(FIRST_SEED, FIRST_SEED + (self.seeds or _PLANTED_SEEDS))

    def planted(
        self, rows: int, test_rows: int = 200_000, kind: type[Planted] = Planted, **recipe: Any
    ) -> Planted:
        rows, test_rows = (max(round(count * self.scale), FEWEST_ROWS) for count in (rows, test_rows))
        return kind(self.work / "planted", rows, test_rows, **recipe)

    @cached_property
    def spark(self) -> SparkSession:
        os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
        return SparkSession.builder.config(map={**SPARK_SETTINGS}).getOrCreate()

    @property
    def warm_up_table(self) -> Planted:
        return self.planted(_WARM_UP_ROWS)

    def read(self, table: Planted) -> DataFrame:
        return self.spark.read.parquet(*map(str, table.train_files()))

    def fit_in_spark(self, table: Planted, learner: str = "compact", **options: Any) -> SparkFit:
        """Timed from Parquet, binning included, in a warm JVM. Suites that ask for the same fit share it."""
        if not self._fits:
            # With nothing counted on the driver, the executors load their kernels too.
            make_learner("compact", collect_limit_mb=0).fit(self.read(self.warm_up_table))
        key = table, learner, frozenset(options.items())
        if key not in self._fits:
            frame = self.read(table)
            model, seconds = timed(lambda: make_learner(learner, **options).fit(frame))
            assert model.training is not None
            self._fits[key] = SparkFit(model, model.training, seconds)
        return self._fits[key]
