"""The binned table in Spark, and the smaller DataFrames that elimination derives from it."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from sparkrules.counting.block import Block
from sparkrules.counting.divided_rows import Merge, Step
from sparkrules.counting.kernels.picks import sum_of_codes
from sparkrules.counting.memory_rows import MemoryRows
from sparkrules.counting.spark.cells import SCHEMA, CellFormat, CellTable
from sparkrules.counting.spark.jobs import SparkJobs
from sparkrules.errors import TABLE_CHANGED, InputError
from sparkrules.tables.mapping import Batches, map_batches

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

Selection = tuple[Step, ...]
"""The calls that lead from all rows to some of them."""

_PROBE_BYTES = 2 * 2**20
_DERIVED_FRAMES = 2


@dataclass
class _Cells:
    frame: DataFrame
    selection: Selection = ()
    checksum: tuple[int, int] | None = None
    """The number of rows and the sum of their codes and weights, which every pass must find again."""


class SparkStore:
    def __init__(self, table: CellTable, jobs: SparkJobs, *, keep: bool, few_copies: bool = False) -> None:
        frame, self.format, self._rows, self._partitions = table
        self.jobs = jobs
        self.few_copies = few_copies
        """Whether most rows seem to be distinct. It affects the time only."""
        kept = jobs.keep(frame) if keep else None
        self._can_keep = kept is not None
        self._root = _Cells(frame if kept is None else kept)
        self._derived: list[_Cells] = []

    def ask(self, selection: Selection, question: Step, merge: Merge, to_driver: int = 16) -> Any:
        """One pass. Executors merge the partitions' answers until at most `to_driver` are left."""
        cells = self._nearest(selection)
        answer = partial(_answer, self.format, selection[len(cells.selection) :], question)
        found = self.jobs.aggregate(
            cells.frame, self._partitions, answer, partial(_merge_checked, merge), to_driver
        )
        layout = self.format.layout
        no_rows = MemoryRows(layout, Block.of(np.empty((0, layout.columns + 1), np.uint16)))
        result, checksum = found or (question(no_rows), (0, 0))
        if cells.checksum not in (None, checksum) or (cells is self._root and checksum[0] != self._rows):
            raise InputError(TABLE_CHANGED)
        cells.checksum = checksum
        return result

    def fits_on_driver(self, selection: Selection) -> bool:
        if not self.jobs.limit_bytes:
            return False
        return self._estimate(selection) * self.format.row_bytes <= self.jobs.limit_bytes

    def fetch(self, selection: Selection, stride: int = 1) -> MemoryRows:
        blocks = self.ask(selection, partial(_every_nth, stride), list.__add__, to_driver=self._partitions)
        block = Block.concatenate(blocks)
        self.jobs.rows_fetched += len(block)
        return MemoryRows(self.format.layout, block)

    def eliminate(self, selection: Selection) -> None:
        """Derives a DataFrame of the selected rows, once they have halved. It is always one filter deep."""
        present = self._nearest(selection).selection
        if not self._can_keep or 2 * self._estimate(selection) > self._estimate(present):
            return
        if len(self._derived) == _DERIVED_FRAMES:
            self.jobs.release(self._derived.pop(0).frame)
        kept = self.jobs.keep(map_batches(self._root.frame, partial(_filter, self.format, selection), SCHEMA))
        if kept is not None:
            self._derived.append(_Cells(kept, selection))

    def _nearest(self, selection: Selection) -> _Cells:
        leading = [cells for cells in self._derived if cells.selection == selection[: len(cells.selection)]]
        return max([self._root, *leading], key=lambda cells: len(cells.selection))

    def _estimate(self, selection: Selection) -> float:
        """A number of stored rows that the selection is very unlikely to exceed. It affects the time only."""
        probe, stride = self._probe
        found = len(_select(probe, selection))
        return found if stride == 1 else (found + 3 * math.sqrt(found) + 5) * stride

    @cached_property
    def _probe(self) -> tuple[MemoryRows, int]:
        stride = math.ceil(self._rows * self.format.row_bytes / _PROBE_BYTES)
        return self.fetch((), stride), stride


def _select(rows: MemoryRows, selection: Selection) -> MemoryRows:
    for step in selection:
        rows = step(rows)
    return rows


def _answer(cells: CellFormat, selection: Selection, question: Step, batches: Batches) -> Iterator[Any]:
    for block in cells.read(batches):
        checksum = int(block.copies.sum()), sum_of_codes(block.codes) + int(block.weights.sum())
        yield question(_select(MemoryRows(cells.layout, block), selection)), checksum


def _merge_checked(merge: Merge, first: Any, second: Any) -> Any:
    return merge(first[0], second[0]), (first[1][0] + second[1][0], first[1][1] + second[1][1])


def _filter(cells: CellFormat, selection: Selection, batches: Batches) -> Batches:
    for block in cells.read(batches):
        yield from cells.write(_select(MemoryRows(cells.layout, block), selection).to_block())


def _every_nth(stride: int, rows: MemoryRows) -> list[Block]:
    return [rows.to_block().take(np.arange(0, len(rows), stride))]
