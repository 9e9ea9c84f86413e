"""How well a model ranks a table's rarer class, by scikit-learn's measures."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from sklearn.metrics import average_precision_score, log_loss, roc_auc_score

from benchmarks.learners import make_learner, warm_up
from benchmarks.tables import LABEL, Split
from benchmarks.timing import timed

RANKING_HEADINGS = "AUC", "Average precision", "Log loss", "Size", "Seconds", "Stated minus held-out, points"


class Ranked(NamedTuple):
    """One fit, on its held-out rows."""

    is_positive: np.ndarray
    scores: np.ndarray
    size: int
    seconds: float
    overstated: np.ndarray = np.empty(0)
    """For each row that a rule of a list decides: the stated probability, less 1 if the rule was right."""


class Ranking(NamedTuple):
    auc: float
    average_precision: float
    log_loss: float
    size: float
    seconds: float
    overstated: float = np.nan


def rank(learner: str, split: Split, positive: str, **options: Any) -> Ranked:
    warm_up(learner)
    model, seconds = timed(lambda: make_learner(learner, **options).fit(split.train))
    scored, is_positive = model.transform(split.test), split.test[LABEL].to_numpy(str) == positive
    name = next(column for column in scored if column.startswith("probability_"))
    scores = scored[name].to_numpy(float)
    # Rules are judged by the class that they were learned for, which in tiers is always the positive one.
    is_right = scored["prediction"].to_numpy(str) == split.test[LABEL].to_numpy(str)
    gaps = (
        scores - is_positive
        if model.conflicts == "tiers"
        else scored["probability"].to_numpy(float) - is_right
    )
    fired = (scored["rule"] != "default").to_numpy(bool) & (learner != "scorecard")
    scores = scores if name == f"probability_{positive}" else 1 - scores
    return Ranked(is_positive, scores, model.size, seconds, gaps[fired])


def over_folds(fits: Sequence[Ranked]) -> Ranking:
    """Predictions are pooled. Size and seconds are per fit."""
    labels, scores, sizes, seconds, gaps = zip(*fits, strict=True)
    actual, predicted, overstated = map(np.concatenate, (labels, scores, gaps))
    measures = (measure(actual, predicted) for measure in (roc_auc_score, average_precision_score, log_loss))
    bias = 100 * overstated.mean() if len(overstated) else np.nan
    return Ranking(*measures, float(np.mean(sizes)), float(np.mean(seconds)), bias)


def over_tables(rankings: Iterable[Ranking]) -> Ranking:
    """Means, but the median size and the sum of the seconds."""
    auc, precision, loss, size, seconds, bias = np.array(list(rankings)).T
    stated = bias[~np.isnan(bias)]
    return Ranking(
        auc.mean(),
        precision.mean(),
        loss.mean(),
        np.median(size),
        seconds.sum(),
        stated.mean() if len(stated) else np.nan,
    )
