"""Rules that imitate any fitted model, learned on its predictions."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from sparkrules.api.indirect.stages import Lineage, param, source_of, stages_of
from sparkrules.api.learners import CompactRules
from sparkrules.api.rule_model import RuleModel
from sparkrules.core.errors import InputError
from sparkrules.core.types import is_number
from sparkrules.frames import is_spark, open_frame
from sparkrules.frames.spark.schema import spark_column, spark_types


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
    fitting = (learner or CompactRules)(label=label, **options)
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
    return (_on_spark if is_spark(df) else _on_pandas)(model, df, label, prediction)


def _on_pandas(model: Any, df: Any, label: str, prediction: str | None) -> Any:
    if hasattr(model, "predict") and not hasattr(model, "hasParam"):
        features = _only(df, set(open_frame(df).names) - {label})
        needed = list(getattr(model, "feature_names_in_", ()))
        open_frame(features).require(needed, "feature column")
        values = np.asarray(model.predict(features[needed] if needed else features))
        if values.size != len(df):
            raise InputError(
                f"The model must predict one class for each row, but gave the shape {values.shape} for "
                f"{len(df)} rows. Give a function that adds a column of classes to the table."
            )
        return features.assign(**{label: values.ravel()})
    if not (isinstance(model, RuleModel) or callable(model)):
        raise InputError(
            f"A {type(model).__name__} cannot predict pandas rows. Is it fitted, or is it for Spark?"
        )
    name = prediction or "prediction"
    kept = set(open_frame(df).names) - {label, name}
    scored = model.transform(df) if isinstance(model, RuleModel) else model(df)
    open_frame(scored).require([name], "prediction column")
    open_frame(scored).require(sorted(kept), "input column")
    # Both come from the scored table, whose rows a join or a sort may have put in another order.
    return _only(scored, kept).assign(**{label: scored[name].to_numpy()})


def _only(df: Any, names: set[str]) -> Any:
    return df.loc[:, [name in names for name in open_frame(df).names]]


def _on_spark(model: Any, df: Any, label: str, prediction: str | None) -> Any:
    from pyspark.sql import functions as F

    stages = stages_of(model)
    predictor = next((stage for stage in reversed(stages) if param(stage, "predictionCol")), None)
    own, trained_on = param(predictor, "predictionCol"), param(predictor, "labelCol")
    name, truth = prediction or own or "prediction", source_of(stages, trained_on) or label
    scored = _scored(stages, df, trained_on)
    open_frame(scored).require([name], "prediction column")
    values, types = spark_column(name), spark_types(df)
    if name == own:
        labelled = df if truth in types else df.withColumn(truth, F.lit(None).cast("string"))
        if indexed := Lineage(stages, labelled).indexed(trained_on):
            values = F.get(F.array(*map(F.lit, indexed.values)), values.cast("int"))
        if truth in types and (indexed or is_number(types[truth])):
            values = values.cast(types[truth])
    unfit = {param(predictor, "featuresCol"), trained_on, truth, name, label}
    kept = [column for column in df.columns if column not in unfit]
    return scored.select(*map(spark_column, kept), values.alias(label))


def _scored(stages: list[Any], df: Any, trained_on: str | None) -> Any:
    for stage in stages:
        score = getattr(stage, "transform", stage)
        if not callable(score) or hasattr(stage, "predict_proba"):
            raise InputError(f"A {type(stage).__name__} cannot score a Spark DataFrame. Give a fitted model.")
        # The label's indexer would refuse or drop rows without a true label, and only its names are needed.
        if not trained_on or param(stage, "outputCol") != trained_on:
            df = score(df)
    return df
