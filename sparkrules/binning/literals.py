"""Literals: conditions on bin codes. A learner's rule is a tuple of them.

Compiled code has one encoding. A literal is a row of integers, and a rule is a matrix of such rows, with its
length and class in the last. `meets` is the one test of a code against a literal.
"""

import struct
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from sparkrules.core.compiled import subroutine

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


COLUMN, OP, COUNT, CODES = range(4)
LITERAL_WIDTH = CODES + MAX_SET_SIZE
LENGTH, LABEL = range(2)
IS_SET = 2
"""A place in a `predicate`."""
_ROW = struct.Struct(f"{LITERAL_WIDTH}q")


class Literal(NamedTuple):
    column: int
    op: int
    codes: tuple[int, ...] = ()
    """The last code under a threshold, the listed categories, or nothing for the null tests."""

    @property
    def size(self) -> int:
        """The comparisons that a reader meets."""
        return len(self.codes) or 1


Conjunction = tuple[Literal, ...]


def pack(rules: Sequence[Conjunction]) -> np.ndarray:
    """By `[rule, literal, field]`."""
    room = max(map(len, rules), default=0)
    rows = bytearray().join([_matrix(rule, room) for rule in rules])
    return np.ndarray((len(rules), room + 1, LITERAL_WIDTH), np.int64, rows)


@lru_cache(maxsize=2**12)
def _matrix(rule: Conjunction, room: int) -> bytes:
    return b"".join(map(_row, rule)).ljust(_ROW.size * room, b"\0") + _row((len(rule), 0, ()))


@lru_cache(maxsize=2**14)
def _row(literal: tuple[int, int, tuple[int, ...]]) -> bytes:
    column, op, codes = literal
    return _ROW.pack(column, op, len(codes), *codes, *[0] * (MAX_SET_SIZE - len(codes)))


def as_literal(row: np.ndarray) -> Literal:
    column, op, count, *codes = row.tolist()
    return Literal(column, op, tuple(codes[:count]))


@subroutine
def predicate(row: np.ndarray) -> tuple:
    """A literal in a form that stays in registers: a range of codes, and perhaps a set within it."""
    op, first, last = row[OP], row[CODES], CODES + max(row[COUNT], 1) - 1
    is_set = op == NOT_IN or (op == IN and last > CODES)
    low, high = MISSING + 1, LAST_CODE
    if op == AT_MOST:
        high = first
    elif op == ABOVE:
        low = first + 1
    elif op == IS_NULL:
        low = high = MISSING
    elif op == IN and not is_set:
        low = high = first
    # The set as two words of four codes each, with its last code repeated to fill them.
    front = back = np.uint64(0)
    for place in range(CODES, CODES + 4):
        front = front << np.uint64(16) | np.uint64(row[min(place, last)])
        back = back << np.uint64(16) | np.uint64(row[min(place + 4, last)])
    return np.uint16(low), np.uint16(high - low), is_set, op == IN, front, back


@subroutine
def meets(predicate: tuple, code: int) -> bool:
    low, span, is_set, is_in, front, back = predicate
    is_inside = np.uint16(code - low) <= span
    if not is_set:
        return is_inside
    is_listed = False
    for shift in range(0, 64, 16):
        is_listed |= np.uint16(front >> np.uint64(shift)) == np.uint16(code)
        is_listed |= np.uint16(back >> np.uint64(shift)) == np.uint16(code)
    return is_inside & (is_listed == is_in)


def simplify(rule: Conjunction) -> Conjunction:
    """The same rule without the literals that others imply, and with each column's together."""
    by_column: dict[int, list[Literal]] = {}
    for literal in rule:
        by_column.setdefault(literal.column, []).append(literal)
    return tuple(
        literal
        for literals in by_column.values()
        for literal in (literals if len(literals) == 1 else _tightest(literals))
    )


def _tightest(literals: list[Literal]) -> list[Literal]:
    """Exclusions stay apart: together they might be too long a set, or an operator that is not allowed."""
    by_op = {op: sorted({literal for literal in literals if literal.op == op}) for op in range(NOT_NULL + 1)}
    if by_op[IN]:
        left = set.intersection(*(set(literal.codes) for literal in by_op[IN]))
        left.difference_update(*(literal.codes for literal in by_op[NOT_IN]))
        if left:
            by_op[IN], by_op[NOT_IN] = [Literal(literals[0].column, IN, tuple(sorted(left)))], []
    kept = by_op[ABOVE][-1:] + by_op[AT_MOST][:1] + by_op[IN] + by_op[NOT_IN] + by_op[IS_NULL]
    return kept if kept and not by_op[IS_NULL] else kept + by_op[NOT_NULL]
