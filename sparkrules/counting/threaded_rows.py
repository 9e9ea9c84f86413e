"""Many rows on the driver, divided among its cores."""

from __future__ import annotations

from functools import reduce
from typing import Any

from sparkrules.compiled import map_in_threads
from sparkrules.counting.divided_rows import DividedRows, Merge, Step
from sparkrules.counting.memory_rows import MemoryRows
from sparkrules.counting.rows import Rows
from sparkrules.resources import usable_cores

_ROWS_PER_PART = 20_000
"""Fewer are counted sooner than a thread wakes."""
_MOST_PARTS = 4
"""Each part fills a whole answer, which may take many megabytes."""


def on_all_cores(rows: MemoryRows) -> Rows:
    parts = min(len(rows) // _ROWS_PER_PART, usable_cores(), _MOST_PARTS)
    return ThreadedRows(rows.divided(parts)) if parts > 1 else rows


class ThreadedRows(DividedRows):
    def __init__(self, parts: list[MemoryRows]) -> None:
        self._parts = parts

    def _narrowed(self, step: Step) -> Rows:
        first, *others = parts = map_in_threads(step, self._parts)
        return first.joined(others) if sum(map(len, parts)) < 2 * _ROWS_PER_PART else ThreadedRows(parts)

    def _ask(self, question: Step, merge: Merge) -> Any:
        return reduce(merge, map_in_threads(question, self._parts))
