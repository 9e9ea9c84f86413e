"""Dropping, moving and adding a literal: the steps that every learner edits a rule with."""

from collections.abc import Mapping

import numpy as np

from sparkrules.binning.binning import Binning
from sparkrules.binning.literals import (
    ABOVE,
    AT_MOST,
    COLUMN,
    COUNT,
    IS_NULL,
    LENGTH,
    NOT_IN,
    NOT_NULL,
    Conjunction,
    Literal,
    meets,
    predicate,
    simplify,
)
from sparkrules.core.compiled import compiled, subroutine
from sparkrules.engine.statistics.near_misses import GAINED
from sparkrules.search.best_literal import best_literal, roundest_in_gap

DROPPED = -1
"""In place of an edit's count of codes."""


@subroutine
def best_edit(
    histogram: np.ndarray,
    offsets: np.ndarray,
    flags: np.ndarray,
    costs: np.ndarray,
    criterion: np.ndarray,
    scores: tuple[float, float, float],
    out: np.ndarray,
) -> tuple[float, bool]:
    """Writes to `out` the best literal for one place in a rule, or `DROPPED` if none does as well.

    `histogram` is of the rows that meet the other literals. `scores` are the one to beat, that of those rows,
    and the cost of the other literals. Returns the best score, and whether an edit reached it.
    """
    best, if_dropped, rest = scores
    is_drop = if_dropped - rest > best
    if is_drop:
        best, out[COUNT] = if_dropped - rest, DROPPED
    score, p, _ = best_literal(
        histogram, offsets, flags, costs, criterion, np.empty(0, np.uint16), best + rest, out
    )
    return (score - rest, True) if p else (best, is_drop)


def edited(rule: Conjunction, edits: Mapping[int, Literal | None]) -> Conjunction:
    """By place: None drops a literal, and a place past the end adds one."""
    return tuple(literal for literal in {**dict(enumerate(rule)), **edits}.values() if literal is not None)


@compiled
def bins_meeting(rule: np.ndarray, column: int, bins: int, ignored: int) -> np.ndarray:
    """Which of a column's bins meet the rule's literals on it, but for the one at the ignored place."""
    is_met = np.ones(bins, np.bool_)
    for place in range(rule[-1, LENGTH]):
        if place != ignored and rule[place, COLUMN] == column:
            holds = predicate(rule[place])
            for code in range(bins):
                is_met[code] &= meets(holds, code)
    return is_met


@subroutine
def contested(outcomes: np.ndarray, rule: np.ndarray, column: int, ignored: int, against: int) -> np.ndarray:
    """From a column's near misses, the histogram of those bins: `GAINED`, and the outcome `against`."""
    counts, is_met = (
        np.empty((len(outcomes), 2), np.int64),
        bins_meeting(rule, column, len(outcomes), ignored),
    )
    for code in range(len(counts)):
        counts[code, 0], counts[code, 1] = (
            is_met[code] * outcomes[code, GAINED],
            is_met[code] * outcomes[code, against],
        )
    return counts


@subroutine
def covered_in(histogram: np.ndarray, literal: np.ndarray) -> tuple[int, int]:
    p = n = 0
    holds = predicate(literal)
    for code in range(len(histogram)):
        inside = meets(holds, code)
        p, n = p + inside * histogram[code, 0], n + inside * histogram[code, 1]
    return p, n


def literal_at(binning: Binning, column: int, op: int, code: int, histogram: np.ndarray) -> Literal:
    """With the roundest threshold that divides the rows of the column's `histogram` as `code` does."""
    if op in (AT_MOST, ABOVE):
        code = roundest_in_gap(histogram, binning.flags[binning.layout.bins_of(column)], op, code)
    return Literal(column, op, () if op in (IS_NULL, NOT_NULL) else (int(code),))


def plain(rule: Conjunction) -> Conjunction:
    """Without implied literals, and a literal for each excluded value, so that its length is its size."""
    if len({literal.column for literal in rule}) == len(rule):
        return rule
    return tuple(
        part
        for literal in simplify(rule)
        for part in (
            [Literal(literal.column, NOT_IN, (code,)) for code in literal.codes]
            if literal.op == NOT_IN
            else [literal]
        )
    )
