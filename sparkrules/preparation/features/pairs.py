"""The ratios, differences and equalities that tell a class better than two conditions on their columns."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import combinations, islice
from typing import NamedTuple

import numpy as np

from sparkrules.core.terms import DIFFERENCE, EQUALITY, RATIO, Term
from sparkrules.frames.arrow.terms import values_of
from sparkrules.preparation.features.dating import follows
from sparkrules.preparation.features.pair_candidates import Pair, agreeing, opposed
from sparkrules.preparation.features.probe import Probe, as_doubles

_MOST_TERMS, _MOST_PER_COLUMN, _MOST_GAPS = 12, 3, 28
_MOST_ZEROS = 1 / 3
# As chi-squares.
_OVER_CHANCE, _OVER_RAW = 6.0, 3.0


class _Cut(NamedTuple):
    strength: float
    """The chi-square of the rows on one side of it against the others."""
    low: float
    high: float


class _Column:
    """Sorted once, to be cut within any subset of the rows."""

    def __init__(self, values: np.ndarray) -> None:
        self._values, self._order = values, np.argsort(values)[: np.count_nonzero(~np.isnan(values))]
        ordered = values[self._order]
        self._ends = np.flatnonzero(ordered != np.append(ordered[1:], np.nan))

    def best_cut(self, weights: np.ndarray, within: np.ndarray | bool = True) -> _Cut:
        """`weights` has those of the class, and those of all rows."""
        if not len(self._ends):
            return _Cut(0.0, math.nan, math.nan)
        under = (weights * within)[:, self._order].cumsum(axis=1)[:, self._ends]
        strengths = _chi_squares(np.hstack([under, under[:, -1:] - under[:, :-1]]), weights)
        is_above, place = divmod(int(strengths.argmax()), len(self._ends))
        edge = self._values[self._order[self._ends[place + is_above]]]
        return _Cut(float(strengths.max()), *((edge, math.inf) if is_above else (-math.inf, edge)))

    def inside(self, cut: _Cut) -> np.ndarray:
        return (cut.low <= self._values) & (self._values <= cut.high)


class PairSearch:
    def __init__(self, probe: Probe, zone: str) -> None:
        self._probe, self._zone = probe, zone
        self._gains: dict[Term, float] = {}

    def best(self) -> list[Term]:
        """Of all that were tried, few enough that they hardly slow the learner."""
        chosen, uses = list[Term](), Counter[str]()
        for term in sorted(self._gains, key=lambda term: -round(self._gains[term], 6)):
            if len(chosen) < _MOST_TERMS and all(uses[name] < _MOST_PER_COLUMN for name in term.operands):
                chosen.append(term)
                uses.update(term.operands)
        return chosen

    def try_amounts(self, names: Sequence[str]) -> None:
        for pair in opposed(self._probe, names) if len(names) > 1 else ():
            weights, columns = self._weights(pair), {name: self._probe.numbers(name) for name in pair[:2]}
            cuts = {term: self._column(term).best_cut(weights) for term in _arithmetic(columns)}
            # Of two ratios that cut alike, `a / b > 3` reads better than `b / a < 0.33`.
            term = max(cuts, key=lambda term: (cuts[term].strength, _readability(term, cuts[term])))
            self._judge(term, cuts[term].strength, [list(columns.values())], weights, len(names))

    def try_gaps(self, names: Sequence[str], dated: Collection[str]) -> None:
        for left, right in islice(combinations(names, 2), _MOST_GAPS):
            term = Term(DIFFERENCE, left, right)
            gaps = as_doubles(values_of(term, self._probe.arrays, self._zone))
            if np.sum(gaps < 0) > np.sum(gaps > 0):
                term = Term(DIFFERENCE, right, left)
            times = {name: self._probe.numbers(name) for name in term.operands}
            if any(follows(gaps, times[name]) for name in times if name in dated):
                continue
            column, usable = _Column(gaps), [times[name] * (name not in dated) for name in times]
            by_class = [np.array([own, self._probe.weights]) for own in self._probe.class_weights]
            weights = max(by_class, key=lambda weights: column.best_cut(weights).strength)
            self._judge(term, column.best_cut(weights).strength, [usable], weights, len(names))

    def try_equalities(self, names: Sequence[str], ordered: Collection[str]) -> None:
        for pair in agreeing(self._probe, names) if len(names) > 1 else ():
            term, weights = Term(EQUALITY, *pair[:2]), self._weights(pair)
            self._judge(
                term,
                self._column(term).best_cut(weights).strength,
                self._readings(pair, ordered),
                weights,
                len(names),
            )

    def _readings(self, pair: Pair, ordered: Collection[str]) -> Iterator[list[np.ndarray]]:
        """The columns as rules could test them: for their most telling values, or by bounds."""
        weights, indicators = self._weights(pair), []
        for name in pair[:2]:
            places = as_doubles(self._probe.arrays[name].dictionary_encode().indices)
            present = ~np.isnan(places)
            counts = np.array([np.bincount(places[present].astype(int), own[present], 1) for own in weights])
            indicators.append(np.where(present, places == _chi_squares(counts, weights).argmax(), np.nan))
        yield indicators
        if pair.left in ordered and pair.right in ordered:
            yield [self._probe.numbers(name) for name in pair[:2]]

    def _judge(
        self,
        term: Term,
        strength: float,
        readings: Iterable[Sequence[np.ndarray]],
        weights: np.ndarray,
        columns: int,
    ) -> None:
        if strength < 2 * math.log(columns**2 * len(self._probe.members)) + _OVER_CHANCE:
            return
        raw = max(_best_of_two(*map(_Column, reading), weights=weights) for reading in readings)
        if strength > raw + _OVER_RAW:
            self._gains[term] = strength - raw

    def _weights(self, pair: Pair) -> np.ndarray:
        return np.array([self._probe.class_weights[pair.label], self._probe.weights])

    def _column(self, term: Term) -> _Column:
        return _Column(as_doubles(values_of(term, self._probe.arrays, self._zone)))


def _arithmetic(columns: dict[str, np.ndarray]) -> Iterator[Term]:
    """Nobody can read a ratio whose divisor changes sign, or is often zero."""
    left, right = columns
    yield Term(DIFFERENCE, left, right)
    for top, bottom in ((left, right), (right, left)):
        if not np.any(columns[bottom] < 0) and np.mean(columns[bottom] == 0) < _MOST_ZEROS:
            yield Term(RATIO, top, bottom)


def _readability(term: Term, cut: _Cut) -> float:
    return math.inf if term.op == DIFFERENCE else min(abs(cut.low), abs(cut.high))


def _best_of_two(*columns: _Column, weights: np.ndarray) -> float:
    """The strength of a bound on each column, found by moving each in turn."""
    best = 0.0
    for first, second in (columns, columns[::-1]):
        cut = first.best_cut(weights)
        for side in (first.inside(cut), ~first.inside(cut)):
            other = second.best_cut(weights, side)
            again = first.best_cut(weights, second.inside(other))
            best = max(best, cut.strength, other.strength, again.strength)
    return best


def _chi_squares(counts: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Of subsets of the rows, given the weight of the class in each and the whole weight of each."""
    (members, rows), (all_members, all_rows) = counts, weights.sum(axis=1)
    spread = rows * (all_rows - rows) * all_members * (all_rows - all_members)
    return all_rows * (members * all_rows - rows * all_members) ** 2 / np.maximum(spread, 1)
