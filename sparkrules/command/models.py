"""Opening the model that an option names, and what it needs from a table."""

from __future__ import annotations

from collections import defaultdict
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sparkrules.command.session import Cluster, spark_session
from sparkrules.core.errors import InputError
from sparkrules.io.local_files import read_text
from sparkrules.io.paths import format_of, is_url
from sparkrules.io.reading.request import Needs

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

    from sparkrules.api.rule_model import RuleModel
    from sparkrules.core.types import ColumnType, Value

MODEL_HELP = "A saved model's folder, or a text file of rules."


def session_for_models(cluster: Cluster, *paths: str) -> AbstractContextManager[SparkSession | None]:
    """No session, and so no JVM, where Python can reach the models itself."""
    return spark_session(cluster) if cluster.is_given or any(map(is_url, paths)) else nullcontext()


def open_model(path: str, spark: SparkSession | None, schema: Any = None) -> RuleModel:
    """`schema` checks and types rules that are written as text."""
    from sparkrules.api.rule_model import RuleModel

    if not Path(path).is_file() or format_of(path) == "parquet":
        return RuleModel.load(path, spark)
    text = read_text(path)
    try:
        return RuleModel.parse(text, schema)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def needs_of(*models: RuleModel | None) -> Needs:
    """The columns that these models test, and their labels if present. The first model's types win."""
    from sparkrules.core.types import is_plain

    present = [model for model in models if model is not None]
    types: dict[str, ColumnType] = {}
    categories: dict[str, set[str]] = defaultdict(set)
    for model in present:
        # A float would round what is written.
        tested = {
            name: "double" if known == "float" else known
            for name, known in model.columns.items()
            if is_plain(known)
        }
        types = {model.label: model.label_type} | tested | types
        categories[model.label].update(label for label in model.classes if isinstance(label, str))
        for name, order in model.orders.items():
            categories[name].update(order)
        for condition in (condition for rule in model.rules for condition in rule.conditions):
            categories[condition.column].update(value for value in condition.values if isinstance(value, str))
    return Needs(
        required=tuple(dict.fromkeys(name for model in present for name in model.columns)),
        optional=tuple(dict.fromkeys(model.label for model in present)),
        types=types,
        label=present[0].label if present else None,
        categories={name: frozenset(values) for name, values in categories.items()},
    )


def class_value(text: str, label_type: ColumnType, option: str) -> Value:
    """A class as the user typed it, in the label's own type."""
    from sparkrules.core.values import from_plain_text

    try:
        return from_plain_text(text.lower() if label_type == "boolean" else text, label_type)
    except (InputError, KeyError, ArithmeticError) as error:
        raise InputError(
            f"{option}: {text!r} cannot be a class, because the label is {label_type}."
        ) from error
