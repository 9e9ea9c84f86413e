"""An unpruned gain-ratio tree, grown a level per pass.

A split has two branches, and a third for missing values. The tree may use the opposite of an
allowed operator; such conditions are left out of its rules.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from sparkrules import measures
from sparkrules.binning.binning import Binning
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
    literal,
)
from sparkrules.learners.parts.batches import batches
from sparkrules.learners.parts.judge import Found
from sparkrules.learners.parts.refinements import COLUMN, OP, bins_of, literal_at, plain, refinements
from sparkrules.learners.trace import CANDIDATES_SHOWN, Trace
from sparkrules.preparation.binned_table import BinnedTable

_SPARE_DEPTH = 64
"""Beyond a level for each class, which a column of categories may need to tell them apart."""
_LARGE_NODE = 200
"""Beyond these rows a split must gain ever more, or a large table's noise would use up the leaves."""
_NO_GAIN = 1e-6


class Node(NamedTuple):
    path: Conjunction
    counts: np.ndarray


class Split(NamedTuple):
    gain: float
    """In bits, over all the node's rows."""
    branches: list[Node]


def leaf_rules(table: BinnedTable, trace: Trace, min_leaf: float, max_leaves: int) -> list[Found]:
    """Each leaf's path and commonest class. With a target, only its leaves."""
    totals = table.totals
    if table.target is not None:
        totals = np.array([totals[table.target], totals.sum() - totals[table.target]])
    leaves = _grow(table, trace, Node((), totals), _Splitter(table, trace, min_leaf), max_leaves)
    paths = [plain(leaf.path) for leaf in leaves]
    rules = [tuple(test for test in path if _is_allowed(table.binning, test)) for path in paths]
    counts = [leaf.counts for leaf in leaves]
    slots = [int(by_class.argmax()) for by_class in counts]
    if table.target is not None:
        rules = [rule if slot == 0 else () for rule, slot in zip(rules, slots, strict=True)]
        slots = [table.target] * len(rules)
    if table.target is not None or rules != paths:
        counts = list(table.rows.count_rules(rules).covered)
    return [
        Found(rule, label, int(by_class[label]), int(by_class.sum() - by_class[label]))
        for rule, label, by_class in zip(rules, slots, counts, strict=True)
        if rule
    ]


def _grow(table: BinnedTable, trace: Trace, root: Node, splitter: _Splitter, max_leaves: int) -> list[Node]:
    leaves: list[Node] = []
    level, is_full = [root], False
    for depth in range(len(root.counts) + _SPARE_DEPTH):
        leaves += [node for node in level if not splitter.may_split(node)]
        level = [node for node in level if splitter.may_split(node)]
        if not level:
            break
        table.progress.stage(f"growing level {depth + 1} of the tree")
        trace.note(f"level {depth + 1}")
        splits: list[Split | None] = []
        for batch in batches(len(level), table.binning.layout, len(root.counts)):
            histograms = table.rows.count_literals([plain(node.path) for node in level[batch]], table.target)
            splits += map(splitter.best, level[batch], histograms)
        room = max_leaves - len(leaves) - len(level)
        offered = [(at, split) for at, split in enumerate(splits) if split]
        for at, split in sorted(offered, key=lambda pair: -pair[1].gain):
            room -= len(split.branches) - 1
            if room < 0:
                splits[at], is_full = None, True
        leaves += [node for node, split in zip(level, splits, strict=True) if split is None]
        level = [branch for split in splits if split for branch in split.branches]
    if is_full:
        table.notes.append(f"The tree stopped growing at max_leaves={max_leaves}.")
    return leaves + level


