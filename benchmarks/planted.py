"""Parquet tables of any size whose label follows a known rule list.

A seed gives the same rules at every size, and each file depends only on the seed and its position. So a
large table reuses the files of a smaller one. Test files add a column with the planted rules' prediction.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.tables import LABEL, Split
from benchmarks.timing import workers
from sparkrules import Condition, Rule, RuleModel

FIRST_SEED = 101
"""Lower seeds are for tuning."""
TRUTH = "planted"
RARE_CLASS = "c1"

_ROWS_PER_FILE = 500_000
_PROBE_ROWS = 200_000
_NULL_SHARE = 0.02
_BASE_POINTS = -110
_CARDINALITIES = (3, 5, 8, 12, 24, 50, 200, 2000)
_PARTS = ("train", "test")

Columns = dict[str, np.ndarray]
"""float64 throughout: NaN is null, and a category is its code."""


class _Test(NamedTuple):
    column: str
    op: str
    value: float | list[int]

    def holds(self, columns: Columns) -> np.ndarray:
        values = columns[self.column]
        if isinstance(self.value, list):
            return np.isin(values, self.value)
        return values <= self.value if self.op == "<=" else values > self.value

    def as_condition(self) -> Condition:
        value = tuple(f"v{code}" for code in self.value) if isinstance(self.value, list) else self.value
        return Condition(self.column, self.op, value)


class _Rule(NamedTuple):
    label: int
    tests: list[_Test]

    def covers(self, columns: Columns) -> np.ndarray:
        return np.logical_and.reduce([test.holds(columns) for test in self.tests])


@dataclass(frozen=True)
class Planted:
    """Its files are written under `root` when first asked for."""

    root: Path
    rows: int
    test_rows: int
    seed: int = FIRST_SEED
    columns: int = 30
    rules: int = 20
    classes: int = 3
    rare: bool = False
    """Two classes, with about 0.3% of the rows in `RARE_CLASS`."""

    def train_files(self) -> list[Path]:
        return self._files("train", self.rows)

    def test_files(self) -> list[Path]:
        return self._files("test", self.test_rows)

    def split(self) -> Split:
        return Split(_read(self.train_files()), _read(self.test_files()).drop(columns=TRUTH))

    def model(self) -> RuleModel:
        """The planted rules, whose accuracy is the ceiling for a learner."""
        rules = tuple(
            Rule(tuple(test.as_condition() for test in rule.tests), f"c{rule.label}")
            for rule in self._planted_rules()
        )
        tested = sorted({condition.column for rule in rules for condition in rule.conditions})
        return RuleModel(
            label=LABEL,
            label_type="string",
            classes=tuple(f"c{label}" for label in range(2 if self.rare else self.classes)),
            columns={name: "string" if _is_category(name) else "double" for name in tested},
            rules=rules,
            default="c0",
        )

    def held_out(self, model: RuleModel) -> pd.DataFrame:
        """The test rows' label, the planted rules' prediction and the model's."""
        scored = (model.transform(pd.read_parquet(path)) for path in self.test_files())
        return pd.concat([part[[LABEL, TRUTH, "prediction"]].astype(object) for part in scored])

    @property
    def _kind(self) -> str:
        return "rare" if self.rare else f"{self.classes}classes"

    def _planted_rules(self) -> list[_Rule]:
        return _draw_rules(self.seed, self.columns, self.rules, self.classes, self.rare)

    def _files(self, part: str, rows: int) -> list[Path]:
        folder = self.root / f"seed{self.seed}-{self.columns}columns-{self.rules}rules-{self._kind}"
        sizes = [min(_ROWS_PER_FILE, rows - start) for start in range(0, rows, _ROWS_PER_FILE)]
        files = [
            (folder / f"{part}-{position}-{size}rows.parquet", position, size)
            for position, size in enumerate(sizes)
        ]
        if missing := [file for file in files if not file[0].exists()]:
            folder.mkdir(parents=True, exist_ok=True)
            # In other processes, also because one suite measures this one's peak memory.
            with workers() as pool:
                list(pool.map(partial(self._write, part, self._planted_rules()), *zip(*missing, strict=True)))
        return [path for path, _, _ in files]

    def _write(self, part: str, rules: list[_Rule], path: Path, position: int, rows: int) -> None:
        rng = np.random.default_rng([self.seed, 1 + _PARTS.index(part), position])
        columns = _draw_columns(rng, rows, self.columns)
        table = {
            name: _as_strings("v", values) if _is_category(name) else pa.array(values, from_pandas=True)
            for name, values in columns.items()
        }
        truth, labels = self._labelled(rng, rules, columns)
        table[LABEL] = _as_strings("c", labels)
        if part == "test":
            table[TRUTH] = truth
        # Renamed when whole, so that an interrupted run leaves nothing that a later one would reuse.
        unfinished = path.with_suffix(".unfinished")
        pq.write_table(pa.table(table), unfinished)
        unfinished.replace(path)

    def _labelled(
        self, rng: np.random.Generator, rules: list[_Rule], columns: Columns
    ) -> tuple[pa.Array, np.ndarray]:
        """What the rules say, and the labels with their noise."""
        truth = np.select([rule.covers(columns) for rule in rules], [rule.label for rule in rules], 0)
        chance = rng.random(len(truth))
        if self.rare:
            labels = np.where(truth == 1, chance < 0.8, chance < 0.0003).astype(int)
        else:
            labels = np.where(chance < 0.075, rng.integers(0, self.classes, len(truth)), truth)
        return _as_strings("c", truth), labels


