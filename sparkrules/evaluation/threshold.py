"""Choosing which scores are flagged, on rows of the user's choice."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any

import numpy as np

from sparkrules.core.errors import InputError
from sparkrules.core.spelling import percent, value_text
from sparkrules.core.values import SHARE_TOLERANCE
from sparkrules.evaluation.gate import require_share
from sparkrules.evaluation.ranking import rank, require_cost
from sparkrules.evaluation.totals import count_totals
from sparkrules.models.model import AnyModel, Model, Training

_NOTE = "The cut"


def with_threshold(
    model: AnyModel,
    df: Any,
    cap: float | None,
    floor: float | None,
    value: str | None,
    alert_cost: float | None,
    weight: str | None,
) -> AnyModel:
    """Of the cuts within the limits, the lowest, or with a cost the one that saves most."""
    if (cap, floor, alert_cost) == (None, None, None) or (value is not None and alert_cost is None):
        raise InputError(
            "Say where to cut: by max_alert_rate, by min_precision, or by value with alert_cost."
        )
    for name, limit in (("max_alert_rate", cap), ("min_precision", floor)):
        require_share(name, limit)
    require_cost(alert_cost)
    positive, counts = model.classes[model.positive_position], count_totals(model, df, weight, value)
    if np.isnan(model.combiner.probabilities(0)).any():
        raise InputError("Some rules have no counts, and so no probability. Call recount(df) first.")
    if not counts.labelled and (floor, alert_cost) != (None, None):
        raise InputError(f"That cut needs labels, and the rows have no {model.label!r}.")
    cuts = curve = rank(model, counts, alert_cost).curve
    if floor is not None and (cuts := cuts[cuts["precision"] >= floor - SHARE_TOLERANCE]).empty:
        raise InputError(
            f"No cut reaches min_precision={floor}. The best has {percent(curve['precision'].max())}."
        )
    if cap is not None:
        cuts = cuts[cuts["alert_rate"] <= cap + SHARE_TOLERANCE]
    if alert_cost is not None:
        cuts = cuts[(cuts["net_saving"] > 0) & (cuts["net_saving"] == cuts["net_saving"].max())].head(1)
    rows = f"the {counts.each_row['rows'].sum():,} rows that it was set on"
    if cuts.empty:
        threshold = 1.0
        note = f"{_NOTE} flags nothing. Even the top score has {percent(curve['alert_rate'][0])} of {rows}"
        note += "." if alert_cost is None else ", and no cut within the limits saves anything."
    else:
        threshold = _shortest_down_to(model, float(cuts["threshold"].iloc[-1]))
        share = percent(cuts["alert_rate"].iloc[-1])
        note = f"{_NOTE} flags {value_text(positive)} from a probability of {threshold}: {share} of {rows}."
    training = model.training or Training("written")
    notes = (*(old for old in training.notes if not old.startswith(_NOTE)), note)
    return replace(model.combiner.cut(model, threshold), training=replace(training, notes=notes))


def _shortest_down_to(model: Model, lowest_flagged: float) -> float:
    """The fewest digits that flag the same scores."""
    scores = model.combiner.probabilities(model.positive_position)
    highest_left = scores[scores < lowest_flagged].max(initial=-1)
    shorter = (math.floor(lowest_flagged * 10**digits) / 10**digits for digits in range(2, 16))
    return next((cut for cut in shorter if highest_left < cut <= lowest_flagged), lowest_flagged)
