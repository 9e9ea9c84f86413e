"""Fitting and scoring 10 million planted rows from Parquet, against MLlib's tree and a bare scan."""

from collections.abc import Callable
from functools import partial

from pyspark.sql import DataFrame

from benchmarks.peers.mllib import fit_tree
from benchmarks.report import Verdicts, at_least, at_most, paragraph
from benchmarks.run import Run, write_nowhere
from benchmarks.timing import fastest, timed

_ROWS = 10_000_000
_SCORED_RULES = 50


def measure(run: Run) -> None:
    paragraph(
        f"One warm JVM. Scoring uses {_SCORED_RULES} planted rules, and writes every input column and every "
        "output to `noop`: for MLlib, the prediction and the probability."
    )
    table, verdicts = run.planted(_ROWS), Verdicts()
    frame, small = run.read(table), run.read(run.warm_up_table)
    ours = run.fit_in_spark(table).seconds
    verdicts.judge("CompactRules: seconds", ours)
    fit_tree(small)
    tree, theirs = timed(lambda: fit_tree(frame))
    verdicts.judge("MLlib's tree with its indexers: seconds", theirs)
    verdicts.judge("CompactRules, times faster than MLlib", theirs / ours, at_least(3))

    def seconds(name: str, work: Callable[[DataFrame], object]) -> float:
        work(small)
        _, taken = fastest(partial(work, frame))
        verdicts.judge(f"{name}: seconds", taken)
        return taken

    model = run.planted(_ROWS, rules=_SCORED_RULES).model().recount(small)
    outputs = [*frame.columns, "prediction", "probability"]
    scan = seconds("Scan", write_nowhere)
    pipeline = seconds("MLlib's pipeline", lambda rows: write_nowhere(tree.transform(rows).select(outputs)))
    transform = seconds("transform", lambda rows: write_nowhere(model.transform(rows)))
    evaluate = seconds("evaluate", lambda rows: model.evaluate(rows).accuracy)
    verdicts.judge("transform, times faster than MLlib's pipeline", pipeline / transform, at_least(2))
    verdicts.judge("transform / scan", transform / scan, at_most(1.5))
    verdicts.judge("evaluate / transform", evaluate / transform, at_most(2))
