"""Counting the cells of a pandas frame."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from sparkrules.evaluation.tally import (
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
from sparkrules.model.checks import MAX_CLASSES
from sparkrules.model.scoring.on_pandas import PandasScorer, batches, found_type, read_as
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
        kept = batch["rows"].to_numpy() > 0
        cells += _cells(request, batch[kept], decisions.matches if kept.all() else decisions.matches[:, kept])
    return pd.concat(cells, ignore_index=True), labels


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


def _met(request: Request, matches: np.ndarray) -> np.ndarray:
    """From `NO_RULE` to `CONFLICTING_RULES`."""
    labels = np.array([request.model.class_positions[rule.label] for rule in request.model.rules])
    classes_met = np.zeros(matches.shape[1], dtype=np.int16)
    for label in np.unique(labels):
        classes_met += matches[labels == label].any(axis=0)
    return np.minimum(matches.sum(axis=0, dtype=np.int16), 2) + (classes_met > 1)


def _cells(request: Request, batch: pd.DataFrame, matches: np.ndarray) -> list[pd.DataFrame]:
    """The cells of all rows, and those cells again for the rows that meet each rule."""
    groups = batch.groupby(KEYS, as_index=False)
    cells = groups[request.sums].sum()
    rule, row = np.nonzero(matches)
    pair, pairs = pd.factorize(rule * len(cells) + groups.ngroup().to_numpy()[row])
    sums = {
        name: np.bincount(pair, batch[name].to_numpy()[row], len(pairs)).astype(cells[name].to_numpy().dtype)
        for name in request.sums
    }
    rules, cell = np.divmod(pairs, max(len(cells), 1))
    return [cells, cells.iloc[cell].assign(rule=rules, predicted=ALL, baseline=ALL, met=ALL, **sums)]
