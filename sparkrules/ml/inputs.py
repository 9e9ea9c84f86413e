"""What a pipeline's earlier stages mean for the columns that rules may test."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from pyspark.ml.functions import vector_to_array
from pyspark.ml.linalg import VectorUDT
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import BooleanType, NumericType, StringType

from sparkrules.core.errors import InputError
from sparkrules.frames import open_frame
from sparkrules.frames.spark.schema import spark_column

_FOLD_COLUMN = re.compile(r"(CrossValidator|TrainValidationSplit)_[0-9a-f]+_rand")


class Slot(NamedTuple):
    """One position of a feature vector."""

    name: str
    categories: list[str] | None
    """The values behind a StringIndexer's numbers."""


def is_vector(frame: DataFrame, name: str) -> bool:
    return name in frame.columns and isinstance(frame.schema[name].dataType, VectorUDT)


def indexed_values(frame: DataFrame, name: str) -> list[str]:
    """The values behind the column's numbers, if a StringIndexer made it."""
    return _attributes(frame, name).get("vals", [])


def _attributes(frame: DataFrame, name: str) -> dict[str, Any]:
    return frame.schema[name].metadata.get("ml_attr", {})


def vector_slots(frame: DataFrame, name: str) -> list[Slot]:
    """Named as the assembled columns were, where the pipeline has kept their names."""
    _require_vector(frame, name)
    described = _attributes(frame, name)
    size = described.get("num_attrs") or frame.select(F.max(F.size(_array(name)))).collect()[0][0] or 0
    known = {slot["idx"]: slot for group in described.get("attrs", {}).values() for slot in group}
    slots = [known.get(at, {}) for at in range(size)]
    return [Slot(slot.get("name", f"{name}_{at}"), slot.get("vals")) for at, slot in enumerate(slots)]


def with_slots(frame: DataFrame, name: str, slots: Sequence[Slot], kept: Sequence[str | None]) -> DataFrame:
    """The `kept` columns, then a column for each slot of the vector that does not share a name with one."""
    names = list(dict.fromkeys(filter(None, kept)))
    open_frame(frame).require(names)
    _require_vector(frame, name)
    wrong_size = F.raise_error(f"The vectors in {name!r} must all have {len(slots)} values.")
    values = F.when(F.size(_array(name)) != len(slots), wrong_size).otherwise(_array(name))
    columns = {
        slot.name: values[at] if slot.categories is None else _decoded(values[at], slot.categories)
        for at, slot in enumerate(slots)
        if slot.name not in names
    }
    return frame.select(*map(spark_column, names), *(column.alias(slot) for slot, column in columns.items()))


def pipeline_leftovers(frame: DataFrame, label: str) -> list[str]:
    """Columns that are no features: a tuner's random split, and the column that was indexed as the label."""
    leftovers = [name for name in frame.columns if _FOLD_COLUMN.fullmatch(name)]
    classes = indexed_values(frame, label)
    indexable = [
        field.name
        for field in frame.schema
        if field.name != label and isinstance(field.dataType, StringType | NumericType | BooleanType)
    ]
    if not classes or not indexable:
        return leftovers
    # StringIndexer does not record its input column, so it is known by its values.
    original = _decoded(spark_column(label), classes)
    matches = [F.bool_and(spark_column(name).cast("string").eqNullSafe(original)) for name in indexable]
    (same,) = frame.where(original != "__unknown").select(*matches).collect()
    return leftovers + [name for name, is_same in zip(indexable, same, strict=True) if is_same]


def _require_vector(frame: DataFrame, name: str) -> None:
    open_frame(frame).require([name], "feature vector")
    if not is_vector(frame, name):
        raise InputError(f"The featuresCol {name!r} must be a Vector. Plain columns go in inputCols.")


def _array(name: str) -> Column:
    return vector_to_array(spark_column(name))


def _decoded(index: Column, categories: Sequence[str]) -> Column:
    return F.get(F.array(*map(F.lit, categories)), F.when(~F.isnan(index), index.cast("int")))
