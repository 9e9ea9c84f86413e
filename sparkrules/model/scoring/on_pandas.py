"""Scoring a pandas frame with Arrow's comparisons and numpy. Needs neither a JVM nor numba."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from sparkrules.model.conflicts import Ballot, shares
from sparkrules.model.rules import SET_OPS, Condition
from sparkrules.model.scoring.fitting import fitted_conditions, reading_types
from sparkrules.model.scoring.outputs import Outputs
from sparkrules.tables.frames import arrow_columns, require_columns
from sparkrules.tables.types import FLOATS, ColumnType, arrow_type, is_supported, type_of_arrow

if TYPE_CHECKING:
    from sparkrules.model.rule_model import RuleModel

# Rows are taken in batches of about this many cells, a cell being one rule's or one class's entry.
_BATCH_CELLS = 2**24
_COMPARISONS = {
    "<": "less",
    "<=": "less_equal",
    ">": "greater",
    ">=": "greater_equal",
    "==": "equal",
    "!=": "not_equal",
}


@dataclass(frozen=True)
class Decisions:
    """What a model makes of a batch of rows."""

    matches: np.ndarray
    """By rule and row."""
    decider: np.ndarray
    """The deciding rule's position. The default comes after the last rule."""
    predicted: np.ndarray
    """The class's position."""
    totals: np.ndarray | None = None
    """In a vote, the votes by class and row."""


def batches(rows: int, *models: RuleModel) -> Iterator[slice]:
    size = max(1024, _BATCH_CELLS // max(16, *(len(model.rules) + len(model.classes) for model in models)))
    return (slice(start, min(start + size, rows)) for start in range(0, max(rows, 1), size))


def found_type(values: pa.Array) -> ColumnType | None:
    """None where every value is missing, because pandas then picks a type at will."""
    return None if values.null_count == len(values) else type_of_arrow(values.type)


class PandasScorer:
    def __init__(self, model: RuleModel, frame: pd.DataFrame) -> None:
        require_columns(frame, model.columns)
        columns = arrow_columns(frame, model.columns)
        types = reading_types(model, {name: found_type(values) for name, values in columns.items()})
        self._columns = {name: read_as(values, types[name]) for name, values in columns.items()}
        self._rules = fitted_conditions(model, types)
        self._labels = np.array([model.class_positions[rule.label] for rule in model.rules_and_default])
        self._ballot = None if model.conflicts == "first" else Ballot.of(model)
        self._shares = shares(model)

    def decide(self, rows: slice) -> Decisions:
        columns = {name: values[rows] for name, values in self._columns.items()}
        matches = np.ones((len(self._rules), rows.stop - rows.start), dtype=bool)
        for met, tests in zip(matches, self._rules, strict=True):
            if tests:
                every = reduce(pc.and_, (_meets(columns[test.column], test) for test in tests))
                met[:] = every.fill_null(False).to_numpy(zero_copy_only=False)
        if self._ballot is not None:
            return self._vote(self._ballot, matches)
        decider = np.full(matches.shape[1], len(matches))
        for index in reversed(range(len(matches))):
            np.putmask(decider, matches[index], index)
        return Decisions(matches, decider, self._labels[decider])

    def _vote(self, ballot: Ballot, matches: np.ndarray) -> Decisions:
        count = matches.shape[1]
        rows_of = [np.flatnonzero(met) for met in matches]
        totals = np.zeros((ballot.votes.shape[1], count), dtype=np.int64)
        best = np.zeros(count, dtype=np.int64)
        decider, predicted = np.full(count, len(matches)), np.full(count, self._labels[-1])
        for position, voters in ballot.voters.items():
            strongest = np.zeros(count, dtype=int)
            for index in reversed(voters):
                totals[position, rows_of[index]] += ballot.votes[index, position]
                strongest[rows_of[index]] = index
            wins = totals[position] > best
            best[wins], decider[wins], predicted[wins] = totals[position, wins], strongest[wins], position
        return Decisions(matches, decider, predicted, totals)

    def probability(self, decisions: Decisions, position: np.ndarray | int) -> np.ndarray:
        by_rule = self._shares[decisions.decider, position]
        if decisions.totals is None:
            return by_rule
        votes, cast = decisions.totals[position, np.arange(len(by_rule))], decisions.totals.sum(axis=0)
        return np.divide(votes, cast, out=by_rule, where=cast > 0)


def read_as(values: pa.Array, column_type: ColumnType) -> pa.Array:
    if not is_supported(column_type):
        return values
    if found_type(values) is None:
        values = pa.nulls(len(values), arrow_type(column_type))
    if column_type in FLOATS:
        return pc.add(values.cast(pa.float64()), 0.0)  # Negative zero becomes zero.
    return values.cast(arrow_type(column_type), safe=False)


def _meets(values: pa.Array, test: Condition) -> pa.Array:
    if test.value is None:
        return values.is_null() if test.op == "is null" else values.is_valid()
    if test.op not in SET_OPS:
        return pc.call_function(_COMPARISONS[test.op], [values, pa.scalar(test.value, values.type)])
    listed = pc.is_in(values, value_set=pa.array(test.values, values.type))
    return listed if test.op == "in" else pc.and_not(values.is_valid(), listed)


def score_pandas(model: RuleModel, frame: pd.DataFrame, outputs: Outputs) -> pd.DataFrame:
    scorer = PandasScorer(model, frame)
    parts = [_score_batch(model, scorer, scorer.decide(rows), outputs) for rows in batches(len(frame), model)]
    added = pd.concat(parts, ignore_index=True)
    # Joined by position, since an index may repeat.
    scored = pd.concat([frame.reset_index(drop=True), added], axis=1)
    scored.index, scored.attrs = frame.index, frame.attrs
    return scored


def _score_batch(
    model: RuleModel, scorer: PandasScorer, decisions: Decisions, outputs: Outputs
) -> pd.DataFrame:
    classes = pa.array(model.classes, arrow_type(model.label_type)).to_pandas()
    columns: dict[str, Any] = {
        outputs.prediction: classes.array.take(decisions.predicted),
        outputs.probability: scorer.probability(decisions, decisions.predicted),
    }
    for name, texts in outputs.by_rule.items():
        columns[name] = np.array(texts, dtype=object)[decisions.decider]
    for position, name in enumerate(outputs.class_probabilities):
        columns[name] = scorer.probability(decisions, position)
    if outputs.rules_met is not None:
        ids = np.array([rule.id for rule in model.rules], dtype=object)
        columns[outputs.rules_met] = pd.Series(
            [ids[met].tolist() for met in decisions.matches.T], dtype=object
        )
    return pd.DataFrame(columns)
