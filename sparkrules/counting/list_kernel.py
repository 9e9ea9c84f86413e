"""The compiled loop that tests a row against a whole list of rules at once, 64 rules to a machine word."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numba.cpython.unsafe import numbers

from sparkrules.binning.binning import Layout
from sparkrules.binning.literals import Conjunction
from sparkrules.compiled import compiled, inlined, subroutine
from sparkrules.counting.kernel import HEADER, ROW, WEIGHT, next_literal

GAINED, SPARE, LOST, HOPELESS = range(4)
"""A row's outcome under a rule: of its class and otherwise wrong, or otherwise right too;
of another class and otherwise right, or otherwise wrong too."""

_ONE = np.uint64(1)
trailing_zeros: Any = numbers.trailing_zeros


def near_miss_starts(layout: Layout, rules: Sequence[Conjunction]) -> np.ndarray:
    """Where each rule's histogram of each column starts, and where its last ends.

    A rule has all bins of the columns it tests, and the coarse bins of the others.
    """
    sizes = np.tile(np.diff(layout.coarse_offsets), (len(rules), 1))
    for position, rule in enumerate(rules):
        for test in rule:
            sizes[position, test.column] = layout.offsets[test.column + 1] - layout.offsets[test.column]
    starts = np.concatenate(([0], np.cumsum(sizes)))
    return starts[np.arange(len(rules))[:, None] * layout.columns + np.arange(layout.columns + 1)]


@compiled
def failures(packed: np.ndarray, rules: int, offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Per word and bin, a bit for each rule that the bin fails. Also the columns that any rule tests."""
    table = np.zeros((rules // 64 + 1, offsets[-1]), np.uint64)
    for code in range(offsets[1]):  # The bits beyond the last rule fail on the first column.
        table[-1, code] = ~np.uint64(0) << np.uint64(rules % 64)
    tested = np.zeros(len(offsets) - 1, np.bool_)
    tested[0] = True
    at = 0
    for rule in range(rules):
        literals, at = packed[at], at + 1
        for _ in range(literals):
            column = packed[at]
            tested[column] = True
            low, high, listed = packed[at + 1], packed[at + 2], packed[at + HEADER : next_literal(packed, at)]
            for code in range(offsets[column + 1] - offsets[column]):
                if not (listed[min(code, len(listed) - 1)] if len(listed) else low <= code <= high):
                    table[rule // 64, offsets[column] + code] |= _ONE << np.uint64(rule % 64)
            at = next_literal(packed, at)
    return table, np.flatnonzero(tested)


@subroutine
def keep_unmatched(
    codes: np.ndarray, picks: np.ndarray, failed: np.ndarray, tested: np.ndarray, offsets: np.ndarray
) -> int:
    """Moves the picks that meet no rule to the front. Returns their number."""
    kept = np.uint64(0)
    for i in range(len(picks)):
        row, met = picks[i, ROW], np.uint64(0)
        for word in range(len(failed)):
            met |= ~missed_rules(codes, np.uint64(row), failed, word, tested, offsets)
        picks[kept, ROW], picks[kept, WEIGHT] = row, picks[i, WEIGHT]
        kept += np.uint64(met == 0)
    return np.int64(kept)


@inlined
def missed_rules(
    codes: np.ndarray, row: np.uint64, failed: np.ndarray, word: int, tested: np.ndarray, offsets: np.ndarray
) -> np.uint64:
    missed = np.uint64(0)
    for j in range(len(tested)):
        column = np.uint64(tested[j])
        missed |= failed[word, np.uint64(offsets[column] + codes[row, column])]
    return missed


@compiled
def count_list(
    codes: np.ndarray,
    picks: np.ndarray,
    failed: np.ndarray,
    tested: np.ndarray,
    offsets: np.ndarray,
    covered: np.ndarray,
    decided: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Fills `covered` and `decided`. Returns each pick's first and second rule, or the number of rules."""
    rules = len(covered)
    first, second = np.full(len(picks), rules, np.int32), np.full(len(picks), rules, np.int32)
    for i in range(len(picks)):
        row, weight = np.uint64(picks[i, ROW]), picks[i, WEIGHT]
        label = codes[row, len(offsets) - 1]
        for word in range(len(failed)):
            met = ~missed_rules(codes, row, failed, word, tested, offsets)
            while met:
                rule = 64 * word + np.int64(trailing_zeros(met))
                covered[rule, label] += weight
                second[i] = min(second[i], max(first[i], rule))
                first[i] = min(first[i], rule)
                met &= met - _ONE
        decided[first[i], label] += weight
    return first, second


@compiled
def near_misses(
    codes: np.ndarray,
    picks: np.ndarray,
    failed: np.ndarray,
    tested: np.ndarray,
    offsets: np.ndarray,
    coarse: np.ndarray,
    starts: np.ndarray,
    first: np.ndarray,
    second: np.ndarray,
    labels: np.ndarray,
    counts_as: np.ndarray,
    factors: np.ndarray,
    out: np.ndarray,
) -> None:
    """`labels` ends with the default's. A row is "otherwise" what the list would make it without the rule."""
    rules = len(starts)
    missed_column = np.empty(len(tested), np.uint64)
    for i in range(len(picks)):
        row = np.uint64(picks[i, ROW])
        label = codes[row, len(offsets) - 1]
        weight = np.int64(picks[i, WEIGHT] * factors[label]) if len(factors) else picks[i, WEIGHT]
        label = counts_as[label]
        for word in range(first[i] // 64 + 1):
            once = twice = np.uint64(0)
            for j in range(len(tested)):
                column = np.uint64(tested[j])
                missed = missed_column[j] = failed[word, np.uint64(offsets[column] + codes[row, column])]
                twice |= once & missed
                once |= missed
            near = ~twice
            while near:
                bit = near & (~near + _ONE)
                near ^= bit
                rule = 64 * word + np.int64(trailing_zeros(bit))
                if rule > first[i] or rule >= rules:
                    break
                otherwise = labels[second[i] if rule == first[i] else first[i]] == label
                outcome = GAINED + otherwise if labels[rule] == label else HOPELESS - otherwise
                begin, end = 0, len(offsets) - 1
                if once & bit:
                    j = 0
                    while not missed_column[j] & bit:
                        j += 1
                    begin, end = tested[j], tested[j] + 1
                for place in range(begin, end):
                    at = np.uint64(place)
                    code, start = np.int64(codes[row, at]), starts[rule, at]
                    if starts[rule, at + _ONE] - start < offsets[at + _ONE] - offsets[at]:
                        code = coarse[np.uint64(offsets[at] + code)]
                    out[np.uint64(start + code), outcome] += weight
