"""Samples that do not depend on how rows are divided: each stratum's distinct rows of lowest salted key."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sparkrules.binning.literals import Conjunction
from sparkrules.engine.block import Block, sums_by
from sparkrules.engine.hashing import first_occurrences, salted
from sparkrules.engine.rows import MemoryRows, Statistic
from sparkrules.engine.statistics.coverage import match_list


class Sample(NamedTuple):
    block: Block
    """In an order that depends on the rows and the salt alone."""
    strata: np.ndarray
    """Per row: twice its class, plus one if a rule covers it."""
    totals: np.ndarray
    """Per stratum: the effective weight of all its rows, sampled or not."""


@dataclass(frozen=True)
class Draw(Statistic[Sample]):
    """A stratum is the rows of one class that some rule covers, or that none does."""

    quotas: np.ndarray
    """The most distinct rows, by `[class, covered]`. Each comes with all its duplicates."""
    salt: int
    rules: Sequence[Conjunction] = ()
    sizes: np.ndarray | None = None
    """A guess of each stratum's rows. It saves time, and changes nothing else."""
    ceilings: np.ndarray | float = 1.0
    """Per stratum, the lowest share of the keys' range, beyond which no row is looked at."""

    def run(self, rows: MemoryRows) -> Sample:
        block, is_covered = rows.to_block(), match_list(rows, self.rules)[1] < len(self.rules)
        strata = 2 * block.codes[:, -1].astype(np.int64) + is_covered
        return _lowest_keys(block, strata, sums_by(strata, block.effective_weights, self.quotas.size), self)

    def merge(self, first: Sample, second: Sample) -> Sample:
        block, strata = Block.concatenate([first.block, second.block]), np.append(first.strata, second.strata)
        return _lowest_keys(block, strata, first.totals + second.totals, self)


def _lowest_keys(block: Block, strata: np.ndarray, totals: np.ndarray, draw: Draw) -> Sample:
    """A row that is kept in the end is kept in every part too, so none of its duplicates is lost."""
    keys, quotas, ceilings = salted(block.keys, draw.salt), draw.quotas.ravel(), draw.ceilings
    # Most rows are cut before the costly merge. Duplicates may leave too few distinct ones; then cut less.
    shares = np.minimum(enough_share(quotas, np.bincount(strata, minlength=len(quotas))), ceilings)
    while True:
        rows = np.flatnonzero((keys >> np.uint64(11)).view(np.int64) < (shares * 2.0**53)[strata])
        rows = rows[np.argsort(keys[rows])]
        candidates = block.take(rows)
        kept_strata = strata[rows[first_occurrences(candidates.codes, candidates.keys)[0]]]
        found = np.bincount(kept_strata, minlength=len(quotas))
        short = (found < quotas) & (shares < ceilings)
        if not short.any():
            break
        shares = np.where(short, np.minimum(shares * 8, ceilings), shares)
    by_stratum = np.argsort(kept_strata.astype(np.uint16), kind="stable")
    rank = np.arange(len(by_stratum)) - np.repeat(np.cumsum(found) - found, found)
    chosen = np.sort(by_stratum[rank < np.repeat(quotas, found)])
    return Sample(candidates.merged().take(chosen), kept_strata[chosen], totals)


def enough_share(quotas: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Per stratum, a share of the keys' range that almost surely fills the quota, if no row is repeated."""
    return np.where(quotas, 1.2 * quotas + 100, 0) / np.maximum(sizes, 1)


def share_out(budget: int, sizes: np.ndarray) -> np.ndarray:
    """Equal quotas, except that what a small stratum cannot use goes to the larger ones."""
    ordered = np.sort(sizes, axis=None).astype(float)
    levels = (budget - np.cumsum(ordered) + ordered) / np.arange(len(ordered), 0, -1)
    level = levels[np.argmax(levels < ordered)] if (levels < ordered).any() else np.inf
    return np.ceil(np.minimum(sizes, level)).astype(np.int64)
