"""Which rule speaks when several match: the order of a list, or the votes of a set."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from sparkrules.errors import InputError, suggestion
from sparkrules.measures import MEASURES, Coverage, Measure, merit
from sparkrules.model.checks import checked_class, require_conflicts
from sparkrules.model.rules import ClassCounts, Rule
from sparkrules.tables.types import Value

if TYPE_CHECKING:
    from sparkrules.model.rule_model import RuleModel

_VOTE_DIGITS = 15


def shares(model: RuleModel) -> np.ndarray:
    """Class probabilities of the rows each rule decides, the default last.

    A rule that has no counts is taken at its word.
    """
    amounts = np.array([_evidence(model, rule) for rule in model.rules_and_default], dtype=float)
    return amounts / amounts.sum(axis=1, keepdims=True)


def _evidence(model: RuleModel, rule: Rule) -> Sequence[float]:
    known = (rule.decided, rule.assumed, rule.covered)
    return next((counts for counts in known if counts and any(counts)), None) or _for_own_class(model, rule)


def _for_own_class(model: RuleModel, rule: Rule, amount: float = 1) -> list[float]:
    amounts = [0.0] * len(model.classes)
    amounts[model.class_positions[rule.label]] = amount
    return amounts


@dataclass(frozen=True)
class Ballot:
    """How the rules of an unordered model vote. Pandas, Spark and SQL all count by it."""

    votes: np.ndarray
    """By rule and class. Whole numbers, so that sums and ties are the same in every engine."""
    voters: dict[int, list[int]]
    """The rules that vote for each class, strongest first. A tie goes to the earlier class here."""

    @classmethod
    def of(cls, model: RuleModel) -> Ballot:
        amounts = np.array([_votes(model, rule) for rule in model.rules], dtype=float)
        votes = _whole_numbers(amounts.reshape(len(model.rules), len(model.classes)))
        labels = np.array([model.class_positions[rule.label] for rule in model.rules], dtype=int)
        voters = {}
        for position in dict.fromkeys([*labels.tolist(), *range(len(model.classes))]):
            # A class's own rules come first, so that the rule named agrees with the prediction.
            order = np.lexsort((-votes[:, position], labels != position))
            if rules := order[votes[order, position] > 0].tolist():
                voters[position] = rules
        return cls(votes, voters)


def _votes(model: RuleModel, rule: Rule) -> Sequence[float]:
    if model.conflicts == "counts":
        return rule.covered or rule.assumed or _for_own_class(model, rule)
    return _for_own_class(model, rule, 1 if rule.weight is None else rule.weight)


def _whole_numbers(amounts: np.ndarray) -> np.ndarray:
    """Scaled by a power of ten, so that the total stays exact in a double, then cut to lowest terms."""
    if not amounts.any():
        return amounts.astype(np.int64)
    exponent = min(300, _VOTE_DIGITS - math.ceil(math.log10(amounts.sum())))
    votes = np.maximum(np.rint(amounts * 10.0**exponent), amounts > 0).astype(np.int64)
    divisor = int(np.gcd.reduce(votes, axis=None))
    return votes // math.gcd(divisor, 10**_VOTE_DIGITS)


def reorder(model: RuleModel, by: str | Measure | Sequence[Value]) -> RuleModel:
    if isinstance(by, list | tuple) or by == "class":
        rank = {label: place for place, label in enumerate(_class_order(model, by))}
        keys: list[float] = [rank[rule.label] for rule in model.rules]
    else:
        keys = [-value for value in _merits(model, by)]
    rules = tuple(model.rules[index] for index in sorted(range(len(keys)), key=keys.__getitem__))
    return _after_change(model, replace(model, rules=rules))


def _class_order(model: RuleModel, by: Any) -> list[Value]:
    """The classes listed, or else the rarest first. Others keep the order of their first rules."""
    known = {label: label for label in model.classes}
    listed = [] if by == "class" else [checked_class(label, model.label_type, known) for label in by]
    order = list(dict.fromkeys([*listed, *(rule.label for rule in model.rules)]))
    if by == "class" and (counts := model.table_counts):
        order.sort(key=lambda label: counts[model.class_positions[label]])
    return order


def _has_counts(model: RuleModel) -> bool:
    return model.table_counts is not None and all(rule.covered for rule in model.rules)


def _merits(model: RuleModel, by: Any) -> list[float]:
    """Each rule's measure on the rows it covers alone."""
    measure = by if callable(by) else MEASURES.get(str(by))
    if measure is None:
        raise InputError(
            f"{by!r} is not one of the measures {', '.join(MEASURES)}.{suggestion(by, MEASURES)}"
        )
    if not _has_counts(model):
        raise InputError(
            "A measure needs the rules' counts, and this model has none. Call recount(df) first."
        )
    table = np.array(model.table_counts)
    return [
        float(merit(measure, Coverage(np.array(rule.covered), table, model.class_positions[rule.label])))
        for rule in model.rules
    ]


