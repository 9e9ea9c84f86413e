"""An evaluation as text for a terminal, as tables for a notebook, and as JSON for a scheduler."""

from __future__ import annotations

import json
import math
from html import escape
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from sparkrules.core.spelling import percent, value_text
from sparkrules.core.values import json_value, rounded
from sparkrules.formats.summaries import html_table

if TYPE_CHECKING:
    from sparkrules.evaluation.evaluation import Evaluation

MAX_SHOWN_CLASSES = 30
_MOST_SHOWN_CUTS = 15
_SHARES = ("precision", "recall", "f1", "coverage", "alert_rate", "threshold")
_RULE_COLUMNS = (
    *("id", "label", "covered", "covered_precision", "decided", "decided_precision", "decided_value"),
    *("training_precision", "coverage", "training_coverage", "status"),
)


def amount(number: float) -> str:
    if math.isnan(number):
        return "-"
    return f"{number:,.2f}".removesuffix(".00") if abs(number) >= 1 else f"{number:.3g}"


def first_few(names: list[str], most: int = 10) -> str:
    return ", ".join(names[:most]) + (", ..." if len(names) > most else "")


def some_cuts(curve: pd.DataFrame) -> pd.DataFrame:
    """Spread by the logarithm of the alerts, since budgets are small. The best saving is always there."""
    if len(curve) <= _MOST_SHOWN_CUTS:
        return curve
    rates = curve["alert_rate"].to_numpy()
    shown = np.searchsorted(rates, np.geomspace(rates[0], 1, _MOST_SHOWN_CUTS)).clip(max=len(rates) - 1)
    return curve.iloc[np.union1d(shown, [curve["net_saving"].argmax() if "net_saving" in curve else 0])]


def _summary(result: Evaluation) -> list[str]:
    weighted = "" if result.weight is None else f", weighted by {result.weight!r} to {amount(result.total)}"
    scope = f"{result.rows:,} rows{weighted}"
    lines = [
        f"{scope}, without labels."
        if result.accuracy is None
        else f"Accuracy {percent(result.accuracy)} on {scope}.",
        f"Rows that meet no rule: {amount(result.uncovered)}; several rules: {amount(result.several)};"
        f" conflicting rules: {amount(result.conflicting)}.",
        f"The rules are {'' if result.mutually_exclusive else 'not '}mutually exclusive"
        f" and {'' if result.exhaustive else 'not '}exhaustive on these rows.",
    ]
    if result.auc is not None:
        ranking = (
            f"Ranking by {value_text(result.model.classes[result.model.positive_position])}:"
            f" AUC {result.auc:.3f}, average precision {result.average_precision:.3f}, KS {result.ks:.3f},"
            f" log loss {result.log_loss:.4g}, Brier score {result.brier:.4g}."
        )
        lines.insert(0 if result.is_about_a_rare_class else 1, ranking)
    if result.decayed:
        lines.append(f"Decayed or stopped firing: {', '.join(result.decayed)}.")
    if (baseline := result.baseline) is not None:
        score = "" if baseline.accuracy is None else f"Baseline accuracy {percent(baseline.accuracy)}. "
        lines.append(f"{score}Rows that the baseline gives another class: {amount(baseline.changed_rows)}.")
    return [*lines, *result.notes]


def _tables(result: Evaluation) -> dict[str, pd.DataFrame]:
    tables = {"Classes": _readable(result.classes, result)}
    if 0 < len(result.confusion) <= MAX_SHOWN_CLASSES:
        names = [value_text(label) for label in result.labels]
        cells = [
            [name, *map(amount, row)] for name, row in zip(names, result.confusion.to_numpy(), strict=True)
        ]
        tables["Confusion (actual down, predicted across)"] = pd.DataFrame(cells, columns=["", *names])
    if result.is_about_a_rare_class and not result.curve.empty:
        tables["Cuts (each flags the rows at or over its threshold)"] = _readable(
            some_cuts(result.curve), result
        )
    rules = result.rules[[name for name in (*_RULE_COLUMNS, "conditions") if name in result.rules]]
    tables["Rules (covered: the rule alone; decided: as the deciding rule)"] = _readable(rules, result)
    if result.baseline is not None:
        tables["Rows gained and lost against the baseline"] = _readable(result.baseline.classes, result)
        tables["Rules that differ from the baseline"] = result.baseline.rules
    return {title: table for title, table in tables.items() if not table.empty}


def _readable(table: pd.DataFrame, result: Evaluation) -> pd.DataFrame:
    columns = {}
    for name in table.dropna(axis="columns", how="all"):
        column = str(name)
        if column == "label":
            columns[column] = [value_text(label) for label in _row_labels(table, result)]
        elif pd.api.types.is_numeric_dtype(table[column]):
            columns[column] = list(map(percent if column.endswith(_SHARES) else amount, table[column]))
        else:
            columns[column] = table[column].tolist()
    return pd.DataFrame(columns)


def _row_labels(table: pd.DataFrame, result: Evaluation) -> list[Any]:
    """The labels of a table of rules or of classes, as the model holds them and not as pandas does."""
    return [rule.label for rule in result.model.rules_and_default] if "id" in table else list(result.labels)


def evaluation_text(result: Evaluation) -> str:
    sections = [f"{title}\n{_aligned(table)}" for title, table in _tables(result).items()]
    return "\n\n".join(["\n".join(_summary(result)), *sections])


def _aligned(table: pd.DataFrame) -> str:
    """Left-aligned and never cut, which `DataFrame.to_string` is not for long text."""
    rows = [list(table.columns), *table.to_numpy().tolist()]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def notebook_html(result: Evaluation) -> str:
    sections = (f"<h4>{title}</h4>{html_table(table)}" for title, table in _tables(result).items())
    return "".join([*(f"<p>{escape(line)}</p>" for line in _summary(result)), *sections])


def evaluation_json(result: Evaluation) -> str:
    plain = ("rows", "total", "weight", "value", "accuracy", "uncovered", "several", "conflicting")
    derived = ("mutually_exclusive", "exhaustive", "decayed", "notes", "alert_cost")
    ranking = ("auc", "average_precision", "ks", "log_loss", "brier")
    baseline = result.baseline
    document = {
        "label": result.model.label,
        **{name: _json_cell(getattr(result, name)) for name in (*plain, *derived, *ranking)},
        "curve": _records(result.curve, result),
        "calibration": _records(result.calibration, result),
        "classes": _records(result.classes, result),
        "confusion": [list(map(rounded, row)) for row in result.confusion.to_numpy().tolist()],
        "rules": _records(result.rules, result),
        "overlap": _records(result.overlap, result),
        "baseline": baseline
        and {
            "accuracy": baseline.accuracy,
            "changed_rows": rounded(baseline.changed_rows),
            "rules": _records(baseline.rules, result),
            "classes": _records(baseline.classes, result),
        },
    }
    return json.dumps(document, indent=2, ensure_ascii=False, allow_nan=False)


def _records(table: pd.DataFrame, result: Evaluation) -> list[dict[Any, Any]]:
    records = [{name: _json_cell(cell) for name, cell in row.items()} for row in table.to_dict("records")]
    if "label" in table:
        for record, label in zip(records, _row_labels(table, result), strict=True):
            record["label"] = json_value(label)
    return records


def _json_cell(cell: Any) -> Any:
    return None if isinstance(cell, float) and not math.isfinite(cell) else rounded(cell)
