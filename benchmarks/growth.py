"""How the default learner's time in Spark grows with its table."""

from __future__ import annotations

from collections.abc import Mapping

from benchmarks.planted import Planted
from benchmarks.report import Verdicts, at_most
from benchmarks.run import Run


def judge_growth(run: Run, verdicts: Verdicts, unit: str, tables: Mapping[int, Planted]) -> None:
    """`tables` holds a small and a large table by their number of `unit`. Time may grow as much as that."""
    seconds = {}
    for count, table in tables.items():
        model, training, seconds[count] = run.fit_in_spark(table)
        found = f"{len(model.rules)} rules, {training.rows_fetched:,} rows fetched"
        verdicts.judge(f"{count:,} {unit}: seconds ({found})", seconds[count])
        verdicts.judge(f"{count:,} {unit}: Spark passes", training.spark_passes, at_most(20))
    small, large = tables
    ratio = seconds[large] / seconds[small]
    verdicts.judge(f"Time at {large:,} {unit} / at {small:,}", ratio, at_most(large / small))
