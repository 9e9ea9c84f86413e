"""Changing a model without reading a table, and forgetting the counts that the change makes untrue."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from sparkrules.core.errors import InputError, suggestion
from sparkrules.core.measures import MEASURES, Coverage, Measure, merit
from sparkrules.core.types import Value
from sparkrules.models.checks import checked_class, checked_classes, require_conflicts
from sparkrules.models.combiners import COMBINERS
from sparkrules.models.model import AnyModel, Model


def reorder(model: AnyModel, by: str | Measure | Sequence[Value]) -> AnyModel:
    if isinstance(by, list | tuple) or by == "class":
        rank = {label: place for place, label in enumerate(_class_order(model, by))}
        keys: list[float] = [rank[rule.label] for rule in model.rules]
    else:
        keys = [-value for value in _merits(model, by)]
    rules = tuple(model.rules[index] for index in sorted(range(len(keys)), key=keys.__getitem__))
    return _after_change(model, replace(model, rules=rules))


def _class_order(model: Model, by: Any) -> list[Value]:
    """The classes listed, or else the rarest first. Others keep the order of their first rules."""
    known = checked_classes(model.classes, model.label_type)
    listed = [] if by == "class" else [checked_class(label, model.label_type, known) for label in by]
    order = list(dict.fromkeys([*listed, *(rule.label for rule in model.rules)]))
    if by == "class" and (counts := model.table_counts):
        order.sort(key=lambda label: counts[model.class_positions[label]])
    return order


def _merits(model: Model, by: Any) -> list[float]:
    """Each rule's measure on the rows it covers alone."""
    measure = by if callable(by) else MEASURES.get(str(by))
    if measure is None:
        raise InputError(
            f"{by!r} is not one of the measures {', '.join(MEASURES)}.{suggestion(by, MEASURES)}"
        )
    if not model.is_counted:
        raise InputError(
            "A measure needs the rules' counts, and this model has none. Call recount(df) first."
        )
    table = np.array(model.table_counts)
    return [
        float(merit(measure, Coverage(np.array(rule.covered), table, model.class_positions[rule.label])))
        for rule in model.rules
    ]


def with_conflicts(
    model: AnyModel, conflicts: str, by: str | Measure | Mapping[str, float] | None
) -> AnyModel:
    require_conflicts(conflicts, None)
    model = model if conflicts == model.conflicts else replace(model, threshold=None)
    if not COMBINERS[conflicts].takes_weights:
        require_conflicts(conflicts, by)
        changed = replace(model, conflicts=conflicts, vote_measure=None)
    elif isinstance(by, Mapping):
        changed = _weighted(model, _listed_weights(model, by))
    elif by is None or isinstance(by, str):
        changed = weighted_by_name(model, "laplace" if by is None else by)
    else:
        changed = _weighted(model, _measured_weights(model, by))
    return _after_change(model, changed)


def weighted_by_name(model: AnyModel, measure: str) -> AnyModel:
    """The model keeps the measure's name, so one that has no counts gets its weights at a recount."""
    require_conflicts("weighted", measure)
    weights = _measured_weights(model, measure) if model.is_counted else [rule.weight for rule in model.rules]
    return _weighted(model, weights, measure)


def _listed_weights(model: Model, weights: Mapping[str, float]) -> list[float]:
    by_id: dict[str, float] = {rule.id: 1 for rule in model.rules}
    for rule_id in weights:
        if rule_id not in by_id:
            raise InputError(f"The model has no rule {rule_id!r}.{suggestion(rule_id, by_id)}")
    return list({**by_id, **weights}.values())


def _measured_weights(model: Model, measure: str | Measure) -> list[float]:
    """Six digits keep the weights readable. A rule whose measure is negative or undefined abstains."""
    return [float(f"{max(value, 0):.6g}") for value in _merits(model, measure)]


def _weighted(model: AnyModel, weights: Sequence[float | None], measure: str | None = None) -> AnyModel:
    rules = (replace(rule, weight=weight) for rule, weight in zip(model.rules, weights, strict=True))
    return replace(model, conflicts="weighted", vote_measure=measure, rules=tuple(rules))


def _after_change(before: AnyModel, after: AnyModel) -> AnyModel:
    """Forgets what each rule decides. What it covers alone does not depend on the other rules."""
    if (before.conflicts, before.rules) == (after.conflicts, after.rules):
        return after
    if before.combiner.is_ordered and after.combiner.is_ordered and before.rules == after.rules:
        return after
    rules = tuple(replace(rule, decided=None) for rule in after.rules)
    if _abstainers(before) == _abstainers(after):  # Then the same rows are left to the default.
        return replace(after, rules=rules)
    return replace(
        after,
        rules=rules,
        default_counts=None,
        default_assumed=after.combiner.assumed(-1),
    )


def _abstainers(model: Model) -> set[str]:
    return {rule.id for rule, votes in zip(model.rules, model.combiner.votes, strict=True) if not votes.any()}


def without_counts(model: AnyModel) -> AnyModel:
    """The model after an edit: it scores as before, but claims no counts."""
    rules = (
        replace(rule, covered=None, decided=None, assumed=model.combiner.assumed(at))
        for at, rule in enumerate(model.rules)
    )
    return replace(
        model,
        rules=tuple(rules),
        default_counts=None,
        default_assumed=model.combiner.assumed(-1),
        table_counts=None,
        training=None,
    )
