"""The compiled loops that test a row against a whole list of rules at once, 64 rules to a machine word."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numba import boolean
from numba.extending import intrinsic

from sparkrules.binning.binning import Layout
from sparkrules.binning.literals import COLUMN, LENGTH, Conjunction, meets, pack, predicate
from sparkrules.core.compiled import compiled, subroutine
from sparkrules.engine.rows import ROW, WEIGHT

CHUNK = 4_096
"""Rows that are tested together, few enough for their rows to stay in the processor's cache."""
ONE = np.uint64(1)


class RuleBitsets(NamedTuple):
    failed: np.ndarray
    """Per word and bin, a bit for each rule that the bin fails."""
    tested: np.ndarray
    """The columns that any rule tests."""
    offsets: np.ndarray


def rule_bitsets(layout: Layout, rules: Sequence[Conjunction]) -> RuleBitsets:
    failed, tested = _failures(pack(rules), layout.offsets)
    return RuleBitsets(failed, tested, layout.offsets)


def _trailing_zeros(_context: Any, word: Any) -> Any:
    """One instruction. The word must not be 0."""

    def generate(context: Any, builder: Any, _signature: Any, words: Any) -> Any:
        return builder.cttz(words[0], context.get_constant(boolean, True))

    return word(word), generate


def _bit_count(_context: Any, word: Any) -> Any:
    return word(word), lambda _context, builder, _signature, words: builder.ctpop(words[0])


trailing_zeros: Any = intrinsic(_trailing_zeros)
bit_count: Any = intrinsic(_bit_count)


@compiled
def _failures(rules: np.ndarray, offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    table = np.zeros((len(rules) // 64 + 1, offsets[-1]), np.uint64)
    for code in range(offsets[1]):  # The bits beyond the last rule fail on the first column.
        table[-1, code] = ~np.uint64(0) << np.uint64(len(rules) % 64)
    tested = np.zeros(len(offsets) - 1, np.bool_)
    tested[0] = True
    for rule in range(len(rules)):
        for place in range(rules[rule, -1, LENGTH]):
            column, holds = rules[rule, place, COLUMN], predicate(rules[rule, place])
            tested[column] = True
            for code in range(offsets[column + 1] - offsets[column]):
                if not meets(holds, code):
                    table[rule // 64, offsets[column] + code] |= ONE << np.uint64(rule % 64)
    return table, np.flatnonzero(tested)


@subroutine
def misses(codes: np.ndarray, selected: np.ndarray, bitsets: RuleBitsets) -> tuple[np.ndarray, np.ndarray]:
    """By word and row, a bit for each rule that is failed on one column or more, and on two or more."""
    failed, tested, offsets = bitsets
    shape = len(failed), len(selected)
    once, twice = np.empty(shape, np.uint64), np.empty(shape, np.uint64)
    starts = offsets[tested].astype(np.uint64)
    for word in range(len(failed)):
        by_bin = failed[word]
        for i in range(len(selected)):
            row, one, two = np.uint64(selected[i, ROW]), np.uint64(0), np.uint64(0)
            for j in range(len(tested)):
                missed = by_bin[starts[j] + codes[row, np.uint64(tested[j])]]
                one, two = one | missed, two | one & missed
            once[word, i], twice[word, i] = one, two
    return once, twice


@subroutine
def keep_unmatched(codes: np.ndarray, selected: np.ndarray, bitsets: RuleBitsets) -> int:
    """Moves the selected rows that meet no rule to the front. Returns their number."""
    kept = np.uint64(0)
    for top in range(0, len(selected), CHUNK):
        chunk = selected[top : top + CHUNK]
        once = misses(codes, chunk, bitsets)[0]
        for i in range(len(chunk)):
            met = np.uint64(0)
            for word in range(len(once)):
                met |= ~once[word, i]
            selected[kept, ROW], selected[kept, WEIGHT] = chunk[i, ROW], chunk[i, WEIGHT]
            kept += np.uint64(met == 0)
    return np.int64(kept)
