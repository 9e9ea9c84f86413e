"""Rows in Spark. A selection is only remembered, and each statistic is one aggregation over the partitions.

Elimination derives ever smaller DataFrames from the binned table.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce
from typing import TYPE_CHECKING, Any

import numpy as np

from sparkrules.core.compiled import compiled
from sparkrules.core.errors import TABLE_CHANGED, InputError
from sparkrules.engine.block import Block
from sparkrules.engine.filters import Reweighted, Uncovered
from sparkrules.engine.rows import Answer, Filter, MemoryRows, Rows, Statistic
from sparkrules.engine.spark.jobs import SparkJobs
from sparkrules.engine.spark.packing import SCHEMA, PackedFormat, PackedTable
from sparkrules.engine.statistics.sample import Draw, Sample, enough_share
from sparkrules.frames.spark.mapping import Batches, map_batches

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

Selection = tuple[Filter, ...]
"""What leads from all rows to some of them."""

_PROBE_BYTES = 2 * 2**20
_DERIVED_FRAMES = 2
_ROOM_FOR_DUPLICATES = 2


class SparkRows(Rows):
    def __init__(self, store: SparkStore, selection: Selection = ()) -> None:
        self._store, self._selection = store, selection

    def select(self, row_filter: Filter) -> Rows:
        store, selection = self._store, (*self._selection, row_filter)
        if not isinstance(row_filter, Reweighted) and store.fits_on_driver(selection):
            return store.fetch(selection).on_all_cores()
        if isinstance(row_filter, Uncovered):
            store.eliminate(selection)
        return SparkRows(store, selection)

    def aggregate(self, statistic: Statistic[Answer]) -> Any:
        return (
            self._sample(statistic)
            if isinstance(statistic, Draw)
            else self._store.ask(self._selection, statistic)
        )

    def _sample(self, draw: Draw) -> Sample:
        """Given the sizes, a partition sends only its share of the quotas, not all that it could."""
        store = self._store
        if draw.sizes is not None and store.few_duplicates:
            ceilings = np.minimum(_ROOM_FOR_DUPLICATES * enough_share(draw.quotas, draw.sizes).ravel(), 1)
            sample = store.ask(self._selection, replace(draw, ceilings=ceilings))
            store.jobs.rows_fetched += len(sample.block)
            found = np.bincount(sample.strata, minlength=len(ceilings))
            if ((found == draw.quotas.ravel()) | (ceilings == 1)).all():
                return sample
            store.few_duplicates = False
        # Each partition may fill the quotas alone, so the executors merge them all.
        sample = store.ask(self._selection, draw, to_driver=1)
        store.jobs.rows_fetched += len(sample.block)
        return sample


@dataclass
class _Stored:
    frame: DataFrame
    selection: Selection = ()
    checksum: tuple[int, int] | None = None
    """The number of rows and the sum of their codes and weights, which every pass must find again."""


class SparkStore:
    def __init__(
        self, table: PackedTable, jobs: SparkJobs, *, keep: bool, few_duplicates: bool = False
    ) -> None:
        frame, self.format, self._rows, self._partitions = table
        self.jobs = jobs
        self.few_duplicates = few_duplicates
        """Whether most rows seem to be distinct. It affects the time only."""
        kept = jobs.keep(frame) if keep else None
        self._can_keep = kept is not None
        self._root = _Stored(frame if kept is None else kept)
        self._derived: list[_Stored] = []

    def ask(self, selection: Selection, statistic: Statistic[Answer], to_driver: int = 16) -> Answer:
        """One pass. Executors merge the partitions' answers until at most `to_driver` are left."""
        stored = self._nearest(selection)
        answer = partial(_answer, self.format, selection[len(stored.selection) :], statistic)
        found = self.jobs.aggregate(
            stored.frame, self._partitions, answer, partial(_merge_checked, statistic), to_driver
        )
        layout = self.format.layout
        no_rows = MemoryRows(layout, Block.of(np.empty((0, layout.columns + 1), np.uint16)))
        result, checksum = found or (statistic.run(no_rows), (0, 0))
        if stored.checksum not in (None, checksum) or (stored is self._root and checksum[0] != self._rows):
            raise InputError(TABLE_CHANGED)
        stored.checksum = checksum
        return result

    def fits_on_driver(self, selection: Selection) -> bool:
        return self.jobs.placement.takes_binned(partial(self._estimate, selection), self.format.row_bytes)

    def fetch(self, selection: Selection, stride: int = 1) -> MemoryRows:
        blocks = self.ask(selection, _EveryNth(stride), to_driver=self._partitions)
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
            self._derived.append(_Stored(kept, selection))

    def _nearest(self, selection: Selection) -> _Stored:
        leading = [
            stored for stored in self._derived if stored.selection == selection[: len(stored.selection)]
        ]
        return max([self._root, *leading], key=lambda stored: len(stored.selection))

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
    return reduce(MemoryRows.select, selection, rows)


def _answer(
    stored: PackedFormat, selection: Selection, statistic: Statistic, batches: Batches
) -> Iterator[Any]:
    for block in stored.read(batches):
        checksum = int(block.multiplicity.sum()), _sum_of_codes(block.codes) + int(block.weights.sum())
        yield statistic.run(_select(MemoryRows(stored.layout, block), selection)), checksum


def _merge_checked(statistic: Statistic, first: Any, second: Any) -> Any:
    return statistic.merge(first[0], second[0]), (first[1][0] + second[1][0], first[1][1] + second[1][1])


def _filter(stored: PackedFormat, selection: Selection, batches: Batches) -> Batches:
    for block in stored.read(batches):
        yield from stored.write(_select(MemoryRows(stored.layout, block), selection).to_block())


@dataclass(frozen=True)
class _EveryNth(Statistic[list[Block]]):
    stride: int

    def run(self, rows: MemoryRows) -> list[Block]:
        return [rows.to_block().take(np.arange(0, len(rows), self.stride))]

    def merge(self, first: list[Block], second: list[Block]) -> list[Block]:
        return first + second


@compiled
def _sum_of_codes(codes: np.ndarray) -> int:
    flat, total = codes.ravel(), 0
    for i in range(len(flat)):
        total += int(flat[i])
    return total