class PlantedCard(Planted):
    """Two classes whose odds follow a card. A rule's label is its points, and the truth their sum."""

    @property
    def size(self) -> int:
        return sum(np.size(test.value) for rule in self._planted_rules() for test in rule.tests)

    @property
    def _kind(self) -> str:
        return "card"

    def _planted_rules(self) -> list[_Rule]:
        rng = np.random.default_rng(self.seed)
        probe = _draw_columns(rng, _PROBE_ROWS, self.columns)
        rules = []
        for length in rng.choice([1, 1, 1, 2, 2, 3], self.rules):
            tests = [
                _draw_test(rng, name, probe[name]) for name in rng.choice(list(probe), length, replace=False)
            ]
            rules.append(_Rule(int(rng.integers(8, 30) * rng.choice([-1, 1, 1])), tests))
        return rules

    def _labelled(
        self, rng: np.random.Generator, rules: list[_Rule], columns: Columns
    ) -> tuple[pa.Array, np.ndarray]:
        points = _BASE_POINTS + sum(rule.label * rule.covers(columns) for rule in rules)
        return pa.array(points), (rng.random(len(points)) < 1 / (1 + 2 ** (-points / 20))).astype(int)


def _draw_columns(rng: np.random.Generator, rows: int, width: int) -> Columns:
    """Two thirds correlated numbers (normal, skewed, counts), one third Zipf categories."""
    shared = rng.standard_normal(rows)
    columns = {}
    for index in range(width):
        if index % 3 == 2:
            size = _CARDINALITIES[index // 3 % len(_CARDINALITIES)]
            odds = 1 / np.arange(1, size + 1)
            name, values = f"cat{index}", rng.choice(size, rows, p=odds / odds.sum()).astype(float)
        else:
            name, values = f"num{index}", 0.4 * shared + rng.standard_normal(rows)
            if index // 3 % 3 == 1:
                values = np.round(40 * np.exp(values), 2)
            elif index // 3 % 3 == 2:
                values = np.floor(3 * np.exp(values / 2))
        if index % 4 == 0:
            values[rng.random(rows) < _NULL_SHARE] = np.nan
        columns[name] = values
    return columns


def _draw_test(rng: np.random.Generator, name: str, values: np.ndarray) -> _Test:
    if _is_category(name):
        common = min(int(np.nanmax(values)) + 1, 12)
        chosen = rng.choice(common, rng.integers(1, min(common, 4)), replace=False)
        return _Test(name, "in", sorted(chosen.tolist()))
    share = rng.uniform(0.05, 0.5)
    op, quantile = ("<=", share) if rng.random() < 0.5 else (">", 1 - share)
    return _Test(name, op, round(float(np.nanquantile(values, quantile)), 3))


@cache
def _draw_rules(seed: int, width: int, count: int, classes: int, rare: bool) -> list[_Rule]:
    """Rules that together cover about 35% of the rows, or about 0.3% where `rare`."""
    rng = np.random.default_rng(seed)
    probe = _draw_columns(rng, _PROBE_ROWS, width)
    target = (0.003 if rare else 0.4) / count
    rules: list[_Rule] = []
    while len(rules) < count:
        names = rng.choice(list(probe), rng.integers(2, 6), replace=False).tolist()
        label = 1 if rare else 1 + (classes - 1) * len(rules) // count
        rule = _Rule(label, [_draw_test(rng, name, probe[name]) for name in names])
        if target / 3 < rule.covers(probe).mean() < target * 2:
            rules.append(rule)
    return rules


def _is_category(name: str) -> bool:
    return name.startswith("cat")


def _as_strings(prefix: str, codes: np.ndarray) -> pa.Array:
    names = pa.array([f"{prefix}{code}" for code in range(int(np.nanmax(codes)) + 1)])
    return names.take(pa.array(codes, from_pandas=True).cast(pa.int32()))


def _read(files: list[Path]) -> pd.DataFrame:
    return pd.concat(map(pd.read_parquet, files), ignore_index=True)
