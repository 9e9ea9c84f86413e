"""Rows in this process: the whole table on the driver, or one batch on an executor."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sparkrules.binning.binning import Layout
from sparkrules.binning.literals import Conjunction, pack
from sparkrules.counting import kernel, list_kernel, split_kernel
from sparkrules.counting.block import Block
from sparkrules.counting.kernel import ROW, WEIGHT
from sparkrules.counting.overlaps import Overlaps, overlaps_of
from sparkrules.counting.rows import AsList, ListCounts, NearMisses, Rows, Sample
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

    def covered_by(self, rule: Conjunction) -> MemoryRows:
        return self._picking(kernel.covered_by(self._block.codes, self._picks, pack([rule])))

    def without(self, rules: Sequence[Conjunction], only_class: int | None = None) -> MemoryRows:
        label = -1 if only_class is None else only_class
        return self._picking(kernel.without(self._block.codes, self._picks, pack(rules), label))

    def side(self, salt: int, side: int) -> MemoryRows:
        return self._picking(
            split_kernel.sides(self._block.keys, self._block.copies, self._picks, salt)[side]
        )

    def by_evidence(self) -> MemoryRows:
        rows = self._picks[:, ROW]
        return self._picking(np.stack([rows, self._block.evidence[rows]], axis=1))

    def count_literals(self, rules: Sequence[Conjunction] = ((),), target: int | None = None) -> np.ndarray:
        offsets = self._layout.offsets
        out = np.zeros((len(rules), offsets[-1], self._layout.classes if target is None else 2), np.int64)
        kernel.histograms(
            self._block.codes, self._picks, pack(rules), offsets, -1 if target is None else target, out
        )
        return out

    def count_rules(self, rules: Sequence[Conjunction]) -> ListCounts:
        return self._match(self._tests(rules), len(rules))[0]

    def count_overlaps(self, rules: Sequence[Conjunction]) -> Overlaps:
        return overlaps_of(*self._tests(rules))

    def count_prefixes(
        self, rules: Sequence[Conjunction], target: int, salt: int, unless: Sequence[Conjunction] = ()
    ) -> np.ndarray:
        block = self._block
        out = np.zeros((len(rules), max(map(len, rules)), 2, 2), np.int64)
        split_kernel.prefixes(*self._tests(unless), block.keys, block.copies, pack(rules), target, salt, out)
        return out

    def count_near_misses(
        self,
        rules: Sequence[Conjunction],
        labels: Sequence[int],
        as_list: AsList | None = None,
    ) -> NearMisses:
        tests = self._tests(rules)
        counts, first, second = self._match(tests, len(rules))
        if as_list is None:
            first[:] = second[:] = len(rules)
            as_list = AsList(-1, np.arange(self._layout.classes), np.empty(0))
        starts = list_kernel.near_miss_starts(self._layout, rules)
        out = np.zeros((starts.max(initial=0), 4), np.int64)
        judging = np.array([*labels, as_list.default]), as_list.counts_as, as_list.factors
        list_kernel.near_misses(*tests, self._layout.coarse, starts, first, second, *judging, out)
        return NearMisses(out, *counts)

    def sample(
        self, quotas: np.ndarray, salt: int, rules: Sequence[Conjunction] = (), sizes: np.ndarray | None = None
    ) -> Sample:
        return self.sample_under(1.0, quotas, salt, rules)

    def sample_under(
        self, ceilings: np.ndarray | float, quotas: np.ndarray, salt: int, rules: Sequence[Conjunction]
    ) -> Sample:
        """The part of a sample that lies under `ceilings`, as `lowest_keys` takes them."""
        first = self._match(self._tests(rules), len(rules))[1]
        block = self.to_block()
        strata = 2 * block.codes[:, -1].astype(np.int64) + (first < len(rules))
        totals = kernel.sums_by(strata, block.evidence, quotas.size)
        return lowest_keys(block, strata, totals, quotas, salt, ceilings)

    def _picking(self, picks: np.ndarray) -> MemoryRows:
        return MemoryRows(self._layout, self._block, picks)

    def _tests(self, rules: Sequence[Conjunction]) -> tuple[np.ndarray, ...]:
        """The first arguments of the list kernels."""
        offsets = self._layout.offsets
        return (
            self._block.codes,
            self._picks,
            *list_kernel.failures(pack(rules), len(rules), offsets),
            offsets,
        )

    def _match(self, tests: tuple[np.ndarray, ...], rules: int) -> tuple[ListCounts, np.ndarray, np.ndarray]:
        counts = ListCounts(
            *(np.zeros((size, self._layout.classes), np.int64) for size in (rules, rules + 1))
        )
        first, second = list_kernel.count_list(*tests, *counts)
        return counts, first, second
