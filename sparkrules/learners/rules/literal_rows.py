"""Literals as compiled code changes them: each is a row of integers, and a rule is a matrix."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from sparkrules.binning.literals import (
    ABOVE,
    AT_MOST,
    IN,
    IS_NULL,
    MAX_SET_SIZE,
    MISSING,
    NOT_NULL,
    Conjunction,
    Literal,
    literal,
)
from sparkrules.compiled import inlined

COLUMN, OP, COUNT, CODES = range(4)
LITERAL_WIDTH = CODES + MAX_SET_SIZE


def as_literal(row: np.ndarray) -> Literal:
    column, op, count, *codes = row.tolist()
    return literal(column, op, tuple(codes[:count]))


def as_rows(rules: Sequence[Conjunction], room: int) -> tuple[np.ndarray, np.ndarray]:
    """By `[rule, literal, field]`, with room for this many literals in each rule; and the rules' lengths."""
    lengths = np.array([len(rule) for rule in rules], np.int64)
    rows = np.zeros((len(rules), room, LITERAL_WIDTH), np.int64)
    padding = (0,) * MAX_SET_SIZE
    flat = [
        (test.column, test.op, len(test.codes), *test.codes, *padding)[:LITERAL_WIDTH]
        for rule in rules
        for test in rule
    ]
    rows[np.arange(room) < lengths[:, None]] = np.array(flat, np.int64).reshape(-1, LITERAL_WIDTH)
    return rows, lengths


@inlined
def meets(test: np.ndarray, code: int) -> bool:
    op = test[OP]
    if code == MISSING or op >= IS_NULL:
        return op == (IS_NULL if code == MISSING else NOT_NULL)
    if op <= ABOVE:
        return (code <= test[CODES]) == (op == AT_MOST)
    listed = False
    for place in range(min(test[COUNT], MAX_SET_SIZE)):
        listed |= test[CODES + place] == code
    return listed == (op == IN)


@inlined
def cost_of(test: np.ndarray, costs: np.ndarray) -> float:
    return costs[test[COLUMN]] * max(test[COUNT], 1)
