"""CompactRules in Spark on 20 and 60 planted rules, at 1 and 10 million rows."""

from itertools import product

from benchmarks.planted import TRUTH
from benchmarks.report import Verdicts, at_most, under
from benchmarks.run import Run
from benchmarks.tables import LABEL

_MILLION = 1_000_000


def measure(run: Run) -> None:
    verdicts = Verdicts()
    for seed, rules, rows in product(run.planted_seeds, (20, 60), (_MILLION, 10 * _MILLION)):
        table = run.planted(rows, seed=seed, rules=rules)
        model, training, seconds = run.fit_in_spark(table)
        scored, size = table.held_out(model), table.model().size
        ceiling, accuracy = (100 * (scored[name] == scored[LABEL]).mean() for name in (TRUTH, "prediction"))

        case = f"Seed {seed}, {rules} rules, {table.rows:,} rows"
        verdicts.judge(f"{case}: seconds", seconds)
        verdicts.judge(f"{case}: points under the ceiling, {ceiling:.2f}%", ceiling - accuracy, at_most(0.05))
        verdicts.judge(f"{case}: size {model.size} / planted {size}", model.size / size, at_most(1.2))
        verdicts.judge(f"{case}: Spark passes", training.spark_passes, at_most(20))
        verdicts.judge(
            f"{case}: rows fetched", training.rows_fetched, under(table.rows) if rows > _MILLION else None
        )
