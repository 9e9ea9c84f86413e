"""CompactRules on a million planted rows: 300 columns against 30 with a rare class; 30 classes against 3."""

from benchmarks.growth import judge_growth
from benchmarks.report import Verdicts
from benchmarks.run import Run

_ROWS = 1_000_000


def measure(run: Run) -> None:
    verdicts = Verdicts()
    by_width = {columns: run.planted(_ROWS, columns=columns, rare=True) for columns in (30, 300)}
    judge_growth(run, verdicts, "columns", by_width)
    # 60 rules give each of 30 classes at least two.
    by_classes = {classes: run.planted(_ROWS, classes=classes, rules=60) for classes in (3, 30)}
    judge_growth(run, verdicts, "classes", by_classes)
