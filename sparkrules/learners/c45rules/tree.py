"""An unpruned tree, grown a level per pass, and the rules of its leaves."""

import numpy as np

from sparkrules.engine.statistics.coverage import RuleCounts
from sparkrules.engine.statistics.histograms import Histograms
from sparkrules.learners.c45rules.splits import Node, Split, Splitter
from sparkrules.preparation.binned_table import BinnedTable
from sparkrules.search.edits import plain
from sparkrules.search.passes import batches
from sparkrules.search.rule_list import Found
from sparkrules.search.trace import Trace

_SPARE_DEPTH = 64
"""Beyond a level for each class, which a column of categories may need to tell them apart."""


def leaf_rules(table: BinnedTable, trace: Trace, min_leaf: float, max_leaves: int) -> list[Found]:
    """Each leaf's commonest class, and its path without operators that are not allowed.

    With a target, the tree tells it from the rest, and only its leaves make rules.
    """
    totals, target = table.totals, table.target
    root = Node((), totals if target is None else np.array([totals[target], totals.sum() - totals[target]]))
    leaves = _grow(table, trace, root, Splitter(table, trace, min_leaf), max_leaves)
    leaves = [leaf for leaf in leaves if target is None or leaf.counts.argmax() == 0]
    labels = [int(leaf.counts.argmax()) if target is None else target for leaf in leaves]
    paths = [plain(leaf.path) for leaf in leaves]
    rules = [tuple(literal for literal in path if table.binning.allows(literal)) for path in paths]
    counts = [leaf.counts for leaf in leaves]
    if target is not None or rules != paths:
        counts = list(table.rows.aggregate(RuleCounts(rules)).covered)
    return [
        Found(rule, label, int(by_class[label]), int(by_class.sum() - by_class[label]))
        for rule, label, by_class in zip(rules, labels, counts, strict=True)
        if rule
    ]


def _grow(table: BinnedTable, trace: Trace, root: Node, splitter: Splitter, max_leaves: int) -> list[Node]:
    leaves: list[Node] = []
    level, is_full = [root], False
    for depth in range(1, len(root.counts) + _SPARE_DEPTH + 1):
        leaves += [node for node in level if not splitter.may_split(node)]
        level = [node for node in level if splitter.may_split(node)]
        room = max_leaves - len(leaves) - len(level)
        if not level or (is_full and not room):
            break
        table.progress.stage(f"growing level {depth} of the tree")
        trace.note(f"level {depth}")
        offered = _best_splits(table, splitter, level)
        taken = _fitting(offered, room)
        is_full |= len(taken) < len(offered)
        leaves += [node for at, node in enumerate(level) if at not in taken]
        level = [branch for at in sorted(taken) for branch in offered[at].branches]
    if is_full:
        table.notes.append(f"The tree stopped growing at max_leaves={max_leaves}.")
    return leaves + level


def _best_splits(table: BinnedTable, splitter: Splitter, level: list[Node]) -> dict[int, Split]:
    """By position in the level, for the nodes that have one."""
    splits: list[Split | None] = []
    for nodes in batches(level, table.binning.layout, len(level[0].counts)):
        histograms = table.rows.aggregate(Histograms([plain(node.path) for node in nodes], table.target))
        splits += map(splitter.best, nodes, histograms)
    return {at: split for at, split in enumerate(splits) if split}


def _fitting(splits: dict[int, Split], room: int) -> set[int]:
    """The splits of highest gain that add no more than `room` leaves."""
    by_gain = sorted(splits, key=lambda at: -splits[at].gain)
    added = np.cumsum([len(splits[at].branches) - 1 for at in by_gain])
    return set(by_gain[: np.count_nonzero(added <= room)])
