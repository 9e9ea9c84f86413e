"""Every other feature at a small and a large size, through pandas, Spark and the command."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd
from pyspark.sql import SparkSession

import sparkrules
from benchmarks.learners import LEARNERS, learner_arguments, make_learner, target_for
from benchmarks.planted import RARE_CLASS
from benchmarks.processes import command
from benchmarks.report import Table, at_most, paragraph
from benchmarks.run import Run, write_nowhere
from benchmarks.tables import LABEL
from benchmarks.timing import fastest, with_busy_cores
from sparkrules import RuleModel

Work = Iterator[tuple[str, Callable[[], object]]]
_ROWS, _RULES = (2000, 200_000), (10, 1000)
_MOST_LEARNED, _SCORED = 20, 50


@dataclass(frozen=True)
class Job:
    file: Path
    rows: int
    model: RuleModel
    """Of a fixed size, for work that grows with the rows."""
    sized_model: RuleModel
    """For work that grows with the rules."""
    folder: Path


def measure(run: Run) -> None:
    run.stop_spark()  # While a session is up, save and load go through it.
    with TemporaryDirectory(dir=run.work) as scratch:
        small, large = (_job(run, *size, Path(scratch)) for size in zip(_ROWS, _RULES, strict=True))
        paragraph(
            f"Small is {small.rows:,} planted rows, or a model of {_RULES[0]} rules. Large is {large.rows:,} "
            f"rows, or {_RULES[1]:,} rules. Learners stop at {_MOST_LEARNED} rules; scoring uses {_SCORED}."
        )
        measures = "Small, seconds", "Large, seconds", "Large, cores busy", "Growth"
        rows = Table("Interface", "Work", *measures, "Target", "Result")
        by_rows, by_rules = at_most(large.rows / small.rows), at_most(_RULES[1] / _RULES[0])
        for interface, work, target in (
            ("pandas", lambda job: _on_rows(run, job, pd.read_parquet(job.file)), by_rows),
            ("Python", _on_rules, by_rules),
            ("Python", lambda job: _storing(job, None), by_rules),
            ("Spark", lambda job: _on_rows(run, job, run.spark.read.parquet(str(job.file))), by_rows),
            ("Spark", lambda job: _storing(job, run.spark), by_rules),
            ("command", partial(_commands_on_rows, run), by_rows),
            ("command", _commands_on_rules, by_rules),
        ):
            for (name, on_small), (_, on_large) in zip(work(small), work(large), strict=True):
                if interface != "command":
                    on_small()  # Imports and compiling are no part of the job.
                _, few = fastest(on_small)
                (_, many), cores = with_busy_cores(partial(fastest, on_large))
                rows.row(interface, name, few, many, cores, *target.cells(many / few))


def _job(run: Run, rows: int, rules: int, scratch: Path) -> Job:
    table = run.planted(rows, rules=_SCORED)
    (file,), planted = table.train_files(), table.model()
    counted = run.planted(_ROWS[0], rules=_SCORED).split().train
    repeated = tuple(replace(rule, id="") for rule in islice(cycle(planted.rules), rules))
    model, sized_model = planted.recount(counted), replace(planted, rules=repeated).recount(counted)
    job = Job(file, table.rows, model, sized_model, scratch / str(rules))
    model.save(job.folder / "model")
    sized_model.save(job.folder / "sized")
    return job


def _on_rows(run: Run, job: Job, frame: Any) -> Work:
    for name in run.chosen_learners(LEARNERS):
        yield (
            f"fit {name}",
            partial(make_learner(name, max_rules=_MOST_LEARNED, **target_for(name, RARE_CLASS)).fit, frame),
        )
    yield "count_literals", lambda: _finish(sparkrules.count_literals(frame, label=LABEL, progress=False))
    yield "transform", lambda: _finish(job.model.transform(frame))
    yield "evaluate", lambda: job.model.evaluate(frame).accuracy


def _on_rules(job: Job) -> Work:
    model = job.sized_model
    yield "print", partial(str, model)
    yield "parse", partial(RuleModel.parse, str(model))
    yield "to_sql", model.to_sql
    yield "report", model.evaluate(pd.read_parquet(job.file).head(_ROWS[0])).to_html


def _storing(job: Job, spark: SparkSession | None) -> Work:
    folder = job.folder / "saved"
    yield "save", partial(job.sized_model.save, folder, overwrite=True, spark=spark)
    yield "load", partial(RuleModel.load, folder, spark=spark)


def _commands_on_rows(run: Run, job: Job) -> Work:
    model, learned = ("--model", job.folder / "model"), ("--model", job.folder / "learned")
    training = *learned, "--label", LABEL, "--max-rules", _MOST_LEARNED, "--overwrite"
    for name in run.chosen_learners(LEARNERS):
        yield (
            f"train {name}",
            partial(
                command,
                "train",
                job.file,
                *training,
                *learner_arguments(name, **target_for(name, RARE_CLASS)),
            ),
        )
    for name, *options in (
        ("predict", *model, "--output", job.folder / "scores.parquet", "--overwrite"),
        ("evaluate", *model, "--report", job.folder / "report.html"),
    ):
        yield name, partial(command, name, job.file, *options)


def _commands_on_rules(job: Job) -> Work:
    for form in ("text", "sql"):
        yield f"show as {form}", partial(command, "show", "--model", job.folder / "sized", "--format", form)


def _finish(frame: Any) -> None:
    if not isinstance(frame, pd.DataFrame):
        write_nowhere(frame)
