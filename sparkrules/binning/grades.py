"""Bins of text that has an order, such as grades or bands: those of each value's place in the order."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparkrules.binning.literals import AT_MOST, Literal
from sparkrules.binning.ordered import OrderedBins
from sparkrules.core.rules import Condition
from sparkrules.frames.long_texts import digested


@dataclass(frozen=True)
class GradeBins(OrderedBins):
    def encode(self, values: pa.Array, out: np.ndarray) -> None:
        super().encode(places_in_order(values, self.feature.order or ()), out)

    def conditions(self, literal: Literal) -> list[Condition]:
        """It names the last value that it takes in, where the operators allow."""
        edge, order = literal.codes[0] - 1, self.feature.order or ()
        first_above = int(self.thresholds[edge]) + (not self.strict[edge])
        inclusive, exclusive = ("<=", "<") if literal.op == AT_MOST else (">=", ">")
        op = inclusive if inclusive in self.feature.ops else exclusive
        return [Condition(self.name, op, order[first_above - (op in ("<=", ">"))])]


def places_in_order(values: pa.Array, order: tuple[str, ...]) -> pa.Array:
    return pc.index_in(values, value_set=digested(pa.array(order, pa.string())))


def as_grades(of_places: OrderedBins) -> GradeBins:
    return replace(GradeBins(**vars(of_places)), type="string")
