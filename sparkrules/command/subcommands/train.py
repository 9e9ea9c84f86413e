"""`sparkrules train`"""

from __future__ import annotations

import logging
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from itertools import chain
from typing import TYPE_CHECKING, Any

import click

import sparkrules
from sparkrules.command.models import class_value, needs_of, open_model
from sparkrules.command.options.kinds import Choice
from sparkrules.command.options.learners import chosen_options, learner_options
from sparkrules.command.options.shared import input_options, run_options, take_cluster, take_source
from sparkrules.command.session import spark_session
from sparkrules.core.errors import InputError
from sparkrules.io.reading.request import Needs
from sparkrules.io.writing.overlap import refuse_overlap
from sparkrules.options import ALGORITHMS, LEARNERS

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

log = logging.getLogger(__name__)


@click.command()
@click.option("--model", required=True, metavar="DIR", help="Where to save the model.")
@click.option("--overwrite/--no-overwrite", help="Save it as the newest version of a model that is there.")
@click.option("--algorithm", type=Choice(list(ALGORITHMS)), default="compact", help="Default: compact.")
@learner_options
@input_options
@run_options
def train(model: str, overwrite: bool, algorithm: str, **options: Any) -> None:
    """Learn rules from a table, print them and save them."""
    cluster, source = take_cluster(options), take_source(options)
    chosen = chosen_options(algorithm, options)
    if "label" not in chosen:
        raise InputError("Give --label, the column to predict.")
    start_from = chosen.pop("start_from", None)
    ALGORITHMS[algorithm](**chosen)  # Refuses a bad option before Spark starts.
    refuse_overlap(model, "input", [source.input])
    learner = _import_meanwhile(algorithm)
    with spark_session(cluster, source) as spark:
        from sparkrules.api.rule_model import RuleModel
        from sparkrules.io.reading.tables import read

        RuleModel.check_save(model, overwrite, spark)
        if start_from:
            chosen["start_from"] = open_model(start_from, spark)
        rows = read(spark, source, _needs(chosen))
        learned = learner.result()(**_with_typed_classes(chosen, rows)).fit(rows)
        learned = replace(learned, training=replace(learned.training, source=str(source)))
        for line in (*learned.training.trace, learned.training):
            log.info("%s", line)
        # Printed first, so that a long fit is not lost to a failure of the storage.
        print(learned)
        learned.save(model, overwrite, spark)
        log.info("Saved the model in %s.", model)


def _import_meanwhile(algorithm: str) -> Future[Any]:
    """Importing numba and pandas takes a second or two, which can pass while the JVM starts."""
    pool = ThreadPoolExecutor(1)
    learner = pool.submit(getattr, sparkrules, LEARNERS[algorithm])
    pool.shutdown(wait=False)
    return learner


def _needs(chosen: dict[str, Any]) -> Needs:
    kept = needs_of(chosen.get("start_from"))
    single = (chosen[role] for role in ("label", "weight", "group") if role in chosen)
    by_column = (chosen[name] for name in ("monotone", "codes", "ops") if isinstance(chosen.get(name), dict))
    named = [*chosen.get("features", ()), *chosen.get("categorical", ()), *chain(*by_column)]
    return replace(
        kept,
        required=(*single, *named, *kept.required),
        ignored=chosen.get("exclude", ()),
        label=chosen["label"],
        uses_others="features" not in chosen,
    )


def _with_typed_classes(chosen: dict[str, Any], rows: DataFrame) -> dict[str, Any]:
    from sparkrules.frames.spark.schema import spark_types

    label_type, typed = spark_types(rows)[chosen["label"]], dict(chosen)
    if "target" in chosen:
        typed["target"] = class_value(chosen["target"], label_type, "--target")
    if isinstance(weights := chosen.get("class_weight"), dict):
        typed["class_weight"] = {class_value(c, label_type, "--class-weight"): w for c, w in weights.items()}
    return typed
