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
    """The same rule with at most one bound per side and one value set per column, a column's together."""
    by_column: dict[int, dict[int, Literal]] = {}
    for test in rule:
        kept = by_column.setdefault(test.column, {})
        kept[test.op] = _both(kept[test.op], test) if test.op in kept else test
    return tuple(test for kept in by_column.values() for test in _without_implied(kept))


def _both(first: Literal, second: Literal) -> Literal:
    codes = {
        AT_MOST: min(first.codes, second.codes),
        ABOVE: max(first.codes, second.codes),
        IN: set(first.codes) & set(second.codes) or first.codes,
        NOT_IN: set(first.codes) | set(second.codes),
    }
    return literal(first.column, first.op, tuple(sorted(codes.get(first.op, ()))))


def _without_implied(by_op: dict[int, Literal]) -> list[Literal]:
    if len(by_op) > 1:
        by_op.pop(NOT_NULL, None)
    if IN in by_op and NOT_IN in by_op and (left := set(by_op[IN].codes) - set(by_op[NOT_IN].codes)):
        return [literal(by_op[IN].column, IN, tuple(sorted(left)))]
    return [by_op[op] for op in (ABOVE, AT_MOST, IN, NOT_IN, IS_NULL, NOT_NULL) if op in by_op]
