"""A user's table made ready for a learner."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from sparkrules.binning.binning import Binning
from sparkrules.binning.edges import Resolution
from sparkrules.core.progress import Progress
from sparkrules.core.values import SHARE_TOLERANCE
from sparkrules.engine.rows import Rows
from sparkrules.engine.spark.jobs import SparkJobs
from sparkrules.engine.statistics.coverage import class_totals
from sparkrules.frames import open_frame
from sparkrules.options import Options
from sparkrules.preparation.bin_finding import find_bins, free_text_notes, sample_for_bins, with_long_texts
from sparkrules.preparation.class_sizes import ClassSizes
from sparkrules.preparation.columns import choose_columns
from sparkrules.preparation.features.plan import FeaturePlan
from sparkrules.preparation.leaks import leak_notes
from sparkrules.preparation.training_rows import TrainingRows


@dataclass(frozen=True)
class BinnedTable:
    """Counts from `rows` are integers in fixed point. Divided by `unit`, they are effective rows."""

    options: Options
    binning: Binning
    rows: Rows
    class_sizes: ClassSizes
    target: int | None
    notes: list[str]
    """For the user; a learner may add to them."""
    jobs: SparkJobs
    progress: Progress

    @property
    def positive(self) -> int | None:
        """The target, or else the rarer of two classes."""
        rows = self.class_sizes.rows
        return int(rows[1] <= rows[0]) if self.target is None and len(rows) == 2 else self.target

    @cached_property
    def totals(self) -> np.ndarray:
        """The weight of each class."""
        return (
            self.class_sizes.rows
            if self.class_sizes.scale == 1 and self.options.weight is None
            else class_totals(self.rows)
        )

    @cached_property
    def unit(self) -> float:
        return effective_unit(self.totals, self.class_sizes.rows, self.target)

    @cached_property
    def min_weight(self) -> float:
        """`min_coverage` as a count."""
        least, total = self.options.min_coverage or 0, float(self.totals.sum())
        share = least if least < 1 else least / int(self.class_sizes.rows.sum())
        return share * total * (1 - SHARE_TOLERANCE)


def effective_unit(weights: np.ndarray, rows: np.ndarray, target: int | None) -> float:
    """The weight that is one effective row, given both by class.

    All but the heaviest class are together worth as many pieces as all but the commonest have rows. So
    neither the scale of the weights nor a heavy class adds to the effective sample size.
    """
    if target is not None:
        weights, rows = (np.array([by[target], np.delete(by, target).sum()]) for by in (weights, rows))
    lighter, rarer = (np.sort(by)[:-1].sum() for by in (weights, rows))
    return float(lighter / rarer if rarer else weights.sum() / rows.sum())


@contextmanager
def binned_table(df: Any, options: Options, resolution: Resolution, merged: bool) -> Iterator[BinnedTable]:
    """`merged` brings duplicates of a row together, as splits need. Leaves nothing behind in Spark."""
    frame = open_frame(df)
    columns = choose_columns(frame, options)
    progress = Progress(options.progress)
    with closing(SparkJobs(options.collect_limit_mb, options.scratch_dir, progress)) as jobs:
        progress.stage("reading the classes")
        source = TrainingRows(frame, columns, jobs)
        class_sizes = source.class_sizes
        target = None if options.target is None else class_sizes.position(options.target, "target")

        progress.stage("finding bins")
        sample = sample_for_bins(source, len(columns.features), options.seed)
        plan = FeaturePlan(frame, sample, options, target)
        binning = find_bins(sample, plan.features, len(class_sizes.rows), resolution, options.zone)
        binning = with_long_texts(binning, source)
        encoded_sample = sample.encode(binning, class_sizes.scale, threads=True)
        notes = [*class_sizes.notes, *columns.notes, *plan.notes, *free_text_notes(binning)]
        notes += dict.fromkeys(leak_notes(binning, encoded_sample))

        progress.stage(f"binning {class_sizes.rows.sum():,} rows")
        rows = source.encode(binning, merged, encoded_sample if sample.is_whole else None)
        yield BinnedTable(options, binning, rows, class_sizes, target, notes, jobs, progress)
