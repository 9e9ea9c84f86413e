"""How rows are weighted for a search, and what a comparison costs. In a list of fewest errors:

cost[column] = 0.72 * bits of a literal / bits of an error * (rows / 500 * (errors + 10) / 50) ** 0.1
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sparkrules.engine.filters import Reweighted
from sparkrules.engine.rows import Rows
from sparkrules.engine.statistics.coverage import class_totals
from sparkrules.preparation.binned_table import BinnedTable, effective_unit

_BITS_FOR_THE_OPERATOR = 3
# Chosen on the benchmark tables. A higher share gives shorter lists and costs some accuracy.
_CHARGED_SHARE_OF_BITS = 0.72
_GROWTH = 0.1
_NATS_PER_BIT, _USUAL_BITS, _LARGE_LOSS = 0.35, 5, 6_000
_TYPICAL_ROWS, _TYPICAL_ERRORS = 500, 40
_MOST_PENALISED_FP_COST = 3
_FEWEST_BITS_PER_ERROR = 0.3


@dataclass(frozen=True)
class Objective:
    table: BinnedTable
    rows: Rows
    factors: np.ndarray
    """Per class, what the weights of `rows` are multiplied by."""
    unit: float
    """What one effective row weighs, after those factors."""

    @property
    def is_plain(self) -> bool:
        """Whether counts are used as they come."""
        return bool((self.factors == 1).all())

    def filling(self, most_per_weight: float) -> float:
        """A further factor that makes sums of such multiples of the weights as large as integers allow."""
        return (2.0**60 / self.table.totals.sum() if self.is_plain else 1) / most_per_weight

    @cached_property
    def is_sought(self) -> np.ndarray:
        """Per class, whether it is one that rules are mostly about: the target, or any but the commonest."""
        classes = np.arange(len(self.table.class_sizes.rows))
        if self.table.target is not None:
            return classes == self.table.target
        return (classes != self.table.class_sizes.rows.argmax()) | (len(classes) == 1)

    @cached_property
    def literal_bits(self) -> np.ndarray:
        """Per column, the bits that name one of its literals."""
        binning = self.table.binning
        return (
            _BITS_FOR_THE_OPERATOR + math.log2(binning.layout.columns) + binning.value_bits
        ) * binning.widths

    def costs(self, errors: float, rows: float) -> np.ndarray:
        """Per column, the errors that one more comparison must save, in a list that makes `errors` on `rows`.

        By description length, an error costs more bits the rarer errors are. That alone lets lists grow
        with the table, so the cost rises slowly with the rows and the errors.
        """
        classes = self.table.binning.classes if self.table.target is None else 2
        rate = min((errors + 0.5) / (rows + 1), 0.99)
        bits_per_error = max(math.log2((1 - rate) / rate * (classes - 1)), _FEWEST_BITS_PER_ERROR)
        scale = rows / _TYPICAL_ROWS * (errors + 10) / (_TYPICAL_ERRORS + 10)
        return _CHARGED_SHARE_OF_BITS * self.literal_bits / bits_per_error * scale**_GROWTH

    def nats(self, rows: np.ndarray) -> np.ndarray:
        """Per column, the log loss that one more comparison must save, on these negatives and positives.

        On a small table it is about what the best of a column's literals gains by chance. On a large one that
        would let in every real but tiny effect, so it grows with the root of the loss that there is to save.
        """
        return (
            _NATS_PER_BIT
            * (_USUAL_BITS + self.table.binning.value_bits)
            * self.table.binning.widths
            * math.sqrt(1 + null_loss(rows) / _LARGE_LOSS)
        )


def null_loss(rows: np.ndarray) -> float:
    """The log loss of giving every row the table's rate."""
    return -float(rows @ np.log(np.maximum(rows, 1e-9) / rows.sum()))


def penalty(fp_cost: float, rows_per_negative: float = 1.0) -> float:
    """A factor on costs. Excluding one heavily weighted negative is weaker proof than its weight says."""
    return max(1.0, (1 + rows_per_negative * min(max(fp_cost, 1), _MOST_PENALISED_FP_COST)) / 2)


def make_objective(table: BinnedTable, group: str | None, class_weights: np.ndarray) -> Objective:
    if group is None and (class_weights == 1).all():
        return Objective(table, table.rows, np.ones(table.binning.classes), table.unit)
    rows = table.rows if group is None else table.rows.select(Reweighted("effective_weights"))
    effective_weights = table.totals if group is None else class_totals(rows)
    # Groups even out rows within a class; between classes the table's shares stand.
    wanted = table.totals * class_weights
    # As large as the sums allow, because each product is cut to an integer.
    factors = wanted / wanted.sum() * 2.0**60 / effective_weights
    effective_rows = table.class_sizes.rows * (effective_weights / table.totals)
    return Objective(
        table, rows, factors, effective_unit(factors * effective_weights, effective_rows, table.target)
    )


def class_weights(table: BinnedTable, option: str | Mapping | None) -> np.ndarray:
    weights = np.ones(table.binning.classes)
    if isinstance(option, Mapping):
        for label, weight in option.items():
            weights[table.class_sizes.position(label, "class_weight")] = weight
    elif option == "balanced":
        is_target = np.arange(len(weights)) == table.target
        together = np.where(is_target, table.totals, table.totals[~is_target].sum())
        weights /= table.totals if table.target is None else together
    return weights
