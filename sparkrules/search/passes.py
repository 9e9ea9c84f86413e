"""Planning passes: how many rules one may ask about, and the salts that name its split or sample."""

import random
from collections.abc import Iterator
from typing import TypeVar

from sparkrules.binning.binning import Layout

Item = TypeVar("Item")
ANSWER_BYTES = 64 * 2**20


def batches(rules: list[Item], layout: Layout, counts_per_bin: int) -> Iterator[list[Item]]:
    """Runs of rules whose histograms fit in one answer."""
    size = rules_per_pass(layout, counts_per_bin)
    return (rules[start : start + size] for start in range(0, len(rules), size))


def rules_per_pass(layout: Layout, counts_per_bin: int) -> int:
    return max(1, ANSWER_BYTES // (8 * counts_per_bin * int(layout.offsets[-1])))


def salts(seed: int) -> Iterator[int]:
    """From Python's generator, whose sequence is the same in every version."""
    generator = random.Random(int(seed))
    while True:
        yield int(generator.random() * 2**53)
