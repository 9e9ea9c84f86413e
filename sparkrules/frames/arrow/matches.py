"""The rules that rows meet, by Arrow's comparisons. Needs neither a JVM nor numba."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import reduce
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from sparkrules.core.names import SET_OPS
from sparkrules.core.rules import Condition
from sparkrules.frames.arrow.arrays import summed
from sparkrules.frames.protocol import ALL_RULES, Columns, Frame, Matches

if TYPE_CHECKING:
    from sparkrules.frames.arrow.frame import ArrowFrame

_COMPARISONS = {
    "<": "less",
    "<=": "less_equal",
    ">": "greater",
    ">=": "greater_equal",
    "==": "equal",
    "!=": "not_equal",
}
_ROWS_GROUPED_AT_ONCE = 2**19


class ArrowMatches:
    """Kept as a bit per rule and row."""

    def __init__(
        self, frame: ArrowFrame, rules: Sequence[Sequence[Condition]], columns: Mapping[str, pa.Array]
    ) -> None:
        self._frame, self._rows = frame, len(frame)
        self._bits = [np.packbits(_meets_all(columns, rule, self._rows)) for rule in rules]

    def first(self) -> np.ndarray:
        return self.least({rule: rule for rule in range(len(self._bits))}, len(self._bits))

    def any_of(self, rules: Iterable[int]) -> np.ndarray:
        return (
            np.unpackbits(reduce(np.bitwise_or, (self._bits[rule] for rule in rules)), count=self._rows) > 0
        )

    def count(self) -> np.ndarray:
        return self.total(dict.fromkeys(range(len(self._bits)), 1))

    def total(self, amounts: Mapping[int, int]) -> np.ndarray:
        totals = np.zeros(self._rows, np.int64)
        for rule, amount in amounts.items():
            totals[self._meeting(rule)] += amount
        return totals

    def least(self, amounts: Mapping[int, int], none: int) -> np.ndarray:
        least = np.full(self._rows, none)
        for rule in sorted(amounts, key=amounts.__getitem__, reverse=True):
            least[self._meeting(rule)] = amounts[rule]
        return least

    def listed(self, ids: Sequence[str]) -> pd.Series:
        lists: list[list[str]] = [[] for _ in range(self._rows)]
        for rule, rule_id in enumerate(ids):
            for row in self._meeting(rule).tolist():
                lists[row].append(rule_id)
        return pd.Series(lists, dtype=object)

    def collapsed(self, keys: Columns, sums: Columns) -> tuple[Frame, Matches, Columns]:
        return self._frame, self, {**keys, **sums}

    def sums_by_rule(self, keys: Columns, row_keys: Columns, sums: Columns, limit: int) -> pa.Table:
        table = self._frame.table({"rule": ALL_RULES, **keys, **row_keys, **sums})
        parts, narrow = [summed(table, sums)], table.select([*keys, *sums])
        for rules, rows in self._pairs():
            if sum(map(len, parts)) > limit:
                break
            part = summed(narrow.take(rows).append_column("rule", pa.array(rules)), sums)
            for name in row_keys:
                part = part.append_column(name, pa.repeat(ALL_RULES, len(part)).cast(table[name].type))
            parts.append(part.select(parts[0].column_names))
        return pa.concat_tables(parts)

    def _pairs(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Each rule and row that meets it, a bounded number at a time."""
        waiting: dict[int, np.ndarray] = {}
        size = 0
        for rule in range(len(self._bits)):
            waiting[rule] = self._meeting(rule)
            size += len(waiting[rule])
            if size >= _ROWS_GROUPED_AT_ONCE or rule + 1 == len(self._bits):
                yield (
                    np.repeat(list(waiting), list(map(len, waiting.values()))),
                    np.hstack([*waiting.values()]),
                )
                waiting, size = {}, 0

    def _meeting(self, rule: int) -> np.ndarray:
        return np.unpackbits(self._bits[rule]).view(bool).nonzero()[0]


def _meets_all(columns: Mapping[str, pa.Array], tests: Sequence[Condition], rows: int) -> np.ndarray:
    if not tests:
        return np.ones(rows, dtype=bool)
    every = reduce(pc.and_, (_meets(columns[test.column], test) for test in tests))
    return every.fill_null(False).to_numpy(zero_copy_only=False)


def _meets(values: pa.Array, test: Condition) -> pa.Array:
    if test.value is None:
        return values.is_null() if test.op == "is null" else values.is_valid()
    if test.op not in SET_OPS:
        return pc.call_function(_COMPARISONS[test.op], [values, pa.scalar(test.value, values.type)])
    listed = pc.is_in(values, value_set=pa.array(test.values, values.type))
    return listed if test.op == "in" else pc.and_not(values.is_valid(), listed)