class _Splitter:
    def __init__(self, table: BinnedTable, trace: Trace, min_leaf: float) -> None:
        self._binning, self._unit, self._trace = table.binning, table.unit, trace
        self._least = max(min_leaf * table.unit * (1 - 1e-9), 1)
        # A literal and its opposite are one split.
        flags = table.binning.flags
        either = [(flags >> one | flags >> other) & 1 for one, other in _OPPOSITES]
        self._flags = (either[0] << AT_MOST | either[1] << IN | either[2] << IS_NULL).astype(flags.dtype)

    def may_split(self, node: Node) -> bool:
        return bool(np.count_nonzero(node.counts) > 1 and node.counts.sum() >= 2 * self._least)

    def best(self, node: Node, histogram: np.ndarray) -> Split | None:
        """Of each column's split of highest gain, those of at least average gain compete by gain ratio."""
        offsets = self._binning.layout.offsets
        present = np.ascontiguousarray(histogram[:, node.counts > 0])
        tests, inside = refinements(present[None], offsets, self._flags)
        missing = present[offsets[tests[:, COLUMN]]] * (tests[:, OP] != IS_NULL)[:, None]
        whole = node.counts[node.counts > 0]
        branches = np.stack([inside, whole - inside - missing, missing])
        sizes = branches.sum(axis=2)
        kept = np.flatnonzero(sizes[:2].min(axis=0) >= self._least)
        tests, sizes = tests[kept], sizes[:, kept]
        gains = self._gains(branches[: 3 if missing.any() else 2, kept], whole)
        # Choosing among a column's values costs bits, or columns with many values would win on noise.
        gains -= np.log2(np.bincount(tests[:, COLUMN])[tests[:, COLUMN]])
        gains -= np.log2(1 + whole.sum() / self._unit / _LARGE_NODE)
        order = np.argsort(-gains, kind="stable")[: np.count_nonzero(gains > _NO_GAIN)]
        if not len(order):
            return None
        leaders = order[np.unique(tests[order, COLUMN], return_index=True)[1]]
        leaders = leaders[gains[leaders] >= gains[leaders].mean() - _NO_GAIN]
        split_bits = (
            measures.entropy(measures.Coverage(sizes[:, leaders].T, whole, 0)) * whole.sum() / self._unit
        )
        ratios = np.round(gains[leaders] / split_bits, 12)
        ranking = np.argsort(-ratios, kind="stable")
        if self._trace:
            self._trace.note(f"  split of {self._trace.words(node.path)}")
            for at in ranking[:CANDIDATES_SHOWN]:
                path, counts = self._branches(node, histogram, tests[leaders[at]])[0]
                self._trace.rule(
                    "    candidate", path[-1:], counts.max(), counts.sum() - counts.max(), ratios[at]
                )
        best = leaders[ranking[0]]
        return Split(float(gains[best]), self._branches(node, histogram, tests[best]))

    def _gains(self, branches: np.ndarray, whole: np.ndarray) -> np.ndarray:
        """Information gain times rows is the branches' likelihood ratios, in other units."""
        ratios = measures.likelihood_ratio(measures.Coverage(branches / self._unit, whole, 0))
        return np.round(ratios.sum(axis=0) / (2 * np.log(2)), 9)

    def _branches(self, node: Node, histogram: np.ndarray, test: np.ndarray) -> list[Node]:
        _, column, op, code = test.tolist()
        bins = histogram[bins_of(self._binning, column)]
        missing, known = bins[MISSING], node.counts - bins[MISSING]
        if op == IS_NULL:
            sides = [(literal(column, NOT_NULL), known)]
        elif op == AT_MOST:
            under = bins[1 : code + 1].sum(axis=0)
            first, second = (literal_at(self._binning, column, side, code, bins) for side in (AT_MOST, ABOVE))
            sides = [(first, under), (second, known - under)]
        else:
            others = [
                other for other in np.flatnonzero(bins.any(axis=1)).tolist() if other not in (MISSING, code)
            ]
            only_other, rest = literal(column, IN, (others[0],)), literal(column, NOT_IN, (code,))
            is_named = len(others) == 1 and _is_allowed(self._binning, only_other)
            sides = [
                (literal(column, IN, (code,)), bins[code]),
                (only_other if is_named else rest, known - bins[code]),
            ]
        sides.append((literal(column, IS_NULL), missing))
        return [Node((*node.path, side), counts.copy()) for side, counts in sides if counts.any()]


_OPPOSITES = ((AT_MOST, ABOVE), (IN, NOT_IN), (IS_NULL, NOT_NULL))


def _is_allowed(binning: Binning, test: Literal) -> bool:
    code = test.codes[0] if test.codes else MISSING
    return bool(binning.flags[binning.layout.offsets[test.column] + code] >> test.op & 1)
