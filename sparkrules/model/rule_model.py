"""The model: rules, a default class, and a way to settle conflicts.

Methods import what they need when called, so that loading and printing a model stays quick.
"""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from sparkrules.measures import Measure
from sparkrules.model import editing
from sparkrules.model.checks import checked_fields
from sparkrules.model.rules import DEFAULT_ID, ClassCounts, Rule
from sparkrules.model.text.printing import model_text
from sparkrules.model.training import Training
from sparkrules.tables.types import ColumnType, Value

if TYPE_CHECKING:
    import pandas as pd
    from pyspark.sql import SparkSession

    from sparkrules.evaluation.evaluation import Evaluation

Path = str | os.PathLike[str]


@dataclass(frozen=True, kw_only=True, repr=False)
class RuleModel:
    """Classification rules. A model never changes: methods that edit it return a new one."""

    label: str
    label_type: ColumnType
    classes: tuple[Value, ...]
    columns: dict[str, ColumnType]
    """The types of the columns that the rules test."""
    rules: tuple[Rule, ...]
    default: Value
    default_counts: ClassCounts | None = None
    """The rows that no rule covers."""
    weight: str | None = None
    """The column that weighted the counts."""
    training: Training | None = field(default=None, compare=False)
    conflicts: str = "first"
    """How a row that meets several rules is decided: see `with_conflicts`."""
    vote_measure: str | None = None
    """The measure from which a recount renews the weights of a weighted vote."""
    table_counts: ClassCounts | None = None
    """All counted rows. If not given, the sum of what the rules and the default decide."""
    counted_rows: int | None = field(default=None, compare=False)
    """How many rows lie behind weighted counts."""
    default_assumed: ClassCounts | None = None
    """The default's `Rule.assumed`."""
    comment: str = ""
    default_comment: str = ""

    def __post_init__(self) -> None:
        for name, value in checked_fields(self).items():
            object.__setattr__(self, name, value)

    @property
    def size(self) -> int:
        return sum(rule.size for rule in self.rules)

    @cached_property
    def class_positions(self) -> dict[Value, int]:
        return {label: position for position, label in enumerate(self.classes)}

    @cached_property
    def rules_and_default(self) -> tuple[Rule, ...]:
        """The rules, then the default as a rule with no conditions."""
        counts, assumed = self.default_counts, self.default_assumed
        default = Rule((), self.default, DEFAULT_ID, counts, counts, assumed, comment=self.default_comment)
        return (*self.rules, default)

    @cached_property
    def rule_classes(self) -> tuple[int, ...]:
        """The position of each rule's class, the default's last."""
        return tuple(self.class_positions[rule.label] for rule in self.rules_and_default)

    @property
    def is_counted(self) -> bool:
        """Whether it knows what each rule covers, and of how many rows."""
        return self.table_counts is not None and all(rule.covered for rule in self.rules)

    def __repr__(self) -> str:
        return model_text(self)

    def _repr_html_(self) -> str:
        from sparkrules.model.summaries import model_html

        return model_html(self)

    @staticmethod
    def parse(text: str, schema: Any = None) -> RuleModel:
        """Reads rules in the form that `print` shows.

        `schema` is a DataFrame, a Spark or Arrow schema, a dict of type names, or text such as
        `"x double, c string"`. Names and values are checked against it.
        """
        from sparkrules.model.text.parsing import parse_model

        return parse_model(text, schema)

    def transform(self, df: Any, prefix: str = "", all_classes: bool = False) -> Any:
        """The same kind of frame, plus `prediction`, `probability` and `rule`.

        `all_classes` adds a column `probability_<class>` for each class.
        """
        from sparkrules.model.scoring.outputs import score

        return score(self, df, prefix, all_classes=all_classes)

    def explain(self, df: Any, all_rules: bool = False, prefix: str = "") -> Any:
        """As `transform`, plus `explanation`: the deciding rule in words.

        `all_rules` adds `rules_met`, the ids of every rule that the row meets.
        """
        from sparkrules.model.scoring.outputs import score

        return score(self, df, prefix, explain=True, all_rules=all_rules)

    def evaluate(
        self, df: Any, weight: str | None = None, value: str | None = None, baseline: RuleModel | None = None
    ) -> Evaluation:
        """Measures the model and each rule in one pass over rows, with or without labels.

        `value` names a column to total beside the counts, and `baseline` a model to compare with.
        """
        from sparkrules.evaluation.evaluation import evaluate

        return evaluate(self, df, weight, value, baseline)

    def recount(self, df: Any, weight: str | None = None) -> RuleModel:
        """The same rules, with the counts, probabilities and measured vote weights of these rows."""
        from sparkrules.evaluation.recount import recount

        return recount(self, df, weight)

    def reorder(self, by: str | Measure | Sequence[Value] = "laplace") -> RuleModel:
        """Best rule first by a measure, or each class's rules together: `"class"` or a list of classes."""
        return editing.reorder(self, by)

    def with_conflicts(
        self, conflicts: str, by: str | Measure | Mapping[str, float] | None = None
    ) -> RuleModel:
        """The same rules, with another way to decide a row that meets several.

        `"first"`: the first rule decides. `"vote"`: each has one vote. `"weighted"`: each votes with a
        measure (`by`, Laplace unless given) or with weights by rule id. `"counts"`: each votes with the
        class counts of the rows it covers.
        """
        return editing.with_conflicts(self, conflicts, by)

    def importance(self) -> pd.DataFrame:
        """The columns that the model relies on, the most important first."""
        from sparkrules.model.summaries import importance

        return importance(self)

    def to_pandas(self) -> pd.DataFrame:
        """A row per rule, and a last one for the default."""
        from sparkrules.model.summaries import rule_table

        return rule_table(self)

    def to_json(self) -> str:
        from sparkrules.model.storage.records import model_json

        return model_json(self)

    def to_sql(self, dialect: str = "spark", output: str = "prediction") -> str:
        """One SQL expression for the `"prediction"`, or for the id of the deciding `"rule"`."""
        from sparkrules.model.sql.export import model_sql

        return model_sql(self, dialect, output)

    def save(self, path: Path, overwrite: bool = False, spark: SparkSession | None = None) -> None:
        """Adds a version to the folder, through Spark if a session is given or active. Deletes nothing."""
        from sparkrules.model.storage.versions import save

        save(self, path, overwrite, spark)

    @staticmethod
    def check_save(path: Path, overwrite: bool = False, spark: SparkSession | None = None) -> None:
        """Raises the InputError that `save` would, without writing. Call it before a long fit."""
        from sparkrules.model.storage.versions import check_save

        check_save(path, overwrite, spark)

    @staticmethod
    def load(path: Path, spark: SparkSession | None = None) -> RuleModel:
        """The newest version in the folder, read through Spark if a session is given or active."""
        from sparkrules.model.storage.versions import load

        return load(path, spark)
