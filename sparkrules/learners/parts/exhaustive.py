"""Exhaustive search by length: every rule of one literal, then of two, each taken if it is acceptable."""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import islice

import numpy as np

from sparkrules.binning.candidates import Candidates
from sparkrules.binning.literals import ABOVE, AT_MOST, IN, IS_NULL, NOT_IN, NOT_NULL, Conjunction
from sparkrules.counting.rows import Rows
from sparkrules.errors import InputError
from sparkrules.learners.options import CoveringOptions
from sparkrules.learners.parts.batches import rules_per_pass
from sparkrules.learners.parts.judge import Found, Judge
from sparkrules.learners.trace import Trace

Ranks = tuple[int, ...]
"""A rule, as the rising places of its literals in the search's order."""

_RECOUNTED_AT_ONCE = 4096
_UNASKED_SHARE = 50
"""Without max_conditions, lengths over 2 are searched while they stay this far under the limit."""
_LONGEST_UNASKED = 32


class Exhaustive:
    """Each `find` goes on from the last, with the rows that are left by then."""

    def __init__(self, judge: Judge, trace: Trace, options: CoveringOptions, histogram: np.ndarray) -> None:
        """`histogram` is of all rows, by bin and class. Refuses a search that is too large."""
        self._judge, self._trace, self._label = judge, trace, judge.labels[0]
        self._candidates = Candidates(judge.table.binning)
        self._order = _literal_order(self._candidates, judge.seen(histogram), options.literal_order)
        self._literals = [self._candidates[index] for index in self._order]
        self._column, self._op = self._candidates.column[self._order], self._candidates.op[self._order]
        longest, self._is_cut_short = self._longest(options)
        first = min(options.start_length, longest)
        self._walk = self._search([*range(first, longest + 1), *range(first - 1, 0, -1)])

    def find(self, rows: Rows, prior: np.ndarray) -> Found | None:
        self._rows, self._prior = rows, self._judge.seen(prior)
        return next(self._walk, None)

    def _longest(self, options: CoveringOptions) -> tuple[int, bool]:
        sizes = rules_by_length(self._column, self._op, options.max_conditions or _LONGEST_UNASKED)
        totals, longest = np.cumsum(sizes), len(sizes)
        if options.max_conditions is None:
            cheap = int(np.count_nonzero(totals <= options.max_candidates / _UNASKED_SHARE))
            longest = min(longest, max(cheap, 2, options.start_length))
        if longest and totals[longest - 1] > options.max_candidates:
            fitting = np.count_nonzero(totals <= options.max_candidates)
            raise InputError(
                f"An exhaustive search for {self._trace.class_name(self._label)} faces "
                f"{totals[longest - 1]:.3g} rules of up to {longest} conditions, over max_candidates="
                f"{options.max_candidates:,}. {f'Lower max_conditions to {fitting}, or list' if fitting else 'List'} "
                "fewer features or ops, or use search='top-down'."
            )
        return max(longest, 1), longest < len(sizes)

    def _search(self, lengths: list[int]) -> Iterator[Found]:
        for length in lengths:
            self._trace.note(f"  rules of length {length}")
            acceptable = self._rules(length, acceptable=True)
            while pending := list(islice(acceptable, _RECOUNTED_AT_ONCE)):
                yield from self._taken_in_turn([self._rule(ranks) for ranks in pending], length)
        if self._is_cut_short:
            self._judge.table.notes.append(
                f"The search for {self._trace.class_name(self._label)} ended at rules of {max(lengths)} "
                "conditions. Set max_conditions to try longer ones."
            )

    def _taken_in_turn(self, rules: list[Conjunction], length: int) -> Iterator[Found]:
        """Each rule taken removes rows, so those after it are counted again."""
        while rules:
            found = self._judge.tallies(self._judge.seen(self._rows.count_rules(rules).covered))
            still = np.flatnonzero(self._judge.accepts(found, length, self._prior)).tolist()
            if still:
                yield Found(rules[still[0]], self._label, int(found.p[still[0]]), int(found.n[still[0]]))
            rules = [rules[index] for index in still[1:]]

    def _rules(self, length: int, acceptable: bool = False) -> Iterator[Ranks]:
        """In order, the rules with positives and coverage enough. No other can lead to an acceptable one."""
        if length == 0:
            yield ()
            return
        judge, parents = self._judge, self._rules(length - 1)
        layout = judge.table.binning.layout
        while batch := list(islice(parents, rules_per_pass(layout, 2))):
            judge.table.progress.stage(f"trying rules of length {length}")
            histograms = self._rows.count_literals([self._rule(ranks) for ranks in batch], self._label)
            prior = self._prior
            for ranks, histogram in zip(batch, histograms, strict=True):
                later = self._may_follow(ranks)
                found = judge.tallies(self._candidates.coverage(histogram)[self._order[later]])
                narrows = found.p + found.n < histogram[: layout.offsets[1]].sum()
                kept = np.flatnonzero(narrows & judge.is_large_enough(found))
                if acceptable and len(kept := kept[judge.is_accurate(found)[kept]]):
                    kept = kept[judge.accepts(found.take(kept), length, prior)]
                yield from ((*ranks, rank) for rank in later[kept].tolist())

    def _may_follow(self, ranks: Ranks) -> np.ndarray:
        """The later literals. One column is tested twice only by two bounds, or by `!=`."""
        later = np.arange(ranks[-1] + 1 if ranks else 0, len(self._order))
        for rank in ranks:
            partner = {AT_MOST: ABOVE, ABOVE: AT_MOST, NOT_IN: NOT_IN}.get(int(self._op[rank]), -1)
            later = later[(self._column[later] != self._column[rank]) | (self._op[later] == partner)]
        return later

    def _rule(self, ranks: Ranks) -> Conjunction:
        return tuple(self._literals[rank] for rank in ranks)


def _literal_order(candidates: Candidates, histogram: np.ndarray, order: str) -> np.ndarray:
    """The literals that occur among the positives. Of equals, the one with fewer negatives is first."""
    p, n = candidates.coverage(histogram).T
    keys = (n, -p) if order == "positives" else (n, -p, candidates.column)
    ranked = np.lexsort(keys)
    return ranked[p[ranked] > 0]


def rules_by_length(columns: np.ndarray, ops: np.ndarray, longest: int) -> np.ndarray:
    """How many rules of 1, 2, ... conditions these literals make, as far as there are any."""
    sizes = np.ones(1)
    for column in np.unique(columns):
        count = np.bincount(ops[columns == column], minlength=NOT_NULL + 1).tolist()
        own = [
            float(min(math.comb(count[NOT_IN], k), 10**30)) for k in range(min(longest, count[NOT_IN]) + 3)
        ]
        own[1] += sum(count[op] for op in (AT_MOST, ABOVE, IN, IS_NULL, NOT_NULL))
        own[2] += count[AT_MOST] * count[ABOVE]
        sizes = np.minimum(np.convolve(sizes, own)[: longest + 1], 1e100)
    return np.trim_zeros(sizes[1:], "b")
