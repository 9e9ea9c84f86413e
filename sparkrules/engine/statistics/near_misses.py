"""For each rule and column, a histogram of the rows that meet the rule on all other columns."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from sparkrules.binning.binning import Layout
from sparkrules.binning.literals import Conjunction
from sparkrules.core.compiled import compiled, subroutine
from sparkrules.engine.filters import Reweighted
from sparkrules.engine.matching import CHUNK, ONE, RuleBitsets, misses, rule_bitsets, trailing_zeros
from sparkrules.engine.rows import ROW, WEIGHT, MemoryRows, Statistic
from sparkrules.engine.statistics.coverage import ListCounts, count_matches

GAINED, SPARE, LOST, HOPELESS = range(4)
"""A row's outcome under a rule: its loss falls, is none either way, rises, or is the same either way."""
NO_FACTORS = np.empty(0)
_MOST_UNTESTED_BINS = 2**22
"""In one answer: 128 MB."""
_OUTCOME = 2
"""An entry's place after those of a row."""
_PADDING = 32
"""Keeps the rules' lists off each other's cache lines."""


class AsList(NamedTuple):
    """For rules that form a list."""

    factors: np.ndarray
    """Per class, what its weights are multiplied by in the histograms. Or `NO_FACTORS`."""
    additions: bool
    """Whether a rule also gets histograms of columns that it does not test."""
    in_rows: bool = False
    """Whether all is counted a second time, without weights."""


class NearMisses(NamedTuple):
    histograms: np.ndarray
    """By `[bin, outcome]`, placed as `near_miss_starts` says."""
    covered: np.ndarray
    decided: np.ndarray
    in_rows: NearMisses | None = None


@dataclass(frozen=True)
class NearMissCounts(Statistic[NearMisses]):
    """Scores every change to one column of any rule.

    In a list, a row counts for a rule only if no earlier one takes it. Otherwise each rule stands alone,
    and its histograms leave out the rows that it covers.
    """

    rules: Sequence[Conjunction]
    losses: np.ndarray
    """Whole numbers, by rule and class. The last row is for rows that no rule decides."""
    as_list: AsList | None = None

    def run(self, rows: MemoryRows) -> NearMisses:
        layout, rules, as_list = rows.layout, self.rules, self.as_list
        stakes = _Stakes(self.losses, as_list.factors if as_list else NO_FACTORS, as_list is not None)
        counts = ListCounts.empty(len(rules), layout.classes)
        starts = near_miss_starts(layout, rules, as_list is not None and as_list.additions)
        out = _Output(
            np.zeros((starts.max(initial=0), 4), np.int64), starts, _is_tested(layout, rules), layout.coarse
        )
        _add_near_misses(rows.block.codes, rows.selected, rule_bitsets(layout, rules), stakes, out, counts)
        if as_list is None or not as_list.in_rows:
            return NearMisses(out.counts, *counts)
        unweighted = replace(self, as_list=as_list._replace(in_rows=False))
        return NearMisses(out.counts, *counts, unweighted.run(rows.select(Reweighted("multiplicity"))))


def errors_by_class(predictions: Sequence[int], counts_as: np.ndarray) -> np.ndarray:
    """Losses of 0 and 1. `counts_as` has the prediction that is right for each class."""
    return (np.array(predictions)[:, None] != counts_as).astype(np.int64)


class _Stakes(NamedTuple):
    losses: np.ndarray
    factors: np.ndarray
    is_list: bool


class _Output(NamedTuple):
    counts: np.ndarray
    starts: np.ndarray
    is_tested: np.ndarray
    """By rule and column."""
    coarse: np.ndarray


def near_miss_starts(layout: Layout, rules: Sequence[Conjunction], additions: bool = False) -> np.ndarray:
    """Where each rule's histogram of each column starts, and where its last ends.

    A rule has all bins of the columns it tests. For `additions` it also has the coarse bins of the others,
    the narrowest first, as far as they fit.
    """
    coarse = np.diff(layout.coarse_offsets) * additions
    order = np.argsort(coarse, kind="stable")
    coarse[order[np.cumsum(coarse[order]) * len(rules) > _MOST_UNTESTED_BINS]] = 0
    sizes = np.where(_is_tested(layout, rules), np.diff(layout.offsets), coarse)
    starts = np.concatenate(([0], np.cumsum(sizes)))
    return starts[np.arange(len(rules))[:, None] * layout.columns + np.arange(layout.columns + 1)]


def _is_tested(layout: Layout, rules: Sequence[Conjunction]) -> np.ndarray:
    is_tested = np.zeros((len(rules), layout.columns), bool)
    for position, rule in enumerate(rules):
        for literal in rule:
            is_tested[position, literal.column] = True
    return is_tested


