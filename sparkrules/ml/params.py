"""The stage's params: Spark ML's usual columns, and every learner option under its camelCase name."""

import re
from collections.abc import Mapping
from dataclasses import fields
from typing import Any, TypeVar

import numpy as np
from pyspark.ml.param import Param
from pyspark.ml.param.shared import (
    HasFeaturesCol,
    HasInputCols,
    HasLabelCol,
    HasPredictionCol,
    HasProbabilityCol,
    HasRawPredictionCol,
    HasWeightCol,
)
from pyspark.ml.util import Identifiable

from sparkrules.api.rule_model import RuleModel
from sparkrules.core.errors import InputError, suggestion
from sparkrules.options import ALGORITHMS

Stage = TypeVar("Stage", bound="RuleParams")

_OPTIONS = {
    re.sub("_(.)", lambda match: match[1].upper(), option.name): option
    for options in ALGORITHMS.values()
    for option in fields(options)
    if option.name not in ("label", "features", "weight")  # These are labelCol, inputCols and weightCol.
}


_DEFAULTS = {"algorithm": "compact", "ruleCol": "rule", "pointsCol": "points"}
_HELP = {
    "algorithm": f"The learner: {', '.join(ALGORITHMS)}. Default: compact.",
    "ruleCol": "The column for the deciding rule's id. Default: rule.",
    "pointsCol": "The column for a scorecard's points. Default: points.",
    **{name: option.metadata["help"] for name, option in _OPTIONS.items()},
}


class _KeptUid(Identifiable):
    def __init__(self) -> None:
        """A model takes its estimator's uid first, so that the estimator's params also address it."""
        if "uid" not in vars(self):
            super().__init__()


class RuleParams(
    HasLabelCol,
    HasFeaturesCol,
    HasInputCols,
    HasWeightCol,
    HasPredictionCol,
    HasProbabilityCol,
    HasRawPredictionCol,
    _KeptUid,
):
    def __init__(self) -> None:
        super().__init__()
        for name, text in _HELP.items():
            setattr(self, name, Param(self, name, text, _storable))
        self.setParams(**_DEFAULTS)

    def setParams(self: Stage, **params: Any) -> Stage:
        known = [param.name for param in self.params]
        for name in params:
            if name not in known:
                raise InputError(f"{type(self).__name__} has no param {name!r}.{suggestion(name, known)}")
        for name, value in params.items():
            if value is None:
                self.clear(self.getParam(name))
            else:
                self.set(self.getParam(name), value)
        return self

    def _given(self, name: str) -> Any:
        return self.getOrDefault(name) if self.isDefined(name) else _DEFAULTS.get(name)

    def _learner_options(self) -> dict[str, Any]:
        """The options that are set, under the learners' names. Undoes `_storable`."""
        given = {option.name: self._given(name) for name, option in _OPTIONS.items()}
        given["label"], given["features"] = self.getLabelCol(), self._given("inputCols")
        given["weight"] = self._given("weightCol") or None  # In Spark ML an empty name means no column.
        if isinstance(given["exclude"], str):
            given["exclude"] = [given["exclude"]]
        for name in ("class_weight", "monotone", "codes", "ops"):
            if isinstance(given[name], list) and all(isinstance(item, list) for item in given[name]):
                given[name] = dict(given[name]) if given[name] or name != "ops" else []
        if isinstance(given["start_from"], str):
            given["start_from"] = RuleModel.parse(given["start_from"])
        return {name: value for name, value in given.items() if value is not None}


def _storable(value: Any) -> Any:
    """Params are saved as JSON, which would turn a mapping's keys into text."""
    if isinstance(value, RuleModel):
        return str(value)
    if isinstance(value, Mapping):
        value = list(value.items())
    if isinstance(value, list | tuple):
        return list(map(_storable, value))
    return value.item() if isinstance(value, np.generic) else value


def _add_accessors(name: str) -> None:
    title = name[0].upper() + name[1:]
    setattr(RuleParams, f"get{title}", lambda stage: stage._given(name))
    setattr(RuleParams, f"set{title}", lambda stage, value: stage.setParams(**{name: value}))


for _declared in RuleParams().params:
    _add_accessors(_declared.name)
