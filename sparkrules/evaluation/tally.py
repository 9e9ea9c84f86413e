"""The one pass over the rows. All that evaluation reports is read from its small table of cells.

A cell counts rows that are alike in `KEYS`. Each row is counted once with `rule` at `ALL`, and once
more for every rule that it meets.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from sparkrules.errors import InputError
from sparkrules.model.checks import MAX_CLASSES
from sparkrules.model.rule_model import RuleModel
from sparkrules.model.scoring.fitting import require_comparable
from sparkrules.model.values import as_type
from sparkrules.tables.frames import column_names, is_spark
from sparkrules.tables.types import ColumnType, Value, is_number

ALL = -1
UNLABELLED = -1
NO_RULE, ONE_RULE, AGREEING_RULES, CONFLICTING_RULES = range(4)
FINE, BAD_WEIGHT, BAD_VALUE = range(3)

KEYS = ["rule", "decider", "predicted", "baseline", "met", "fault", "label"]
# Sums of doubles depend on their order. So an amount is cut into its whole part and two runs of
# binary places, each a whole number, and those add up exactly.
PART_SCALE = 2.0**30
PARTS = ("whole", "high", "low")


@dataclass(frozen=True)
class Request:
    """What to count. A column that is not used is None."""

    model: RuleModel
    baseline: RuleModel | None
    label: str | None
    weight: str | None
    value: str | None

    @property
    def amounts(self) -> dict[str, str]:
        """The columns to add up, by their role."""
        roles = {"weight": self.weight, "value": self.value}
        return {role: name for role, name in roles.items() if name is not None}

    @property
    def sums(self) -> list[str]:
        return ["rows", *(f"{role}_{part}" for role in self.amounts for part in PARTS)]

    def label_reading_type(self, found: ColumnType | None) -> ColumnType:
        require_comparable(self.model.label, self.model.label_type, found or self.model.label_type)
        return found if found and is_number(found) else self.model.label_type

    def require_number(self, role: str, found: ColumnType | None) -> None:
        if found is not None and not is_number(found):
            raise InputError(f"The {role} column {self.amounts[role]!r} has type {found}, not a number.")

    def too_many_classes(self) -> InputError:
        return InputError(f"The label {self.label!r} has too many values. The limit is {MAX_CLASSES:,}.")


@dataclass(frozen=True)
class Tally:
    cells: pd.DataFrame
    """`KEYS`, with `label` as a position in `classes`, then `rows`, `weight` and `value`."""
    classes: tuple[Value, ...]
    """The model's classes, then any others that the baseline or the rows have."""
    rules: int
    labelled: bool
    """If not, every row counts as class 0."""
    left_out: int
    """Rows with no label, in a table where others have one."""

    @property
    def each_row(self) -> pd.DataFrame:
        return self.cells[self.cells["rule"] == ALL]

    @property
    def each_match(self) -> pd.DataFrame:
        return self.cells[self.cells["rule"] != ALL]

    def decided(self, amount: str = "weight") -> np.ndarray:
        """By deciding rule and class. The default is the last rule."""
        return self._by_class(self.each_row, "decider", self.rules + 1, amount)

    def covered(self, amount: str = "weight") -> np.ndarray:
        """By rule and class. The default covers what it decides."""
        by_rule = self._by_class(self.each_match, "rule", self.rules, amount)
        return np.vstack([by_rule, self.decided(amount)[-1:]])

    def confusion(self, amount: str = "weight", of: str = "predicted") -> np.ndarray:
        """By actual class and predicted class."""
        return self._by_class(self.each_row, of, len(self.classes), amount).T

    def _by_class(self, cells: pd.DataFrame, key: str, size: int, amount: str) -> np.ndarray:
        sums = np.zeros((size, len(self.classes)), dtype=self.cells[amount].to_numpy().dtype)
        np.add.at(sums, (cells[key].to_numpy(), cells["label"].to_numpy()), cells[amount].to_numpy())
        return sums


def tally(
    model: RuleModel,
    frame: Any,
    weight: str | None,
    value: str | None = None,
    baseline: RuleModel | None = None,
) -> Tally:
    on_spark = is_spark(frame)
    request = Request(
        model, baseline, model.label if model.label in column_names(frame) else None, weight, value
    )
    if on_spark:
        from sparkrules.evaluation.tally_spark import count_cells
    else:
        from sparkrules.evaluation.tally_pandas import count_cells  # type: ignore[assignment]
    cells, labels = count_cells(request, frame)
    _require_no_faults(request, cells)
    return _tally_of(request, cells, labels)


def _require_no_faults(request: Request, cells: pd.DataFrame) -> None:
    if (cells["fault"] == BAD_WEIGHT).any():
        raise InputError(f"The weight column {request.weight!r} has a negative, infinite or missing value.")
    if (cells["fault"] == BAD_VALUE).any():
        raise InputError(f"The value column {request.value!r} has an infinite value.")
    if cells.empty:
        raise InputError("The table has no rows" + (" with a weight above 0." if request.weight else "."))


def _tally_of(request: Request, cells: pd.DataFrame, labels: list[Any]) -> Tally:
    """Turns what either engine counted into one canonical table. `label` indexes `labels`."""
    model = request.model
    used = {code: as_type(labels[code], model.label_type) for code in set(cells["label"]) - {UNLABELLED}}
    baseline = [as_type(label, model.label_type) for label in getattr(request.baseline, "classes", ())]
    others: set[Any] = {*used.values(), *baseline} - set(model.classes)
    classes = (*model.classes, *sorted(others))
    if len(classes) > MAX_CLASSES:
        raise request.too_many_classes()
    positions = {label: position for position, label in enumerate(classes)}
    unlabelled = cells["label"] == UNLABELLED
    left_out = int(cells["rows"][unlabelled & (cells["rule"] == ALL)].sum()) if used else 0
    cells = cells[~unlabelled] if used else cells
    cells = cells.assign(
        label=cells["label"].map({UNLABELLED: 0} | {code: positions[label] for code, label in used.items()}),
        baseline=cells["baseline"].map({ALL: ALL} | dict(enumerate(positions[label] for label in baseline))),
    )
    cells = cells.groupby(KEYS, as_index=False)[request.sums].sum()
    totals = {"weight": cells["rows"]} | {role: _joined_parts(cells, role) for role in request.amounts}
    return Tally(cells[[*KEYS, "rows"]].assign(**totals), classes, len(model.rules), bool(used), left_out)


def _joined_parts(cells: pd.DataFrame, role: str) -> pd.Series:
    whole, high, low = (cells[f"{role}_{part}"] for part in PARTS)
    return whole + (high + low / PART_SCALE) / PART_SCALE