def with_conflicts(
    model: RuleModel, conflicts: str, by: str | Measure | Mapping[str, float] | None
) -> RuleModel:
    if conflicts == "weighted" and by is None:
        by = "laplace"
    require_conflicts(conflicts, by if isinstance(by, str) or conflicts != "weighted" else None)  # type: ignore[arg-type]
    changed = replace(model, conflicts=conflicts, vote_measure=by if isinstance(by, str) else None)
    if isinstance(by, Mapping):
        changed = _with_weights(changed, _listed_weights(model, by))
    elif callable(by) or (by and _has_counts(model)):
        changed = weighted_by(changed, by)
    return _after_change(model, changed)


def _listed_weights(model: RuleModel, weights: Mapping[str, float]) -> list[float]:
    ids = [rule.id for rule in model.rules]
    for unknown in weights.keys() - set(ids):
        raise InputError(f"The model has no rule {unknown!r}.{suggestion(unknown, ids)}")
    return [weights.get(rule_id, 1) for rule_id in ids]


def weighted_by(model: RuleModel, measure: str | Measure) -> RuleModel:
    """Six digits keep the weights readable. A rule whose measure is negative or undefined abstains."""
    return _with_weights(model, [float(f"{max(value, 0):.6g}") for value in _merits(model, measure)])


def _with_weights(model: RuleModel, weights: list[float]) -> RuleModel:
    rules = (replace(rule, weight=weight) for rule, weight in zip(model.rules, weights, strict=True))
    return replace(model, rules=tuple(rules))


def _after_change(before: RuleModel, after: RuleModel) -> RuleModel:
    """Forgets what each rule decides. What it covers alone does not depend on the other rules."""
    if (before.conflicts, before.rules) == (after.conflicts, after.rules):
        return after
    after = replace(after, rules=tuple(replace(rule, decided=None) for rule in after.rules))
    if _abstainers(before) == _abstainers(after):
        return after
    return replace(after, default_counts=None, default_assumed=_assumed(after.rules_and_default[-1]))


def _abstainers(model: RuleModel) -> set[str]:
    return {rule.id for rule in model.rules if not any(_votes(model, rule))}


def without_counts(model: RuleModel) -> RuleModel:
    """The model after an edit: it scores as before, but claims no counts."""
    rules = []
    for rule in model.rules:
        assumed = (rule.covered or rule.assumed) if model.conflicts == "counts" else _assumed(rule)
        rules.append(replace(rule, covered=None, decided=None, assumed=assumed))
    return replace(
        model,
        rules=tuple(rules),
        default_counts=None,
        default_assumed=_assumed(model.rules_and_default[-1]),
        table_counts=None,
        training=None,
    )


def _assumed(rule: Rule) -> ClassCounts | None:
    for counts in (rule.decided, rule.covered):
        if counts and any(counts) and not rule.assumed:
            total = sum(counts)
            return tuple(float(f"{count / total:.4g}") for count in counts)
    return rule.assumed
