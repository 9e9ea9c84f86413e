"""The best change to each literal of each rule, read from near-miss histograms."""

from __future__ import annotations

import numpy as np

from sparkrules.binning.literals import ABOVE, ROUNDNESS_SHIFT
from sparkrules.compiled import compiled, subroutine
from sparkrules.counting.kernels.near_misses import GAINED, LOST
from sparkrules.learners.rules.best_literal import best_literal, roundest_in_gap
from sparkrules.learners.rules.goals import LEAST_GAIN, PRICE, UNIT, as_aim, score_of
from sparkrules.learners.rules.literal_rows import CODES, COLUMN, COUNT, OP, meets

DROPPED = -1
"""In place of a replacement's count of codes."""
ROUNDING_SLACK = 0.25
"""The part of a condition's cost that a shorter threshold may lose."""


@compiled
def best_replacements(
    histograms: np.ndarray,
    starts: np.ndarray,
    rules: np.ndarray,
    lengths: np.ndarray,
    offsets: np.ndarray,
    flags: np.ndarray,
    costs: np.ndarray,
    goal: np.ndarray,
    thresholds_only: bool,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each literal the best on its column, and the gain: 0 for a rounder threshold, -1 for no change.

    Last comes the weight that each change adds to the rule.
    """
    replacements, gains = rules.copy(), np.full(rules.shape[:2], -1.0)
    widening = np.zeros(rules.shape[:2], np.int64)
    for rule in range(len(rules)):
        for position in range(lengths[rule]):
            test, better = rules[rule, position], replacements[rule, position]
            column = test[COLUMN]
            if thresholds_only and test[OP] > ABOVE:
                continue
            outcomes = histograms[starts[rule, column] : starts[rule, column + 1]]
            counts = _within(outcomes, rules[rule, : lengths[rule]], column, position)
            allowed = flags[offsets[column] : offsets[column + 1]].copy()
            for code in range(len(allowed) if thresholds_only else 0):
                allowed[code] &= 1 << test[OP] | 255 << ROUNDNESS_SHIFT
            may_drop = not thresholds_only and lengths[rule] > 1
            gain, change = _replace(test, outcomes, counts, allowed, costs[column:], goal, may_drop, better)
            gains[rule, position], widening[rule, position], better[COLUMN] = gain, change, column
    return replacements, gains, widening


@subroutine
def _replace(
    test: np.ndarray,
    outcomes: np.ndarray,
    counts: np.ndarray,
    flags: np.ndarray,
    costs: np.ndarray,
    goal: np.ndarray,
    may_drop: bool,
    better: np.ndarray,
) -> tuple[float, int]:
    """All arrays are of the literal's own column. `better` starts as a copy of `test`."""
    p, n = _covered(counts, test)
    present = present_score(p, n, goal) - costs[0] * max(test[COUNT], 1)
    one_column, no_seed = np.array([0, len(counts)]), np.empty(0, np.uint16)
    score, found, _ = best_literal(
        counts, one_column, flags, costs, goal, no_seed, present + LEAST_GAIN, better
    )
    all_p, all_n = counts[:, 0].sum(), counts[:, 1].sum()
    without = score_of(all_p, all_n, 0.0, as_aim(goal), 0.0)
    if may_drop and without >= score:
        better[COUNT] = DROPPED
        return without - present, all_p + all_n - p - n
    if better[OP] <= ABOVE:
        least = score + costs[0] - ROUNDING_SLACK * costs[0]
        code = _roundest_above(counts, flags, better, goal, least) if costs[0] else better[CODES]
        better[CODES] = roundest_in_gap(outcomes, flags, better[OP], code)
        is_rounder = flags[better[CODES]] >> ROUNDNESS_SHIFT > flags[test[CODES]] >> ROUNDNESS_SHIFT
        found = score - present > ROUNDING_SLACK * costs[0] + LEAST_GAIN or (
            is_rounder and test[OP] == better[OP]
        )
    if not found:
        return -1.0, 0
    new_p, new_n = _covered(counts, better)
    gain = present_score(new_p, new_n, goal) - costs[0] * max(better[COUNT], 1) - present
    return max(gain, 0.0), new_p + new_n - p - n


@subroutine
def _covered(counts: np.ndarray, test: np.ndarray) -> tuple[int, int]:
    p = n = 0
    for code in range(len(counts)):
        inside = meets(test, code)
        p, n = p + inside * counts[code, 0], n + inside * counts[code, 1]
    return p, n


@subroutine
def _roundest_above(
    counts: np.ndarray, flags: np.ndarray, test: np.ndarray, goal: np.ndarray, least: float
) -> int:
    """The roundest threshold that scores at least `least`, if it is rounder than the literal's own."""
    best, best_merit = test[CODES], (flags[test[CODES]] >> ROUNDNESS_SHIFT, np.inf)
    known_p, known_n, p, n = counts[1:, 0].sum(), counts[1:, 1].sum(), 0, 0
    for code in range(1, len(counts) - 1):
        p, n = p + counts[code, 0], n + counts[code, 1]
        covered = (known_p - p, known_n - n) if test[OP] == ABOVE else (p, n)
        merit = (flags[code] >> ROUNDNESS_SHIFT, score_of(covered[0], covered[1], 0.0, as_aim(goal), 0.0))
        if flags[code] >> test[OP] & 1 and merit[1] >= least and merit > best_merit:
            best, best_merit = code, merit
    return best


@compiled
def present_score(p: int, n: int, goal: np.ndarray) -> float:
    """A rule outside the goal's bounds is worth nothing, so any change that brings it inside gains."""
    score = score_of(p, n, 0.0, as_aim(goal), 0.0)
    return min(0.0, (p - goal[PRICE] * n) / goal[UNIT]) if score == -np.inf else score


@compiled
def best_addition(
    outcomes: np.ndarray,
    offsets: np.ndarray,
    rule: np.ndarray,
    flags: np.ndarray,
    costs: np.ndarray,
    goal: np.ndarray,
    to_beat: float,
    out: np.ndarray,
) -> tuple[float, int, int]:
    """`best_literal` to add to one rule. `offsets` and `flags` describe its own histograms."""
    counts = np.empty((len(outcomes), 2), np.int64)
    for column in range(len(offsets) - 1):
        start, end = offsets[column], offsets[column + 1]
        within = _within(outcomes[start:end], rule, column, np.int64(-1))
        for code in range(end - start):
            counts[start + code, 0], counts[start + code, 1] = within[code, 0], within[code, 1]
    return best_literal(counts, offsets, flags, costs, goal, np.empty(0, np.uint16), to_beat, out)


@subroutine
def _within(outcomes: np.ndarray, rule: np.ndarray, column: int, ignored: int) -> np.ndarray:
    """What one column's bins gain and lose, where they meet the rule's literals on it but the ignored one."""
    counts = np.empty((len(outcomes), 2), np.int64)
    for code in range(len(counts)):
        counts[code, 0], counts[code, 1] = outcomes[code, GAINED], outcomes[code, LOST]
    for position in range(len(rule)):
        if position != ignored and rule[position, COLUMN] == column:
            test = rule[position]
            for code in range(len(counts)):
                if not meets(test, code):
                    counts[code, 0] = counts[code, 1] = 0
    return counts


@compiled
def covered_outcomes(outcomes: np.ndarray, rule: np.ndarray, column: int) -> np.ndarray:
    """The sum of one column's histogram over the bins that meet the rule."""
    totals = np.zeros(outcomes.shape[1], np.int64)
    for code in range(len(outcomes)):
        inside = True
        for position in range(len(rule)):
            inside &= rule[position, COLUMN] != column or meets(rule[position], code)
        for outcome in range(len(totals) if inside else 0):
            totals[outcome] += outcomes[code, outcome]
    return totals
