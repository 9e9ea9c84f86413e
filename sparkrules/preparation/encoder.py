"""What an executor does with the user's rows: turn them into cells of codes."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import pyarrow as pa

from sparkrules.binning.binning import Binning
from sparkrules.counting.spark.cells import CellFormat
from sparkrules.preparation.bundles import Bundles
from sparkrules.preparation.columns import Columns
from sparkrules.preparation.raw_rows import RawRows
from sparkrules.preparation.tally import Tally
from sparkrules.tables.frames import standardize
from sparkrules.tables.mapping import Batches

GROUP_SIZE = "group_size"
_BYTES_PER_ENCODING = 8 * 2**20


@dataclass(frozen=True)
class Encoder:
    bundles: Bundles
    alias: Mapping[str, str]
    """The name under which each of the user's columns travels."""
    columns: Columns
    tally: Tally
    binning: Binning
    cells: CellFormat

    def encode(self, batches: Batches) -> Batches:
        for table in map(self.bundles.unbundle, _regrouped(batches)):
            rows = RawRows.of(by_name(table, self.alias), self.columns, self.tally)
            if self.columns.group is not None:
                rows = replace(rows, group_sizes=table[GROUP_SIZE].to_numpy())
            yield from self.cells.write(rows.encode(self.binning, self.tally.scale))


def by_name(table: pa.Table | Mapping[str, pa.Array], alias: Mapping[str, str]) -> dict[str, pa.Array]:
    return {name: standardize(table[short]) for name, short in alias.items()}


def _regrouped(batches: Batches) -> Iterator[pa.Table]:
    """Spark's batches are too small to repay the calls made for each column."""
    waiting: list[pa.RecordBatch] = []
    size = 0
    for batch in batches:
        waiting.append(batch)
        size += batch.nbytes
        if size >= _BYTES_PER_ENCODING:
            yield pa.Table.from_batches(waiting)
            waiting, size = [], 0
    if any(part.num_rows for part in waiting):
        yield pa.Table.from_batches(waiting)
