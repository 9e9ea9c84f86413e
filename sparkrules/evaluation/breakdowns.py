"""The totals as the tables of an evaluation: by class, by rule, and by pair of rules."""

from typing import Any

import numpy as np
import pandas as pd

from sparkrules.core.measures import MEASURES, Coverage
from sparkrules.evaluation.totals import Totals
from sparkrules.formats.summaries import conditions_in_words
from sparkrules.models.model import Model


def confusion_table(counts: Totals) -> pd.DataFrame:
    actual, predicted = (pd.Index(counts.classes, name=name) for name in ("actual", "predicted"))
    return pd.DataFrame(counts.confusion(), actual, predicted) if counts.labelled else pd.DataFrame()


def class_table(counts: Totals) -> pd.DataFrame:
    table = pd.DataFrame({"label": counts.classes})
    for suffix, amount in counts.amounts.items():
        confusion = counts.confusion(amount)
        table[f"actual{suffix}"] = _if_labelled(counts, confusion.sum(axis=1))
        table[f"predicted{suffix}"] = confusion.sum(axis=0)
        table[f"correct{suffix}"] = _if_labelled(counts, confusion.diagonal())
    table["precision"] = table["correct"] / table["predicted"]
    table["recall"] = table["correct"] / table["actual"]
    table["f1"] = 2 * table["correct"] / (table["actual"] + table["predicted"])
    return table


def rule_table(model: Model, counts: Totals) -> pd.DataFrame:
    rules, own, decided = model.rules_and_default, np.array(model.combiner.judged_classes), counts.decided()
    table = decided.sum(axis=0)
    columns: dict[str, Any] = {
        "id": [rule.id for rule in rules],
        "conditions": [conditions_in_words(rule) for rule in rules],
        "label": [rule.label for rule in rules],
    }
    for view, by_class in (("covered", counts.covered), ("decided", counts.decided)):
        totals = {suffix: Coverage(by_class(amount), table, own) for suffix, amount in counts.amounts.items()}
        for suffix, coverage in totals.items():
            columns[f"{view}{suffix}"] = coverage.by_class.sum(axis=1)
            columns[f"{view}_correct{suffix}"] = _if_labelled(counts, coverage.p)
        for name, measure in MEASURES.items():
            values = measure(totals[""])
            column = f"{view}_{'precision' if name == 'accuracy' else name}"
            columns[column] = values if name == "coverage" else _if_labelled(counts, values)
    found, spoiled = _against_default(model, counts)
    columns["found"] = _if_labelled(counts, found)
    columns["accuracy_added"] = _if_labelled(counts, (found - spoiled) / table.sum())
    return pd.DataFrame(columns)


def _against_default(model: Model, counts: Totals) -> list[np.ndarray]:
    """By deciding rule, the rows it puts right that the default would not, and those it puts wrong.

    By the class that rows were given, which in a vote by counts need not be their deciding rule's.
    """
    groups = counts.each_row
    is_right, is_default = groups["label"] == groups["predicted"], groups["label"] == model.rule_classes[-1]
    return [
        np.bincount(groups["decider"], chosen * groups["weight"], minlength=len(model.rule_classes))
        for chosen in (is_right & ~is_default, is_default & ~is_right)
    ]


def overlap_table(model: Model, counts: Totals) -> pd.DataFrame:
    groups = counts.each_match
    pairs = groups[groups["rule"] != groups["decider"]].groupby(["rule", "decider"])["weight"].sum()
    rules = model.rules_and_default
    rows = [
        (rules[met].id, rules[decider].id, amount, rules[met].label != rules[decider].label)
        for (met, decider), amount in zip(pairs.index, pairs, strict=True)
    ]
    rows.sort(key=lambda row: -row[2])
    return pd.DataFrame(rows, columns=["rule", "decided_by", "rows", "conflicting"])


def _if_labelled(counts: Totals, numbers: np.ndarray) -> Any:
    return numbers if counts.labelled else np.nan
