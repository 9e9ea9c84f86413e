"""`sparkrules predict`"""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click

from sparkrules.command.models import MODEL_HELP, needs_of, open_model
from sparkrules.command.options.kinds import Names, Pairs, keep_one
from sparkrules.command.options.shared import input_options, run_options, take_cluster, take_source
from sparkrules.command.paths import format_named
from sparkrules.command.session import spark_session
from sparkrules.command.writing.overlap import folders_of, refuse_overlap, refuse_same_table

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

    from sparkrules.command.writing.destinations import Destination
    from sparkrules.model.rule_model import RuleModel


@click.command()
@click.option("--model", required=True, metavar="DIR", help=MODEL_HELP)
@click.option("--output", metavar="PATH", help="Where to write the scored rows.")
@click.option("--output-table", metavar="NAME", help="A catalog table to write, in place of --output.")
@click.option("--output-format", metavar="NAME", help="Default: what the name tells, or parquet.")
@click.option("--write-option", cls=Pairs, metavar="KEY=VALUE", help="An option for Spark's writer.")
@click.option("--overwrite/--no-overwrite", help="Replace earlier output, where that is safe.")
@click.option("--keep", cls=Names, help="The input's columns to write beside the scores. Default: all.")
@click.option("--prefix", default="", help="Put before the names of the added columns.")
@click.option("--all-classes/--no-all-classes", help="Add a probability for each class.")
@click.option("--explain/--no-explain", help="Add the deciding rule in words.")
@click.option("--all-rules/--no-all-rules", help="Add the ids of all rules that a row meets.")
@input_options
@run_options
def predict(model: str, keep: tuple[str, ...] | None, **options: Any) -> None:
    """Score a table: add prediction, probability and rule."""
    cluster, source = take_cluster(options), take_source(options)
    keep_one(options, "output", "output_table")
    output, table = options["output"], options["output_table"]
    if output:
        refuse_overlap(output, "input", [source.input])
        refuse_overlap(output, "model", [model])
    with spark_session(cluster, source, writes_table=bool(table)) as spark:
        from sparkrules.command.reading.tables import read
        from sparkrules.command.writing.destinations import write

        if table:
            refuse_same_table(spark, table, source)
        destination = _destination(spark, options)
        destination.check()
        rules = open_model(model, spark)
        # The label plays no part in scoring, so whatever stands in its column is only copied.
        rows = read(spark, source, replace(needs_of(rules), optional=(), copied=keep))
        if output and source.table:
            refuse_overlap(output, "input", folders_of(rows))
        write(_score(rules, rows, keep, options), destination)


def _destination(spark: SparkSession, options: dict[str, Any]) -> Destination:
    from sparkrules.command.writing.destinations import Table, files_at

    how = (format_named(options["output_format"]), options["write_option"], options["overwrite"])
    if options["output"]:
        return files_at(spark, options["output"], *how)
    return Table(spark, options["output_table"], *how)


def _score(
    model: RuleModel, rows: DataFrame, keep: tuple[str, ...] | None, options: dict[str, Any]
) -> DataFrame:
    from sparkrules.model.scoring.outputs import score
    from sparkrules.tables.frames import spark_column

    if keep is not None:
        rows = rows.drop(*set(rows.columns).difference(keep, model.columns))
    extras = {name: options[name] for name in ("all_classes", "explain", "all_rules")}
    scored = score(model, rows, options["prefix"], **extras)
    if keep is None:
        return scored
    return scored.select(*map(spark_column, (*keep, *scored.columns[len(rows.columns) :])))
