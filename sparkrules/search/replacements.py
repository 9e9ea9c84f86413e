"""The best change to each literal of each rule, read from near-miss histograms."""

import numpy as np

from sparkrules.binning.literals import ABOVE, CODES, COLUMN, COUNT, LENGTH, OP, ROUNDNESS_SHIFT
from sparkrules.core.compiled import compiled, subroutine
from sparkrules.engine.statistics.near_misses import LOST
from sparkrules.search.best_literal import best_literal, roundest_in_gap
from sparkrules.search.criterion import FP_COST, LEAST_GAIN, UNIT, as_terms, score_of
from sparkrules.search.edits import DROPPED, best_edit, contested, covered_in

ROUNDING_SLACK = 0.25
"""The part of a condition's cost that a shorter threshold may lose."""


@compiled
def best_replacements(
    histograms: np.ndarray,
    starts: np.ndarray,
    rules: np.ndarray,
    offsets: np.ndarray,
    flags: np.ndarray,
    costs: np.ndarray,
    criterion: np.ndarray,
    thresholds_only: bool,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each literal the best on its column, and the gain: 0 for a rounder threshold, -1 for no change.

    Last comes the weight that each change adds to the rule.
    """
    replacements, gains = rules.copy(), np.full(rules.shape[:2], -1.0)
    widening = np.zeros(rules.shape[:2], np.int64)
    for rule in range(len(rules)):
        for position in range(rules[rule, -1, LENGTH]):
            literal, better = rules[rule, position], replacements[rule, position]
            column = literal[COLUMN]
            if thresholds_only and literal[OP] > ABOVE:
                continue
            outcomes = histograms[starts[rule, column] : starts[rule, column + 1]]
            counts = contested(outcomes, rules[rule], column, position, np.int64(LOST))
            allowed = flags[offsets[column] : offsets[column + 1]].copy()
            for code in range(len(allowed) if thresholds_only else 0):
                allowed[code] &= 1 << literal[OP] | 255 << ROUNDNESS_SHIFT
            may_drop = not thresholds_only and rules[rule, -1, LENGTH] > 1
            gain, change = _replace(
                literal, outcomes, counts, allowed, costs[column:], criterion, may_drop, better
            )
            gains[rule, position], widening[rule, position], better[COLUMN] = gain, change, column
    return replacements, gains, widening


@subroutine
def _replace(
    literal: np.ndarray,
    outcomes: np.ndarray,
    counts: np.ndarray,
    flags: np.ndarray,
    costs: np.ndarray,
    criterion: np.ndarray,
    may_drop: bool,
    better: np.ndarray,
) -> tuple[float, int]:
    """All arrays are of the literal's own column. `better` starts as a copy of `literal`."""
    p, n = covered_in(counts, literal)
    present = present_score(p, n, criterion) - costs[0] * max(literal[COUNT], 1)
    all_p, all_n = counts[:, 0].sum(), counts[:, 1].sum()
    scores = (
        present + LEAST_GAIN,
        score_of(all_p, all_n, 0.0, as_terms(criterion), 0.0) if may_drop else -np.inf,
        0.0,
    )
    score, found = best_edit(counts, np.array([0, len(counts)]), flags, costs, criterion, scores, better)
    if better[COUNT] == DROPPED:
        return score - present, all_p + all_n - p - n
    if better[OP] <= ABOVE:
        least = score + costs[0] - ROUNDING_SLACK * costs[0]
        code = _roundest_above(counts, flags, better, criterion, least) if costs[0] else better[CODES]
        better[CODES] = roundest_in_gap(outcomes, flags, better[OP], code)
        is_rounder = flags[better[CODES]] >> ROUNDNESS_SHIFT > flags[literal[CODES]] >> ROUNDNESS_SHIFT
        found = score - present > ROUNDING_SLACK * costs[0] + LEAST_GAIN or (
            is_rounder and literal[OP] == better[OP]
        )
    if not found:
        return -1.0, 0
    new_p, new_n = covered_in(counts, better)
    gain = present_score(new_p, new_n, criterion) - costs[0] * max(better[COUNT], 1) - present
    return max(gain, 0.0), new_p + new_n - p - n


@subroutine
def _roundest_above(
    counts: np.ndarray, flags: np.ndarray, literal: np.ndarray, criterion: np.ndarray, least: float
) -> int:
    """The roundest threshold that scores at least `least`, if it is rounder than the literal's own."""
    best, best_merit = literal[CODES], (flags[literal[CODES]] >> ROUNDNESS_SHIFT, np.inf)
    known_p, known_n, p, n = counts[1:, 0].sum(), counts[1:, 1].sum(), 0, 0
    for code in range(1, len(counts) - 1):
        p, n = p + counts[code, 0], n + counts[code, 1]
        covered = (known_p - p, known_n - n) if literal[OP] == ABOVE else (p, n)
        merit = (
            flags[code] >> ROUNDNESS_SHIFT,
            score_of(covered[0], covered[1], 0.0, as_terms(criterion), 0.0),
        )
        if flags[code] >> literal[OP] & 1 and merit[1] >= least and merit > best_merit:
            best, best_merit = code, merit
    return best


@compiled
def present_score(p: int, n: int, criterion: np.ndarray) -> float:
    """A rule outside the criterion's bounds is worth nothing, so any change that brings it inside gains."""
    score = score_of(p, n, 0.0, as_terms(criterion), 0.0)
    return min(0.0, (p - criterion[FP_COST] * n) / criterion[UNIT]) if score == -np.inf else score


@compiled
def best_addition(
    outcomes: np.ndarray,
    offsets: np.ndarray,
    rule: np.ndarray,
    flags: np.ndarray,
    costs: np.ndarray,
    criterion: np.ndarray,
    to_beat: float,
    out: np.ndarray,
) -> tuple[float, int, int]:
    """`best_literal` to add to one rule. `offsets` and `flags` describe its own histograms."""
    counts = np.empty((len(outcomes), 2), np.int64)
    for column in range(len(offsets) - 1):
        start, end = offsets[column], offsets[column + 1]
        within = contested(outcomes[start:end], rule, column, np.int64(-1), np.int64(LOST))
        for code in range(end - start):
            counts[start + code, 0], counts[start + code, 1] = within[code, 0], within[code, 1]
    return best_literal(counts, offsets, flags, costs, criterion, np.empty(0, np.uint16), to_beat, out)
