"""Likelihood-ratio tests: of a rule against the classes' shares, and of a condition against its absence."""

import math
from functools import lru_cache

import numpy as np

from sparkrules.binning.binning import Binning
from sparkrules.binning.ordered import OrderedBins
from sparkrules.core.compiled import compiled, inlined
from sparkrules.core.measures import Numbers

Sides = tuple[np.ndarray, np.ndarray] | np.ndarray
"""The positives of many rules, and then their negatives."""


@lru_cache(maxsize=256)
def critical_value(level: float, degrees: int) -> float:
    """What a chi-square variable exceeds with this chance."""
    if level >= 1 or degrees < 1:
        return 0.0
    low, high = 0.0, 4.0 * degrees + 1000
    for _ in range(50):
        middle = (low + high) / 2
        low, high = (middle, high) if _upper_tail(middle / 2, degrees) > level else (low, middle)
    return high


def _upper_tail(half: float, degrees: int) -> float:
    """For whole degrees of freedom the incomplete gamma function is a finite sum."""
    powers = (degrees / 2 - step for step in range(1, degrees // 2 + 1))
    tail = sum(math.exp(power * math.log(half) - half - math.lgamma(power + 1)) for power in powers)
    return tail + (math.erfc(math.sqrt(half)) if degrees % 2 else 0.0)


def search_penalties(binning: Binning) -> np.ndarray:
    """Per column, the likelihood ratio that the best of many idle literals reaches by chance.

    The largest of `t` chi-square variables is near `2 ln t`. As in Bonferroni's correction, `t` is the number
    of columns times the column's own literals. Neighbouring thresholds divide the rows nearly alike, so those
    of an ordered column count by their logarithm. A pair counts as two literals.
    """
    values = np.diff(binning.layout.offsets) - 1
    is_ordered = [isinstance(column, OrderedBins) for column in binning.columns]
    tried = len(values) * np.where(is_ordered, 2 * np.log2(values + 1), values)
    return 2 * np.log(np.maximum(tried, 1)) * binning.widths


def is_significant_gain(
    narrow: Sides, wide: Sides, unit: float, evidence: Numbers, penalties: Numbers = 0.0
) -> np.ndarray:
    """Whether narrowing from the wide counts raises accuracy by more than a search finds in noise.

    The likelihood ratio of the rows kept against those given up must reach `evidence` times the logarithm
    of the positives among both, and also its search penalty. An `evidence` of 0 asks for neither.
    """
    counts = map(np.ascontiguousarray, (*narrow, *wide))  # Any other layout would be compiled anew.
    return _is_significant_gain(
        *counts, unit, *(np.full(len(narrow[0]), bar, float) for bar in (evidence, penalties))
    )


@compiled
def _is_significant_gain(
    p: np.ndarray,
    n: np.ndarray,
    wide_p: np.ndarray,
    wide_n: np.ndarray,
    unit: float,
    evidence: np.ndarray,
    penalties: np.ndarray,
) -> np.ndarray:
    significant = np.zeros(len(p), np.bool_)
    for i in range(len(p)):
        lost_p, lost_n = (wide_p[i] - p[i]) / unit, (wide_n[i] - n[i]) / unit
        kept_p, kept_n = p[i] / unit, n[i] / unit
        if kept_p * lost_n > kept_n * lost_p * (1 + 1e-12):
            ratio = _nats(kept_p + lost_p, kept_n + lost_n) - _nats(kept_p, kept_n) - _nats(lost_p, lost_n)
            needed = max(evidence[i] * np.log1p(kept_p + lost_p), penalties[i])
            significant[i] = evidence[i] == 0 or 2 * ratio >= needed
    return significant


@inlined
def _nats(p: float, n: float) -> float:
    return p * np.log1p(n / p) + n * np.log1p(p / n) if p > 0 and n > 0 else 0.0
