"""Asking about many rules at once, in as few passes as a bound on the answer's size allows."""

from __future__ import annotations

from collections.abc import Iterator

from sparkrules.binning.binning import Layout

ANSWER_BYTES = 64 * 2**20


def batches(rules: int, layout: Layout, counts_per_bin: int) -> Iterator[slice]:
    """Runs of rules whose histograms fit in one answer."""
    size = rules_per_pass(layout, counts_per_bin)
    return (slice(start, start + size) for start in range(0, rules, size))


def rules_per_pass(layout: Layout, counts_per_bin: int) -> int:
    return max(1, ANSWER_BYTES // (8 * counts_per_bin * int(layout.offsets[-1])))
