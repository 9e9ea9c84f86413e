"""Rules that imitate any fitted model, learned on its predictions."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from sparkrules.errors import InputError
from sparkrules.learners.indirect.stages import Lineage, param, stages_of
from sparkrules.model.rule_model import RuleModel
from sparkrules.tables.frames import column_names, is_spark, require_columns, spark_column, spark_types
from sparkrules.tables.types import is_number


class Imitation(NamedTuple):
    model: RuleModel
    """Its counts are of the other model's predictions; `recount` gives those of true labels."""
    agreement: float
    """The share of rows on which the rules predict what the other model does."""


def imitate(
    model: Any,
    df: Any,
    *,
    label: str,
    learner: Callable[..., Any] | None = None,
    test: Any = None,
    prediction: str | None = None,
    **options: Any,
) -> Imitation:
    """Learns rules for what `model` predicts on `df`, and measures agreement on `test`, or else on `df`.

    `model` is a fitted MLlib model or pipeline, anything with `predict` for pandas rows, or a function
    from the table to the table with a prediction column. That column is `prediction`, if not the
    model's own. The rules predict `label`; true labels in that column are ignored, and none are
    needed. `learner` is `CompactRules` unless given, and `options` are its own.
    """
    if learner is None:
        from sparkrules import CompactRules

        learner = CompactRules
    fitting = learner(label=label, **options)
    predicted = _predicted(model, df, label, prediction)
    rules: RuleModel = fitting.fit(predicted)
    judged = predicted if test is None else _predicted(model, test, label, prediction)
    agreement = float(rules.evaluate(judged, weight=rules.weight).accuracy or 0)
    where = "rows they were learned from" if test is None else "test rows"
    note = f"These rules imitate another model, and agree with it on {agreement:.2%} of the {where}."
    training = rules.training and replace(rules.training, notes=(*rules.training.notes, note))
    return Imitation(replace(rules, training=training), agreement)


def _predicted(model: Any, df: Any, label: str, prediction: str | None) -> Any:
    """The table's own columns, with the predictions as the label. What the model added would leak them."""
    kept = [name for name in column_names(df) if name != label]
    if is_spark(df):
        return _on_spark(model, df, kept, label, prediction)
    features = df.loc[:, [name != label for name in column_names(df)]]
    if hasattr(model, "predict") and not hasattr(model, "hasParam"):
        values = model.predict(features[list(getattr(model, "feature_names_in_", features.columns))])
    elif isinstance(model, RuleModel) or callable(model):
        scored = model.transform(df) if isinstance(model, RuleModel) else model(df)
        require_columns(scored, [prediction or "prediction"], "prediction column")
        values = scored[prediction or "prediction"].to_numpy()
    else:
        raise InputError(
            f"A {type(model).__name__} cannot predict pandas rows. Is it fitted, or is it for Spark?"
        )
    return features.assign(**{label: np.asarray(values)})


def _on_spark(model: Any, df: Any, kept: list[str], label: str, prediction: str | None) -> Any:
    from pyspark.sql import functions as F

    stages = stages_of(model)
    predictor = next((stage for stage in reversed(stages) if param(stage, "predictionCol")), None)
    own, trained_on = param(predictor, "predictionCol"), param(predictor, "labelCol")
    # The label's indexer would refuse or drop rows without a true label, and only its names are needed.
    indexer = next(
        (stage for stage in stages if trained_on and param(stage, "outputCol") == trained_on), None
    )
    scored = df
    for stage in stages:
        score = getattr(stage, "transform", stage)
        if not callable(score) or hasattr(stage, "predict_proba"):
            raise InputError(f"A {type(stage).__name__} cannot score a Spark DataFrame. Give a fitted model.")
        scored = scored if stage is indexer else score(scored)
    name = prediction or own or "prediction"
    require_columns(scored, [name], "prediction column")
    values, types = spark_column(name), spark_types(df)
    truth = param(indexer, "inputCol") or label
    if name == own:
        labelled = df if truth in types else df.withColumn(truth, F.lit(None).cast("string"))
        if indexed := Lineage(stages, labelled).indexed(trained_on):
            values = F.array(*map(F.lit, indexed.values))[values.cast("int")]
        if truth in types and (indexed or is_number(types[truth])):
            values = values.cast(types[truth])
    unfit = {param(predictor, "featuresCol"), trained_on, truth, name}
    return scored.select(
        *(spark_column(column) for column in kept if column not in unfit), values.alias(label)
    )
