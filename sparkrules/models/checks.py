"""What makes a model valid, however it was made: learned, parsed, loaded or built in Python."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from ctypes import c_float
from dataclasses import replace
from decimal import Decimal
from numbers import Real
from typing import TYPE_CHECKING, Any, cast

from sparkrules.core.errors import InputError, suggestion
from sparkrules.core.measures import MEASURES
from sparkrules.core.rules import ClassCounts, Rule
from sparkrules.core.spelling import value_text, visible
from sparkrules.core.types import INTEGERS, ColumnType, Value, is_decimal, is_plain
from sparkrules.core.values import Grid, as_type
from sparkrules.core.zones import checked_zone
from sparkrules.models.combiners import COMBINERS
from sparkrules.models.conditions import Columns, require_type
from sparkrules.models.ids import with_ids

if TYPE_CHECKING:
    from sparkrules.models.model import Model

MAX_RULES = 10_000
MAX_CLASSES = 2_000
MAX_COUNT = 1e100
MAX_POINTS = 10_000


def checked_fields(model: Model) -> dict[str, Any]:
    """The model's fields in their one canonical form, so that equal models compare equal."""
    if len(model.rules) > MAX_RULES:
        raise InputError(f"A model holds at most {MAX_RULES:,} rules, not {len(model.rules):,}.")
    require_conflicts(model.conflicts, model.vote_measure)
    classes = checked_classes(model.classes, model.label_type)
    columns = Columns(model.columns, model.fields, model.orders)
    rules = with_ids([_checked_rule(rule, model, columns, classes) for rule in model.rules])
    default_counts = _checked_counts(model.default_counts, len(classes))
    table_counts = model.table_counts or _total([*(rule.decided for rule in rules), default_counts])
    weight = model.weight if table_counts else None
    counted_rows = model.counted_rows or (model.training and model.training.rows) or None
    default, combiner = checked_class(model.default, model.label_type, classes), COMBINERS[model.conflicts]
    positive = (
        usual_positive(tuple(classes), table_counts, default) if model.positive is None else model.positive
    )
    if positive is None and (combiner.is_for_ranking or model.threshold is not None):
        raise InputError(
            "Ranking needs a positive class. Name it in the header, as in `positive class: 'fraud'`."
        )
    if model.threshold is not None and not (combiner.takes_threshold and 0 <= model.threshold <= 1):
        raise InputError(
            "`flag from` is a probability, and is not for a list, whose rules say what is flagged."
        )
    if combiner.takes_points and default == positive:
        raise InputError(
            "A scorecard's default is the class of the rows that it does not flag, not the positive one."
        )
    if combiner.takes_points:
        # No one rule decides a row of a card, so only what each covers is kept.
        rules, default_counts = tuple(replace(rule, decided=None) for rule in rules), None
    return {
        "base_points": _checked_points(model.base_points, model),
        "positive": None if positive is None else checked_class(positive, model.label_type, classes),
        "threshold": None if model.threshold is None else float(model.threshold),
        "search_cost": checked_amount(model.search_cost),
        "classes": tuple(classes),
        "rules": rules,
        **vars(columns.used_by([condition for rule in rules for condition in rule.conditions])),
        "time_zone": checked_zone(model.time_zone),
        "default": default,
        "default_counts": default_counts,
        "default_assumed": _checked_counts(model.default_assumed, len(classes)),
        "table_counts": _checked_counts(table_counts, len(classes)),
        "weight": weight,
        "counted_rows": None if weight is None else counted_rows,
        "comment": _checked_comment(model.comment),
        "default_comment": _checked_comment(model.default_comment),
    }


def usual_positive(classes: Sequence[Value], counts: Sequence[float] | None, default: Value) -> Value | None:
    """Of two classes the rarer, or without counts the one that is not the default."""
    if len(classes) != 2:
        return None
    return classes[counts[1] <= counts[0]] if counts and len(counts) == 2 else classes[classes[0] == default]


def require_conflicts(conflicts: str, vote_measure: object) -> None:
    if conflicts not in COMBINERS:
        raise InputError(
            f"Conflicts are settled by one of {', '.join(COMBINERS)}, not {conflicts!r}."
            + suggestion(conflicts, COMBINERS)
        )
    if vote_measure is None:
        return
    if not COMBINERS[conflicts].takes_weights:
        raise InputError(f"Only weighted voting takes a measure, and {conflicts!r} does not.")
    # Entropy is the one measure for which more is worse.
    usable = [name for name in MEASURES if name != "entropy"]
    if vote_measure not in usable:
        raise InputError(f"Votes are weighted by one of {', '.join(usable)}, not {vote_measure!r}.")


