"""Scoring a pandas frame with Arrow's comparisons and numpy. Needs neither a JVM nor numba."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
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

# Each condition costs a call per batch, so batches must not shrink as rules are added.
_BATCH_ROWS = 2**16
_BATCH_VOTES = 2**23  # A vote holds a total per class and row.
_COMPARISONS = {
    "<": "less",
    "<=": "less_equal",
    ">": "greater",
    ">=": "greater_equal",
    "==": "equal",
    "!=": "not_equal",
}


@dataclass(frozen=True)
class Matches:
    """Which rows of a batch meet each rule, kept as a bit per rule and row."""

    bits: list[np.ndarray]
    rows: int

    def __iter__(self) -> Iterator[np.ndarray]:
        """For each rule in turn, the positions of its rows."""
        return (np.unpackbits(bits).view(bool).nonzero()[0] for bits in self.bits)


@dataclass(frozen=True)
class Decisions:
    """What a model makes of a batch of rows."""

    matches: Matches
    decider: np.ndarray
    """The deciding rule's position. The default comes after the last rule."""
    predicted: np.ndarray
    """The class's position."""
    totals: np.ndarray | None = None
    """In a vote, the votes by class and row."""

    @cached_property
    def votes_cast(self) -> Any:
        return 0 if self.totals is None else self.totals.sum(axis=0)


def batches(rows: int, *models: RuleModel) -> Iterator[slice]:
    voted = [_BATCH_VOTES // len(model.classes) for model in models if model.conflicts != "first"]
    size = min([_BATCH_ROWS, *voted])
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
        self._classes = np.array(model.rule_classes)
        self._vote = None if model.conflicts == "first" else _Vote(Ballot.of(model), model.rule_classes[-1])
        self._shares = shares(model)

    def decide(self, rows: slice) -> Decisions:
        columns, count = (
            {name: values[rows] for name, values in self._columns.items()},
            rows.stop - rows.start,
        )
        matches = Matches([np.packbits(_meets_all(columns, tests, count)) for tests in self._rules], count)
        if self._vote is not None:
            return self._vote.decide(matches)
        decider = np.full(count, len(self._rules))
        for index, met in enumerate(matches):
            decider[met] = np.minimum(decider[met], index)
        return Decisions(matches, decider, self._classes[decider])

    def probability(self, decisions: Decisions, position: np.ndarray | int) -> np.ndarray:
        by_rule = self._shares[decisions.decider, position]
        if decisions.totals is None:
            return by_rule
        votes = decisions.totals[position, np.arange(len(by_rule))]
        return np.divide(votes, decisions.votes_cast, out=by_rule, where=decisions.votes_cast > 0)


class _Vote:
    def __init__(self, ballot: Ballot, default: int) -> None:
        self._ballot, self._default = ballot, default
        # By rule and class: its place among that class's voters, or a place after them all.
        self._places = np.full(ballot.votes.shape, len(ballot.votes))
        for position, voters in ballot.voters.items():
            self._places[voters, position] = range(len(voters))

    def decide(self, matches: Matches) -> Decisions:
        totals = np.zeros((self._ballot.votes.shape[1], matches.rows), dtype=np.int64)
        for votes, met in zip(self._ballot.votes, matches, strict=True):
            for position in votes.nonzero()[0]:
                totals[position, met] += votes[position]
        predicted, most = np.full(matches.rows, self._default), np.zeros(matches.rows, dtype=np.int64)
        for position in self._ballot.voters:
            np.putmask(predicted, totals[position] > most, position)
            np.maximum(most, totals[position], out=most)
        return Decisions(matches, self._strongest(matches, predicted), predicted, totals)

    def _strongest(self, matches: Matches, predicted: np.ndarray) -> np.ndarray:
        """The best placed voter for each row's class, or the default."""
        decider, best = np.full((2, matches.rows), len(self._places))
        for index, met in enumerate(matches):
            won = met[self._places[index, predicted[met]] < best[met]]
            decider[won], best[won] = index, self._places[index, predicted[won]]
        return decider


def read_as(values: pa.Array, column_type: ColumnType) -> pa.Array:
    if not is_supported(column_type):
        return values
    if found_type(values) is None:
        values = pa.nulls(len(values), arrow_type(column_type))
    if column_type in FLOATS:
        return pc.add(values.cast(pa.float64()), 0.0)  # Negative zero becomes zero.
    return values.cast(arrow_type(column_type), safe=False)


def _meets_all(columns: Mapping[str, pa.Array], tests: Sequence[Condition], rows: int) -> np.ndarray:
    if not tests:
        return np.ones(rows, dtype=bool)
    every = reduce(pc.and_, (_meets(columns[test.column], test) for test in tests))
    return every.fill_null(False).to_numpy(zero_copy_only=False)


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
        columns[outputs.rules_met] = _rules_met(model, decisions.matches)
    return pd.DataFrame(columns)


def _rules_met(model: RuleModel, matches: Matches) -> pd.Series:
    ids: list[list[str]] = [[] for _ in range(matches.rows)]
    for rule, met in zip(model.rules, matches, strict=True):
        for row in met.tolist():
            ids[row].append(rule.id)
    return pd.Series(ids, dtype=object)
