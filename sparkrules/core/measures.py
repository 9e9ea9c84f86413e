"""Measures of a rule, as plain functions of counts.

A rule covers `p` rows of its class and `n` others, out of `P` and `N`, in a table of `k` classes.
Every function takes numbers or arrays. A measure with nothing to divide by is NaN.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

Numbers = Any


@dataclass(frozen=True)
class Coverage:
    """What a rule covers, or many rules at once: the last axis of `by_class` is the class."""

    by_class: Numbers
    table: Numbers
    """All rows of each class."""
    label: Numbers
    """The position of the rule's class."""

    @cached_property
    def p(self) -> Numbers:
        counts = np.asarray(self.by_class)
        positions = np.broadcast_to(self.label, counts.shape[:-1])[..., None]
        return np.take_along_axis(counts, positions, axis=-1)[..., 0]

    @cached_property
    def n(self) -> Numbers:
        return np.sum(self.by_class, axis=-1) - self.p

    @cached_property
    def P(self) -> Numbers:
        return np.asarray(self.table)[self.label]

    @cached_property
    def N(self) -> Numbers:
        return np.sum(self.table) - self.P

    @property
    def k(self) -> int:
        return len(self.table)


Measure = Callable[[Coverage], Numbers]


def _ratio(part: Numbers, whole: Numbers) -> Numbers:
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.divide(part, whole)


def _weighted_log(weight: Numbers, value: Numbers) -> Numbers:
    """`weight * lg(value)`, and 0 where the weight is."""
    return weight * np.log2(np.where(np.asarray(weight) > 0, value, 1.0))


def coverage(c: Coverage) -> Numbers:
    return _ratio(c.p + c.n, c.P + c.N)


def accuracy(c: Coverage) -> Numbers:
    return _ratio(c.p, c.p + c.n)


def laplace(c: Coverage) -> Numbers:
    return _ratio(c.p + 1, c.p + c.n + c.k)


def m_estimate(c: Coverage, m: float | None = None) -> Numbers:
    m = c.k if m is None else m
    return _ratio(c.p + m * _ratio(c.P, c.P + c.N), c.p + c.n + m)


def entropy(c: Coverage) -> Numbers:
    """In bits. The one measure for which lower is better."""
    shares = _ratio(c.by_class, np.sum(c.by_class, axis=-1, keepdims=True))
    return 0.0 - _weighted_log(shares, shares).sum(axis=-1)


def foil_gain(c: Coverage) -> Numbers:
    """The gain of narrowing from the rows in `c.table` to the covered ones."""
    return _weighted_log(c.p, _ratio(accuracy(c), _ratio(c.P, c.P + c.N)))


def pruning_value(c: Coverage) -> Numbers:
    return _ratio(c.p - c.n, c.p + c.n)


def likelihood_ratio(c: Coverage) -> Numbers:
    """Chi-square distributed with `k - 1` degrees of freedom, if the rule covers rows at random."""
    expected = np.sum(c.by_class, axis=-1, keepdims=True) * _ratio(c.table, np.sum(c.table))
    return 2 * np.log(2) * _weighted_log(np.asarray(c.by_class), _ratio(c.by_class, expected)).sum(axis=-1)


def weighted_relative_accuracy(c: Coverage) -> Numbers:
    return _ratio(c.p - (c.p + c.n) * _ratio(c.P, c.P + c.N), c.P + c.N)


MEASURES: dict[str, Measure] = {
    measure.__name__: measure
    for measure in (
        coverage,
        accuracy,
        laplace,
        m_estimate,
        entropy,
        foil_gain,
        pruning_value,
        likelihood_ratio,
        weighted_relative_accuracy,
    )
}


def merit(measure: Measure, c: Coverage) -> Numbers:
    """A measure turned so that higher is better and an undefined value is worst."""
    value = -measure(c) if measure is entropy else measure(c)
    return np.where(np.isnan(value), -np.inf, value)
