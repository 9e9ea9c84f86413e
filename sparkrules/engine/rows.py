"""All that a learner may ask of the table, and the rows that answer in this process.

In the kernels, `codes` is a block's matrix, and `selected` holds the number and weight of each row in use.
Indices are made unsigned where that saves numba's check for negative ones in an inner loop.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import replace
from functools import reduce
from typing import Any, Generic, TypeVar

import numpy as np

from sparkrules.binning.binning import Layout
from sparkrules.core.compiled import map_in_threads
from sparkrules.core.resources import usable_cores
from sparkrules.engine.block import Block

ROW, WEIGHT = 0, 1
_ROWS_PER_PART = 20_000
"""Fewer are counted sooner than a thread wakes."""
_MOST_PARTS = 4
"""Each part fills a whole answer, which may take many megabytes."""

Answer = TypeVar("Answer")


class Filter(ABC):
    @abstractmethod
    def keep(self, rows: MemoryRows) -> np.ndarray:
        """What is left of `rows.selected rows`."""


class Statistic(ABC, Generic[Answer]):
    @abstractmethod
    def run(self, rows: MemoryRows) -> Answer: ...

    def merge(self, first: Answer, second: Answer) -> Answer:
        """Arrays, and tuples of them, add up. In place, since an answer may take many megabytes."""
        return _add(first, second)


def _add(first: Any, second: Any) -> Any:
    if isinstance(first, tuple):
        return type(first)(*map(_add, first, second))
    return None if first is None else np.add(first, second, out=first)


class Rows(ABC):
    """Binned rows with integer weights."""

    @abstractmethod
    def select(self, row_filter: Filter) -> Rows: ...

    @abstractmethod
    def aggregate(self, statistic: Statistic[Answer]) -> Answer:
        """One pass."""


class MemoryRows(Rows):
    def __init__(self, layout: Layout, block: Block, selected: np.ndarray | None = None) -> None:
        self.layout, self.block = layout, block
        self.selected = (
            np.stack([np.arange(len(block)), block.weights], axis=1) if selected is None else selected
        )

    def __len__(self) -> int:
        return len(self.selected)

    def select(self, row_filter: Filter) -> MemoryRows:
        return MemoryRows(self.layout, self.block, row_filter.keep(self))

    def aggregate(self, statistic: Statistic[Answer]) -> Answer:
        return statistic.run(self)

    def to_block(self) -> Block:
        block = self.block if len(self) == len(self.block) else self.block.take(self.selected[:, ROW])
        return replace(block, weights=self.selected[:, WEIGHT].copy())

    def on_all_cores(self) -> Rows:
        count = min(len(self) // _ROWS_PER_PART, usable_cores(), _MOST_PARTS)
        if count < 2:
            return self
        return ThreadedRows(
            [MemoryRows(self.layout, self.block, part) for part in np.array_split(self.selected, count)]
        )


class ThreadedRows(Rows):
    """Parts of one block, one for each core."""

    def __init__(self, parts: list[MemoryRows]) -> None:
        self._parts = parts

    def select(self, row_filter: Filter) -> Rows:
        parts = map_in_threads(lambda part: part.select(row_filter), self._parts)
        if sum(map(len, parts)) >= 2 * _ROWS_PER_PART:
            return ThreadedRows(parts)
        return MemoryRows(parts[0].layout, parts[0].block, np.concatenate([part.selected for part in parts]))

    def aggregate(self, statistic: Statistic[Answer]) -> Answer:
        return reduce(statistic.merge, map_in_threads(statistic.run, self._parts))
