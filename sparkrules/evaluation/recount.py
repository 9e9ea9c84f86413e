"""Giving a model the counts of a table. No rule's conditions or class change."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from sparkrules.errors import InputError
from sparkrules.evaluation.tally.totals import Tally, tally
from sparkrules.model.conflicts import Ballot
from sparkrules.model.editing import weighted_by_name
from sparkrules.model.rule_model import RuleModel
from sparkrules.model.rules import ClassCounts
from sparkrules.model.values import rounded
from sparkrules.tables.frames import require_columns


def recount(model: RuleModel, frame: Any, weight: str | None) -> RuleModel:
    require_columns(frame, [model.label], "label column")
    counted = _with_counts(model, tally(model, frame, weight), weight)
    if model.vote_measure is not None:
        counted = weighted_by_name(counted, model.vote_measure)
    if model.conflicts == "first" or np.array_equal(Ballot.of(model).votes, Ballot.of(counted).votes):
        return counted
    # The new counts changed the votes, and with them the rows that each rule decides.
    return _with_counts(counted, tally(counted, frame, weight), weight)


def _with_counts(model: RuleModel, counts: Tally, weight: str | None) -> RuleModel:
    if not counts.labelled:
        raise InputError(f"The label column {model.label!r} has no values to count.")
    *covered, _ = _tuples(counts.covered())
    *decided, default_counts = _tuples(counts.decided())
    rules = [
        replace(rule, covered=alone, decided=first, assumed=None)
        for rule, alone, first in zip(model.rules, covered, decided, strict=True)
    ]
    return replace(
        model,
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
