"""The compiled loops that test a row against a whole list of rules at once, 64 rules to a machine word."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numba.cpython.unsafe import numbers

from sparkrules.compiled import compiled, subroutine
from sparkrules.counting.kernels.picks import HEADER, ROW, WEIGHT, next_literal
from sparkrules.counting.rows import ListCounts

CHUNK = 4_096
"""Picks that are tested together, few enough for their rows to stay in the processor's cache."""
ONE = np.uint64(1)
trailing_zeros: Any = numbers.trailing_zeros


class ListTests(NamedTuple):
    failed: np.ndarray
    """Per word and bin, a bit for each rule that the bin fails."""
    tested: np.ndarray
    """The columns that any rule tests."""
    offsets: np.ndarray


@compiled
def failures(packed: np.ndarray, rules: int, offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first two fields of `ListTests`."""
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
                    table[rule // 64, offsets[column] + code] |= ONE << np.uint64(rule % 64)
            at = next_literal(packed, at)
    return table, np.flatnonzero(tested)


@subroutine
def misses(codes: np.ndarray, picks: np.ndarray, tests: ListTests) -> tuple[np.ndarray, np.ndarray]:
    """By word and pick, a bit for each rule that is failed on one column or more, and on two or more."""
    failed, tested, offsets = tests
    shape = len(failed), len(picks)
    once, twice = np.empty(shape, np.uint64), np.empty(shape, np.uint64)
    starts = offsets[tested].astype(np.uint64)
    for word in range(len(failed)):
        by_bin = failed[word]
        for i in range(len(picks)):
            row, one, two = np.uint64(picks[i, ROW]), np.uint64(0), np.uint64(0)
            for j in range(len(tested)):
                missed = by_bin[starts[j] + codes[row, np.uint64(tested[j])]]
                one, two = one | missed, two | one & missed
            once[word, i], twice[word, i] = one, two
    return once, twice


@subroutine
def keep_unmatched(codes: np.ndarray, picks: np.ndarray, tests: ListTests) -> int:
    """Moves the picks that meet no rule to the front. Returns their number."""
    kept = np.uint64(0)
    for top in range(0, len(picks), CHUNK):
        chunk = picks[top : top + CHUNK]
        once = misses(codes, chunk, tests)[0]
        for i in range(len(chunk)):
            met = np.uint64(0)
            for word in range(len(once)):
                met |= ~once[word, i]
            picks[kept, ROW], picks[kept, WEIGHT] = chunk[i, ROW], chunk[i, WEIGHT]
            kept += np.uint64(met == 0)
    return np.int64(kept)


@compiled
def count_list(
    codes: np.ndarray, picks: np.ndarray, tests: ListTests, counts: ListCounts
) -> tuple[np.ndarray, np.ndarray]:
    """Adds to `counts`. Returns each pick's first and second rule, with the number of rules for none."""
    first, second = np.empty(len(picks), np.int32), np.empty(len(picks), np.int32)
    for top in range(0, len(picks), CHUNK):
        chunk = picks[top : top + CHUNK]
        count_matches(codes, chunk, misses(codes, chunk, tests)[0], counts, first[top:], second[top:])
    return first, second


@subroutine
def count_matches(
    codes: np.ndarray,
    picks: np.ndarray,
    once: np.ndarray,
    counts: ListCounts,
    first: np.ndarray,
    second: np.ndarray,
) -> None:
    """`count_list` from the picks' misses."""
    covered, decided = counts
    rules = len(covered)
    meeting = np.empty(len(picks), np.uint32)
    for i in range(len(picks)):
        first[i] = second[i] = rules
    for word in range(len(once)):
        # Listing the picks first spares a branch that the processor could not guess.
        count = np.uint64(0)
        for i in range(len(picks)):
            meeting[count] = i
            count += np.uint64(~once[word, i] != 0)
        for at in meeting[: np.int64(count)]:
            met, label = ~once[word, at], codes[np.uint64(picks[at, ROW]), -1]
            while met:
                rule = 64 * word + np.int64(trailing_zeros(met))
                covered[np.uint64(rule), label] += picks[at, WEIGHT]
                first[at], second[at] = min(first[at], rule), min(second[at], max(first[at], rule))
                met &= met - ONE
    for i in range(len(picks)):
        decided[np.uint32(first[i]), codes[np.uint64(picks[i, ROW]), -1]] += picks[i, WEIGHT]
