"""Spark passes of Ripper(max_rules=30) on 10 million planted rows, with a tenth of them fit to collect."""

from benchmarks.report import Verdicts, at_most, paragraph
from benchmarks.run import Run
from sparkrules.learners.ripper.growing import GROWING

_CODE_BYTES = 2
"""The table is measured by its codes alone, though the limit also counts each row's number of copies."""


def measure(run: Run) -> None:
    paragraph("Rules grown are new rules, and the replacements and revisions of the optimisation rounds.")
    table, verdicts = run.planted(10_000_000), Verdicts()
    limit_mb = table.rows * _CODE_BYTES * (table.columns + 1) / 10 / 2**20
    model, training, seconds = run.fit_in_spark(
        table, "ripper", max_rules=30, collect_limit_mb=limit_mb, trace=True
    )
    grown = training.trace.count(GROWING)
    verdicts.judge("Collect limit, MB", limit_mb)
    verdicts.judge("Seconds", seconds)
    verdicts.judge("Rows fetched", training.rows_fetched)
    verdicts.judge("Rules kept", len(model.rules))
    verdicts.judge("Rules grown", grown)
    verdicts.judge("Spark passes", training.spark_passes)
    verdicts.judge("Spark passes per rule grown", training.spark_passes / grown, at_most(3))
