"""The best change to each literal of each rule, read from near-miss histograms."""

from __future__ import annotations

import numpy as np

from sparkrules.binning.literals import ABOVE, ROUNDNESS_SHIFT
from sparkrules.compiled import compiled
from sparkrules.counting.list_kernel import GAINED, LOST
from sparkrules.learners.best_literal import PRICE, UNIT, best_literal, roundest_in_gap, score_of
from sparkrules.learners.literal_rows import CODES, COLUMN, COUNT, OP, cost_of, meets

DROPPED = -1
"""In place of a replacement's count of codes."""
_TIE = 1e-6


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
    """For each literal the best one on the same column, and its gain: 0 for a rounder threshold, -1 for no change.

    Last comes the weight that each change adds to the rule.
    """
    aim = (goal[0], goal[1], goal[2], goal[3], goal[4], goal[5], goal[6])
    replacements, gains = rules.copy(), np.full(rules.shape[:2], -1.0)
    widening = np.zeros(rules.shape[:2], np.int64)
    no_seed = np.empty(0, np.uint16)
    for rule in range(len(rules)):
        for position in range(lengths[rule]):
            test, better = rules[rule, position], replacements[rule, position]
            column, is_threshold = test[COLUMN], test[OP] <= ABOVE
            if thresholds_only and not is_threshold:
                continue
            outcomes = histograms[starts[rule, column] : starts[rule, column + 1]]
            counts = _within(outcomes, rules[rule, : lengths[rule]], column, position)
            p = n = all_p = all_n = 0
            for code in range(len(counts)):
                inside = meets(test, code)
                p, n = p + inside * counts[code, 0], n + inside * counts[code, 1]
                all_p, all_n = all_p + counts[code, 0], all_n + counts[code, 1]
            present = present_score(p, n, goal) - cost_of(test, costs)

            allowed = flags[offsets[column] : offsets[column + 1]].copy()
            if thresholds_only:
                allowed &= np.uint16(1 << test[OP] | 255 << ROUNDNESS_SHIFT)
            one_column, its_cost = np.array([0, len(counts)]), costs[column : column + 1]
            score, found, wrong = best_literal(
                counts, one_column, allowed, its_cost, goal, no_seed, present + _TIE, better
            )
            better[COLUMN] = column
            without = (
                -np.inf if thresholds_only or lengths[rule] == 1 else score_of(all_p, all_n, 0.0, aim, 0.0)
            )
            if without >= score:
                better[COUNT], gains[rule, position] = DROPPED, without - present
                widening[rule, position] = all_p + all_n - p - n
            elif found:
                gains[rule, position], widening[rule, position] = score - present, found + wrong - p - n
            elif is_threshold:
                better[CODES] = roundest_in_gap(outcomes, allowed, test[OP], test[CODES])
                if allowed[better[CODES]] >> ROUNDNESS_SHIFT > allowed[test[CODES]] >> ROUNDNESS_SHIFT:
                    gains[rule, position] = 0.0
    return replacements, gains, widening


@compiled
def present_score(p: int, n: int, goal: np.ndarray) -> float:
    """A rule outside the goal's bounds is worth nothing, so that any change that brings it inside is a gain."""
    score = score_of(p, n, 0.0, (goal[0], goal[1], goal[2], goal[3], goal[4], goal[5], goal[6]), 0.0)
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


@compiled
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
