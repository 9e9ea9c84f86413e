"""The numbers that name a fit's splits and samples."""

from __future__ import annotations

import random
from collections.abc import Iterator


def salts(seed: int) -> Iterator[int]:
    """From Python's generator, whose sequence is the same in every version."""
    generator = random.Random(int(seed))
    while True:
        yield int(generator.random() * 2**53)
