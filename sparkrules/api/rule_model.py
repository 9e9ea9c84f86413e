"""The public model. Methods import what they need when called, so that loading and printing stay quick."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

from sparkrules.core.measures import Measure
from sparkrules.core.types import Value
from sparkrules.formats.storage import records, versions
from sparkrules.formats.text.printing import model_text
from sparkrules.models import editing
from sparkrules.models.model import Model
from sparkrules.scoring import score

if TYPE_CHECKING:
    import pandas as pd
    from pyspark.sql import SparkSession

    from sparkrules.evaluation.evaluation import Evaluation


class RuleModel(Model):
    """Classification rules, from a learner's `fit`, from `parse` or from `load`.

    A model never changes: methods that edit it return a new one. `print` shows all that scoring needs.

    Attributes
    ----------
    rules : tuple of Rule
        Each has `id`, `conditions`, `label`, and the rows that it `covered` and `decided`, by class.
    default : class
        What a row gets if it meets no rule.
    classes, columns
        The label's values, and the type of each column that the rules test.
    training : Training or None
        The learner, its options, its notes, and how each column was treated.
    """

    def __repr__(self) -> str:
        return model_text(self)

    def _repr_html_(self) -> str:
        from sparkrules.formats.summaries import model_html

        return model_html(self)

    @classmethod
    def parse(cls, text: str, schema: Any = None) -> Self:
        """Reads rules in the form that `print` shows.

        Parameters
        ----------
        text : str
            Lines such as `IF amount > 100 THEN fraud = true`, and last `ELSE false`.
        schema : DataFrame, Spark or Arrow schema, dict or str, optional
            The columns' types, as in `"x double, c string"`. Names and values are checked against it.
        """
        from sparkrules.formats.text.parsing import parse_model

        return parse_model(cls, text, schema)

    def transform(self, df: Any, prefix: str = "", all_classes: bool = False) -> Any:
        """Scores rows. Spark runs native expressions, and pandas needs no JVM.

        Parameters
        ----------
        df : Spark or pandas DataFrame
            Needs the columns in `columns`. Null and NaN meet `is null` and nothing else.
        prefix : str, default=""
            Goes before the added columns' names. A column that is already there is never replaced.
        all_classes : bool, default=False
            Also add `probability_<class>` for each class.

        Returns
        -------
        DataFrame
            Of the same kind, plus `prediction`, its `probability`, and `rule`, the deciding rule's id.
            A model with a positive class also adds `probability_<positive>`, the score to rank by.

        Examples
        --------
        >>> model = RuleModel.parse("big: IF body_mass_g > 4700 THEN 'Gentoo'\\nELSE 'Adelie'")
        >>> model.transform(penguins)[["prediction", "rule"]].iloc[153].tolist()
        ['Gentoo', 'big']
        """
        return score(self, df, prefix, all_classes=all_classes)

    def explain(self, df: Any, all_rules: bool = False, prefix: str = "") -> Any:
        """As `transform`, plus `explanation`: the deciding rule in words.

        Parameters
        ----------
        all_rules : bool, default=False
            Also add `rules_met`, the ids of every rule that the row meets.
        """
        return score(self, df, prefix, explain=True, all_rules=all_rules)

    def evaluate(
        self,
        df: Any,
        weight: str | None = None,
        value: str | None = None,
        baseline: Model | None = None,
        alert_cost: float | None = None,
    ) -> Evaluation:
        """Measures the model and each rule, in one pass.

        Parameters
        ----------
        df : Spark or pandas DataFrame
            Without the label, only coverage is measured.
        weight, value : str, optional
            A column that says how much each row matters, and one, such as an amount, to total.
        baseline : RuleModel, optional
            A model to compare with, such as the live one.
        alert_cost : float, optional
            What one alert costs, in the units of `value`. Adds each cut's `net_saving` to the `curve`.
        """
        from sparkrules.evaluation.evaluation import evaluate

        return evaluate(self, df, weight, value, baseline, alert_cost)

    def with_threshold(
        self,
        df: Any,
        *,
        max_alert_rate: float | None = None,
        min_precision: float | None = None,
        value: str | None = None,
        alert_cost: float | None = None,
        weight: str | None = None,
    ) -> Self:
        """The same scores, with those from a cut on given the positive class. One pass.

        Parameters
        ----------
        df : Spark or pandas DataFrame
            The rows to set the cut on, best later ones than the model learned from.
        max_alert_rate, min_precision : float, optional
            Flag as much as possible within this share of the rows, or at this precision.
        value : str, optional
            A column with what catching each positive is worth. Without it, each is worth 1.
        alert_cost : float, optional
            What one alert costs. The cut is then the one of the best net saving, within any limits.
        weight : str, optional
            A column that says how much each row matters.
        """
        from sparkrules.evaluation.threshold import with_threshold

        return with_threshold(self, df, max_alert_rate, min_precision, value, alert_cost, weight)

    def recount(self, df: Any, weight: str | None = None) -> Self:
        """The same rules, with the counts, probabilities and measured vote weights of these rows."""
        from sparkrules.evaluation.recount import recount

        return recount(self, df, weight)

    def reorder(self, by: str | Measure | Sequence[Value] = "laplace") -> Self:
        """Best rule first by a measure, or each class's rules together: `"class"` or a list of classes."""
        return editing.reorder(self, by)

    def with_conflicts(self, conflicts: str, by: str | Measure | Mapping[str, float] | None = None) -> Self:
        """The same rules, with another way to decide a row that meets several.

        Parameters
        ----------
        conflicts : {"first", "vote", "weighted", "counts"}
            The first rule decides, or each votes: once, with a weight, or with the class counts it covers.
        by : str, function or dict, optional
            For `"weighted"`: a measure, Laplace unless given, or weights by rule id.
        """
        return editing.with_conflicts(self, conflicts, by)

    def importance(self) -> pd.DataFrame:
        """The columns that the model relies on, the most important first."""
        from sparkrules.formats.summaries import importance

        return importance(self)

    def to_pandas(self) -> pd.DataFrame:
        """A row per rule, and a last one for the default."""
        from sparkrules.formats.summaries import rule_table

        return rule_table(self)

    def to_json(self) -> str:
        """The whole model, for other programs."""
        return records.model_json(self)

    def to_sql(self, dialect: str = "spark", output: str = "prediction") -> str:
        """One expression for the `"prediction"`, the deciding `"rule"`, or the positive's `"probability"`."""
        from sparkrules.formats.sql import model_sql

        return model_sql(self, dialect, output)

    def save(self, path: versions.Path, overwrite: bool = False, spark: SparkSession | None = None) -> None:
        """Adds a version to the folder, through Spark if a session is given or active. Deletes nothing."""
        versions.save(self, path, overwrite, spark)

    @staticmethod
    def check_save(path: versions.Path, overwrite: bool = False, spark: SparkSession | None = None) -> None:
        """Raises the InputError that `save` would, without writing. Call it before a long fit."""
        versions.check_save(path, overwrite, spark)

    @classmethod
    def load(cls, path: versions.Path, spark: SparkSession | None = None) -> Self:
        """The newest version in the folder, read through Spark if a session is given or active."""
        return versions.load(cls, path, spark)
