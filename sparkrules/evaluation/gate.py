"""Thresholds that a model must meet, for a scheduler to act on. One that cannot be checked fails."""

from __future__ import annotations

import math
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any

from sparkrules.core.errors import InputError, suggestion
from sparkrules.core.spelling import value_text
from sparkrules.core.values import plain_text
from sparkrules.evaluation.decay import why_not_comparable
from sparkrules.evaluation.printing import first_few

if TYPE_CHECKING:
    from sparkrules.evaluation.evaluation import Evaluation


def failures(result: Evaluation, floors: dict[str, Any], target: Any, max_decayed: Any) -> list[str]:
    """`floors` holds the least accuracy, precision and recall, each None if not asked for."""
    floors = {name: floor for name, floor in floors.items() if floor is not None}
    for name, floor in floors.items():
        if not isinstance(floor, Real) or not 0 <= float(floor) <= 1:
            raise InputError(f"min_{name} is a share between 0 and 1, not {floor!r}.")
    position = None if target is None else _position(result, target)
    reasons = []
    for name, floor in floors.items():
        if result.accuracy is None:
            reasons.append(f"The {name} cannot be checked: the rows have no label {result.model.label!r}.")
        elif name != "accuracy":
            reasons += _class_failures(result, name, floor, position)
        elif result.accuracy < floor:
            reasons.append(_under("The accuracy", result.accuracy, floor))
    return reasons if max_decayed is None else reasons + _decay_failures(result, max_decayed)


def _under(subject: str, value: float, floor: float) -> str:
    """With enough digits that the value does not round up to the floor."""
    digits = next((places for places in range(4, 17) if round(value, places) < floor), 17)
    return f"{subject} is {value:.{digits}f}, under the minimum of {floor}."


def _position(result: Evaluation, target: Any) -> int:
    """A command line gives every class as text."""
    names = [plain_text(label) for label in result.labels]
    for position, label in enumerate(result.labels):
        if target == label or str(target) in (names[position], str(label)):
            return position
    raise InputError(f"The target {target!r} is not one of the classes.{suggestion(target, names)}")


def _class_failures(result: Evaluation, name: str, floor: float, target: int | None) -> list[str]:
    reasons = []
    for position in range(len(result.labels)) if target is None else [target]:
        subject = f"The {name} of {value_text(result.labels[position])}"
        value = result.classes[name][position]
        if value < floor:
            reasons.append(_under(subject, value, floor))
        elif math.isnan(value) and (target is not None or result.classes["actual"][position]):
            cause = "it is never predicted" if name == "precision" else "no row has it"
            reasons.append(f"{subject} cannot be checked: {cause}.")
    return reasons


def _decay_failures(result: Evaluation, most: Any) -> list[str]:
    if not isinstance(most, Integral) or int(most) < 0:
        raise InputError(f"max_decayed is a number of rules, 0 or more, not {most!r}.")
    if cause := why_not_comparable(result.model, result.weight):
        return [f"Decay cannot be checked: {cause}."]
    if len(result.decayed) <= int(most):
        return []
    ids = first_few(result.decayed)
    return [f"Rules decayed or stopped firing: {len(result.decayed)} ({ids}), over the maximum of {most}."]
