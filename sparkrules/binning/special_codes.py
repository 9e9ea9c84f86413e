"""Bins of the amounts in a column that also holds special codes, which have `CategoryBins` of their own."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparkrules.binning.literals import ABOVE, Conjunction
from sparkrules.binning.ordered import OrderedBins
from sparkrules.core.values import plain_text
from sparkrules.frames.arrow.arrays import without_negative_zero


@dataclass(frozen=True)
class AmountBins(OrderedBins):
    """A code counts as missing here, so no bound takes it in."""

    def encode(self, values: pa.Array, out: np.ndarray) -> None:
        super().encode(pc.if_else(is_code(values, self.feature.codes), None, values), out)

    def codes_within(self, bounds: Conjunction) -> list[Any]:
        """Those that the bounds as written would take in, and that a rule must therefore exclude."""
        return [
            code
            for code, place in self._places.items()
            if all((place > bound.codes[0]) == (bound.op == ABOVE) for bound in bounds)
        ]

    def describe(self) -> str:
        return f"{super().describe()}, and the special codes {', '.join(map(plain_text, self._places))}"

    @cached_property
    def _places(self) -> dict[Any, int]:
        codes: pa.Array = self.feature.codes
        places = np.empty(len(codes), np.uint16)
        super().encode(codes, places)
        return dict(zip(codes.to_pylist(), places.tolist(), strict=True))


def is_code(values: pa.Array, codes: pa.Array) -> pa.Array:
    return pc.is_in(without_negative_zero(values), value_set=codes)
