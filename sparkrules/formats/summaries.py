"""A model as tables: its rules, and the columns it relies on."""

import math
from collections import Counter, defaultdict
from html import escape
from typing import Any

import pandas as pd

from sparkrules.core.rules import DEFAULT_ID, ClassCounts, Rule, conditions_text
from sparkrules.models.model import Model


def conditions_in_words(rule: Rule) -> str:
    return "no other rule applies" if rule.id == DEFAULT_ID else conditions_text(rule.conditions)


def rule_table(model: Model) -> pd.DataFrame:
    rows = []
    for rule, position in zip(model.rules_and_default, model.combiner.judged_classes, strict=True):
        row = {"id": rule.id, "conditions": conditions_in_words(rule), "label": rule.label, "size": rule.size}
        row |= _counts("decided", rule.decided, position) | _counts("covered", rule.covered, position)
        row |= {"weight": math.nan if rule.weight is None else rule.weight, "comment": rule.comment}
        rows.append(row)
    table = pd.DataFrame(rows)
    if model.combiner.takes_points:
        table.insert(2, "points", [rule.points for rule in model.rules_and_default])
        table = table.assign(conditions=[*table["conditions"][:-1], "every row"])
    elif model.combiner.is_for_ranking and model.table_counts:
        rates, counts = model.combiner.shares[:, model.positive_position], model.table_counts
        table.insert(3, "rate", rates)
        table.insert(4, "lift", rates * sum(counts) / (counts[model.positive_position] or math.nan))
    return table


def _counts(name: str, counts: ClassCounts | None, position: int) -> dict[str, Any]:
    total, correct = (sum(counts), counts[position]) if counts else (math.nan, math.nan)
    return {
        name: total,
        f"{name}_correct": correct,
        f"{name}_precision": correct / total if total else math.nan,
    }


def importance(model: Model) -> pd.DataFrame:
    """Each rule's importance is shared equally among the columns it tests."""
    credit: dict[str, float] = defaultdict(float)
    rules: Counter[str] = Counter()
    for position, rule in enumerate(model.rules):
        columns = dict.fromkeys(condition.column for condition in rule.conditions)
        for column in columns:
            credit[column] += model.combiner.importance(position) / len(columns)
            rules[column] += 1
    total = sum(credit.values()) or 1
    rows = [(column, amount / total, rules[column]) for column, amount in credit.items()]
    return pd.DataFrame(sorted(rows, key=lambda row: -row[1]), columns=["column", "importance", "rules"])


def html_table(table: pd.DataFrame, index: bool = False) -> str:
    """Whole cells, escaped. The class keeps notebooks from reading `$...$` in a value as a formula."""
    with pd.option_context("display.max_colwidth", None):
        return table.to_html(index=index, na_rep="", classes="tex2jax_ignore mathjax_ignore", border=0)


def model_html(model: Model) -> str:
    table = rule_table(model).dropna(axis="columns", how="all")
    if not table["comment"].any():
        table = table.drop(columns="comment")
    lines = [f"Rules for {model.label}. {model.combiner.description}"]
    lines += model.training.notes if model.training else ()
    return "".join(f"<p>{escape(line)}</p>" for line in lines) + html_table(table.round(4))
