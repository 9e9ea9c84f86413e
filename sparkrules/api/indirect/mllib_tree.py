"""The paths of a fitted MLlib decision tree, as rules on the user's own columns and categories."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal
from itertools import islice, product
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from sparkrules.api.indirect.stages import Feature, Indexed, Lineage, param, stages_of
from sparkrules.api.rule_model import RuleModel
from sparkrules.core.errors import InputError
from sparkrules.core.rules import Condition, Rule
from sparkrules.core.types import INTEGERS, ColumnType, Value, is_decimal
from sparkrules.frames import is_spark, open_frame
from sparkrules.frames.spark.schema import spark_column, spark_types
from sparkrules.models.checks import MAX_RULES
from sparkrules.models.model import Training

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

_BRANCH = re.compile(r"( *)(?:If|Else) \(feature (\d+) (<=|>|in|not in) \{?([^}]*)\}?\)")
_LEAF = re.compile(r"( *)Predict: (.*)")


class Branch(NamedTuple):
    """One branch of the tree, on the numbers in the feature vector."""

    feature: Feature
    op: str
    numbers: list[float]

    def holds(self, number: float) -> bool:
        if self.op in ("<=", ">"):
            return (number <= self.numbers[0]) == (self.op == "<=")
        return (number in self.numbers) == (self.op == "in")

    def holds_at(self, index: int) -> bool:
        return self.holds(index if self.feature.hot is None else index == self.feature.hot)


Path = tuple[list[Branch], int]
"""The tests that lead to a leaf, and the index of its class."""


def rules_from_tree(model: Any, df: DataFrame) -> RuleModel:
    """A rule for each leaf of a fitted `DecisionTreeClassifier`, with the counts of `df`.

    `model` is the fitted pipeline or a list of its stages, and `df` a labelled table that it takes.
    A tree alone will do if its features were assembled in `df` from number columns.
    """
    stages = stages_of(model)
    tree, lineage, types = _tree_among(stages, df), Lineage(stages, df), spark_types(df)
    label, classes = _classes(tree, lineage, df)
    paths = list(_paths(tree.toDebugString, lineage.features(param(tree, "featuresCol"))))
    if any(predicted >= len(classes) for _, predicted in paths):
        raise InputError(
            f"The tree predicts the index that stands for a missing {label!r}. Fit it on labelled rows only."
        )
    rules = tuple(islice(_rules(paths, classes, df), MAX_RULES + 1))
    if len(rules) > MAX_RULES:
        raise InputError(f"The tree makes over {MAX_RULES:,} rules. Lower its maxDepth, or use imitate.")
    found = RuleModel(
        label=label,
        label_type=types[label],
        classes=tuple(sorted(classes)),  # type: ignore[type-var]
        columns=types,
        rules=rules,
        default=classes[paths[0][1]],
    ).recount(df, param(tree, "weightCol") or None)
    # Only a row with a missing value meets no path.
    default = found.classes[int(np.argmax(found.table_counts or 0))] if rules else found.default
    rows = found.counted_rows or int(sum(found.table_counts or ()))
    return replace(
        found, default=default, training=Training("mllib-tree", source="a Spark DataFrame", rows=rows)
    )


def _tree_among(stages: list[Any], df: Any) -> Any:
    trees = [stage for stage in stages if type(stage).__name__ == "DecisionTreeClassificationModel"]
    if len(trees) != 1 or not is_spark(df):
        raise InputError(
            "rules_from_tree takes one fitted DecisionTreeClassifier, alone or in its pipeline, and a Spark "
            "DataFrame. For any other model, use imitate."
        )
    if len(set(param(trees[0], "thresholds") or ())) > 1:
        raise InputError("The tree has thresholds, so a leaf may not predict its own class. Use imitate.")
    return trees[0]


def _classes(tree: Any, lineage: Lineage, df: DataFrame) -> tuple[str, list[Value]]:
    name = param(tree, "labelCol")
    if indexed := lineage.indexed(name):
        return indexed.column, list(indexed.values)
    open_frame(df).require([name], "label column")
    return name, list(range(tree.numClasses))


def _paths(description: str, features: list[Feature]) -> Iterator[Path]:
    """The description is the only public view of the nodes. Its numbers are exact."""
    path: list[tuple[int, Branch]] = []
    for line in description.splitlines()[1:]:
        found = _BRANCH.fullmatch(line) or _LEAF.fullmatch(line)
        if found is None:
            raise InputError(
                f"This version of Spark describes its trees in an unknown form: {line.strip()!r}."
            )
        path = [step for step in path if step[0] < len(found[1])]
        if found.re is _LEAF:
            yield [branch for _, branch in path], int(float(found[2]))
            continue
        feature = features[int(found[2])]
        if feature.fault:
            raise InputError(
                f"The tree tests {feature.column!r}, which {feature.fault}. Rules can be traced back through "
                "StringIndexer, OneHotEncoder and VectorAssembler, if all are given. Otherwise use imitate."
            )
        path.append((len(found[1]), Branch(feature, found[3], list(map(float, found[4].split(","))))))


def _rules(paths: list[Path], classes: list[Value], df: DataFrame) -> Iterator[Rule]:
    types = spark_types(df)
    nullable = _with_nulls(df, {branch.feature for branches, _ in paths for branch in branches})
    for branches, predicted in paths:
        for conditions in _conditions(branches, types, nullable) if branches else ():
            yield Rule(conditions, classes[predicted])


def _with_nulls(df: DataFrame, features: set[Feature]) -> set[str]:
    """Null needs a second rule beside each that takes it, so those are written only where it occurs."""
    from pyspark.sql import functions as F

    names = sorted({f.column for f in features if f.indexed and f.indexed.keeps_invalid})
    if not names:
        return set()
    has_null = df.select([F.max(spark_column(name).isNull()) for name in names]).collect()[0]
    return {name for name, found in zip(names, has_null, strict=True) if found}


def _conditions(
    path: list[Branch], types: dict[str, ColumnType], nullable: set[str]
) -> Iterator[tuple[Condition, ...]]:
    """Each column's tests become one interval or value set."""
    by_column: dict[tuple[str, bool], list[Branch]] = {}
    for branch in path:
        by_column.setdefault((branch.feature.column, branch.feature.indexed is None), []).append(branch)
    choices = [
        _categories(branches, indexed, name in nullable)
        if (indexed := branches[0].feature.indexed)
        else [_interval(branches, name, types[name])]
        for (name, _), branches in by_column.items()
    ]
    return (sum(parts, ()) for parts in product(*choices))


