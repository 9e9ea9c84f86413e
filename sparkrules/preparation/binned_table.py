"""A user's table made ready for a learner."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pyarrow as pa

from sparkrules.binning.anchors import Resolution
from sparkrules.binning.binning import Binning
from sparkrules.counting.rows import Rows
from sparkrules.counting.spark.jobs import SparkJobs
from sparkrules.model.rules import OPS
from sparkrules.options import Options
from sparkrules.preparation.arrow_source import ArrowSource
from sparkrules.preparation.bin_finding import (
    Source,
    find_bins,
    free_text_notes,
    sample_for_bins,
    with_long_texts,
)
from sparkrules.preparation.columns import Columns, choose_columns
from sparkrules.preparation.leaks import leak_notes
from sparkrules.preparation.long_texts import digested, texts_among
from sparkrules.preparation.tally import Tally
from sparkrules.progress import Progress
from sparkrules.tables.frames import arrow_columns, is_spark, spark_types
from sparkrules.tables.types import type_of_arrow

SHARE_TOLERANCE = 1e-12
"""So that 7 of 100 rows are a share of 0.07, which floating point denies."""


@dataclass(frozen=True)
class BinnedTable:
    """Counts from `rows` are integers in fixed point. Divided by `unit`, they are rows of evidence."""

    options: Options
    binning: Binning
    rows: Rows
    tally: Tally
    target: int | None
    notes: list[str]
    """For the user; a learner may add to them."""
    jobs: SparkJobs
    progress: Progress

    @cached_property
    def totals(self) -> np.ndarray:
        """The weight of each class."""
        return (
            self.tally.rows
            if self.tally.scale == 1 and self.options.weight is None
            else self.rows.count_rules(()).decided[0]
        )

    @cached_property
    def unit(self) -> float:
        return evidence_unit(self.totals, self.tally.rows, self.target)

    @cached_property
    def min_weight(self) -> float:
        """`min_coverage` as a count."""
        least, total = self.options.min_coverage or 0, float(self.totals.sum())
        share = least if least < 1 else least / int(self.tally.rows.sum())
        return share * total * (1 - SHARE_TOLERANCE)


def evidence_unit(weights: np.ndarray, rows: np.ndarray, target: int | None) -> float:
    """The weight that is one piece of evidence, given both by class.

    All but the heaviest class are together worth as many pieces as all but the commonest have rows. So
    neither the scale of the weights nor a heavy class makes evidence out of nothing.
    """
    if target is not None:
        weights, rows = (np.array([by[target], np.delete(by, target).sum()]) for by in (weights, rows))
    lighter, rarer = (np.sort(by)[:-1].sum() for by in (weights, rows))
    return float(lighter / rarer if rarer else weights.sum() / rows.sum())


@contextmanager
def binned_table(frame: Any, options: Options, resolution: Resolution, merged: bool) -> Iterator[BinnedTable]:
    """`merged` brings copies of a row together, as splits need. Leaves nothing behind in Spark."""
    columns = choose_columns(frame, options)
    progress = Progress(options.progress)
    with closing(SparkJobs(options.collect_limit_mb, options.scratch_dir, progress)) as jobs:
        progress.stage("reading the classes")
        source = _open(frame, columns, jobs)
        tally = source.tally
        target = None if options.target is None else tally.position(options.target, "target")

        progress.stage("finding bins")
        sample = sample_for_bins(source, len(columns.features), options.seed)
        categorical = {*options.categorical, *_declared_categorical(frame)}
        ops = OPS if options.ops is None else options.ops
        binning = with_long_texts(find_bins(sample, len(tally.rows), categorical, ops, resolution), source)
        encoded_sample = sample.encode(binning, tally.scale, threads=True)
        notes = [*tally.notes, *free_text_notes(binning), *leak_notes(binning, encoded_sample)]

        progress.stage(f"binning {tally.rows.sum():,} rows")
        rows = source.encode(binning, merged, encoded_sample if sample.is_whole else None)
        yield BinnedTable(options, binning, rows, tally, target, notes, jobs, progress)


def _open(frame: Any, columns: Columns, jobs: SparkJobs) -> Source:
    if is_spark(frame):
        from sparkrules.preparation.spark_source import SparkSource

        columns.check_types(spark_types(frame))
        return SparkSource(frame, columns, jobs).on_driver_if_small()
    arrays = arrow_columns(frame, columns.all)
    columns.check_types({name: type_of_arrow(values.type) for name, values in arrays.items()})
    short = {name: digested(arrays[name]) for name in columns.features}
    return ArrowSource(arrays | short, columns, partial(_long_texts, arrays))


def _long_texts(
    arrays: Mapping[str, pa.Array], digests: Mapping[str, Collection[str]]
) -> dict[str, pa.Array]:
    return {name: texts_among(arrays[name], wanted) for name, wanted in digests.items()}


def _declared_categorical(frame: Any) -> list[str]:
    """pandas columns whose dtype says that their values have no order."""
    if is_spark(frame):
        return []
    return [
        str(name) for name, dtype in frame.dtypes.items() if dtype.name == "category" and not dtype.ordered
    ]
