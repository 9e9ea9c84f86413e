"""Narrowing a user's DataFrame by written rules, exactly as scoring would apply them."""

from __future__ import annotations

import uuid
from typing import Any

from sparkrules.model.rule_model import RuleModel
from sparkrules.model.rules import DEFAULT_ID
from sparkrules.tables.frames import is_spark


def narrowed(frame: Any, model: RuleModel, *, covered: bool) -> Any:
    """The rows that some rule covers, or those that none does."""
    prefix = f"_{uuid.uuid4().hex}_"
    scored = model.transform(frame, prefix=prefix)
    is_kept = (scored[f"{prefix}rule"] != DEFAULT_ID) == covered
    if is_spark(frame):
        return scored.where(is_kept).drop(*scored.columns[len(frame.columns) :])
    return frame[is_kept.to_numpy()]
