"""Probabilities that hold on new rows, from a rule's counts.

A rule that was searched for looks better on its own rows than it is. If its rows differ from the table's by
`G` nats, and the search could find `c` nats by chance for each of its `k` comparisons, only the share
`G / (G + c * k)` of the difference is believed, as in James and Stein's estimator. One more row, divided as
the table is, keeps every probability above 0 and under 1.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np


def shrunk(rows: np.ndarray, table: np.ndarray, sizes: Sequence[int], search_cost: float) -> np.ndarray:
    """`rows` is by rule and class, with the default last, and `sizes` has each other rule's comparisons."""
    prior, totals = (table + 0.5 / len(table)) / (table.sum() + 0.5), rows.sum(axis=1, keepdims=True)
    nats = (rows * np.log(np.maximum(rows, 1e-300) / np.maximum(totals, 1e-300) / prior)).sum(axis=1)
    # The default takes the rows that the rules were fitted to leave out.
    chance = search_cost * np.array([*sizes, sum(sizes) / 4])
    believed = np.where(chance > 0, np.maximum(nats, 0) / np.maximum(nats + chance, 1e-300), 1)[:, None]
    return (believed * rows + ((1 - believed) * totals + 1) * prior) / (totals + 1)
