"""The simplified rules and how they overlap: one pass, from which every subset and order is judged."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sparkrules.engine.block import sums_by
from sparkrules.engine.rows import MemoryRows, Rows
from sparkrules.engine.statistics.overlaps import OverlapCounts
from sparkrules.engine.statistics.sample import Draw, share_out
from sparkrules.preparation.binned_table import BinnedTable
from sparkrules.search.passes import salts
from sparkrules.search.rule_list import Found

MAX_ROWS = 250_000
"""There can be as many overlaps as rows, so a larger table is judged by a sample of each class."""


class Pool:
    """A group is the rows of one class that meet the same rules."""

    def __init__(self, table: BinnedTable, rules: Sequence[Found]) -> None:
        self.table, self.rules = table, rules
        overlaps = _bounded(table).aggregate(OverlapCounts([found.rule for found in rules]))
        self.labels, self.weights = overlaps.labels, overlaps.weights
        by_word = overlaps._replace(keys=np.asfortranarray(overlaps.keys))
        self.groups = [by_word.meeting(position).astype(np.int32) for position in range(len(rules))]
        """Per rule: the groups it covers."""

    def by_class(self, groups: np.ndarray) -> np.ndarray:
        return sums_by(self.labels[groups], self.weights[groups], self.table.binning.classes)


def _bounded(table: BinnedTable) -> Rows:
    if table.class_sizes.rows.sum() <= MAX_ROWS:
        return table.rows
    quotas = np.outer(share_out(MAX_ROWS, table.class_sizes.rows), [1, 0])
    block = table.rows.aggregate(
        Draw(quotas, next(salts(table.options.seed)), sizes=np.outer(table.class_sizes.rows, [1, 0]))
    ).block
    labels = block.codes[:, -1].astype(np.int64)
    factors = table.totals / np.maximum(sums_by(labels, block.weights, len(quotas)), 1)
    # Rounded up or down by the row's hash, so that small whole weights keep each class's total.
    weights = np.floor(block.weights * factors[labels] + (block.keys % np.uint64(1024)) / 1024)
    return MemoryRows(table.binning.layout, replace(block, weights=weights.astype(np.int64)))