@compiled
def _add_near_misses(
    codes: np.ndarray,
    selected: np.ndarray,
    bitsets: RuleBitsets,
    stakes: _Stakes,
    out: _Output,
    counts: ListCounts,
) -> None:
    """Also adds to `counts`. Goes rule by rule, which leaves the processor few branches to guess."""
    rules, is_list = len(out.starts), stakes.is_list
    first, second = np.empty(CHUNK, np.int32), np.empty(CHUNK, np.int32)
    listed = np.empty((64, CHUNK + _PADDING), np.uint16)
    for top in range(0, len(selected), CHUNK):
        chunk = selected[top : top + CHUNK]
        once, twice = misses(codes, chunk, bitsets)
        count_matches(codes, chunk, once, counts, first, second)
        for i in range(0 if is_list else len(chunk)):
            first[i] = second[i] = rules
        for word in range(len(once)):
            for is_covered in range(1 + is_list):
                near = ~once[word] if is_covered else once[word] & ~twice[word]
                lengths = _list_by_rule(near, first, 64 * word, rules, listed)
                for place in np.flatnonzero(lengths):
                    rule = 64 * word + place
                    entries = _entries(
                        codes, chunk, listed[place, : lengths[place]], first, second, rule, stakes
                    )
                    if is_covered:
                        _add_on_every_column(codes, entries, bitsets.offsets, rule, out)
                    else:
                        _add_on_missed_column(codes, entries, bitsets, rule, out)


@subroutine
def _list_by_rule(
    near: np.ndarray, first: np.ndarray, lowest: int, rules: int, listed: np.ndarray
) -> np.ndarray:
    """Lists each row under those of one word's `near` rules that it reaches. Returns the lists' lengths."""
    lengths = np.zeros(64, np.int64)
    for i in range(len(near)):
        reached = min(min(first[i] + 1, rules) - lowest, 64)
        bits = near[i] & (~np.uint64(0) >> np.uint64(64 - reached)) if reached > 0 else np.uint64(0)
        while bits:
            place = trailing_zeros(bits)
            listed[place, np.uint64(lengths[place])] = i
            lengths[place] += 1
            bits &= bits - ONE
    return lengths


@subroutine
def _entries(
    codes: np.ndarray,
    selected: np.ndarray,
    listed: np.ndarray,
    first: np.ndarray,
    second: np.ndarray,
    rule: int,
    stakes: _Stakes,
) -> np.ndarray:
    """Each listed row, with its outcome. "Otherwise" is what the list does without the rule."""
    losses, factors, _ = stakes
    entries = np.empty((len(listed), 3), np.int64)
    for k in range(len(listed)):
        i = listed[k]
        row, weight = selected[i, ROW], selected[i, WEIGHT]
        label = codes[np.uint64(row), -1]
        taker = second[i] if first[i] == rule else first[i]
        own = losses[rule, label]
        saved = losses[np.uint32(taker), label] - own
        entries[k, ROW], entries[k, _OUTCOME] = (
            row,
            LOST * ((saved < 0) | (saved == 0) & (own > 0)) + (saved == 0),
        )
        entries[k, WEIGHT] = (np.int64(weight * factors[label]) if len(factors) else weight) * max(
            abs(saved), 1
        )
    return entries


@subroutine
def _add_on_missed_column(
    codes: np.ndarray, entries: np.ndarray, bitsets: RuleBitsets, rule: int, out: _Output
) -> None:
    counts, failed, place = out.counts, bitsets.failed[rule // 64], np.uint64(rule % 64)
    bins = np.zeros(len(entries), np.uint64)
    for column in np.flatnonzero(out.is_tested[rule]):
        start, offset = np.uint64(out.starts[rule, column]), np.uint64(bitsets.offsets[column])
        for k in range(len(entries)):
            code = codes[np.uint64(entries[k, ROW]), np.uint64(column)]
            bins[k] += (start + code) * (failed[offset + code] >> place & ONE)
    for k in range(len(entries)):
        counts[bins[k], np.uint64(entries[k, _OUTCOME])] += entries[k, WEIGHT]


@subroutine
def _add_on_every_column(
    codes: np.ndarray, entries: np.ndarray, offsets: np.ndarray, rule: int, out: _Output
) -> None:
    for column in range(len(offsets) - 1):
        counts, coarse = out.counts[out.starts[rule, column] :], out.coarse[offsets[column] :]
        is_fine, is_counted = (
            out.is_tested[rule, column],
            out.starts[rule, column + 1] > out.starts[rule, column],
        )
        for k in range(len(entries) if is_counted else 0):
            code = codes[np.uint64(entries[k, ROW]), column]
            at = np.uint64(code if is_fine else coarse[code])
            counts[at, np.uint64(entries[k, _OUTCOME])] += entries[k, WEIGHT]
