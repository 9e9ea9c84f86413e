"""MLlib's decision tree of depth 10 and 32 bins, with the indexers that it needs."""

from __future__ import annotations

from pyspark.ml import PipelineModel, Transformer
from pyspark.ml.classification import DecisionTreeClassifier
from pyspark.ml.feature import SQLTransformer, StringIndexer, StringIndexerModel, VectorAssembler
from pyspark.sql import DataFrame

from benchmarks.tables import LABEL

_DEPTH = 10
_BINS = 32
_MISSING = -1e9


def fit_tree(frame: DataFrame) -> PipelineModel:
    features, rows = fit_encoding(frame)
    tree = DecisionTreeClassifier(maxDepth=_DEPTH, maxBins=_BINS, seed=0).fit(rows)
    return PipelineModel([*features, tree])


def fit_encoding(frame: DataFrame) -> tuple[list[Transformer], DataFrame]:
    """One pass fits all the indexers. The last bin takes the rarer categories and the missing values."""
    texts = [name for name, kind in frame.dtypes if kind == "string" and name != LABEL]
    numbers = [name for name, kind in frame.dtypes if kind != "string"]
    indexed, filled = [f"{name}_index" for name in texts], [f"{name}_filled" for name in numbers]
    indexer = StringIndexer(inputCols=[*texts, LABEL], outputCols=[*indexed, "label"]).fit(frame)
    *categories, classes = indexer.labelsArray
    commonest = [list(names[: _BINS - 1]) for names in categories]
    fills = ", ".join(f"coalesce({name}, {_MISSING}D) AS {name}_filled" for name in numbers)
    features = [
        StringIndexerModel.from_arrays_of_labels(commonest, texts, indexed, handleInvalid="keep"),
        SQLTransformer(statement=f"SELECT *, {fills} FROM __THIS__"),
        VectorAssembler(inputCols=[*indexed, *filled], outputCol="features"),
    ]
    label = StringIndexerModel.from_labels(list(classes), LABEL, "label")
    return features, PipelineModel([*features, label]).transform(frame)
