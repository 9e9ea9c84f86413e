"""The counts that learners work from, as a DataFrame."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from sparkrules.api.rule_model import RuleModel
from sparkrules.binning.candidates import Candidates
from sparkrules.binning.edges import Resolution
from sparkrules.binning.literals import IS_NULL, NOT_NULL
from sparkrules.core.errors import InputError
from sparkrules.core.rules import Rule
from sparkrules.core.values import plain_text
from sparkrules.engine.statistics.histograms import Histograms
from sparkrules.formats.text.parsing import parse_conditions
from sparkrules.formats.text.schemas import schema_columns
from sparkrules.frames import is_spark, open_frame
from sparkrules.frames.spark.mapping import without_pandas_warning
from sparkrules.options import Options
from sparkrules.preparation.binned_table import BinnedTable, binned_table
from sparkrules.preparation.columns import choose_columns
from sparkrules.scoring import narrowed

MAX_ROWS = 10_000_000


def count_literals(df: Any, *, under: str | Rule | None = None, **options: Any) -> Any:
    """Every candidate literal's coverage per class, in the same kind of frame as `df`.

    The columns are `column`, `op`, `value` (as text), `label`, `p` and `n`. `under` is a rule, or conditions
    such as `"x > 3 and c == 'a'"`, whose rows alone are counted. `options` are those of a learner.
    """
    chosen = Options(**options)
    # Each row is one test of one column as it stands, so nothing is derived, left unbounded or set apart.
    features = choose_columns(open_frame(df), chosen).features
    chosen = replace(chosen, features=features, derive=False, codes=dict.fromkeys(features, ()))
    rows = df if under is None else narrowed(df, _model_of(under, df), covered=True)
    with binned_table(rows, chosen, Resolution(), merged=False) as table:
        counts = _counts(table)
    if not is_spark(df):
        counts = pa.Table.from_pandas(counts).to_pandas()  # Text takes the type that this pandas gives it.
        return counts.assign(
            label=table.class_sizes.classes.to_pandas().array.take(counts["label"].to_numpy())
        )
    return _on_spark(counts, table, df)


def _model_of(under: str | Rule, df: Any) -> RuleModel:
    conditions = under.conditions if isinstance(under, Rule) else parse_conditions(under, df)
    columns = vars(schema_columns(df, [condition.column for condition in conditions]))
    rules = (Rule(conditions, True),)
    return RuleModel(
        label="met", label_type="boolean", classes=(False, True), rules=rules, default=False, **columns
    )


def _counts(table: BinnedTable) -> pd.DataFrame:
    """With each class as its position."""
    candidates = Candidates(table.binning)
    labels = np.arange(table.binning.classes) if table.target is None else np.array([table.target])
    if len(candidates) * len(labels) > MAX_ROWS:
        raise InputError(f"There would be over {MAX_ROWS:,} counts. Choose some features, or a target.")
    covered = candidates.coverage(table.rows.aggregate(Histograms(target=table.target))[0])
    # A column with no missing value has no use for the null tests.
    has_missing = candidates.column[(candidates.op == IS_NULL) & covered.any(axis=1)]
    is_idle = np.isin(candidates.op, (IS_NULL, NOT_NULL)) & ~np.isin(candidates.column, has_missing)
    shown = np.flatnonzero(covered.any(axis=1) & ~is_idle)
    conditions = [table.binning.conditions((candidates[index],))[0] for index in shown.tolist()]
    words = [
        (condition.column, condition.op, plain_text(condition.values[0]) if condition.values else None)
        for condition in conditions
    ]
    p = covered[shown, : len(labels)]
    n = covered[shown].sum(axis=1, keepdims=True) - p
    if table.options.weight is not None:
        p, n = p / table.class_sizes.scale, n / table.class_sizes.scale
    repeated = np.repeat(np.array(words, object).reshape(-1, 3), len(labels), axis=0)
    literals = pd.DataFrame(repeated, columns=["column", "op", "value"], dtype=object)
    return literals.assign(label=np.tile(labels, len(shown)), p=p.ravel(), n=n.ravel())


def _on_spark(counts: pd.DataFrame, table: BinnedTable, df: Any) -> Any:
    from pyspark.sql import functions as F

    number = "long" if table.options.weight is None else "double"
    schema = f"column string, op string, value string, label long, p {number}, n {number}"
    with without_pandas_warning():
        frame = df.sparkSession.createDataFrame(counts if len(counts) else [], schema)
    label_type = schema_columns(df, ()).columns[table.options.label]
    classes = F.array(
        *(F.lit(plain_text(label)).cast(label_type) for label in table.class_sizes.classes.to_pylist())
    )
    return frame.withColumn("label", classes[F.col("label")])
