"""The Estimator and its Model. They only translate between Spark ML's conventions and a RuleModel."""

from __future__ import annotations

import math
from typing import Any

from pyspark.ml import Estimator, Model
from pyspark.ml.functions import array_to_vector
from pyspark.ml.util import (
    DefaultParamsReadable,
    DefaultParamsReader,
    DefaultParamsWriter,
    MLReadable,
    MLReader,
    MLWritable,
)
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

import sparkrules
from sparkrules.api.rule_model import RuleModel
from sparkrules.core.errors import InputError, suggestion
from sparkrules.core.types import Value, is_number
from sparkrules.core.values import plain_text
from sparkrules.frames import open_frame
from sparkrules.frames.spark.schema import spark_column
from sparkrules.ml.inputs import Slot, indexed_values, is_vector, pipeline_leftovers, vector_slots, with_slots
from sparkrules.ml.params import RuleParams
from sparkrules.options import LEARNERS
from sparkrules.scoring import require_free

_MAX_CLASS_INDEX = 1000


class RuleClassifier(Estimator["RuleClassificationModel"], RuleParams, DefaultParamsReadable, MLWritable):
    """Learns rules from `inputCols`, else from the vector `featuresCol`, else from all other columns."""

    def __init__(self, **params: Any) -> None:
        super().__init__()
        self.setParams(**params)

    def write(self) -> _Writer:
        return _Writer(self)

    def _fit(self, dataset: DataFrame) -> RuleClassificationModel:
        learner, label, vector = self._learner(), self.getLabelCol(), self.getFeaturesCol()
        open_frame(dataset).require([label], "label column")
        rows, slots, options = dataset, [], self._learner_options()
        if "features" not in options:
            if self.isSet("featuresCol") or is_vector(dataset, vector):
                slots = vector_slots(dataset, vector)
                rows = with_slots(
                    dataset, vector, slots, [label, options.get("weight"), options.get("group")]
                )
            else:
                options["exclude"] = [*options.get("exclude", ()), *pipeline_leftovers(dataset, label)]
        rules, classes = learner(**options).fit(rows), len(indexed_values(dataset, label))
        given = {param.name: self.getOrDefault(param) for param in self.params if self.isSet(param)}
        return RuleClassificationModel(rules, slots, classes, self.uid).setParams(**given)

    def _learner(self) -> Any:
        algorithm = self._given("algorithm")
        if algorithm not in LEARNERS:
            raise InputError(f"There is no algorithm {algorithm!r}.{suggestion(algorithm, LEARNERS)}")
        return getattr(sparkrules, LEARNERS[algorithm])


class RuleClassificationModel(Model, RuleParams, MLReadable, MLWritable):
    def __init__(
        self, rule_model: RuleModel, slots: list[Slot] | None = None, class_count: int = 0, uid: str = ""
    ) -> None:
        """Also makes a stage of rules that were loaded or written by hand."""
        if uid:
            self.uid = uid
        super().__init__()
        self.rule_model = rule_model
        self._slots, self._class_count = slots or [], class_count

    @property
    def classes(self) -> list[Value]:
        """The class at each position of the probability vector. Evaluators expect class i at position i."""
        classes: list[Any] = list(self.rule_model.classes)
        if self._is_numeric and all(0 <= label < _MAX_CLASS_INDEX and label % 1 == 0 for label in classes):
            return list(range(max(2, self._class_count, int(max(classes)) + 1)))
        return classes

    def __str__(self) -> str:
        return str(self.rule_model)

    def _repr_html_(self) -> str:
        return self.rule_model._repr_html_()

    def write(self) -> _Writer:
        return _ModelWriter(self)

    @classmethod
    def read(cls) -> _ModelReader:
        return _ModelReader()

    @property
    def _is_numeric(self) -> bool:
        return is_number(self.rule_model.label_type)

    def _transform(self, dataset: DataFrame) -> DataFrame:
        # The caller's columns ride along in a struct, since a vector's slots take their names.
        packed = f"{self.uid}_row"
        rows = dataset.withColumn(packed, F.struct("*"))
        if self._slots:
            rows = with_slots(rows, self.getFeaturesCol(), self._slots, [packed])
        scored = self.rule_model.transform(rows, prefix=self.uid, all_classes=True)
        added = scored.columns[len(rows.columns) :]
        outputs = self._outputs({name.removeprefix(self.uid): spark_column(name) for name in added})
        require_free(outputs, open_frame(dataset))
        return scored.select(f"{packed}.*", *(column.alias(name) for name, column in outputs.items()))

    def _outputs(self, added: dict[str, Column]) -> dict[str, Column]:
        classes, prediction = self.rule_model.classes, added["prediction"]
        by_class = dict(zip(classes, list(added.values())[-len(classes) :], strict=True))
        # A vector cannot hold the null of a rule that has no counts.
        entries = (F.coalesce(by_class.get(label, F.lit(0.0)), F.lit(math.nan)) for label in self.classes)
        vector, positive = array_to_vector(F.array(*entries)), self.rule_model.positive
        outputs = {
            self.getRawPredictionCol(): vector,
            self.getProbabilityCol(): vector,
            self.getPredictionCol(): prediction.cast("double") if self._is_numeric else prediction,
            self._given("ruleCol"): added["rule"],
            self._given("pointsCol") if "points" in added else "": added.get("points", prediction),
        }
        if positive is not None and self.getProbabilityCol():
            outputs[f"{self.getProbabilityCol()}_{plain_text(positive)}"] = by_class[positive]
        return {name: column for name, column in outputs.items() if name}


class _Writer(DefaultParamsWriter):
    def save(self, path: str) -> None:
        """To overwrite, empties the folder as Spark ML does, but with no JVM call, which Connect refuses."""
        if self.shouldOverwrite:
            no_rows = self.sparkSession.range(0).selectExpr("'' AS value", "id")
            writer = no_rows.write.mode("overwrite").option("partitionOverwriteMode", "static")
            writer.partitionBy("id").text(path)  # With no partition to write, no file is left.
        self.saveImpl(path)


class _ModelWriter(_Writer):
    instance: RuleClassificationModel

    def saveImpl(self, path: str) -> None:
        model = self.instance
        model.rule_model.save(f"{path}/rules", spark=self.sparkSession)
        extras = {"slots": model._slots, "classCount": model._class_count}
        self.saveMetadata(model, path, _context(self), extras)


class _ModelReader(MLReader[RuleClassificationModel]):
    def load(self, path: str) -> RuleClassificationModel:
        metadata = DefaultParamsReader.loadMetadata(path, _context(self))
        rules = RuleModel.load(f"{path}/rules", self.sparkSession)
        slots = [Slot(*slot) for slot in metadata["slots"]]
        model = RuleClassificationModel(rules, slots, metadata["classCount"], metadata["uid"])
        DefaultParamsReader.getAndSetParams(model, metadata)
        return model


def _context(storage: _Writer | _ModelReader) -> Any:
    """Spark 3.5 keeps a stage's metadata through the SparkContext, and Spark 4 through the session."""
    return storage.sc if storage.sparkSession.version.startswith("3.") else storage.sparkSession
