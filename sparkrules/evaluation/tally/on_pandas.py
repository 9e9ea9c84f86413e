"""Counting the cells of a pandas frame."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from sparkrules.evaluation.tally.cells import (
    AGREEING_RULES,
    ALL,
    BAD_VALUE,
    BAD_WEIGHT,
    CONFLICTING_RULES,
    FINE,
    KEYS,
    NO_RULE,
    ONE_RULE,
    PART_SCALE,
    PARTS,
    UNLABELLED,
    Request,
)
from sparkrules.model.checks import MAX_CLASSES
from sparkrules.model.scoring.on_pandas import Matches, PandasScorer, batches, found_type, read_as
from sparkrules.tables.frames import arrow_columns, require_columns


def count_cells(request: Request, frame: pd.DataFrame) -> tuple[pd.DataFrame, list[Any]]:
    scorer = PandasScorer(request.model, frame)
    baseline = request.baseline and PandasScorer(request.baseline, frame)
    codes, labels = _labels(request, frame)
    facts = _amounts(request, frame).assign(label=codes)
    cells = []
    for rows in batches(len(frame), request.model, request.baseline or request.model):
        decisions = scorer.decide(rows)
        batch = facts.iloc[rows].assign(
            rule=ALL,
            decider=decisions.decider,
            predicted=decisions.predicted,
            baseline=baseline.decide(rows).predicted if baseline else ALL,
            met=_met(request, decisions.matches),
        )
        cells += _cells(request, batch, decisions.matches)
    return pd.concat([part[part["rows"] > 0] for part in cells], ignore_index=True), labels


def _labels(request: Request, frame: pd.DataFrame) -> tuple[Any, list[Any]]:
    if request.label is None:
        return UNLABELLED, []
    values = _column(frame, request.label, "label")
    encoded = read_as(values, request.label_reading_type(found_type(values))).dictionary_encode()
    if len(encoded.dictionary) > MAX_CLASSES:
        raise request.too_many_classes()
    return encoded.indices.fill_null(UNLABELLED).to_numpy(), encoded.dictionary.to_pylist()


def _column(frame: pd.DataFrame, name: str, role: str) -> pa.Array:
    require_columns(frame, [name], f"{role} column")
    return arrow_columns(frame, [name])[name]


def _amounts(request: Request, frame: pd.DataFrame) -> pd.DataFrame:
    """Each row's fault and what it adds to the sums. A row of weight 0 adds no row."""
    numbers = {"weight": np.ones(len(frame)), "value": np.zeros(len(frame))}
    for role, name in request.amounts.items():
        values = _column(frame, name, role)
        request.require_number(role, found_type(values))
        # Arrow's own cast of a decimal can miss the nearest double.
        numbers[role] = values.to_pandas().to_numpy(dtype=float, na_value=np.nan)
    weight, value = numbers["weight"], np.where(np.isnan(numbers["value"]), 0, numbers["value"])
    fault = np.select([~((weight >= 0) & (weight < np.inf)), np.isinf(value)], [BAD_WEIGHT, BAD_VALUE], FINE)
    columns = {"fault": fault, "rows": (weight != 0).astype(np.int64)}
    weight, value = np.where(fault == FINE, [weight, value], 0)
    for role in request.amounts:
        rest = weight if role == "weight" else weight * value
        for part in PARTS:
            whole = np.rint(rest)
            columns[f"{role}_{part}"] = whole if part == PARTS[0] else whole.astype(np.int64)
            rest = (rest - whole) * PART_SCALE
    return pd.DataFrame(columns)


def _met(request: Request, matches: Matches) -> np.ndarray:
    """From `NO_RULE` to `CONFLICTING_RULES`."""
    met, last_class = np.full(matches.rows, NO_RULE), np.zeros(matches.rows, dtype=int)
    for position, rows in zip(request.model.rule_classes[:-1], matches, strict=True):
        before = met[rows]
        with_others = np.where(last_class[rows] == position, AGREEING_RULES, CONFLICTING_RULES)
        met[rows] = np.where(before == NO_RULE, ONE_RULE, np.maximum(before, with_others))
        last_class[rows] = position
    return met


def _cells(request: Request, batch: pd.DataFrame, matches: Matches) -> list[pd.DataFrame]:
    """The cells of all rows, and those cells again for the rows that meet each rule."""
    groups = batch.groupby(KEYS, as_index=False)
    cells, cell_of_row = groups[request.sums].sum(), groups.ngroup().to_numpy()
    if not request.model.rules:
        return [cells]
    amounts = [batch[name].to_numpy(dtype=float) for name in request.sums]
    by_rule = []
    for rule, rows in enumerate(matches):
        codes, met = pd.factorize(cell_of_row[rows])
        sums = [np.bincount(codes, amount[rows]) for amount in amounts]
        by_rule.append(np.array([np.full(len(met), rule), met, *sums]))
    rules, met, *sums = np.hstack(by_rule)
    of_rules = cells.iloc[met.astype(int)].assign(rule=rules, predicted=ALL, baseline=ALL, met=ALL)
    return [cells, of_rules.assign(**dict(zip(request.sums, sums, strict=True))).astype(cells.dtypes)]
