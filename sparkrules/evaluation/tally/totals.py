"""From the cells that either engine counted to one canonical table, and its totals by rule and class."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from sparkrules.errors import InputError
from sparkrules.evaluation.tally.cells import (
    ALL,
    BAD_VALUE,
    BAD_WEIGHT,
    KEYS,
    PART_SCALE,
    PARTS,
    UNLABELLED,
    Request,
)
from sparkrules.model.checks import MAX_CLASSES
from sparkrules.model.rule_model import RuleModel
from sparkrules.model.values import as_type
from sparkrules.tables.frames import column_names, is_spark
from sparkrules.tables.types import Value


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
    def amounts(self) -> dict[str, str]:
        """What is totalled, by the suffix of the columns that report it."""
        return {"": "weight"} | ({"_value": "value"} if "value" in self.cells else {})

    @cached_property
    def each_row(self) -> pd.DataFrame:
        return self.cells[self.cells["rule"] == ALL]

    @cached_property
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

    def accuracy(self, of: str = "predicted") -> float | None:
        confusion = self.confusion(of=of)
        return float(np.trace(confusion) / confusion.sum()) if self.labelled else None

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
    label = model.label if model.label in column_names(frame) else None
    request = Request(model, baseline, label, weight, value)
    if is_spark(frame):
        from sparkrules.evaluation.tally.on_spark import count_cells
    else:
        from sparkrules.evaluation.tally.on_pandas import count_cells  # type: ignore[assignment]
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
    """The cells' `label` indexes `labels`, and their `baseline` the baseline's own classes."""
    model, unlabelled = request.model, cells["label"] == UNLABELLED
    seen = {code: as_type(labels[code], model.label_type) for code in set(cells["label"][~unlabelled])}
    of_baseline = request.baseline.classes if request.baseline else ()
    baseline = {code: as_type(label, model.label_type) for code, label in enumerate(of_baseline)}
    positions = _class_positions(request, {*seen.values(), *baseline.values()})
    left_out = 0
    if seen:
        left_out = int(cells["rows"][unlabelled & (cells["rule"] == ALL)].sum())
        cells = cells[~unlabelled]
    cells = cells.assign(
        label=cells["label"].map({UNLABELLED: 0} | {code: positions[label] for code, label in seen.items()}),
        baseline=cells["baseline"].map({ALL: ALL} | {at: positions[label] for at, label in baseline.items()}),
    )
    cells = cells.groupby(KEYS, as_index=False)[request.sums].sum()
    totals = {"weight": cells["rows"]} | {role: _joined_parts(cells, role) for role in request.amounts}
    cells = cells[[*KEYS, "rows"]].assign(**totals)
    return Tally(cells, tuple(positions), len(model.rules), bool(seen), left_out)


def _class_positions(request: Request, met: set[Any]) -> dict[Value, int]:
    classes = (*request.model.classes, *sorted(met.difference(request.model.classes)))
    if len(classes) > MAX_CLASSES:
        raise request.too_many_classes()
    return {label: position for position, label in enumerate(classes)}


def _joined_parts(cells: pd.DataFrame, role: str) -> pd.Series:
    whole, high, low = (cells[f"{role}_{part}"] for part in PARTS)
    return whole + (high + low / PART_SCALE) / PART_SCALE
