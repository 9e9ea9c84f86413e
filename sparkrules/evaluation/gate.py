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


_NAMES = {"auc": "AUC", "ks": "KS statistic", "brier": "Brier score"}


def failures(result: Evaluation, limits: dict[str, Any], target: Any, max_decayed: Any) -> list[str]:
    """`limits` is by argument, such as `min_auc`, with None for one that is not asked for."""
    position, reasons = None if target is None else _position(result, target), []
    for argument, limit in ((argument, limit) for argument, limit in limits.items() if limit is not None):
        side, _, name = argument.partition("_")
        if name == "log_loss":
            if not (isinstance(limit, Real) and float(limit) >= 0):
                raise InputError(f"{argument} is a number, 0 or more, not {limit!r}.")
        else:
            require_share(argument, limit)
        subject = f"The {_NAMES.get(name, name.replace('_', ' '))}"
        if result.accuracy is None:
            reasons.append(f"{subject} cannot be checked: the rows have no label {result.model.label!r}.")
        elif name in ("precision", "recall"):
            reasons += _class_failures(result, name, limit, position)
        elif (value := getattr(result, name)) is None:
            needs = "counted rules, a positive class, and rows with and without it"
            reasons.append(f"{subject} cannot be checked: it needs {needs}.")
        elif side == "min" and value < limit:
            reasons.append(_under(subject, value, limit))
        elif side == "max" and value > limit:
            reasons.append(f"{subject} is {value:.6g}, over the maximum of {limit}.")
    return reasons if max_decayed is None else reasons + _decay_failures(result, max_decayed)


def require_share(name: str, share: Any) -> None:
    if share is not None and not (isinstance(share, Real) and 0 <= float(share) <= 1):
        raise InputError(f"{name} is a share between 0 and 1, not {share!r}.")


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
