"""Literals: conditions on bin codes. A learner's rule is a tuple of them."""

from __future__ import annotations

from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

import numpy as np

MISSING = 0
"""The code of null and NaN in every column."""
LAST_CODE = 2**16 - 1

AT_MOST, ABOVE, IN, NOT_IN, IS_NULL, NOT_NULL = range(6)

# A bin's flags say which literals may name it: bit `1 << op`, and the bits below.
IN_SET = 1 << 6
NOT_IN_SET = 1 << 7
ROUNDNESS_SHIFT = 8
"""Above the flags stands how round the threshold at the bin's upper edge is."""

MAX_SET_SIZE = 8
"""Longer value sets are no longer read, only skimmed."""


class Literal(NamedTuple):
    """Made by `literal`."""

    column: int
    op: int
    codes: tuple[int, ...]
    """The last code under a threshold, the listed categories, or nothing for the null tests."""
    packed: bytes
    """For the kernel: column, lowest code, highest code, table length, and a truth table by code.

    A table takes the place of the range, and its last entry stands for all higher codes.
    """

    @property
    def size(self) -> int:
        """The comparisons that a reader meets."""
        return len(self.codes) or 1


Conjunction = tuple[Literal, ...]


@lru_cache(maxsize=2**14)
def literal(column: int, op: int, codes: tuple[int, ...] = ()) -> Literal:
    low, high, table = 1, LAST_CODE, []
    if op == AT_MOST:
        high = codes[0]
    elif op == ABOVE:
        low = codes[0] + 1
    elif op == IS_NULL:
        low = high = MISSING
    elif op == IN and len(codes) == 1:
        low = high = codes[0]
    elif op in (IN, NOT_IN):
        table = [op == NOT_IN] * (max(codes) + 2)
        table[MISSING] = False
        for code in codes:
            table[code] = op == IN
    return Literal(column, op, codes, np.array([column, low, high, len(table), *table], np.uint16).tobytes())


def pack(rules: Iterable[Conjunction]) -> np.ndarray:
    """Rules as the kernel reads them: for each, the number of literals and then the literals."""
    parts = []
    for rule in rules:
        parts.append(len(rule).to_bytes(2, "little"))
        parts += [test.packed for test in rule]
    return np.frombuffer(b"".join(parts), np.uint16)


def simplify(rule: Conjunction) -> Conjunction:
    """The same rule without the literals that others imply, and with each column's together."""
    by_column: dict[int, list[Literal]] = {}
    for test in rule:
        by_column.setdefault(test.column, []).append(test)
    return tuple(
        test for tests in by_column.values() for test in (tests if len(tests) == 1 else _tightest(tests))
    )


def _tightest(tests: list[Literal]) -> list[Literal]:
    """Exclusions stay apart: together they might be too long a set, or an operator that is not allowed."""
    by_op = {op: sorted({test for test in tests if test.op == op}) for op in range(NOT_NULL + 1)}
    if by_op[IN]:
        left = set.intersection(*(set(test.codes) for test in by_op[IN]))
        left.difference_update(*(test.codes for test in by_op[NOT_IN]))
        if left:
            by_op[IN], by_op[NOT_IN] = [literal(tests[0].column, IN, tuple(sorted(left)))], []
    kept = by_op[ABOVE][-1:] + by_op[AT_MOST][:1] + by_op[IN] + by_op[NOT_IN] + by_op[IS_NULL]
    return kept if kept and not by_op[IS_NULL] else kept + by_op[NOT_NULL]