def _categories(branches: list[Branch], indexed: Indexed, has_nulls: bool) -> list[tuple[Condition, ...]]:
    """The ways to meet the tests: by a value, and by being null."""
    name, values = indexed.column, indexed.values
    *passes, takes_invalid = (
        all(branch.holds_at(index) for branch in branches) for index in range(len(values) + 1)
    )
    inside = tuple(sorted(value for value, met in zip(values, passes, strict=True) if met))  # type: ignore[type-var]
    outside = tuple(sorted(set(values) - set(inside)))  # type: ignore[type-var]
    if indexed.keeps_invalid and takes_invalid:
        by_value = _listed(name, outside, "!=", "not in") if outside else Condition(name, "is not null")
        return [(by_value,), (Condition(name, "is null"),)] if has_nulls else [(by_value,)]
    if not indexed.keeps_invalid and 0 < len(outside) < len(inside):
        return [(_listed(name, outside, "!=", "not in"),)]
    return [(_listed(name, inside, "==", "in"),)] if inside else []


def _listed(name: str, values: tuple[Value, ...], one: str, many: str) -> Condition:
    return Condition(name, one, values[0]) if len(values) == 1 else Condition(name, many, values)


def _interval(branches: list[Branch], name: str, column_type: ColumnType) -> tuple[Condition, ...]:
    if column_type == "boolean":
        return (Condition(name, "==", branches[-1].holds(1)),)
    bounds = [
        Condition(name, op, _threshold(tightest(numbers), column_type))
        for op, tightest in ((">", max), ("<=", min))
        if (numbers := [branch.numbers[0] for branch in branches if branch.op == op])
    ]
    sets = [
        Condition(name, branch.op, tuple(branch.numbers))
        for branch in branches
        if branch.op in ("in", "not in")
    ]
    return (*bounds, *sets)


def _threshold(number: float, column_type: ColumnType) -> Value:
    if column_type in INTEGERS:
        return math.floor(number)
    return Decimal(repr(number)) if is_decimal(column_type) else number
