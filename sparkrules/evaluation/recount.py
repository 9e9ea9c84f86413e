"""Giving a model the counts of a table. No rule's conditions or class change."""

from dataclasses import replace
from typing import Any

import numpy as np

from sparkrules.core.errors import InputError
from sparkrules.core.rules import ClassCounts
from sparkrules.core.values import rounded
from sparkrules.evaluation.totals import Totals, count_totals
from sparkrules.frames import open_frame
from sparkrules.models.editing import weighted_by_name
from sparkrules.models.model import AnyModel


def recount(model: AnyModel, frame: Any, weight: str | None) -> AnyModel:
    open_frame(frame).require([model.label], "label column")
    counted = _with_counts(model, count_totals(model, frame, weight), weight)
    if model.vote_measure is not None:
        counted = weighted_by_name(counted, model.vote_measure)
    if np.array_equal(model.combiner.votes, counted.combiner.votes):
        return counted
    # The new counts changed the votes, and with them the rows that each rule decides.
    return _with_counts(counted, count_totals(counted, frame, weight), weight)


def _with_counts(model: AnyModel, counts: Totals, weight: str | None) -> AnyModel:
    if not counts.labelled:
        raise InputError(f"The label column {model.label!r} has no values to count.")
    *covered, _ = _tuples(counts.covered())
    *decided, default_counts = _tuples(counts.decided())
    rules = [
        replace(rule, covered=alone, decided=first, assumed=None)
        for rule, alone, first in zip(model.rules, covered, decided, strict=True)
    ]
    # Counts of other rows than those searched on flatter no rule. Edited rules may be on either.
    totals = counts.decided().sum(axis=0)
    before = model.table_counts or totals
    is_searched = len(before) == len(totals) and np.allclose(before, totals, rtol=1e-9, atol=0)
    return replace(
        model,
        search_cost=model.search_cost if is_searched else 0,
        classes=counts.classes,
        rules=tuple(rules),
        default_counts=default_counts,
        default_assumed=None,
        table_counts=None,
        weight=weight,
        counted_rows=int(counts.each_row["rows"].sum()),
    )


def _tuples(counts: np.ndarray) -> list[ClassCounts]:
    return [tuple(map(rounded, row)) for row in counts.tolist()]
