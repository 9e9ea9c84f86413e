"""CompactRules in Spark on a planted class of 0.3% of 10 million rows, with 2 million test rows."""

from sklearn.metrics import f1_score, precision_recall_fscore_support

from benchmarks.planted import RARE_CLASS, TRUTH, Planted
from benchmarks.report import Verdicts, at_least, at_most
from benchmarks.run import Run, SparkFit
from benchmarks.tables import LABEL

# The planted rules' own precision is 0.8.
_FLOORS = (0.2, 0.75)


def measure(run: Run) -> None:
    table, verdicts = run.planted(10_000_000, test_rows=2_000_000, rare=True), Verdicts()
    _judge(verdicts, table, run.fit_in_spark(table), None)
    for floor in _FLOORS:
        _judge(verdicts, table, run.fit_in_spark(table, target=RARE_CLASS, min_precision=floor), floor)


def _judge(verdicts: Verdicts, table: Planted, fit: SparkFit, floor: float | None) -> None:
    flagged = table.held_out(fit.model) == RARE_CLASS
    precision, recall, f1, _ = precision_recall_fscore_support(
        flagged[LABEL], flagged["prediction"], average="binary", zero_division=0
    )
    case = "Defaults" if floor is None else f"min_precision={floor}"
    if floor is None:
        planted = f1_score(flagged[LABEL], flagged[TRUTH])
        verdicts.judge(f"{case}: F1 under the planted rules' {planted:.4f}", planted - f1, at_most(0.01))
    verdicts.judge(
        f"{case}: held-out precision", precision, at_least(round(floor - 0.02, 2)) if floor else None
    )
    verdicts.judge(f"{case}: held-out recall", recall)
    verdicts.judge(f"{case}: size (planted {table.model().size})", fit.model.size)
    verdicts.judge(f"{case}: seconds", fit.seconds)
    verdicts.judge(f"{case}: Spark passes", fit.training.spark_passes, at_most(20))
    verdicts.judge(f"{case}: rows fetched", fit.training.rows_fetched)
