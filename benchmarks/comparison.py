"""The arithmetic of comparing one learner with another."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from statistics import fmean, geometric_mean
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.metrics import accuracy_score, f1_score


class Outcome(NamedTuple):
    """One fit, and its predictions for the held-out rows."""

    actual: np.ndarray
    predicted: np.ndarray
    size: int
    seconds: float


class Score(NamedTuple):
    """A learner on one table. Accuracy and macro-F1 are in percent; size and seconds are per fit."""

    accuracy: float
    macro_f1: float
    size: float
    seconds: float


Scores = Mapping[str, Score]
SCORE_HEADINGS = ("Accuracy", "Macro-F1", "Size", "Seconds")


class Comparison(NamedTuple):
    """Over the tables that both have. Differences are ours less the peer's, in points."""

    tables: int
    accuracy: float
    macro_f1: float
    size_ratio: float


def pooled(folds: Sequence[Outcome]) -> Score:
    """Scores all folds' predictions together, as peers.csv does."""
    actual = np.concatenate([fold.actual for fold in folds])
    predicted = np.concatenate([fold.predicted for fold in folds])
    return Score(
        100 * accuracy_score(actual, predicted),
        100 * f1_score(actual, predicted, average="macro"),
        fmean(fold.size for fold in folds),
        fmean(fold.seconds for fold in folds),
    )


def mean_score(scores: Iterable[Score]) -> Score:
    return Score(*map(fmean, zip(*scores, strict=True)))


def compare(ours: Scores, peer: Scores) -> Comparison:
    """A table without the peer's macro-F1 is left out of that mean alone.

    An empty list counts as size 1, or one table would take the geometric mean to zero.
    """
    pairs = [(ours[name], peer[name]) for name in ours if name in peer]
    return Comparison(
        len(pairs),
        fmean(mine.accuracy - theirs.accuracy for mine, theirs in pairs),
        float(pd.Series([mine.macro_f1 - theirs.macro_f1 for mine, theirs in pairs]).mean()),
        geometric_mean(max(mine.size, 1) / max(theirs.size, 1) for mine, theirs in pairs),
    )


def speedup_in_sum(ours: Scores, peer: Scores, tables: Sequence[str]) -> float:
    return sum(peer[name].seconds for name in tables) / sum(ours[name].seconds for name in tables)


def mean_speedup(ours: Scores, peer: Scores, tables: Sequence[str]) -> float:
    """The geometric mean."""
    return geometric_mean(peer[name].seconds / ours[name].seconds for name in tables)


def recorded_scores(data: Path, peer: str) -> Scores:
    """From peers.csv. Its seconds are another machine's, so no suite uses them."""
    rows = pd.read_csv(data / "peers.csv").query("peer == @peer").to_dict("records")
    return {
        row["table"]: Score(100 * row["accuracy"], 100 * row["macro_f1"], row["conditions"], np.nan)
        for row in rows
    }
