"""For each rule and column, a histogram of the rows that meet the rule on all other columns."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sparkrules.binning.binning import Layout
from sparkrules.binning.literals import Conjunction
from sparkrules.compiled import compiled, subroutine
from sparkrules.counting.kernel import ROW, WEIGHT
from sparkrules.counting.list_kernel import CHUNK, ONE, ListTests, count_matches, misses

GAINED, SPARE, LOST, HOPELESS = range(4)
"""A row's outcome under a rule: of its class and otherwise wrong, or otherwise right too;
of another class and otherwise right, or otherwise wrong too."""
NO_DEFAULT = -1
"""In place of the default's class where each rule stands alone."""


class Judging(NamedTuple):
    labels: np.ndarray
    """The rules' classes, then the default's."""
    counts_as: np.ndarray
    factors: np.ndarray


class Histograms(NamedTuple):
    counts: np.ndarray
    starts: np.ndarray
    is_tested: np.ndarray
    """By rule and column."""
    coarse: np.ndarray


def empty_histograms(layout: Layout, rules: Sequence[Conjunction]) -> Histograms:
    starts = near_miss_starts(layout, rules)
    counts = np.zeros((starts.max(initial=0), 4), np.int64)
    return Histograms(counts, starts, _is_tested(layout, rules), layout.coarse)


def near_miss_starts(layout: Layout, rules: Sequence[Conjunction]) -> np.ndarray:
    """Where each rule's histogram of each column starts, and where its last ends.

    A rule has all bins of the columns it tests, and the coarse bins of the others.
    """
    sizes = np.where(_is_tested(layout, rules), np.diff(layout.offsets), np.diff(layout.coarse_offsets))
    starts = np.concatenate(([0], np.cumsum(sizes)))
    return starts[np.arange(len(rules))[:, None] * layout.columns + np.arange(layout.columns + 1)]


def _is_tested(layout: Layout, rules: Sequence[Conjunction]) -> np.ndarray:
    is_tested = np.zeros((len(rules), layout.columns), bool)
    for position, rule in enumerate(rules):
        for test in rule:
            is_tested[position, test.column] = True
    return is_tested


@compiled
def add_near_misses(
    codes: np.ndarray,
    picks: np.ndarray,
    tests: ListTests,
    judging: Judging,
    out: Histograms,
    covered: np.ndarray,
    decided: np.ndarray,
) -> None:
    """Also adds to `covered` and `decided`, as `count_list` does."""
    rules, first, near = len(covered), np.empty(CHUNK, np.int32), np.empty(CHUNK, np.uint32)
    for top in range(0, len(picks), CHUNK):
        chunk = picks[top : top + CHUNK]
        once, twice = misses(codes, chunk, tests)
        second = count_matches(codes, chunk, once, covered, decided, first)
        for i in range(len(chunk) if judging.labels[-1] == NO_DEFAULT else 0):
            first[i] = second[i] = rules
        for rule in range(rules):
            far, bit, count = twice[rule // 64], ONE << np.uint64(rule % 64), np.uint64(0)
            for i in range(len(chunk)):
                near[count] = i
                count += np.uint64((far[i] & bit == 0) & (first[i] >= rule))
            entries = _entries(codes, chunk, near[: np.int64(count)], first, second, rule, judging)
            _add_entries(codes, entries, near, once[rule // 64], tests, rule, out)


@subroutine
def _entries(
    codes: np.ndarray,
    picks: np.ndarray,
    near: np.ndarray,
    first: np.ndarray,
    second: np.ndarray,
    rule: int,
    judging: Judging,
) -> np.ndarray:
    """The row, weight and outcome of each near pick. "Otherwise" is what the list does without the rule."""
    labels, counts_as, factors = judging
    entries = np.empty((len(near), 3), np.int64)
    for k in range(len(near)):
        i = near[k]
        row, weight = picks[i, ROW], picks[i, WEIGHT]
        label = codes[np.uint64(row), -1]
        is_own, taker = labels[rule] == counts_as[label], (first[i], second[i])[np.int64(first[i] == rule)]
        otherwise = labels[np.uint32(taker)] == counts_as[label]
        entries[k, 0], entries[k, 1] = row, np.int64(weight * factors[label]) if len(factors) else weight
        entries[k, 2] = 2 * (not is_own) + (otherwise == is_own)
    return entries


@subroutine
def _add_entries(
    codes: np.ndarray,
    entries: np.ndarray,
    near: np.ndarray,
    once: np.ndarray,
    tests: ListTests,
    rule: int,
    out: Histograms,
) -> None:
    """A row that misses one column counts on that column. One that misses none counts on all."""
    counts, coarse, failed, bit = out.counts, out.coarse, tests.failed[rule // 64], ONE << np.uint64(rule % 64)
    inside, count = np.empty(len(entries), np.uint32), np.uint64(0)
    for k in range(len(entries)):
        inside[count] = k
        count += np.uint64(once[near[k]] & bit == 0)
    for column in range(out.is_tested.shape[1]):
        start, offset = np.uint64(out.starts[rule, column]), np.uint64(tests.offsets[column])
        if out.is_tested[rule, column]:
            for k in range(len(entries)):
                code = codes[np.uint64(entries[k, 0]), column]
                belongs = (failed[offset + code] | ~once[near[k]]) & bit != 0
                counts[start + code * np.uint64(belongs), np.uint64(entries[k, 2])] += entries[k, 1] * belongs
        else:
            for j in range(np.int64(count)):
                k = inside[j]
                code = coarse[offset + codes[np.uint64(entries[k, 0]), column]]
                counts[start + np.uint64(code), np.uint64(entries[k, 2])] += entries[k, 1]
