"""The split of one node of the tree, chosen by gain ratio.

A split has two branches, and a third for missing values. Where rules may not say `!=`, a split of categories
has a branch for each value, as in C4.5. A split of numbers may use the opposite of an allowed operator.
"""

from typing import NamedTuple

import numpy as np

from sparkrules.binning.candidates import NEW_COLUMN, NEW_OP, list_candidates
from sparkrules.binning.literals import (
    ABOVE,
    AT_MOST,
    IN,
    IS_NULL,
    MISSING,
    NOT_IN,
    NOT_NULL,
    Conjunction,
    Literal,
)
from sparkrules.core import measures
from sparkrules.core.compiled import compiled
from sparkrules.preparation.binned_table import BinnedTable
from sparkrules.search.edits import literal_at
from sparkrules.search.trace import CANDIDATES_SHOWN, Trace

_OPPOSITES = {AT_MOST: ABOVE, IN: NOT_IN, IS_NULL: NOT_NULL}
_LARGE_NODE = 200
"""Beyond these rows a split must gain ever more, or a large table's noise would use up the leaves."""
_NO_GAIN = 1e-6
_MOST_BRANCHES = 32


class Node(NamedTuple):
    path: Conjunction
    counts: np.ndarray


class Split(NamedTuple):
    gain: float
    """In bits, over all the node's rows."""
    branches: list[Node]


class Splitter:
    def __init__(self, table: BinnedTable, trace: Trace, min_leaf: float) -> None:
        self._binning, self._unit, self._trace = table.binning, table.unit, trace
        self._least = max(min_leaf * table.unit * (1 - 1e-9), 1)
        # A literal and its opposite are one split.
        flags = table.binning.flags
        self._flags = np.zeros_like(flags)
        for op, opposite in _OPPOSITES.items():
            self._flags |= ((flags >> op | flags >> opposite) & 1) << op

    def may_split(self, node: Node) -> bool:
        return bool(np.count_nonzero(node.counts) > 1 and node.counts.sum() >= 2 * self._least)

    def best(self, node: Node, histogram: np.ndarray) -> Split | None:
        """Of each column's split of highest gain, those of at least average gain compete by gain ratio."""
        candidates, gains, sizes = self._best_of_each_column(node, histogram)
        if not len(candidates):
            return None
        split_bits = (
            measures.entropy(measures.Coverage(sizes, node.counts, 0)) * node.counts.sum() / self._unit
        )
        ratios = np.round(gains / split_bits, 12)
        ranking = np.argsort(-ratios, kind="stable")
        ranking = ranking[gains[ranking] >= gains.mean() - _NO_GAIN]
        if self._trace:
            self._trace.note(f"  split of {self._trace.words(node.path)}")
            for at in ranking[:CANDIDATES_SHOWN]:
                path, counts = self._branches(node, histogram, candidates[at])[0]
                p = counts.max()
                self._trace.rule("    candidate", path[-1:], p, counts.sum() - p, ratios[at])
        return Split(float(gains[ranking[0]]), self._branches(node, histogram, candidates[ranking[0]]))

    def _best_of_each_column(self, node: Node, histogram: np.ndarray) -> tuple[np.ndarray, ...]:
        """The tests, their gains and the sizes of their branches. A column that gains nothing has none."""
        offsets, is_present = self._binning.layout.offsets, node.counts > 0
        present = histogram if is_present.all() else histogram.compress(is_present, axis=1)
        candidates, inside = list_candidates(present[None], offsets, self._flags, True)
        gains, sizes = _gains(candidates, inside, present[offsets[:-1]], node.counts[is_present], self._unit)
        kept = np.flatnonzero(np.minimum(sizes[:, 0], sizes[:, 1]) >= self._least)
        columns = candidates[kept, NEW_COLUMN]
        # Choosing among a column's values costs bits, or columns with many values would win on noise.
        gains = np.round(gains[kept], 9) - np.log2(np.bincount(columns)[columns])
        gains -= np.log2(1 + node.counts.sum() / self._unit / _LARGE_NODE)
        gaining = np.flatnonzero(gains > _NO_GAIN)
        order = gaining[np.argsort(-gains[gaining], kind="stable")]
        leaders = order[np.unique(columns[order], return_index=True)[1]]
        return candidates[kept[leaders]], gains[leaders], sizes[kept[leaders]]

    def _branches(self, node: Node, histogram: np.ndarray, candidate: np.ndarray) -> list[Node]:
        _, column, op, code = candidate.tolist()
        bins = histogram[self._binning.layout.bins_of(column)]
        missing, known = bins[MISSING], node.counts - bins[MISSING]
        sides: list[Node]
        if op == IS_NULL:
            sides = [Node((Literal(column, NOT_NULL),), known)]
        elif op == AT_MOST:
            under = bins[1 : code + 1].sum(axis=0)
            first, second = (literal_at(self._binning, column, side, code, bins) for side in (AT_MOST, ABOVE))
            sides = [Node((first,), under), Node((second,), known - under)]
        else:
            sides = self._by_value(column, code, bins)
        sides.append(Node((Literal(column, IS_NULL),), missing))
        return [Node(node.path + side, counts.copy()) for side, counts in sides if counts.any()]

    def _by_value(self, column: int, code: int, bins: np.ndarray) -> list[Node]:
        """One value against the others, in the operators that rules may use."""
        by_size = np.argsort(-bins.sum(axis=1), kind="stable")
        others = [
            other for other in by_size[bins[by_size].any(axis=1)].tolist() if other not in (MISSING, code)
        ]
        nameable = [other for other in others if other != len(bins) - 1][:_MOST_BRANCHES]
        may_equal, may_differ = (self._binning.allows(Literal(column, op, (code,))) for op in (IN, NOT_IN))

        def without(codes: list[int]) -> Conjunction:
            return tuple(Literal(column, NOT_IN, (other,)) for other in codes)

        if not may_equal:
            return [Node(without(nameable), bins[code]), Node(without([code]), bins[others].sum(axis=0))]
        named = [code] if may_differ and len(others) > 1 else [code, *nameable]
        rest = bins[[other for other in others if other not in named]].sum(axis=0)
        return [
            *(Node((Literal(column, IN, (one,)),), bins[one]) for one in named),
            Node(without(named), rest),
        ]


@compiled
def _gains(
    candidates: np.ndarray, inside: np.ndarray, missing: np.ndarray, whole: np.ndarray, unit: float
) -> tuple[np.ndarray, np.ndarray]:
    """Per test: the bits gained over all rows, and the weight of the rows that meet it, fail it or are null.

    `inside` is by test and class, `missing` by column and class.
    """
    gains, sizes = np.zeros(len(candidates)), np.zeros((len(candidates), 3), np.int64)
    shares, branches = whole / whole.sum(), np.empty((3, len(whole)), np.int64)
    for candidate in range(len(candidates)):
        for slot in range(len(whole)):
            null = (
                0
                if candidates[candidate, NEW_OP] == IS_NULL
                else missing[candidates[candidate, NEW_COLUMN], slot]
            )
            branches[0, slot] = inside[candidate, slot]
            branches[1, slot] = whole[slot] - inside[candidate, slot] - null
            branches[2, slot] = null
        for branch in range(3):
            for slot in range(len(whole)):
                sizes[candidate, branch] += branches[branch, slot]
            bits = 0.0
            for slot in range(len(whole)):
                count = branches[branch, slot]
                bits += count * np.log2(count / (sizes[candidate, branch] * shares[slot])) if count else 0.0
            gains[candidate] += bits / unit
    return gains, sizes
