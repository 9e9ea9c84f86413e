"""The ratios, differences and equalities that tell a class better than two conditions on their columns."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cache
from itertools import combinations, islice

import numpy as np

from sparkrules.core.terms import DIFFERENCE, EQUALITY, RATIO, Term
from sparkrules.frames.arrow.terms import values_of
from sparkrules.preparation.features.cuts import Cut, SortedColumn, best_of_two, most_telling
from sparkrules.preparation.features.dating import follows
from sparkrules.preparation.features.pair_candidates import agreeing, opposed
from sparkrules.preparation.features.probe import Probe, as_doubles

_MOST_TERMS, _MOST_PER_COLUMN, _MOST_GAPS = 24, 5, 28
_MOST_ZEROS = 1 / 3
# As chi-squares.
_OVER_CHANCE, _OVER_RAW = 6.0, 2.0


class PairSearch:
    def __init__(self, probe: Probe, zone: str) -> None:
        self._probe, self._zone = probe, zone
        self._gains: dict[Term, float] = {}
        self._sorted = cache(lambda name: SortedColumn(probe.numbers(name)))
        self._weights = [np.array([own, probe.weights]) for own in probe.class_weights]

    def best(self) -> list[Term]:
        """Of all that were tried, few enough that they hardly slow the learner."""
        chosen, uses = list[Term](), Counter[str]()
        for term in sorted(
            filter(self._gains.get, self._gains), key=lambda term: -round(self._gains[term], 6)
        ):
            if len(chosen) < _MOST_TERMS and all(uses[name] < _MOST_PER_COLUMN for name in term.operands):
                chosen.append(term)
                uses.update(term.operands)
        return chosen

    def try_amounts(self, names: Sequence[str]) -> None:
        for left, right, label in opposed(self._probe, names):
            columns, weights = (self._sorted(left), self._sorted(right)), self._weights[label]
            with np.errstate(all="ignore"):
                tried = dict(_arithmetic({left: columns[0].values, right: columns[1].values}))
            cuts = {term: SortedColumn(values).best_cut(weights) for term, values in tried.items()}
            best, difference = max(cuts, key=lambda term: _merit(term, cuts[term])), next(iter(cuts))
            if gain := self._gain(cuts[best].strength, [columns], weights, len(names)):
                # Where all that matters is which is larger, a ratio can win only by chance.
                by_sign = SortedColumn(np.sign(tried[difference])).best_cut(weights).strength
                self._gains[difference if by_sign + _OVER_CHANCE > cuts[best].strength else best] = gain

    def try_gaps(self, names: Sequence[str], dated: Collection[str]) -> None:
        for left, right in islice(combinations(names, 2), _MOST_GAPS):
            term = Term(DIFFERENCE, left, right)
            gaps = self._column(term)
            if np.sum(gaps.values < 0) > np.sum(gaps.values > 0):
                term = Term(DIFFERENCE, right, left)
            times = {name: self._probe.numbers(name) for name in term.operands}
            if not any(follows(gaps.values, times[name]) for name in times if name in dated):
                usable = [SortedColumn(times[name] * (name not in dated)) for name in times]
                strengths = [gaps.best_cut(weights).strength for weights in self._weights]
                weights = self._weights[np.argmax(strengths)]
                self._gains[term] = self._gain(max(strengths), [usable], weights, len(names))

    def try_equalities(self, names: Sequence[str], ordered: Collection[str]) -> None:
        for left, right, label in agreeing(self._probe, names):
            term, weights = Term(EQUALITY, left, right), self._weights[label]
            readings = self._readings(term.operands, ordered, weights)
            strength = self._column(term).best_cut(weights).strength
            self._gains[term] = self._gain(strength, readings, weights, len(names))

    def _readings(
        self, names: Sequence[str], ordered: Collection[str], weights: np.ndarray
    ) -> Iterator[list[SortedColumn]]:
        """The columns as rules could test them: for a value, or by bounds."""
        arrays = map(self._probe.arrays.__getitem__, names)
        yield [most_telling(as_doubles(values.dictionary_encode().indices), weights) for values in arrays]
        if all(name in ordered for name in names):
            yield list(map(self._sorted, names))

    def _gain(
        self, strength: float, readings: Iterable[Sequence[SortedColumn]], weights: np.ndarray, columns: int
    ) -> float:
        """Over two conditions on the columns, or 0 if that is no more than chance would give."""
        if strength <= 2 * math.log(columns**2 * len(self._weights)) + _OVER_CHANCE:
            return 0.0
        gain = strength - max(best_of_two(left, right, weights) for left, right in readings)
        return gain if gain > _OVER_RAW else 0.0

    def _column(self, term: Term) -> SortedColumn:
        return SortedColumn(as_doubles(values_of(term, self._probe.arrays, self._zone)))


def _arithmetic(columns: dict[str, np.ndarray]) -> Iterator[tuple[Term, np.ndarray]]:
    """The difference comes first. Nobody can read a ratio whose divisor changes sign, or is often zero."""
    left, right = columns
    yield Term(DIFFERENCE, left, right), columns[left] - columns[right]
    for top, bottom in ((left, right), (right, left)):
        is_zero = columns[bottom] == 0
        if not np.any(columns[bottom] < 0) and is_zero.mean() < _MOST_ZEROS:
            yield Term(RATIO, top, bottom), np.where(is_zero, np.nan, columns[top] / columns[bottom])


def _merit(term: Term, cut: Cut) -> tuple[float, float]:
    """Of terms that cut alike, a difference reads best, and `a / b > 3` better than `b / a < 0.33`."""
    return round(cut.strength, 6), math.inf if term.op == DIFFERENCE else min(abs(cut.low), abs(cut.high))
