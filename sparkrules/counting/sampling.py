"""Samples that do not depend on how rows are divided: each stratum's distinct rows of lowest salted key."""

from __future__ import annotations

import numpy as np

from sparkrules.counting.block import Block
from sparkrules.counting.kernels.hashing import first_copies, salted
from sparkrules.counting.rows import Draw, Sample


def lowest_keys(block: Block, strata: np.ndarray, totals: np.ndarray, draw: Draw) -> Sample:
    """A row that is kept in the end is kept in every part too, so none of its copies is lost."""
    keys, quotas, ceilings = salted(block.keys, draw.salt), draw.quotas.ravel(), draw.ceilings
    # Most rows are cut before the costly merge. Copies may leave too few distinct ones; then cut less.
    shares = np.minimum(enough_share(quotas, np.bincount(strata, minlength=len(quotas))), ceilings)
    while True:
        rows = np.flatnonzero((keys >> np.uint64(11)).view(np.int64) < (shares * 2.0**53)[strata])
        rows = rows[np.argsort(keys[rows])]
        candidates = block.take(rows)
        kept_strata = strata[rows[first_copies(candidates.codes, candidates.keys)[0]]]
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
    """Per stratum, a share of the keys' range that almost surely fills the quota, if no row has a copy."""
    return np.where(quotas, 1.2 * quotas + 100, 0) / np.maximum(sizes, 1)


def merge_samples(first: Sample, second: Sample, draw: Draw) -> Sample:
    block = Block.concatenate([first.block, second.block])
    strata = np.concatenate([first.strata, second.strata])
    return lowest_keys(block, strata, first.totals + second.totals, draw)


def share_out(budget: int, sizes: np.ndarray) -> np.ndarray:
    """Equal quotas, except that what a small stratum cannot use goes to the larger ones."""
    ordered = np.sort(sizes, axis=None).astype(float)
    levels = (budget - np.cumsum(ordered) + ordered) / np.arange(len(ordered), 0, -1)
    level = levels[np.argmax(levels < ordered)] if (levels < ordered).any() else np.inf
    return np.ceil(np.minimum(sizes, level)).astype(np.int64)
