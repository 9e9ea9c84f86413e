"""One counting pass over 10 million cached, binned rows of 30 columns, against explode and groupBy."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame, Row
from pyspark.sql import functions as F

from benchmarks.report import Verdicts, at_least, at_most
from benchmarks.run import Run
from benchmarks.tables import FEWEST_ROWS, LABEL
from benchmarks.timing import fastest
from sparkrules.binning.edges import Resolution
from sparkrules.engine.statistics.histograms import Histograms
from sparkrules.frames.arrow.arrays import standardize
from sparkrules.frames.spark.mapping import Batches, map_batches
from sparkrules.options import Options
from sparkrules.preparation.binned_table import BinnedTable, binned_table


def measure(run: Run) -> None:
    frame, verdicts = run.read(run.planted(10_000_000)), Verdicts()
    ours, counts, binned = _counting_pass(frame)
    verdicts.evaluator("Counting pass: seconds", ours)
    try:
        binned.cache().count()
        _explode(binned.limit(FEWEST_ROWS))
        groups, tuned = fastest(lambda: _explode(binned))
        _explode_by_name(binned.limit(FEWEST_ROWS))
        _, plain = fastest(lambda: _explode_by_name(binned))
    finally:
        binned.unpersist()
    expected = np.zeros_like(counts)
    for place, label, count in groups:
        expected[place, label] = count
    verdicts.evaluator("Counts that differ", int((counts != expected).sum()), at_most(0))
    for keys, seconds in (("column name, bin and class", plain), ("one bin number and class", tuned)):
        verdicts.evaluator(f"explode and groupBy on {keys}: seconds", seconds)
        verdicts.evaluator("Times faster than that", seconds / ours, at_least(20))
    verdicts.evaluator(
        "The same pass over a tiny table: seconds", _counting_pass(run.read(run.planted(1000)))[0]
    )


def _counting_pass(frame: DataFrame) -> tuple[float, np.ndarray, DataFrame]:
    """Its time, its counts by bin and class, and the same rows with a column of bins for each feature."""
    options = Options(label=LABEL, collect_limit_mb=0, progress=False)
    with binned_table(frame, options, Resolution(), merged=False) as table:
        table.rows.aggregate(Histograms())  # Fills the cache.
        counts, seconds = fastest(table.rows.count_literals)
        return seconds, counts[0], _binned_columns(frame, table)


def _binned_columns(frame: DataFrame, table: BinnedTable) -> DataFrame:
    binning, classes = table.binning, table.class_sizes.classes
    names = [*(column.name for column in binning.columns), LABEL]
    starts = np.append(binning.layout.offsets[:-1], 0).astype(np.int32)

    def encode(batches: Batches) -> Batches:
        for batch in batches:
            columns = {name: standardize(batch[name]) for name in names}
            codes = binning.encode(columns, pc.index_in(columns[LABEL], classes).to_numpy())
            yield pa.record_batch(list(np.ascontiguousarray((codes + starts).T)), names)

    return map_batches(frame, encode, ", ".join(f"`{name}` int" for name in names))


def _explode(binned: DataFrame) -> list[Row]:
    bins = F.explode(F.array(*binned.drop(LABEL).columns)).alias("bin")
    return binned.select(bins, LABEL).groupBy("bin", LABEL).count().collect()


def _explode_by_name(binned: DataFrame) -> list[Row]:
    pairs = [
        F.struct(F.lit(name).alias("column"), F.col(name).alias("bin")) for name in binned.drop(LABEL).columns
    ]
    return binned.select(F.inline(F.array(*pairs)), LABEL).groupBy("column", "bin", LABEL).count().collect()
