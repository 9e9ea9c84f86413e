"""Rows in this process: the whole table on the driver, or one batch on an executor."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sparkrules.binning.binning import Layout
from sparkrules.binning.literals import Conjunction, pack
from sparkrules.counting.block import Block
from sparkrules.counting.kernels.lists import ListTests, count_list, failures
from sparkrules.counting.kernels.near_misses import Judging, add_near_misses, empty_histograms
from sparkrules.counting.kernels.overlaps import Overlaps, overlaps_of
from sparkrules.counting.kernels.picks import ROW, WEIGHT, covered_by, histograms, sums_by, without
from sparkrules.counting.kernels.splits import one_side, prefixes
from sparkrules.counting.rows import GROW, AsList, Draw, ListCounts, NearMisses, Rows, Sample
from sparkrules.counting.sampling import lowest_keys


class MemoryRows(Rows):
    def __init__(self, layout: Layout, block: Block, picks: np.ndarray | None = None) -> None:
        self._layout, self._block = layout, block
        self._picks = np.stack([np.arange(len(block)), block.weights], axis=1) if picks is None else picks

    def __len__(self) -> int:
        return len(self._picks)

    def to_block(self) -> Block:
        block = self._block if len(self) == len(self._block) else self._block.take(self._picks[:, ROW])
        return replace(block, weights=self._picks[:, WEIGHT].copy())

    def divided(self, parts: int) -> list[MemoryRows]:
        return list(map(self._picking, np.array_split(self._picks, parts)))

    def joined(self, others: Sequence[MemoryRows]) -> MemoryRows:
        """With other selections of the same block."""
        return self._picking(np.concatenate([rows._picks for rows in (self, *others)]))

    def covered_by(self, rule: Conjunction) -> MemoryRows:
        return self._picking(covered_by(self._block.codes, self._picks, pack([rule])))

    def without(self, rules: Sequence[Conjunction], only_class: int | None = None) -> MemoryRows:
        label = -1 if only_class is None else only_class
        return self._picking(without(self._block.codes, self._picks, pack(rules), label))

    def side(self, salt: int, side: int) -> MemoryRows:
        return self._picking(one_side(self._block.keys, self._block.copies, self._picks, salt, side == GROW))

    def by_evidence(self) -> MemoryRows:
        return self._weighted_by(self._block.evidence)

    def count_literals(self, rules: Sequence[Conjunction] = ((),), target: int | None = None) -> np.ndarray:
        offsets = self._layout.offsets
        out = np.zeros((len(rules), offsets[-1], self._layout.classes if target is None else 2), np.int64)
        histograms(
            self._block.codes, self._picks, pack(rules), offsets, -1 if target is None else target, out
        )
        return out

    def count_rules(self, rules: Sequence[Conjunction]) -> ListCounts:
        return self._match(rules)[0]

    def count_unshared(self, rules: Sequence[Conjunction], target: int) -> np.ndarray:
        _, first, second = self._match(rules)
        places = 2 * first.astype(np.int64) + (self._block.codes[:, -1][self._picks[:, ROW]] != target)
        weights = self._picks[:, WEIGHT] * (second == len(rules))
        return sums_by(places, weights, 2 * len(rules) + 2).reshape(-1, 2)[:-1]

    def count_overlaps(self, rules: Sequence[Conjunction]) -> Overlaps:
        return overlaps_of(self._block.codes, self._picks, self._tests(rules))

    def count_prefixes(
        self, rules: Sequence[Conjunction], target: int, salt: int, unless: Sequence[Conjunction] = ()
    ) -> np.ndarray:
        block, tests = self._block, self._tests(unless)
        out = np.zeros((len(rules), max(map(len, rules)), 2, 2), np.int64)
        prefixes(block.codes, self._picks, tests, block.keys, block.copies, pack(rules), target, salt, out)
        return out

    def count_near_misses(
        self, rules: Sequence[Conjunction], labels: Sequence[int], as_list: AsList | None = None
    ) -> NearMisses:
        judging, counts = Judging.of(labels, as_list, self._layout.classes), self._no_counts(rules)
        out = empty_histograms(self._layout, rules, as_list is not None and as_list.additions)
        add_near_misses(self._block.codes, self._picks, self._tests(rules), judging, out, counts)
        if as_list is None or not as_list.in_rows:
            return NearMisses(out.counts, *counts)
        unweighted = self._weighted_by(self._block.copies)
        in_rows = unweighted.count_near_misses(rules, labels, as_list._replace(in_rows=False))
        return NearMisses(out.counts, *counts, in_rows)

    def sample(self, draw: Draw) -> Sample:
        first = self._match(draw.rules)[1]
        block = self.to_block()
        strata = 2 * block.codes[:, -1].astype(np.int64) + (first < len(draw.rules))
        totals = sums_by(strata, block.evidence, draw.quotas.size)
        return lowest_keys(block, strata, totals, draw)

    def _picking(self, picks: np.ndarray) -> MemoryRows:
        return MemoryRows(self._layout, self._block, picks)

    def _weighted_by(self, weights: np.ndarray) -> MemoryRows:
        rows = self._picks[:, ROW]
        return self._picking(np.stack([rows, weights[rows]], axis=1))

    def _tests(self, rules: Sequence[Conjunction]) -> ListTests:
        offsets = self._layout.offsets
        failed, tested = failures(pack(rules), len(rules), offsets)
        return ListTests(failed, tested, offsets)

    def _no_counts(self, rules: Sequence[Conjunction]) -> ListCounts:
        shapes = ((size, self._layout.classes) for size in (len(rules), len(rules) + 1))
        return ListCounts(*(np.zeros(shape, np.int64) for shape in shapes))

    def _match(self, rules: Sequence[Conjunction]) -> tuple[ListCounts, np.ndarray, np.ndarray]:
        """The counts, and each row's first and second rule."""
        counts = self._no_counts(rules)
        first, second = count_list(self._block.codes, self._picks, self._tests(rules), counts)
        return counts, first, second
