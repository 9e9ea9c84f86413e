"""`sparkrules edit`"""

from __future__ import annotations

import logging
from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click

from sparkrules.command.models import class_value, needs_of, open_model, session_for_models
from sparkrules.command.options.kinds import Choice, Names
from sparkrules.command.options.shared import input_options, run_options, take_cluster, take_source
from sparkrules.command.session import spark_session
from sparkrules.core.errors import InputError
from sparkrules.io.writing.overlap import refuse_overlap

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

    from sparkrules.api.rule_model import RuleModel
    from sparkrules.io.reading.request import Source

log = logging.getLogger(__name__)

_CUT = ("max_alert_rate", "min_precision", "alert_cost", "value")


@click.command()
@click.option(
    "--rules", metavar="FILE", help="A text file of rules, or a saved model. Default: --model itself."
)
@click.option("--model", required=True, metavar="DIR", help="Where to save the result.")
@click.option("--overwrite/--no-overwrite", help="Save it as the newest version of a model that is there.")
@click.option("--weight", metavar="COLUMN", help="A column of INPUT that weights the recount.")
@click.option(
    "--reorder", metavar="MEASURE", help="Put the best rule first by a measure, or group by `class`."
)
@click.option("--class-order", cls=Names, help="Group the rules by class, in this order.")
@click.option(
    "--conflicts",
    type=Choice(["first", "vote", "weighted", "counts"]),
    help="How a row that meets several rules is decided.",
)
@click.option("--vote-measure", metavar="MEASURE", help="The weights of a weighted vote. Default: laplace.")
@click.option("--max-alert-rate", type=float, metavar="SHARE", help="Cut: flag at most this share of INPUT.")
@click.option(
    "--min-precision", type=float, metavar="SHARE", help="Cut: flag as much as keeps this precision."
)
@click.option("--alert-cost", type=float, metavar="COST", help="Cut: for the best net saving at this cost.")
@click.option("--value", metavar="COLUMN", help="What catching each positive is worth, for --alert-cost.")
@input_options
@run_options
def edit(rules: str | None, model: str, overwrite: bool, weight: str | None, **options: Any) -> None:
    """Save edited or written rules as a model, recounted on INPUT, or set a model's cut on INPUT."""
    cluster, source = take_cluster(options), take_source(options, required=False)
    origin, recounts = rules or model, bool(source.name)
    cut = {name: options[name] for name in _CUT if options[name] is not None}
    if cut and not recounts:
        raise InputError("A cut is set on rows, so it needs INPUT or --table.")
    if not recounts and (weight or source.where):
        raise InputError("--weight and --where are for recounting, so they need INPUT or --table.")
    if options["vote_measure"] and not options["conflicts"]:
        raise InputError("--vote-measure goes with --conflicts weighted.")
    refuse_overlap(model, "input", [source.input])
    session = spark_session(cluster, source) if recounts else session_for_models(cluster, origin, model)
    with session as spark:
        edited = open_model(origin, spark)
        edited.check_save(model, overwrite, spark)
        if spark is not None and recounts:
            rows = _rows(spark, source, edited, (weight, options["value"]))
            edited = open_model(origin, spark, schema=rows)
            # Rows that only set the cut leave the scores as they are, and may lack the label.
            edited = edited if cut and edited.is_counted else edited.recount(rows, weight)
        rearranged = _rearranged(edited, options)
        if recounts and rearranged != edited:
            # The new order needed the counts, and has changed which rule decides each row.
            rearranged = rearranged.recount(rows, weight)
        if cut:
            rearranged = rearranged.with_threshold(rows, weight=weight, **cut)
        rearranged.save(model, overwrite, spark)
    print(rearranged)
    log.info("Saved the model in %s.", model)


def _rows(spark: SparkSession, source: Source, model: RuleModel, amounts: Iterable[str | None]) -> DataFrame:
    from sparkrules.io.reading.tables import read

    needs = needs_of(model)
    # Not required here, so that it is the parser that names a misspelt column, with its line.
    tested = (*needs.required, *needs.optional)
    return read(spark, source, replace(needs, required=tuple(filter(None, amounts)), optional=tested))


def _rearranged(model: RuleModel, options: dict[str, Any]) -> RuleModel:
    if options["reorder"]:
        model = model.reorder(options["reorder"])
    if options["class_order"]:
        model = model.reorder(
            [class_value(c, model.label_type, "--class-order") for c in options["class_order"]]
        )
    if options["conflicts"]:
        model = model.with_conflicts(options["conflicts"], options["vote_measure"])
    return model
