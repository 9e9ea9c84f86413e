"""What `model.evaluate` returns, worked out from the tally."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from sparkrules.errors import suggestion
from sparkrules.evaluation import decay, gate
from sparkrules.evaluation.comparison import Comparison, compare, require_baseline
from sparkrules.evaluation.tally import AGREEING_RULES, CONFLICTING_RULES, NO_RULE, Tally, tally
from sparkrules.measures import MEASURES, Coverage
from sparkrules.model.rule_model import RuleModel
from sparkrules.model.summaries import conditions_in_words
from sparkrules.model.text.words import value_text
from sparkrules.tables.frames import column_names
from sparkrules.tables.types import Value


@dataclass(frozen=True, repr=False, eq=False)
class Evaluation:
    """Counts are sums of weights where `weight` is given. A share of nothing is NaN, and null in JSON."""

    model: RuleModel
    weight: str | None
    value: str | None
    rows: int
    total: float
    """The rows, or their weight."""
    accuracy: float | None
    """None for rows without labels."""
    labels: tuple[Value, ...]
    """The model's classes, then any others met."""
    confusion: pd.DataFrame
    """A row per actual class and a column per predicted class. Empty for rows without labels."""
    classes: pd.DataFrame
    rules: pd.DataFrame
    """A row per rule, then the default. `covered_...` is the rule alone, `decided_...` as the decider."""
    overlap: pd.DataFrame
    """The `rows` that meet `rule` but are `decided_by` another, the largest first."""
    uncovered: float
    """Rows that meet no rule."""
    several: float
    """Rows that meet more than one rule."""
    conflicting: float
    """Rows that meet rules for different classes."""
    baseline: Comparison | None
    notes: tuple[str, ...]

    @property
    def mutually_exclusive(self) -> bool:
        return not self.several

    @property
    def exhaustive(self) -> bool:
        return not self.uncovered

    @property
    def decayed(self) -> list[str]:
        """The ids of the rules that have decayed or stopped firing."""
        return self.rules["id"][self.rules["status"].isin([decay.DECAYED, decay.STOPPED])].tolist()

    def failures(
        self,
        min_accuracy: float | None = None,
        min_precision: float | None = None,
        min_recall: float | None = None,
        target: Any = None,
        max_decayed: int | None = None,
    ) -> list[str]:
        """A line for each threshold missed. Precision and recall are `target`'s, or else every class's."""
        floors = {"accuracy": min_accuracy, "precision": min_precision, "recall": min_recall}
        return gate.failures(self, floors, target, max_decayed)

    def __repr__(self) -> str:
        from sparkrules.evaluation.formats import evaluation_text

        return evaluation_text(self)

    def _repr_html_(self) -> str:
        from sparkrules.evaluation.formats import notebook_html

        return notebook_html(self)

    def to_json(self) -> str:
        from sparkrules.evaluation.formats import evaluation_json

        return evaluation_json(self)

    def to_html(self) -> str:
        """One self-contained page, with no script and nothing fetched."""
        from sparkrules.evaluation.report import report_html

        return report_html(self)


def evaluate(
    model: RuleModel, frame: Any, weight: str | None, value: str | None, baseline: RuleModel | None
) -> Evaluation:
    if baseline is not None:
        require_baseline(model, baseline)
    counts = tally(model, frame, weight, value, baseline)
    cells, confusion = counts.each_row, counts.confusion()
    actual, predicted = (pd.Index(counts.classes, name=name) for name in ("actual", "predicted"))
    return Evaluation(
        model=model,
        weight=weight,
        value=value,
        rows=int(cells["rows"].sum()),
        total=confusion.sum().item(),
        accuracy=float(np.trace(confusion) / confusion.sum()) if counts.labelled else None,
        labels=counts.classes,
        confusion=pd.DataFrame(confusion, actual, predicted) if counts.labelled else pd.DataFrame(),
        classes=_class_table(counts),
        rules=pd.concat([_rule_table(model, counts), decay.watch(model, counts, weight)], axis=1),
        overlap=_overlap(model, counts),
        uncovered=cells["weight"][cells["met"] == NO_RULE].sum().item(),
        several=cells["weight"][cells["met"] >= AGREEING_RULES].sum().item(),
        conflicting=cells["weight"][cells["met"] == CONFLICTING_RULES].sum().item(),
        baseline=None if baseline is None else compare(model, baseline, counts),
        notes=_notes(model, counts, weight, column_names(frame), baseline),
    )


