"""A split as numbers, and as ARFF. Peers see codes in place of text, so nothing needs quoting."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from benchmarks.comparison import Outcome
from benchmarks.tables import LABEL, Split


class Coded(NamedTuple):
    values: np.ndarray
    """The training rows, then the test rows, with the class last. NaN is missing."""
    categories: list[int]
    """Per column: how many categories it has, or 0 for numbers."""
    train_rows: int
    classes: np.ndarray

    @staticmethod
    def of(split: Split) -> Coded:
        rows = pd.concat(split)
        columns, categories = [], []
        for name in [*rows.columns.drop(LABEL), LABEL]:
            if name != LABEL and pd.api.types.is_numeric_dtype(rows[name]):
                columns.append(rows[name].to_numpy(float, na_value=np.nan))
                categories.append(0)
            else:
                codes, names = pd.factorize(rows[name], sort=True)
                columns.append(np.where(codes < 0, np.nan, codes))
                categories.append(len(names))
        return Coded(np.column_stack(columns), categories, len(split.train), np.asarray(names, str))

    def outcome(self, predicted_codes: list[float], size: int, seconds: float) -> Outcome:
        actual_codes = self.values[self.train_rows :, -1]
        actual, predicted = self.classes[np.array([actual_codes, predicted_codes]).astype(int)]
        return Outcome(actual, predicted, size, seconds)

    def write_arff(self, path: Path) -> None:
        header, table = ["@relation rows"], pd.DataFrame(self.values)
        for position, count in enumerate(self.categories):
            kind = "{" + ",".join(map(str, range(count))) + "}" if count else "numeric"
            header.append(f"@attribute a{position} {kind}")
            if count:
                table[position] = table[position].astype("Int64")
        data = table.to_csv(header=False, index=False, na_rep="?", lineterminator="\n")
        path.write_text("\n".join([*header, "@data", data]), encoding="ascii")
