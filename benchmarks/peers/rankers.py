"""Logistic regression, a tree and XGBoost, set as for ranking_peers.csv, and `xgboost.spark`."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from pyspark.ml import PipelineModel
from pyspark.sql import DataFrame
from sklearn.base import clone
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier
from xgboost.spark import SparkXGBClassifier

from benchmarks.peers.mllib import fit_encoding
from benchmarks.ranked import Ranked
from benchmarks.tables import LABEL, Split
from benchmarks.timing import timed

PEERS = ("logistic", "tree", "XGBoost")


def rank(peer: str, split: Split, positive: str) -> Ranked:
    """The time includes encoding the training rows, but not XGBoost's second fit, on all of them."""
    encoder = make_column_transformer(
        (SimpleImputer(strategy="median", add_indicator=True), make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )
    (rows, labels), (test_rows, test_labels) = (_apart(part, positive) for part in split)
    model, seconds = timed(lambda: _fitted(peer, encoder.fit_transform(rows), labels))
    if peer == "XGBoost":
        model.set_params(n_estimators=model.best_iteration + 1, early_stopping_rounds=None)
        model = clone(model).fit(encoder.transform(rows), labels)
    return Ranked(test_labels, model.predict_proba(encoder.transform(test_rows))[:, 1], _size(model), seconds)


def rank_with_categories(split: Split, positive: str, rounds: int) -> Ranked:
    """XGBoost for a table too long for one-hot columns. It takes categories as they are, in one fit."""
    (rows, labels), (test_rows, test_labels) = (_apart(part, positive) for part in split)
    model, seconds = timed(
        lambda: _fitted("XGBoost", rows, labels, enable_categorical=True, n_estimators=rounds)
    )
    return Ranked(test_labels, model.predict_proba(test_rows)[:, 1], _size(model), seconds)


def fit_spark_xgboost(frame: DataFrame) -> PipelineModel:
    """100 rounds of depth 5, a worker for each core. Categories are numbered, which is its quickest way."""
    features, rows = fit_encoding(frame)
    workers = frame.sparkSession.sparkContext.defaultParallelism
    booster = SparkXGBClassifier(n_estimators=100, max_depth=5, num_workers=workers)
    return PipelineModel([*features, booster.fit(rows)])


def _apart(frame: pd.DataFrame, positive: str) -> tuple[pd.DataFrame, np.ndarray]:
    return frame.drop(columns=LABEL), frame[LABEL].to_numpy(str) == positive


def _fitted(peer: str, rows: np.ndarray, labels: np.ndarray, **settings: Any) -> Any:
    if peer == "logistic":
        return make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000)).fit(rows, labels)
    if peer == "tree":
        tree = DecisionTreeClassifier(
            criterion="entropy", max_leaf_nodes=31, min_samples_leaf=20, random_state=0
        )
        return tree.fit(rows, labels)
    rows, stop_rows, labels, stop_labels = train_test_split(
        rows, labels, test_size=0.15, stratify=labels, random_state=0
    )
    booster = XGBClassifier(n_estimators=2000, max_depth=5, learning_rate=0.1, early_stopping_rounds=30)
    booster.set_params(**settings)
    return booster.fit(rows, labels, eval_set=[(stop_rows, stop_labels)], verbose=False)


def _size(model: Any) -> int:
    """Splits, or coefficients."""
    if isinstance(model, XGBClassifier):
        return sum(tree.count("yes=") for tree in model.get_booster().get_dump())
    return model.get_n_leaves() - 1 if isinstance(model, DecisionTreeClassifier) else model[-1].coef_.size
