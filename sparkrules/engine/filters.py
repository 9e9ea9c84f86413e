"""Selecting rows by rules."""

from dataclasses import dataclass

import numpy as np

from sparkrules.binning.literals import (
    CODES,
    COLUMN,
    COUNT,
    IS_SET,
    LENGTH,
    Conjunction,
    meets,
    pack,
    predicate,
)
from sparkrules.core.compiled import compiled, inlined, subroutine
from sparkrules.engine.rows import ROW, WEIGHT, Filter, MemoryRows


@dataclass(frozen=True)
class CoveredBy(Filter):
    rule: Conjunction

    def keep(self, rows: MemoryRows) -> np.ndarray:
        return _covered_by(rows.block.codes, rows.selected, pack([self.rule])[0])


@dataclass(frozen=True)
class Uncovered(Filter):
    """The rows that none of the rules covers. With `only_class`, rows of other classes all stay."""

    rules: tuple[Conjunction, ...]
    only_class: int | None = None

    def keep(self, rows: MemoryRows) -> np.ndarray:
        label = -1 if self.only_class is None else self.only_class
        return _uncovered(rows.block.codes, rows.selected, pack(self.rules), label)


@dataclass(frozen=True)
class Reweighted(Filter):
    """The same rows, weighted by another field of their block."""

    field: str

    def keep(self, rows: MemoryRows) -> np.ndarray:
        return np.stack(
            [rows.selected[:, ROW], getattr(rows.block, self.field)[rows.selected[:, ROW]]], axis=1
        )


@subroutine
def keep_meeting(codes: np.ndarray, selected: np.ndarray, literal: np.ndarray, out: np.ndarray) -> np.ndarray:
    """The selected rows that meet one literal, in `out`, which may be `selected`."""
    holds, source, target = predicate(literal), selected.ravel(), out.ravel()
    by_row, width, kept = codes.ravel()[literal[COLUMN] :], np.uint64(codes.shape[1]), np.uint64(0)
    # A loop for each case, so that neither asks which it is. A set is quickest as a table by code.
    if holds[IS_SET]:
        last = np.uint16(max(literal[CODES : CODES + literal[COUNT]]) + 1)
        table = np.empty(last + 1, np.bool_)
        for code in range(last + 1):
            table[code] = meets(holds, code)
        for i in range(len(selected)):
            row = _copy_row(source, np.uint64(i), target, kept)
            kept += np.uint64(table[min(by_row[row * width], last)])
    else:
        for i in range(len(selected)):
            row = _copy_row(source, np.uint64(i), target, kept)
            kept += np.uint64(meets(holds, by_row[row * width]))
    return out[: np.int64(kept)]


@inlined
def _copy_row(source: np.ndarray, at: np.uint64, target: np.ndarray, to: np.uint64) -> np.uint64:
    """Between flat arrays, whose stride the compiler knows. Returns the row's number."""
    row, weight = source[at + at], source[at + at + np.uint64(1)]
    target[to + to], target[to + to + np.uint64(1)] = row, weight
    return np.uint64(row)


@subroutine
def same_literal(first: np.ndarray, second: np.ndarray) -> bool:
    is_same = True
    for place in range(len(first)):
        is_same &= first[place] == second[place]
    return is_same


@compiled
def _covered_by(codes: np.ndarray, selected: np.ndarray, rule: np.ndarray) -> np.ndarray:
    return _covered(codes, selected, rule, np.empty_like(selected))


@subroutine
def _covered(codes: np.ndarray, selected: np.ndarray, rule: np.ndarray, out: np.ndarray) -> np.ndarray:
    for place in range(rule[-1, LENGTH]):
        selected = keep_meeting(codes, selected, rule[place], out)
    return selected


@compiled
def _uncovered(codes: np.ndarray, selected: np.ndarray, rules: np.ndarray, only_class: int) -> np.ndarray:
    left, scratch, is_gone = np.empty_like(selected), np.empty_like(selected), np.zeros(len(codes), np.bool_)
    for position in range(len(rules)):
        covered = _covered(codes, selected, rules[position], scratch)
        for i in range(len(covered)):
            row = np.uint64(covered[i, ROW])
            is_gone[row] |= only_class < 0 or codes[row, codes.shape[1] - 1] == only_class
        # Copying the others pays only once a rule has taken a good part of them.
        if 8 * len(covered) > len(selected) or position + 1 == len(rules):
            kept = np.uint64(0)
            for i in range(len(selected)):
                row = left[kept, ROW] = selected[i, ROW]
                left[kept, WEIGHT] = selected[i, WEIGHT]
                kept += np.uint64(not is_gone[np.uint64(row)])
            selected = left[: np.int64(kept)]
    return selected
