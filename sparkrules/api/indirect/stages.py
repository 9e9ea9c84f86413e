"""What the fitted stages of an MLlib pipeline did to the user's columns.

Stages are known by their class names and public attributes, so that `pyspark.ml` is never imported.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

import pyarrow as pa

from sparkrules.core.errors import InputError
from sparkrules.core.types import Value, arrow_type, is_number
from sparkrules.frames import open_frame
from sparkrules.frames.spark.schema import spark_types

if TYPE_CHECKING:
    from pyspark.sql import DataFrame


class Indexed(NamedTuple):
    """A column whose categories a `StringIndexer` numbered."""

    column: str
    values: tuple[Value, ...]
    keeps_invalid: bool
    """Whether one more index stands for null and for unseen values."""


class Feature(NamedTuple):
    """One place in the feature vector."""

    column: str
    indexed: Indexed | None = None
    hot: int | None = None
    """For a one-hot feature, the index at which it is 1."""
    fault: str | None = None
    """Why no rule can be written on it. An error only if the tree uses it."""


def stages_of(model: Any) -> list[Any]:
    """Of a pipeline, also a nested or tuned one; of a list of fitted stages; or the model alone."""
    model = getattr(model, "bestModel", model)
    parts = getattr(model, "stages", model)
    if not isinstance(parts, list | tuple):
        return [model]
    return [stage for part in parts for stage in stages_of(part)]


def param(stage: Any, name: str) -> Any:
    is_known = hasattr(stage, "hasParam") and stage.hasParam(name) and stage.isDefined(name)
    return stage.getOrDefault(name) if is_known else None


def source_of(stages: list[Any], name: str | None) -> str | None:
    """The column that a stage made this one from."""
    for stage in stages:
        for source, made in zip(_columns(stage, "input"), _columns(stage, "output"), strict=False):
            if made == name:
                return source
    return None


class Lineage:
    """Follows a column back through the stages to `df`, the table that they take."""

    def __init__(self, stages: list[Any], df: DataFrame) -> None:
        self._stages, self._df, self._types = stages, df, spark_types(df)
        self._makers = {
            name: (stage, place) for stage in stages for place, name in enumerate(_columns(stage, "output"))
        }

    def indexed(self, name: str) -> Indexed | None:
        stage, place = self._makers.get(name, (None, 0))
        if type(stage).__name__ != "StringIndexerModel":
            return None
        column = _columns(stage, "input")[place]
        if column in self._makers or column not in self._types:
            return None
        # The indexer saw each value as text.
        labels = pa.array(stage.labelsArray[place], pa.string())  # type: ignore[union-attr]
        values = tuple(labels.cast(arrow_type(self._types[column])).to_pylist())
        return Indexed(column, values, param(stage, "handleInvalid") == "keep")

    def features(self, name: str) -> list[Feature]:
        """The places of a vector column, or a plain column as one place."""
        if name not in self._makers:
            return self._given(name)
        stage, place = self._makers[name]
        kind, inputs = type(stage).__name__, _columns(stage, "input")
        if kind == "VectorAssembler":
            return [feature for part in inputs for feature in self.features(part)]
        if indexed := self.indexed(name):
            return [Feature(indexed.column, indexed)]
        if kind == "StringIndexerModel" and inputs[place] not in self._makers:
            open_frame(self._df).require([inputs[place]])
        if kind == "OneHotEncoderModel" and (indexed := self.indexed(inputs[place])):
            return [Feature(indexed.column, indexed, hot) for hot in range(self._width(name))]
        return [Feature(name, fault=f"was made by a {kind}")] * self._width(name)

    def _given(self, name: str) -> list[Feature]:
        open_frame(self._df).require([name])
        described = self._df.schema[name].metadata.get("ml_attr", {})
        if "attrs" in described:
            attributes = {item["idx"]: item for group in described["attrs"].values() for item in group}
            return [
                self._assembled(attributes.get(place, {}), name) for place in range(described["num_attrs"])
            ]
        if "vals" in described:
            return [Feature(name, fault="holds the indices of a StringIndexer that was not given")]
        if is_number(self._types[name]) or self._types[name] == "boolean":
            return [Feature(name)]
        raise InputError(
            f"Nothing says which columns {name!r} was made from. Give the whole fitted pipeline, with its "
            "VectorAssembler, and the table that it takes."
        )

    def _assembled(self, attribute: dict[str, Any], vector: str) -> Feature:
        name = attribute.get("name", vector)
        if name == vector or name not in self._types:
            return Feature(name, fault="was made by a stage that was not given")
        return self.features(name)[0]

    def _width(self, name: str) -> int:
        frame = self._df
        for stage in self._stages:
            if name in frame.columns:
                break
            frame = stage.transform(frame)
        field = frame.schema[name]
        if is_number(field.dataType.simpleString()):
            return 1
        if width := field.metadata.get("ml_attr", {}).get("num_attrs"):
            return int(width)
        raise InputError(f"Rules cannot be traced back through the column {name!r}. Use imitate instead.")


def _columns(stage: Any, side: str) -> list[str]:
    return list(param(stage, f"{side}Cols") or filter(None, [param(stage, f"{side}Col")]))
