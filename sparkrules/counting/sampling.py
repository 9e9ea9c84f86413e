"""Samples that do not depend on how rows are divided: each stratum's distinct rows of lowest salted key."""

from __future__ import annotations

import numpy as np

from sparkrules.counting.block import Block
from sparkrules.counting.hashing import first_copies, salted
from sparkrules.counting.rows import Sample


def lowest_keys(
    block: Block, strata: np.ndarray, totals: np.ndarray, quotas: np.ndarray, salt: int
) -> Sample:
    """A row that is kept in the end is kept in every part too, so none of its copies is lost."""
    keys, quotas = salted(block.keys, salt), quotas.ravel()
    # Most rows are cut before the costly merge. Copies may leave too few distinct ones; then cut less.
    sizes = np.bincount(strata, minlength=len(quotas))
    shares = np.where(quotas, 1.2 * quotas + 100, 0) / np.maximum(sizes, 1)
    while True:
        rows = np.flatnonzero((keys >> np.uint64(11)).view(np.int64) < (shares * 2.0**53)[strata])
        rows = rows[np.argsort(keys[rows])]
        candidates = block.take(rows)
        kept_strata = strata[rows[first_copies(candidates.codes, candidates.keys)[0]]]
        found = np.bincount(kept_strata, minlength=len(quotas))
        short = (found < quotas) & (shares < 1)
        if not short.any():
            break
        shares = np.where(short, shares * 8, shares)
    by_stratum = np.argsort(kept_strata.astype(np.uint16), kind="stable")
    rank = np.arange(len(by_stratum)) - np.repeat(np.cumsum(found) - found, found)
    chosen = np.sort(by_stratum[rank < np.repeat(quotas, found)])
    return Sample(candidates.merged().take(chosen), kept_strata[chosen], totals)


def merge_samples(first: Sample, second: Sample, quotas: np.ndarray, salt: int) -> Sample:
    block = Block.concatenate([first.block, second.block])
    strata = np.concatenate([first.strata, second.strata])
    return lowest_keys(block, strata, first.totals + second.totals, quotas, salt)


def share_out(budget: int, sizes: np.ndarray) -> np.ndarray:
    """Equal quotas, except that what a small stratum cannot use goes to the larger ones."""
    ordered = np.sort(sizes, axis=None).astype(float)
    levels = (budget - np.cumsum(ordered) + ordered) / np.arange(len(ordered), 0, -1)
    level = levels[np.argmax(levels < ordered)] if (levels < ordered).any() else np.inf
    return np.ceil(np.minimum(sizes, level)).astype(np.int64)
