"""Scoring: which rules each row meets, and then what the model's combiner makes of that."""

import uuid
from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any

from sparkrules.core.errors import InputError
from sparkrules.core.rules import DEFAULT_ID
from sparkrules.core.values import plain_text
from sparkrules.formats.text.printing import statement
from sparkrules.frames import is_spark, open_frame
from sparkrules.frames.protocol import Columns, Frame, Matches
from sparkrules.models.model import Model
from sparkrules.models.retyping import fitted_conditions, reading_types


def matcher(model: Model, frame: Frame) -> Callable[[Frame], Matches]:
    """Checks the frame's columns, and returns what finds the matches of any of its batches."""
    frame.require(model.inputs)
    types = reading_types(model, {name: frame.found_type(name) for name in model.inputs})
    for name in model.orders.keys() & frame.banded:
        if unknown := [band for band in frame.order_of(name) or () if band not in model.orders[name]]:
            raise InputError(
                f"Column {name!r} has the band {unknown[0]}, which the model does not know. "
                f"Cut it at the same edges: {', '.join(model.orders[name])}."
            )
    rules = fitted_conditions(model, types)
    return lambda batch: batch.match(rules, types, model.time_zone)


def score(
    model: Model,
    df: Any,
    prefix: str,
    *,
    all_classes: bool = False,
    explain: bool = False,
    all_rules: bool = False,
) -> Any:
    frame, rules = open_frame(df), model.rules_and_default
    own, by_rule = model.combiner.own_columns(explain), {"rule": [rule.id for rule in rules]}
    if explain and "explanation" not in own:
        by_rule["explanation"] = [statement(model, rule) for rule in rules]
    by_class = {
        position: name
        for position, name in enumerate(_class_columns(model))
        if all_classes or model.classes[position] == model.positive
    }
    names = ["prediction", "probability", *by_rule, *own, *by_class.values(), *["rules_met"] * all_rules]
    require_free((prefix + name for name in names), frame)
    match = matcher(model, frame)

    def outputs(batch: Frame) -> Columns:
        matches, f, combiner = match(batch), batch.functions, model.combiner
        met = [matches.listed(by_rule["rule"][:-1])] if all_rules else []
        outcome, decider, _ = decision = combiner.decide(batch, matches)
        columns = [
            f.take_values(model.classes, model.label_type, f.take(combiner.predictions.tolist(), outcome)),
            f.take(combiner.probabilities(combiner.predictions).tolist(), outcome),
            *(f.take_values(texts, "string", decider) for texts in by_rule.values()),
            *combiner.compute_own(batch, matches, decision, explain),
            *(f.take(combiner.probabilities(position).tolist(), outcome) for position in by_class),
            *met,
        ]
        return {prefix + name: column for name, column in zip(names, columns, strict=True)}

    return frame.with_columns(outputs, model.combiner.width)


def narrowed(df: Any, model: Model, *, covered: bool) -> Any:
    """The rows that some rule covers, or those that none does."""
    prefix = f"_{uuid.uuid4().hex}_"
    scored = score(model, df, prefix)
    is_kept = (scored[f"{prefix}rule"] != DEFAULT_ID) == covered
    if is_spark(df):
        return scored.where(is_kept).drop(*scored.columns[len(df.columns) :])
    return df[is_kept.to_numpy()]


def _class_columns(model: Model) -> list[str]:
    """Spark cannot tell names apart by case alone, so such classes also get their position."""
    names = [f"probability_{plain_text(label)}" for label in model.classes]
    while len(uses := Counter(name.lower() for name in names)) < len(names):
        names = [f"{name}_{at}" if uses[name.lower()] > 1 else name for at, name in enumerate(names)]
    return names


def require_free(names: Iterable[str], frame: Frame) -> None:
    """Refuses to hide a column. Spark takes names that differ only by case for the same."""
    present = {name.lower(): name for name in frame.names}
    for name in names:
        if name.lower() in present:
            raise InputError(
                f"The table already has a column {present[name.lower()]!r}. Drop or rename it, or give the"
                " new columns a prefix, such as prefix='new_' (--prefix new_)."
            )
