"""How well the probabilities rank and hold: exact, since the rows are counted by outcome and class."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from sparkrules.core.errors import InputError
from sparkrules.evaluation.decay import Share
from sparkrules.evaluation.totals import Totals
from sparkrules.models.model import Model

_MOST_CALIBRATION_ROWS = 30


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Ranking:
    """A measure is None, and a table empty, where it lacks labels, probabilities or a positive class."""

    auc: float | None = None
    average_precision: float | None = None
    ks: float | None = None
    """The widest gap between the shares of positives and of negatives that a cut flags."""
    log_loss: float | None = None
    brier: float | None = None
    curve: pd.DataFrame = field(default_factory=pd.DataFrame)
    """A row for each cut, from the highest `threshold` down, with all that it flags."""
    calibration: pd.DataFrame = field(default_factory=pd.DataFrame)
    """The stated `probability` beside the `rate` seen."""


def has_probabilities(model: Model, counts: Totals) -> bool:
    return not np.isnan(model.combiner.probabilities(0)[counts.each_row["outcome"]]).any()


def rank(model: Model, counts: Totals, alert_cost: float | None) -> Ranking:
    if not has_probabilities(model, counts):
        return Ranking()
    if model.positive is None:
        return _of_all_classes(model, counts)
    scores = _by_score(model, counts)
    curve = _curve(scores, counts, alert_cost)
    if not counts.labelled:
        return Ranking(curve=curve)
    stated, p, n = scores.index.to_numpy(), scores["positives"].to_numpy(), scores["negatives"].to_numpy()
    measures = {
        "log_loss": -(p @ np.log(stated) + n @ np.log1p(-stated)) / (p + n).sum(),
        "brier": (p @ (1 - stated) ** 2 + n @ stated**2) / (p + n).sum(),
    }
    if p.any() and n.any():
        recall, false_alarms = np.cumsum(p) / p.sum(), np.cumsum(n) / n.sum()
        measures["auc"] = (recall - p / p.sum() / 2) @ n / n.sum()
        measures["average_precision"] = curve["precision"].to_numpy() @ p / p.sum()
        measures["ks"] = np.abs(recall - false_alarms).max()
    plain = {name: float(value) for name, value in measures.items()}
    return Ranking(**plain, curve=curve, calibration=_calibration(scores))


def _by_score(model: Model, counts: Totals) -> pd.DataFrame:
    """Indexed by the positive class's probability, highest first."""
    groups, positive = counts.each_row, model.positive_position
    is_positive = groups["label"] == positive
    columns = {
        "rows": groups["rows"],
        "positives": groups["weight"] * is_positive,
        "negatives": groups["weight"] * ~is_positive,
    }
    if "value" in groups:
        columns["value"] = groups["value"] * is_positive
    stated = model.combiner.probabilities(positive)[groups["outcome"]]
    return pd.DataFrame(columns).groupby(stated).sum().iloc[::-1]


def _curve(scores: pd.DataFrame, counts: Totals, alert_cost: float | None) -> pd.DataFrame:
    flagged = scores.cumsum()
    alerts, caught = flagged["positives"] + flagged["negatives"], flagged["positives"]
    curve = pd.DataFrame({"alerts": alerts, "alert_rate": flagged["rows"] / scores["rows"].sum()})
    if counts.labelled:
        curve = curve.assign(caught=caught, precision=caught / alerts, recall=caught / caught.iloc[-1])
        if "value" in flagged:
            curve["value_caught"] = flagged["value"]
        if alert_cost is not None:
            curve["net_saving"] = flagged.get("value", caught) - alert_cost * alerts
    return curve.rename_axis("threshold").reset_index()


def _calibration(scores: pd.DataFrame) -> pd.DataFrame:
    """Many scores are put in bands, each of twice the odds of the next."""
    stated, weights = scores.index.to_numpy(), scores["positives"] + scores["negatives"]
    bands = stated if len(scores) <= _MOST_CALIBRATION_ROWS else np.floor(np.log2(stated / (1 - stated)))
    sums = scores.assign(weight=weights, expected=weights * stated).groupby(bands).sum().iloc[::-1]
    rates = sums["positives"] / sums["weight"]
    low, high = zip(*(Share(*pair).interval() for pair in zip(rates, sums["rows"], strict=True)), strict=True)
    table = {
        "probability": sums["expected"] / sums["weight"],
        "rate": rates,
        "rate_low": low,
        "rate_high": high,
    }
    return pd.DataFrame({**table, "rows": sums["weight"]}).reset_index(drop=True)


def _of_all_classes(model: Model, counts: Totals) -> Ranking:
    groups = counts.each_row
    if not counts.labelled or groups["label"].max() >= len(model.classes):
        return Ranking()
    outcomes, labels, weights = (groups[name].to_numpy() for name in ("outcome", "label", "weight"))
    of_truth, squares = np.zeros(len(groups)), np.zeros(len(groups))
    for position in range(len(model.classes)):
        stated = model.combiner.probabilities(position)[outcomes]
        of_truth += stated * (labels == position)
        squares += (stated - (labels == position)) ** 2
    log_loss, brier = (float(np.average(loss, weights=weights)) for loss in (-np.log(of_truth), squares))
    return Ranking(log_loss=log_loss, brier=brier)


def require_cost(alert_cost: Any) -> None:
    if alert_cost is not None and not (isinstance(alert_cost, Real) and 0 <= float(alert_cost) < math.inf):
        raise InputError(f"alert_cost is what one alert costs, 0 or more, not {alert_cost!r}.")
