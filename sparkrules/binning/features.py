"""A feature: a column or a term, with what rules may ask of it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import pyarrow as pa

from sparkrules.binning.literals import IS_NULL, NOT_NULL


@dataclass(frozen=True)
class Feature:
    name: str
    ops: Collection[str]
    is_categorical: bool = False
    is_dated: bool = False
    """Whether it tells when the row happened."""
    order: tuple[str, ...] | None = None
    """Of text, from the lowest value."""
    codes: pa.Array | None = None
    """Special codes, which no range takes in."""
    steps: Sequence[int] | None = None
    """The only values after which a threshold may fall."""

    @property
    def null_flags(self) -> int:
        return ("is null" in self.ops) << IS_NULL | ("is not null" in self.ops) << NOT_NULL