def _class_table(counts: Tally) -> pd.DataFrame:
    table = pd.DataFrame({"label": counts.classes})
    for suffix, amount in _amounts(counts).items():
        confusion = counts.confusion(amount)
        table[f"actual{suffix}"] = _if_labelled(counts, confusion.sum(axis=1))
        table[f"predicted{suffix}"] = confusion.sum(axis=0)
        table[f"correct{suffix}"] = _if_labelled(counts, confusion.diagonal())
    table["precision"] = table["correct"] / table["predicted"]
    table["recall"] = table["correct"] / table["actual"]
    table["f1"] = 2 * table["correct"] / (table["actual"] + table["predicted"])
    return table


def _amounts(counts: Tally) -> dict[str, str]:
    """What is totalled, by the suffix of its columns."""
    return {"": "weight"} | ({"_value": "value"} if "value" in counts.cells else {})


def _if_labelled(counts: Tally, numbers: np.ndarray) -> Any:
    return numbers if counts.labelled else np.nan


def _rule_table(model: RuleModel, counts: Tally) -> pd.DataFrame:
    rules = model.rules_and_default
    own = np.array([model.class_positions[rule.label] for rule in rules])
    table = counts.decided().sum(axis=0)
    columns: dict[str, Any] = {
        "id": [rule.id for rule in rules],
        "conditions": [conditions_in_words(rule) for rule in rules],
        "label": [rule.label for rule in rules],
    }
    for view, by_class in (("covered", counts.covered), ("decided", counts.decided)):
        for suffix, amount in _amounts(counts).items():
            totals = Coverage(by_class(amount), table, own)
            columns[f"{view}{suffix}"] = totals.by_class.sum(axis=1)
            columns[f"{view}_correct{suffix}"] = _if_labelled(counts, totals.p)
        for name, measure in MEASURES.items():
            values = measure(Coverage(by_class(), table, own))
            column = f"{view}_{'precision' if name == 'accuracy' else name}"
            columns[column] = values if name == "coverage" else _if_labelled(counts, values)
    decided = counts.decided()
    gained = decided[np.arange(len(rules)), own] - decided[:, own[-1]]
    columns["accuracy_added"] = _if_labelled(counts, gained / table.sum())
    return pd.DataFrame(columns)


def _overlap(model: RuleModel, counts: Tally) -> pd.DataFrame:
    cells = counts.each_match
    pairs = cells[cells["rule"] != cells["decider"]].groupby(["rule", "decider"])["weight"].sum()
    rules = model.rules_and_default
    rows = [
        (rules[met].id, rules[decider].id, amount, rules[met].label != rules[decider].label)
        for (met, decider), amount in zip(pairs.index, pairs, strict=True)
    ]
    rows.sort(key=lambda row: -row[2])
    return pd.DataFrame(rows, columns=["rule", "decided_by", "rows", "conflicting"])


def _notes(
    model: RuleModel, counts: Tally, weight: str | None, columns: list[str], baseline: RuleModel | None
) -> tuple[str, ...]:
    notes = []
    if not counts.labelled:
        hint = "" if model.label in columns else suggestion(model.label, columns)
        notes.append(f"The rows have no label {model.label!r}, so only coverage is measured.{hint}")
    if counts.left_out:
        notes.append(f"Rows left out because they have no label: {counts.left_out:,}.")
    seen = counts.confusion("rows").sum(axis=1)
    unknown = [
        value_text(label) for at, label in enumerate(counts.classes) if at >= len(model.classes) and seen[at]
    ]
    if unknown:
        listed = ", ".join(unknown[:10]) + (", ..." if len(unknown) > 10 else "")
        notes.append(f"The rows have classes that the model does not know: {listed}.")
    if cause := decay.why_not_comparable(model, weight):
        notes.append(f"Rules are not compared with training, because {cause}.")
    if baseline is not None and baseline.conflicts != model.conflicts:
        notes.append(
            f"The baseline settles conflicts by {baseline.conflicts!r}, this model by {model.conflicts!r}."
        )
    return tuple(notes)
