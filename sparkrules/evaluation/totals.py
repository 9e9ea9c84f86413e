"""The group counts in one canonical form, and their totals by rule and class."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from sparkrules.core.errors import InputError
from sparkrules.core.types import Value
from sparkrules.core.values import as_type
from sparkrules.evaluation.counting import (
    BAD_VALUE,
    BAD_WEIGHT,
    KEYS,
    PART_SCALE,
    PARTS,
    count_groups,
    require_few_classes,
)
from sparkrules.frames import open_frame
from sparkrules.frames.protocol import ALL_RULES
from sparkrules.models.model import Model

_UNLABELLED = -1


@dataclass(frozen=True)
class Totals:
    groups: pd.DataFrame
    """`KEYS`, with `label` as a position in `classes`, then `rows`, `predicted`, `weight` and `value`."""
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
        return {"": "weight"} | ({"_value": "value"} if "value" in self.groups else {})

    @cached_property
    def each_row(self) -> pd.DataFrame:
        return self.groups[self.groups["rule"] == ALL_RULES]

    @cached_property
    def each_match(self) -> pd.DataFrame:
        return self.groups[self.groups["rule"] != ALL_RULES]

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

    def _by_class(self, groups: pd.DataFrame, key: str, size: int, amount: str) -> np.ndarray:
        sums = np.zeros((size, len(self.classes)), dtype=self.groups[amount].to_numpy().dtype)
        np.add.at(sums, (groups[key].to_numpy(), groups["label"].to_numpy()), groups[amount].to_numpy())
        return sums


def count_totals(
    model: Model, df: Any, weight: str | None, value: str | None = None, baseline: Model | None = None
) -> Totals:
    frame = open_frame(df)
    amounts = {role: name for role, name in (("weight", weight), ("value", value)) if name is not None}
    table = count_groups(model, frame, amounts, baseline)
    labels = table["label"].combine_chunks().dictionary_encode()
    groups = table.drop(["label"]).to_pandas().assign(label=labels.indices.fill_null(_UNLABELLED).to_numpy())
    if (groups["fault"] == BAD_WEIGHT).any():
        raise InputError(f"The weight column {weight!r} has a negative, infinite or missing value.")
    if (groups["fault"] == BAD_VALUE).any():
        raise InputError(f"The value column {value!r} has an infinite value.")
    if groups.empty:
        raise InputError("The table has no rows" + (" with a weight above 0." if weight else "."))

    seen = [as_type(label, model.label_type) for label in labels.dictionary.to_pylist()]
    if model.label in frame.padded:
        unpadded = {str(label).rstrip(" "): label for label in model.classes}
        seen = [unpadded.get(str(label), label) for label in seen]
    of_baseline = [as_type(label, model.label_type) for label in (baseline.classes if baseline else ())]
    met: set[Any] = {*seen, *of_baseline}
    classes = (*model.classes, *sorted(met.difference(model.classes)))
    require_few_classes(model, len(classes))
    positions = {label: position for position, label in enumerate(classes)}

    is_left_out = (groups["label"] == _UNLABELLED) & bool(seen)
    left_out = int(groups["rows"][is_left_out & (groups["rule"] == ALL_RULES)].sum())
    groups = groups[~is_left_out]
    # Both special values are -1, and so take the last entry.
    by_outcome = [positions[of_baseline[at]] for at in baseline.combiner.predictions] if baseline else []
    groups = groups.assign(
        label=np.array([*map(positions.__getitem__, seen), 0])[groups["label"]],
        baseline=np.array([*by_outcome, ALL_RULES])[groups["baseline"]],
    )
    groups = groups.groupby(KEYS, as_index=False).sum()
    totals = {"predicted": np.append(model.combiner.predictions, ALL_RULES)[groups["outcome"]]}
    totals |= {"weight": groups["rows"]} | {role: _joined_parts(groups, role) for role in amounts}
    return Totals(groups[[*KEYS, "rows"]].assign(**totals), classes, len(model.rules), bool(seen), left_out)


def _joined_parts(groups: pd.DataFrame, role: str) -> pd.Series:
    whole, high, low = (groups[f"{role}_{part}"] for part in PARTS)
    return whole + (high + low / PART_SCALE) / PART_SCALE
