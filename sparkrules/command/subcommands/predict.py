"""`sparkrules predict`"""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click

from sparkrules.command.models import MODEL_HELP, needs_of, open_model
from sparkrules.command.options.kinds import Names, Pairs, keep_one
from sparkrules.command.options.shared import input_options, run_options, take_cluster, take_source
from sparkrules.command.session import spark_session
from sparkrules.core.errors import InputError
from sparkrules.io.paths import foreign_ending, format_named
from sparkrules.io.reading.request import AS_WRITTEN, folded
from sparkrules.io.writing.overlap import places_read, refuse_overlap, refuse_same_table

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

    from sparkrules.api.rule_model import RuleModel
    from sparkrules.io.writing.destinations import Destination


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
        if not options["output_format"] and (ending := foreign_ending(output)):
            raise InputError(
                f"Scores cannot be written as {ending}. End the name in .csv, .tsv, .jsonl, .parquet or .orc "
                "or, for a folder of this name, give --output-format."
            )
    with spark_session(cluster, source, writes_table=bool(table)) as spark:
        from sparkrules.io.reading.tables import read
        from sparkrules.io.writing.destinations import write

        destination = _destination(spark, options)
        destination.check()
        rules = open_model(model, spark)
        # The label plays no part in scoring, so whatever stands in its column is only copied.
        written_as = destination.format or "table"
        rows = read(
            spark,
            source,
            replace(needs_of(rules), optional=(), label=None, copied=keep, written_as=written_as),
        )
        if table:
            refuse_same_table(table, rows, source.input)
        elif source.table:
            refuse_overlap(output, "input", places_read(rows))
        write(_score(rules, rows, keep, options), destination)


def _destination(spark: SparkSession, options: dict[str, Any]) -> Destination:
    from sparkrules.io.writing.destinations import Table, files_at

    how = (format_named(options["output_format"]), options["write_option"], options["overwrite"])
    if options["output"]:
        return files_at(spark, options["output"], *how)
    return Table(spark, options["output_table"], *how)


def _score(
    model: RuleModel, rows: DataFrame, keep: tuple[str, ...] | None, options: dict[str, Any]
) -> DataFrame:
    from sparkrules.frames.spark.schema import spark_column
    from sparkrules.scoring import score

    originals = {AS_WRITTEN + name for name in rows.columns}.intersection(rows.columns)
    names = [name for name in rows.columns if name not in originals] if keep is None else keep
    rows = rows.drop(*set(rows.columns).difference(names, model.columns, originals))
    extras = {name: options[name] for name in ("all_classes", "explain", "all_rules")}
    scored = score(model, rows, options["prefix"], **extras)
    if keep is None and not originals:
        return scored
    by_name = {folded(name.removeprefix(AS_WRITTEN)): name for name in originals}
    copies = (spark_column(by_name.get(folded(name), name)).alias(name) for name in names)
    return scored.select(*copies, *map(spark_column, scored.columns[len(rows.columns) :]))
