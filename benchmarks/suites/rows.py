"""CompactRules on 50 million planted rows against 5 million, with 4 GB for Spark."""

import resource
import sys

from benchmarks.growth import judge_growth
from benchmarks.report import Verdicts, under
from benchmarks.run import Run

_PEAK_UNIT_BYTES = 1 if sys.platform == "darwin" else 1024


def measure(run: Run) -> None:
    verdicts, tables = Verdicts(), map(run.planted, (5_000_000, 50_000_000))
    judge_growth(run, verdicts, "rows", {table.rows: table for table in tables})
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * _PEAK_UNIT_BYTES
    verdicts.judge("Peak memory of the driver's Python, GB", peak / 1e9, under(2))
