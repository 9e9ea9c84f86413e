"""The options that several commands have."""

from __future__ import annotations

from dataclasses import fields
from typing import Any

import click

from sparkrules.command.options.config import load_config
from sparkrules.command.options.kinds import Choice, NamedValues, Names, Pairs, keep_one, together
from sparkrules.command.session import Cluster
from sparkrules.core.errors import InputError, suggestion
from sparkrules.io.paths import format_named
from sparkrules.io.reading.request import Source

_TYPES = ("string", "boolean", "int", "bigint", "float", "double", "date", "timestamp", "timestamp_ntz")

input_options = together(
    click.argument("input", required=False),
    click.option("--table", metavar="NAME", help="A catalog table to read, in place of INPUT."),
    click.option("--where", metavar="SQL", help="Use only the rows that meet this condition."),
    click.option("--input-format", metavar="NAME", help="parquet, orc, json, csv or any other Spark source."),
    click.option("--read-option", cls=Pairs, metavar="KEY=VALUE", help="An option for Spark's reader."),
    click.option("--types", cls=NamedValues, metavar="COLUMN=TYPE", help="CSV, JSON: the type of a column."),
    click.option(
        "--missing", cls=Names, help="CSV, JSON: the words for no value, in place of NA and its like."
    ),
    click.option("--encoding", metavar="NAME", help="CSV, JSON: the encoding, where it is not UTF-8."),
    click.option("--decimal", type=Choice([".", ","]), help="CSV, JSON: the decimal mark."),
    click.option("--date-order", type=Choice(["dmy", "mdy"]), help="CSV, JSON: day first, or month first."),
    click.option("--date-format", metavar="FORMAT", help="CSV, JSON: the dates' spelling, such as %d/%m/%y."),
    click.option("--delimiter", metavar="CHARACTER", help="CSV: what separates the cells; `tab` for a tab."),
    click.option("--skip-rows", type=click.IntRange(0), metavar="N", help="CSV: the lines above the header."),
)

run_options = together(
    click.option(
        "--master", metavar="URL", help="The Spark master. Default: the session there is, or local."
    ),
    click.option("--remote", metavar="URL", help="A Spark Connect server."),
    click.option("--spark-conf", cls=Pairs, metavar="KEY=VALUE", help="A Spark setting."),
    click.option("--verbose", is_flag=True, help="Show Spark's log, and the stack trace of a failure."),
    click.option(
        "--config",
        metavar="FILE",
        is_eager=True,
        expose_value=False,
        callback=load_config,
        help="A YAML file with any of these options. The command line wins over it.",
    ),
)


def take_cluster(options: dict[str, Any]) -> Cluster:
    """Removes the options of `run_options`, and returns what they say."""
    keep_one(options, "master", "remote", required=False)
    cluster = Cluster(**{field.name: options.pop(field.name) for field in fields(Cluster)})
    click.get_current_context().ensure_object(dict)["verbose"] = cluster.verbose
    return cluster


def take_source(options: dict[str, Any], *, required: bool = True) -> Source:
    """Removes the options of `input_options`, and returns what they say."""
    # A source such as JDBC has no path: its reader's options say what to read.
    keep_one(options, "input", "table", required=required and not options["read_option"])
    given = {field.name: options.pop(field.name) for field in fields(Source)}
    given["input_format"] = format_named(given["input_format"])
    if given["delimiter"] in ("tab", "\\t"):
        given["delimiter"] = "\t"
    source = Source(**given)
    _check(source)
    return source


def _check(source: Source) -> None:
    from sparkrules.core.types import is_plain
    from sparkrules.io.fields.dates import is_readable

    if source.delimiter is not None and (len(source.delimiter) != 1 or source.delimiter in '"\r\n'):
        raise InputError(f"--delimiter takes one character, or `tab`, not {source.delimiter!r}.")
    if source.date_format and not is_readable(source.date_format):
        raise InputError(
            f"--date-format takes strptime's fields, as in %d/%m/%y, not {source.date_format!r}."
        )
    for name, kind in source.types.items():
        if not is_plain(kind):
            known = ", ".join(_TYPES) + " or decimal(p,s)"
            raise InputError(f"--types: {name!r} can be {known}, not {kind!r}.{suggestion(kind, _TYPES)}")
    try:
        "text".encode(source.encoding or "utf-8")
    except LookupError as error:
        raise InputError(f"There is no encoding {source.encoding!r}. Try windows-1252 or utf-16.") from error
