"""`sparkrules show`"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from sparkrules.command.models import MODEL_HELP, open_model, session_for_models
from sparkrules.command.options.kinds import Choice
from sparkrules.command.options.shared import run_options, take_cluster

if TYPE_CHECKING:
    from sparkrules.api.rule_model import RuleModel


@click.command()
@click.option("--model", required=True, metavar="DIR", help=MODEL_HELP)
@click.option(
    "--format",
    type=Choice(["text", "sql", "json", "importance", "training"]),
    default="text",
    help="The rules in one of three forms, the columns they rely on, or how they were learned.",
)
@click.option("--dialect", default="spark", metavar="NAME", help="The SQL dialect. Default: spark.")
@click.option(
    "--sql-output",
    type=Choice(["prediction", "rule", "probability", "points"]),
    default="prediction",
    help="What the SQL yields.",
)
@run_options
def show(model: str, **options: Any) -> None:
    """Print a model as text, SQL or JSON."""
    with session_for_models(take_cluster(options), model) as spark:
        rules = open_model(model, spark)
    forms = {
        "text": lambda: str(rules),
        "sql": lambda: rules.to_sql(options["dialect"], options["sql_output"]),
        "json": rules.to_json,
        "importance": lambda: _importance(rules),
        "training": lambda: _training(rules),
    }
    print(forms[options["format"]]())


def _importance(model: RuleModel) -> str:
    table = model.importance()
    if table.empty:
        return "The model tests no column."
    return table.to_string(index=False, float_format="{:.3f}".format)


def _training(model: RuleModel) -> str:
    if model.training is None:
        return "These rules were written, not learned."
    options = (f"option {name}: {value}" for name, value in model.training.options.items())
    return "\n".join([str(model.training), *options, *model.training.trace])
