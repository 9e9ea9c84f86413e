"""Counting the cells of a Spark DataFrame, natively and in one scan.

Rows are first grouped by the set of rules they meet, held as bits. The dearer work of deciding and
of listing those rules is then done once per distinct set.
"""

from __future__ import annotations

from collections import defaultdict
from datetime import UTC
from typing import Any

import pandas as pd
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from sparkrules.errors import InputError
from sparkrules.evaluation.tally.cells import (
    ALL,
    BAD_VALUE,
    BAD_WEIGHT,
    FINE,
    KEYS,
    PART_SCALE,
    PARTS,
    UNLABELLED,
    Request,
)
from sparkrules.model.scoring.masks import Masks
from sparkrules.model.scoring.on_spark import decide, rule_tests
from sparkrules.model.scoring.plan import Plan
from sparkrules.model.sql.dialects import joined
from sparkrules.tables.frames import padded_columns
from sparkrules.tables.types import FLOATS

MAX_CELLS = 2_000_000
_INFINITY = "CAST('inf' AS DOUBLE)"


def count_cells(request: Request, frame: DataFrame) -> tuple[pd.DataFrame, list[Any]]:
    patterns, masks = _patterns(request, frame)
    rows = _cells(request, patterns, masks).limit(MAX_CELLS + 1).collect()
    if len(rows) > MAX_CELLS:
        raise InputError(
            f"The rules and the values of {request.label!r} form over {MAX_CELLS:,} combinations."
        )
    cells = pd.DataFrame(rows, columns=[*KEYS, *request.sums])
    # Read from the rows, because pandas would turn long labels beside a null into doubles.
    codes: dict[Any, int] = {}
    cells["label"] = [
        UNLABELLED if row.label is None else codes.setdefault(row.label, len(codes)) for row in rows
    ]
    if request.model.label_type == "timestamp":  # Spark hands these over in local time, without a zone.
        return cells, [label.astimezone(UTC) for label in codes]
    if request.label in padded_columns(frame):
        known = {str(label).rstrip(" "): label for label in request.model.classes}
        return cells, [known.get(label, label) for label in codes]
    return cells, list(codes)


def _patterns(request: Request, frame: DataFrame) -> tuple[DataFrame, Masks]:
    plan = Plan(frame)
    masks = Masks.added(plan, rule_tests(plan, request.model))
    baseline = str(ALL)
    if request.baseline is not None:
        baseline = decide(plan, request.baseline, rule_tests(plan, request.baseline)).predicted
    label = _label(plan, request)
    weight, fault, parts = _amounts(plan, request)
    keys = {"baseline": baseline, "fault": fault, "label": label}
    columns = keys | dict(zip(request.sums, ["1L", *parts], strict=True))
    rows = plan.frame.where(f"NOT {weight} <=> 0")
    rows = rows.selectExpr(*masks.columns, *(f"{sql} AS `{name}`" for name, sql in columns.items()))
    return _summed(rows, [*masks.columns, *keys], request), masks


def _summed(rows: DataFrame, keys: list[str], request: Request) -> DataFrame:
    return rows.groupBy(*keys).agg(*(F.sum(name).alias(name) for name in request.sums))


def _label(plan: Plan, request: Request) -> str:
    if request.label is None:
        return "CAST(NULL AS INT)"
    label_type = request.label_reading_type(plan.found_types([request.label], "label column")[request.label])
    (label,) = plan.read({request.label: label_type})
    return f"IF(isnan({label}), NULL, {label})" if label_type in FLOATS else label


def _amounts(plan: Plan, request: Request) -> tuple[str, str, list[str]]:
    """SQL for a row's weight, its fault, and the parts of its amounts."""
    numbers = {"weight": "1D", "value": "0D"}
    for role, name in request.amounts.items():
        request.require_number(role, plan.found_types([name], f"{role} column")[name])
        (numbers[role],) = plan.read({name: "double"})
    weight, value = numbers["weight"], f"coalesce(nanvl({numbers['value']}, 0D), 0D)"
    fault = (
        f"CASE WHEN NOT coalesce({weight} >= 0 AND {weight} < {_INFINITY}, false) THEN {BAD_WEIGHT}"
        f" WHEN abs({value}) = {_INFINITY} THEN {BAD_VALUE} ELSE {FINE} END"
    )
    parts = []
    for role in request.amounts:
        (rest,) = plan.add(
            [f"IF({fault} = {FINE}, {weight if role == 'weight' else f'{weight} * {value}'}, 0D)"]
        )
        for part in PARTS:
            parts.append(f"rint({rest})" if part == PARTS[0] else f"CAST(rint({rest}) AS BIGINT)")
            rest = f"(({rest} - rint({rest})) * {PART_SCALE}D)"
    return weight, fault, parts


def _cells(request: Request, patterns: DataFrame, masks: Masks) -> DataFrame:
    plan = Plan(patterns)
    decision = decide(plan, request.model, masks)
    decider, predicted, met, bits = plan.add(
        [decision.decider, decision.predicted, _met(request, masks), masks.array()]
    )
    entries = plan.frame.selectExpr("*", f"explode(sequence({ALL}, {masks.rules - 1})) AS rule")
    entries = entries.where(f"IF(rule = {ALL}, true, {Masks.has(bits, 'rule')})")
    of_all_rows = {"predicted": predicted, "baseline": "baseline", "met": met}
    entries = entries.selectExpr(
        *("rule", "fault", "label", f"{decider} AS decider"),
        *(f"IF(rule = {ALL}, {sql}, {ALL}) AS {name}" for name, sql in of_all_rows.items()),
        *(f"`{name}`" for name in request.sums),
    )
    return _summed(entries, KEYS, request)


def _met(request: Request, masks: Masks) -> str:
    """From `NO_RULE` to `CONFLICTING_RULES`."""
    rules_by_class = defaultdict(list)
    for index, rule in enumerate(request.model.rules):
        rules_by_class[rule.label].append(index)
    classes_met = joined(
        " + ", ["0", *(f"IF({masks.any_of(rules)}, 1, 0)" for rules in rules_by_class.values())]
    )
    return f"least({masks.count()}, 2) + IF({classes_met} > 1, 1, 0)"
