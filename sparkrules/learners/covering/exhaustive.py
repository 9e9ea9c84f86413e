"""Exhaustive search by length: every rule of one literal, then of two, each taken if it is acceptable."""

import math
from collections.abc import Iterator

import numpy as np

from sparkrules.binning.candidates import Candidates
from sparkrules.binning.literals import ABOVE, AT_MOST, IN, IS_NULL, NOT_IN, NOT_NULL, Conjunction
from sparkrules.core.errors import InputError
from sparkrules.engine.rows import Rows
from sparkrules.engine.statistics.histograms import Histograms
from sparkrules.learners.covering.evaluator import CandidateCounts, Evaluator
from sparkrules.options import CoveringOptions
from sparkrules.search.passes import rules_per_pass
from sparkrules.search.rule_list import Found
from sparkrules.search.trace import Trace

_MOST_PARENTS = 1024
"""In one pass. Each rule taken has the rest of its batch counted again."""
_WORKING_COUNTS_PER_BIN = 16
"""Of a parent: its histogram, and the arrays that are worked out from it."""
_PARTNERS = np.array(
    [{AT_MOST: ABOVE, ABOVE: AT_MOST, NOT_IN: NOT_IN}.get(op, -1) for op in range(NOT_NULL + 1)]
)
"""Per operator, the one that may test the same column again."""
_UNASKED_SHARE = 50
"""Without max_conditions, lengths over 2 are searched while they stay this far under the limit."""
_LONGEST_UNASKED = 32


class Exhaustive:
    """Each `find` goes on from the last, with the rows that are left by then.

    Within the search a rule is a row of ranks: the rising places of its literals in the search's order.
    """

    def __init__(
        self, evaluator: Evaluator, trace: Trace, options: CoveringOptions, histogram: np.ndarray
    ) -> None:
        """`histogram` is of all rows, by bin and class. Refuses a search that is too large."""
        self._evaluator, self._trace, self._label = evaluator, trace, evaluator.labels[0]
        self._candidates = Candidates(evaluator.table.binning)
        self._order = _literal_order(self._candidates, evaluator.seen(histogram), options.literal_order)
        self._literals = [self._candidates[index] for index in self._order]
        self._column, self._op = self._candidates.column[self._order], self._candidates.op[self._order]
        longest, self._is_cut_short = self._longest(options)
        first = min(options.start_length, longest)
        self._walk = self._search([*range(first, longest + 1), *range(first - 1, 0, -1)])

    def find(self, rows: Rows, prior: np.ndarray) -> Found | None:
        self._rows, self._prior = rows, self._evaluator.seen(prior)
        return next(self._walk, None)

    def _longest(self, options: CoveringOptions) -> tuple[int, bool]:
        """The greatest length to try, and whether longer rules are left untried without the user's asking."""
        sizes = _rules_by_length(self._column, self._op, options.max_conditions or _LONGEST_UNASKED)
        totals, longest = np.cumsum(sizes), len(sizes)
        if options.max_conditions is None:
            cheap = int(np.count_nonzero(totals <= options.max_candidates / _UNASKED_SHARE))
            longest = min(longest, max(cheap, 2, options.start_length))
        if longest and totals[longest - 1] > options.max_candidates:
            fitting = np.count_nonzero(totals <= options.max_candidates)
            shorter = f"lower max_conditions to {fitting}, " if fitting else ""
            raise InputError(
                f"An exhaustive search for {self._trace.class_name(self._label)} faces "
                f"{totals[longest - 1]:.3g} rules of up to {longest} conditions, over max_candidates="
                f"{options.max_candidates:,}. To make it smaller, {shorter}list "
                "fewer features or ops, or use search='top-down'."
            )
        return max(longest, 1), longest < len(sizes)

    def _search(self, lengths: list[int]) -> Iterator[Found]:
        for length in lengths:
            self._trace.note(f"  rules of length {length}")
            for parents in self._batches(length - 1):
                yield from self._taken_in_turn(parents, length)
        if self._is_cut_short:
            self._evaluator.table.notes.append(
                f"The search for {self._trace.class_name(self._label)} ended at rules of {max(lengths)} "
                "conditions. Set max_conditions to try longer ones."
            )

    def _taken_in_turn(self, parents: np.ndarray, length: int) -> Iterator[Found]:
        """Each rule taken removes rows, so those after it are counted again."""
        last = -1
        while True:
            rules, found = self._extended(parents, last)
            places = np.flatnonzero(self._evaluator.is_accurate(found))
            penalties = self._evaluator.penalties[self._column[rules[places]]].sum(axis=1)
            places = places[self._evaluator.accepts(found.take(places), length, self._prior, penalties)]
            if not len(places):
                return
            first, ranks = places[0], rules[places[0]]
            yield Found(self._rule(ranks.tolist()), self._label, int(found.p[first]), int(found.n[first]))
            parents, last = parents[(parents == ranks[:-1]).all(axis=1).argmax() :], ranks[-1]

    def _batches(self, length: int) -> Iterator[np.ndarray]:
        """The rules of one length that may lead to an acceptable one, in order, a pass's worth at a time."""
        if length == 0:
            yield np.empty((1, 0), int)
            return
        size = min(
            _MOST_PARENTS, rules_per_pass(self._evaluator.table.binning.layout, _WORKING_COUNTS_PER_BIN)
        )
        for parents in self._batches(length - 1):
            rules, _ = self._extended(parents)
            yield from (rules[start : start + size] for start in range(0, len(rules), size))

    def _extended(self, parents: np.ndarray, after: int = -1) -> tuple[np.ndarray, CandidateCounts]:
        """The rules one literal longer that are narrower and keep positives and coverage enough: one pass.

        The first parent takes only literals ranked `after` this one.
        """
        evaluator, table = self._evaluator, self._evaluator.table
        table.progress.stage(f"trying rules of length {parents.shape[1] + 1}")
        histograms = self._rows.aggregate(Histograms(list(map(self._rule, parents.tolist())), self._label))
        may_follow = self._may_follow(parents)
        may_follow[0, : after + 1] = False
        parent, rank = np.nonzero(may_follow)
        found = evaluator.counts_of(self._candidates.coverage(histograms)[parent, self._order[rank]])
        before = histograms[:, : table.binning.layout.offsets[1]].sum(axis=(1, 2))[parent]
        kept = np.flatnonzero((found.p + found.n < before) & evaluator.is_large_enough(found))
        return np.column_stack([parents[parent[kept]], rank[kept]]), found.take(kept)

    def _may_follow(self, parents: np.ndarray) -> np.ndarray:
        """By parent and literal: the later ones. A column is tested twice only by two bounds or by `!=`."""
        allowed = np.arange(len(self._order)) > parents.max(axis=1, initial=-1)[:, None]
        for ranks in parents.T[:, :, None]:
            allowed &= (self._column != self._column[ranks]) | (self._op == _PARTNERS[self._op[ranks]])
        return allowed

    def _rule(self, ranks: list[int]) -> Conjunction:
        return tuple(self._literals[rank] for rank in ranks)


def _literal_order(candidates: Candidates, histogram: np.ndarray, order: str) -> np.ndarray:
    """The literals that occur among the positives. Of equals, the one with fewer negatives is first."""
    p, n = candidates.coverage(histogram).T
    keys = (n, -p) if order == "positives" else (n, -p, candidates.column)
    ranked = np.lexsort(keys)
    return ranked[p[ranked] > 0]


def _rules_by_length(columns: np.ndarray, ops: np.ndarray, longest: int) -> np.ndarray:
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
