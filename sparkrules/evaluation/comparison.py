"""A model beside the baseline it would replace: the rules that differ, and the rows that change class."""

from bisect import bisect_left
from collections import defaultdict, deque
from dataclasses import dataclass
from typing import Any

import pandas as pd

from sparkrules.core.errors import InputError
from sparkrules.core.rules import Rule
from sparkrules.core.values import kind, plain_text
from sparkrules.evaluation.totals import Totals
from sparkrules.formats.text.printing import weighted_statement
from sparkrules.models.ids import content
from sparkrules.models.model import Model


@dataclass(frozen=True)
class Comparison:
    accuracy: float | None
    """The baseline's, on the same rows."""
    changed_rows: float
    """Rows that the two models give different classes."""
    rules: pd.DataFrame
    """`id`, `change` (added, removed, changed or moved), and the rule `before` and `after`."""
    classes: pd.DataFrame
    """Per class, the rows that only this model predicts it for (`gained`) or only the baseline (`lost`)."""

    def _ids(self, change: str) -> list[str]:
        return self.rules["id"][self.rules["change"] == change].tolist()

    @property
    def added(self) -> list[str]:
        return self._ids("added")

    @property
    def removed(self) -> list[str]:
        return self._ids("removed")

    @property
    def changed(self) -> list[str]:
        return self._ids("changed")


def require_baseline(model: Model, baseline: Any) -> None:
    if not isinstance(baseline, Model):
        raise InputError(f"A baseline is a RuleModel, not {type(baseline).__name__}. Load it first.")
    if baseline.label != model.label or kind(baseline.label_type) != kind(model.label_type):
        raise InputError(
            f"The baseline predicts {baseline.label!r} ({baseline.label_type}),"
            f" but the model predicts {model.label!r} ({model.label_type})."
        )


def compare(model: Model, baseline: Model, counts: Totals) -> Comparison:
    groups = counts.each_row
    differing = groups[groups["predicted"] != groups["baseline"]]
    classes = pd.DataFrame({"label": counts.classes})
    for name, side in (("gained", "predicted"), ("lost", "baseline")):
        subsets = {name: differing}
        if counts.labelled:
            subsets[f"{name}_correct"] = differing[differing[side] == differing["label"]]
        for column, subset in subsets.items():
            for suffix, amount in counts.amounts.items():
                classes[column + suffix] = (
                    subset.groupby(side)[amount].sum().reindex(classes.index, fill_value=0)
                )
    changed_rows = differing["weight"].sum().item()
    return Comparison(counts.accuracy(of="baseline"), changed_rows, _rule_changes(model, baseline), classes)


def _rule_changes(model: Model, baseline: Model) -> pd.DataFrame:
    partners = _partners(model, baseline)
    places = {rule.id: place for place, rule in enumerate(baseline.rules_and_default)}
    in_order = _longest_rising([places[rule.id] for rule in partners.values()])
    rows = []
    for rule in model.rules_and_default:
        old = partners.get(rule.id)
        if old is None:
            rows.append((rule.id, "added", "", weighted_statement(model, rule)))
        elif (content(old), old.weight, old.points) != (content(rule), rule.weight, rule.points):
            rows.append(
                (rule.id, "changed", weighted_statement(baseline, old), weighted_statement(model, rule))
            )
        elif model.combiner.is_ordered and places[old.id] not in in_order:
            rows.append(
                (rule.id, "moved", weighted_statement(baseline, old), weighted_statement(model, rule))
            )
    kept = {rule.id for rule in partners.values()}
    rows += [
        (rule.id, "removed", weighted_statement(baseline, rule), "")
        for rule in baseline.rules
        if rule.id not in kept
    ]
    return pd.DataFrame(rows, columns=["id", "change", "before", "after"])


def _shape(rule: Rule) -> str:
    return ascii(
        (sorted((condition.column, condition.op) for condition in rule.conditions), plain_text(rule.label))
    )


def _partners(model: Model, baseline: Model) -> dict[str, Rule]:
    """Each rule's earlier self: by id, else by content, else by differing in values alone.

    The last finds a rule whose threshold moved in retraining, which gave it a new id. Rules that are
    alike pair up in order.
    """
    found: dict[str, Rule] = {}
    for key in (lambda rule: rule.id, content, _shape):
        taken = {rule.id for rule in found.values()}
        free: dict[str, deque[Rule]] = defaultdict(deque)
        for rule in baseline.rules_and_default:
            if rule.id not in taken:
                free[key(rule)].append(rule)
        for rule in model.rules_and_default:
            if rule.id not in found and (alike := free[key(rule)]):
                found[rule.id] = alike.popleft()
    return {rule.id: found[rule.id] for rule in model.rules_and_default if rule.id in found}


def _longest_rising(numbers: list[int]) -> set[int]:
    """The most rules that kept their order, so that moving one rule reports one."""
    ends: list[int] = []
    before: dict[int, int | None] = {}
    for number in numbers:
        length = bisect_left(ends, number)
        before[number] = ends[length - 1] if length else None
        ends[length : length + 1] = [number]
    kept, last = set(), ends[-1] if ends else None
    while last is not None:
        kept.add(last)
        last = before[last]
    return kept
