"""What each prefix of a rule covers on both sides of a split, for pruning."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sparkrules.binning.literals import LENGTH, Conjunction, pack
from sparkrules.core.compiled import compiled
from sparkrules.engine.filters import keep_meeting, same_literal
from sparkrules.engine.matching import RuleBitsets, keep_unmatched, rule_bitsets
from sparkrules.engine.rows import ROW, WEIGHT, MemoryRows, Statistic
from sparkrules.engine.splits import growing_parts, side_of


@dataclass(frozen=True)
class Prefixes(Statistic[np.ndarray]):
    """By `[rule, last literal, side, target or rest]`, leaving out rows that an `unless` rule covers."""

    rules: Sequence[Conjunction]
    target: int
    salt: int
    unless: Sequence[Conjunction] = ()

    def run(self, rows: MemoryRows) -> np.ndarray:
        block, rules, unless = rows.block, pack(self.rules), rule_bitsets(rows.layout, self.unless)
        out = np.zeros((len(rules), rules.shape[1] - 1, 2, 2), np.int64)
        _fill(
            block.codes,
            rows.selected,
            unless,
            block.keys,
            block.multiplicity,
            rules,
            self.target,
            self.salt,
            out,
        )
        return out


@compiled
def _fill(
    codes: np.ndarray,
    selected: np.ndarray,
    unless: RuleBitsets,
    keys: np.ndarray,
    multiplicity: np.ndarray,
    rules: np.ndarray,
    target: int,
    salt: int,
    out: np.ndarray,
) -> None:
    scratch = np.empty_like(selected)
    sides = scratch[:0], scratch[:0]
    for rule in range(len(rules)):
        # After the first literal, far fewer rows are left to test and to split. Variants often share it.
        if rule == 0 or not same_literal(rules[rule, 0], rules[rule - 1, 0]):
            covered = keep_meeting(codes, selected, rules[rule, 0], scratch)
            covered = covered[: keep_unmatched(codes, covered, unless)]
            parts = growing_parts(keys, multiplicity, covered, salt)
            sides = side_of(covered, parts, True), side_of(covered, parts, False)
        for side in range(2):
            rows = sides[side]
            for place in range(rules[rule, -1, LENGTH]):
                rows = keep_meeting(codes, rows, rules[rule, place], scratch) if place else rows
                weight = positives = 0
                for i in range(len(rows)):
                    is_positive = codes[np.uint64(rows[i, ROW]), -1] == target
                    weight, positives = weight + rows[i, WEIGHT], positives + rows[i, WEIGHT] * is_positive
                out[rule, place, side, 0], out[rule, place, side, 1] = positives, weight - positives