def require_label_type(label_type: ColumnType) -> None:
    require_type("label", label_type)
    if not is_plain(label_type):
        raise InputError(f"A label cannot have type {label_type}. Convert it to text.")


def checked_classes(classes: Iterable[Any], label_type: ColumnType) -> dict[Value, Value]:
    """Each class under itself, so that an equal value finds its one form: 1.5 finds the decimal 1.50."""
    require_label_type(label_type)
    values = [_held_class(as_type(label, label_type), label_type) for label in classes]
    if not 0 < len(values) <= MAX_CLASSES:
        raise InputError(f"A model has 1 to {MAX_CLASSES:,} classes, not {len(values):,}.")
    label, times = Counter(values).most_common(1)[0]
    if times > 1:
        raise InputError(f"The class {value_text(label)} is listed twice.")
    return {label: label for label in values}


def _held_class(label: Value, label_type: ColumnType) -> Value:
    """Unlike a bound, a class is written to a column. Asking `pa.array` if it fits would import pandas."""
    held: Value | None = label
    if label_type == "float":
        held = c_float(cast(float, label)).value
    elif label_type in INTEGERS or is_decimal(label_type):
        held = Grid(label_type).held(label)
    if held is None or held != label:
        raise InputError(f"The classes do not fit the label's type: {value_text(label)} is no {label_type}.")
    return held


def checked_class(label: Any, label_type: ColumnType, classes: Mapping[Value, Value]) -> Value:
    value = as_type(label, label_type)
    if value not in classes:
        raise InputError(f"{value_text(value)} is not one of the classes.{suggestion(value, classes)}")
    return classes[value]


def _checked_rule(rule: Rule, model: Model, columns: Columns, classes: Mapping[Value, Value]) -> Rule:
    weight = 1.0 if rule.weight is None else checked_amount(rule.weight)
    points = _checked_points(rule.points, model)
    label = (
        rule.label
        if points is None or model.positive is None
        else model.positive
        if points > 0
        else model.default
    )
    return Rule(
        columns.checked(rule.conditions),
        checked_class(label, model.label_type, classes),
        rule.id,
        _checked_counts(rule.covered, len(classes)),
        _checked_counts(rule.decided, len(classes)),
        _checked_counts(rule.assumed, len(classes)),
        float(weight) if COMBINERS[model.conflicts].takes_weights else None,
        _checked_comment(rule.comment),
        points,
    )


def _checked_points(points: Any, model: Model) -> int | None:
    if (points is not None) != COMBINERS[model.conflicts].takes_points:
        raise InputError(
            "On a scorecard every rule has points and conflicts is `points`. No other model has either."
        )
    return None if points is None else checked_points(points)


def checked_points(points: Any) -> int:
    if not (
        isinstance(points, Real | Decimal) and abs(float(points)) <= MAX_POINTS and float(points).is_integer()
    ):
        raise InputError(f"Points are whole numbers from -{MAX_POINTS:,} to {MAX_POINTS:,}, unlike {points}.")
    return int(float(points))


def checked_amount(amount: Any) -> float:
    """A whole amount becomes an int, which prints without a point."""
    try:
        number = float(amount)
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"Counts and vote weights are numbers, unlike {amount!r}.") from None
    if not 0 <= number <= MAX_COUNT:
        raise InputError(f"Counts and vote weights lie between 0 and {MAX_COUNT}, unlike {number}.")
    return int(number) if number.is_integer() and number < 1e15 else number


def _checked_counts(counts: Sequence[float] | None, classes: int) -> ClassCounts | None:
    if counts is None:
        return None
    if len(counts) != classes:
        raise InputError(f"Expected a count for each of {classes} classes, not {len(counts)}.")
    return tuple(checked_amount(count) if count else 0 for count in counts)


def _total(parts: list[Any]) -> ClassCounts | None:
    if None in parts:
        return None
    return tuple(float(f"{math.fsum(counts):.15g}") for counts in zip(*parts, strict=True))


def _checked_comment(comment: str) -> str:
    return "\n".join(visible(line.strip()) for line in comment.strip().splitlines())
