"""What CompactRules minimises: errors, plus a cost for each comparison that a reader meets."""

from __future__ import annotations

import json
import math
import os
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sparkrules.counting.rows import Rows
from sparkrules.learners.options import CompactOptions
from sparkrules.preparation.binned_table import BinnedTable

T = dict(
    a=0.7,
    spare=1,
    caut=1,
    pw=0.15,
    ew=0.0,
    rule=0.0,
    work=4e7,
    rw=0.25,
    heat=1.0,
    res=32,
    fine=4096,
    cap=8,
    starts=4,
    minper=0.3,
    add=30,
    pol=40,
    weak=60,
    allow=1.0,
    sub=1000,
    vb=1.0,
)
T.update(json.loads(os.environ.get("T", "{}")))
_BITS_FOR_THE_OPERATOR = 3


@dataclass(frozen=True)
class Objective:
    table: BinnedTable
    rows: Rows
    factors: np.ndarray
    """Per class, what the weights of `rows` are multiplied by."""
    unit: float
    """The product that is one piece of evidence."""
    price: float = 1.0
    """What flagging a row wrongly costs, where missing one of the target costs 1."""

    @cached_property
    def literal_bits(self) -> np.ndarray:
        """Per column, the bits that name one of its literals."""
        layout = self.table.binning.layout
        choices = np.maximum(np.diff(layout.coarse_offsets) - 1, 2)
        return _BITS_FOR_THE_OPERATOR + math.log2(layout.columns) + np.array(list(map(math.log2, choices)))

    def costs(self, errors: float, rows: float) -> np.ndarray:
        """Per column, the errors that one more comparison must save, in a list that makes `errors` on `rows`.

        By description length, an error costs more bits the rarer errors are. That alone lets lists grow
        with the table, so the cost rises slowly with the rows.
        """
        classes = self.table.binning.classes if self.table.target is None else 2
        rate = min((errors + 0.5) / (rows + 1), 0.99)
        bits_per_error = max(math.log2((1 - rate) / rate * (classes - 1)), T["minper"])
        return (
            T["a"]
            * self.literal_bits
            / bits_per_error
            * (rows / 500) ** T["pw"]
            * ((errors + 10) / 50) ** T["ew"]
        )


def make_objective(table: BinnedTable, options: CompactOptions, class_weights: np.ndarray) -> Objective:
    if options.group is None and options.class_weight is None:
        return Objective(table, table.rows, np.ones(table.binning.classes), table.unit)
    rows = table.rows if options.group is None else table.rows.by_evidence()
    evidence = table.totals if options.group is None else rows.count_rules(()).decided[0]
    # Groups even out rows within a class; between classes the table's shares stand.
    wanted = table.totals * class_weights
    # As large as the sums allow, because each product is cut to an integer.
    factors = wanted / wanted.sum() * 2.0**60 / evidence
    sought = table.is_sought
    pieces = evidence[sought].sum() / table.unit
    return Objective(table, rows, factors, float((factors * evidence)[sought].sum() / pieces))


def class_weights(table: BinnedTable, option: str | Mapping | None) -> np.ndarray:
    weights = np.ones(table.binning.classes)
    if isinstance(option, Mapping):
        for label, weight in option.items():
            weights[table.tally.position(label, "class_weight")] = weight
    elif option == "balanced":
        is_target = np.arange(len(weights)) == table.target
        together = np.where(is_target, table.totals, table.totals[~is_target].sum())
        weights /= table.totals if table.target is None else together
    return weights
