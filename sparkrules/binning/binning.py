"""The bins of all columns side by side, and the way between users' values and codes."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import cast

import numpy as np
import pyarrow as pa

from sparkrules.binning.categories import CategoryBins
from sparkrules.binning.literals import (
    ABOVE,
    IN,
    IN_SET,
    IS_NULL,
    MAX_SET_SIZE,
    MISSING,
    NOT_IN,
    NOT_IN_SET,
    NOT_NULL,
    Conjunction,
    Literal,
    simplify,
)
from sparkrules.binning.ordered import OrderedBins
from sparkrules.binning.special_codes import AmountBins
from sparkrules.core.compiled import ROWS_WORTH_THREADS, compiled, map_in_threads
from sparkrules.core.rules import Condition
from sparkrules.core.terms import PAIRS, op_of
from sparkrules.core.zones import DEFAULT_ZONE
from sparkrules.frames.arrow.terms import values_of

ColumnBins = OrderedBins | CategoryBins
_NULL_TESTS = {IS_NULL: "is null", NOT_NULL: "is not null"}


@dataclass(frozen=True)
class Layout:
    """Where counts go: the bin of code `c` in column `j` is at `offsets[j] + c`."""

    offsets: np.ndarray
    coarse: np.ndarray
    """Per bin: its coarse code."""
    classes: int

    @property
    def columns(self) -> int:
        return len(self.offsets) - 1

    def bins_of(self, column: int) -> slice:
        return slice(*self.offsets[column : column + 2].tolist())

    @cached_property
    def coarse_offsets(self) -> np.ndarray:
        return np.concatenate(([0], np.cumsum(self.coarse[self.offsets[1:] - 1] + 1, dtype=np.int64)))


@dataclass(frozen=True)
class Binning:
    columns: Sequence[ColumnBins]
    """`AmountBins` are followed by the `CategoryBins` of their codes, under the same name."""
    classes: int
    time_zone: str = DEFAULT_ZONE

    @cached_property
    def layout(self) -> Layout:
        offsets = np.cumsum([0, *(len(column.flags) for column in self.columns)])
        return Layout(offsets, np.concatenate([column.coarse for column in self.columns]), self.classes)

    @cached_property
    def flags(self) -> np.ndarray:
        """Per bin: the literals that may name it."""
        return np.concatenate([column.flags for column in self.columns]).astype(np.uint16)

    @cached_property
    def widths(self) -> np.ndarray:
        """Per column: what one of its literals counts for, which is two for a pair."""
        return np.array([2 if op_of(column.name) in PAIRS else 1 for column in self.columns])

    def size(self, rule: Conjunction) -> int:
        """The comparisons that a reader meets, without those that keep special codes out of ranges."""
        return sum(literal.size * int(self.widths[literal.column]) for literal in rule)

    def most_size(self, rule: Conjunction) -> int:
        """With them, wherever its thresholds may move."""
        guards = 0
        for literal in rule:
            if isinstance(column := self.columns[literal.column], AmountBins):
                widest = 1 if literal.op == ABOVE else len(column.thresholds)
                guards += len(column.codes_within((literal._replace(codes=(widest,)),)))
        return self.size(rule) + guards

    @cached_property
    def coarse_bins(self) -> np.ndarray:
        """Per coarse bin: the last bin in it, whose threshold and flags are the coarse bin's."""
        layout = self.layout
        places = layout.coarse + np.repeat(layout.coarse_offsets[:-1], np.diff(layout.offsets))
        return np.flatnonzero(np.diff(places, append=places[-1] + 1))

    @cached_property
    def value_bits(self) -> np.ndarray:
        """Per column: the bits that name one of its coarse bins."""
        return np.array([math.log2(bins) for bins in np.diff(self.layout.coarse_offsets)])

    def allows(self, literal: Literal) -> bool:
        """Whether the user's operators can write it."""
        flags = int(self.flags[self.layout.offsets[literal.column] + (literal.codes or (MISSING,))[0]])
        return bool(
            flags >> literal.op & 1
            and (literal.size == 1 or flags & (IN_SET if literal.op == IN else NOT_IN_SET))
        )

    def refined(self, literal: Literal) -> Literal:
        """A literal on coarse codes, as the same literal on the table's own."""
        start, coarse_start = self.layout.offsets[literal.column], self.layout.coarse_offsets[literal.column]
        codes = tuple(int(self.coarse_bins[coarse_start + code] - start) for code in literal.codes)
        return Literal(literal.column, literal.op, codes)

    def encode(self, table: Mapping[str, pa.Array], labels: np.ndarray, threads: bool = False) -> np.ndarray:
        """A row of codes for each row, with its class last."""
        by_column = np.empty((len(self.columns) + 1, len(labels)), np.uint16)
        by_column[-1] = labels

        def encode_column(position: int) -> None:
            column = self.columns[position]
            column.encode(values_of(column.name, table, self.time_zone), by_column[position])

        spread = map_in_threads if threads and len(labels) > ROWS_WORTH_THREADS else map
        list(spread(encode_column, range(len(self.columns))))
        return transposed(by_column)

    def conditions(self, rule: Conjunction) -> tuple[Condition, ...]:
        conditions = []
        # A range of amounts already says that the value is there and is no code.
        of_codes = {one.column + 1 for one in rule if isinstance(self.columns[one.column], AmountBins)}
        rule = tuple(one for one in rule if one.column not in of_codes or one.op not in (NOT_IN, NOT_NULL))
        for position, group in groupby(_exclusions_joined(simplify(rule)), key=lambda one: one.column):
            column, literals = self.columns[position], tuple(group)
            for literal in literals:
                if null_test := _NULL_TESTS.get(literal.op):
                    conditions.append(Condition(column.name, null_test))
                else:
                    conditions += column.conditions(literal)
            if isinstance(column, AmountBins):
                codes = cast(CategoryBins, self.columns[position + 1])
                conditions += codes.naming(
                    tuple(map(codes.as_written, column.codes_within(literals))), NOT_IN
                )
        return tuple(conditions)


def _exclusions_joined(rule: Conjunction) -> Iterator[Literal]:
    """A column's excluded values, in as few sets as stay readable."""
    for (column, op), literals in groupby(rule, key=lambda literal: literal[:2]):
        if op != NOT_IN:
            yield from literals
            continue
        codes = sorted({code for literal in literals for code in literal.codes})
        for start in range(0, len(codes), MAX_SET_SIZE):
            yield Literal(column, op, tuple(codes[start : start + MAX_SET_SIZE]))


@compiled
def transposed(matrix: np.ndarray) -> np.ndarray:
    """Tile by tile, to stay in the cache."""
    result = np.empty((matrix.shape[1], matrix.shape[0]), matrix.dtype)
    for top in range(0, matrix.shape[0], 128):
        for left in range(0, matrix.shape[1], 128):
            tile, target = (
                matrix[top : top + 128, left : left + 128],
                result[left : left + 128, top : top + 128],
            )
            for i in range(tile.shape[0]):
                for j in range(tile.shape[1]):
                    target[j, i] = tile[i, j]
    return result
