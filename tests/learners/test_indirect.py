import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from chispa import assert_column_equality
from pyspark.ml import Pipeline
from pyspark.ml.classification import DecisionTreeClassifier, MultilayerPerceptronClassifier
from pyspark.ml.feature import OneHotEncoder, StandardScaler, StringIndexer, VectorAssembler
from pyspark.ml.tuning import CrossValidatorModel
from pyspark.sql import functions as F

from sparkrules import InputError, Ripper, RuleModel, imitate, rules_from_tree

COLOURS = ["red", "green, dark", "blue}", "grey", None]


@pytest.fixture(scope="module")
def orders(spark):
    rng = np.random.default_rng(0)
    rows = []
    for _ in range(600):
        fp_cost, items, gift = float(rng.normal()), int(rng.integers(0, 9)), bool(rng.integers(0, 2))
        colour = COLOURS[rng.integers(0, 5)]
        late = (colour in ("red", None) and fp_cost > 0) or (items > 5 and gift)
        rows.append((fp_cost, items, gift, colour, "late" if late else "on time"))
    schema = "price float, items int, gift boolean, colour string, status string"
    return spark.createDataFrame(rows, schema).coalesce(1)


@pytest.fixture(scope="module")
def indexers(orders):
    return [
        StringIndexer(inputCol="status", outputCol="label").fit(orders),
        StringIndexer(inputCol="colour", outputCol="colour_index", handleInvalid="keep").fit(orders),
    ]


def assembler(*columns):
    return VectorAssembler(inputCols=list(columns), outputCol="features")


def assert_agrees(rules, pipeline, df, labels):
    scored = rules.transform(pipeline.transform(df), prefix="rule_")
    named = scored.withColumn("named", F.array(*map(F.lit, labels))[F.col("prediction").cast("int")])
    assert_column_equality(named, "rule_prediction", "named")


@pytest.mark.parametrize("one_hot", [False, True])
def test_a_trees_rules_predict_as_it_does_under_the_original_names(spark, orders, indexers, one_hot):
    encoders = [OneHotEncoder(inputCol="colour_index", outputCol="colour_hot")] if one_hot else []
    features = assembler("colour_hot" if one_hot else "colour_index", "price", "items", "gift")
    pipeline = Pipeline(stages=[*indexers, *encoders, features, DecisionTreeClassifier()]).fit(orders)
    rules = rules_from_tree(pipeline, orders)

    assert (rules.label, rules.classes) == ("status", ("late", "on time"))
    assert set(rules.columns) == {"price", "items", "gift", "colour"}
    listed = {
        v for rule in rules.rules for test in rule.conditions if test.column == "colour" for v in test.values
    }
    assert set() < listed <= set(COLOURS)
    assert sum(sum(rule.covered) for rule in rules.rules) == sum(rules.table_counts) == 600
    assert RuleModel.parse(str(rules)) == rules
    unseen = orders.withColumn("colour", F.lit("pink"))
    assert_agrees(rules, pipeline, orders.union(unseen), indexers[0].labels)


def test_a_tree_alone_takes_its_names_from_the_assembled_table(orders):
    df = assembler("price", "items").transform(orders.withColumn("many", (F.col("items") > 5).cast("int")))
    rules = rules_from_tree(DecisionTreeClassifier(labelCol="many").fit(df), df)
    assert [(str(rule.conditions[0]), rule.label) for rule in rules.rules] == [
        ("items <= 5", 0),
        ("items > 5", 1),
    ]


def test_a_feature_that_cannot_be_traced_back_is_named(orders, indexers):
    scaler = StandardScaler(inputCol="features", outputCol="scaled")
    tree = DecisionTreeClassifier(featuresCol="scaled", maxDepth=1)
    pipeline = Pipeline(stages=[indexers[0], assembler("price", "items"), scaler, tree]).fit(orders)
    with pytest.raises(InputError, match=r"'scaled', which was made by a StandardScalerModel.*imitate"):
        rules_from_tree(pipeline, orders)
    with pytest.raises(InputError, match="one fitted DecisionTreeClassifier"):
        rules_from_tree(tree, orders)


def test_a_tree_of_numbered_classes_keeps_the_labels_type(orders):
    df = assembler("items").transform(orders.withColumn("label", (F.col("items") > 5).cast("double")))
    tree = DecisionTreeClassifier().fit(df)
    scored = rules_from_tree(tree, df).transform(df)
    assert_column_equality(scored, "prediction", "label")


def test_a_tree_that_predicts_no_class_or_not_its_leaves_classes_is_refused(orders):
    df = orders.withColumn("status", F.when(F.col("items") > 2, F.col("status")))
    indexer = StringIndexer(inputCol="status", outputCol="label", handleInvalid="keep")
    pipeline = Pipeline(stages=[indexer, assembler("items"), DecisionTreeClassifier(maxDepth=1)]).fit(df)
    with pytest.raises(InputError, match="predicts the index that stands for a missing 'status'"):
        rules_from_tree(pipeline, df)
    rules, _ = imitate(pipeline, df, label="status", learner=Ripper, progress=False)
    assert rules.classes == ("on time",)
    pipeline.stages[-1].setThresholds([0.9, 0.05, 0.05])
    with pytest.raises(InputError, match="has thresholds"):
        rules_from_tree(pipeline, df)


@pytest.mark.parametrize("wrap", [lambda model: model, CrossValidatorModel], ids=["pipeline", "tuned"])
def test_imitation_names_the_classes_and_hides_the_true_label_whatever_indexed_it(orders, wrap):
    df = orders.withColumn("status", F.when(F.col("items") > 5, "late").otherwise("on time")).drop("colour")
    df = df.withColumn("gift", F.col("gift").cast("string"))
    indexer = StringIndexer(inputCols=["gift", "status"], outputCols=["gift_index", "label"])
    pipeline = Pipeline(stages=[indexer, assembler("items", "gift_index"), DecisionTreeClassifier()]).fit(df)
    rules, _ = imitate(wrap(pipeline), df, label="guess", learner=Ripper, progress=False)
    assert [(str(rule.conditions[0]), rule.label) for rule in rules.rules] == [("items > 5", "late")]
    assert set(rules.training.columns) == {"price", "items", "gift"}


def test_rules_imitate_a_neural_network_and_report_their_agreement(orders, indexers):
    network = MultilayerPerceptronClassifier(layers=[3, 6, 2], maxIter=25, seed=1)
    pipeline = Pipeline(stages=[indexers[0], assembler("price", "items", "gift"), network]).fit(orders)
    test = orders.withColumn("price", -F.col("price"))
    rules, agreement = imitate(pipeline, orders.drop("status"), label="status", test=test, progress=False)

    both = (
        rules.transform(pipeline.transform(test), prefix="rule_")
        .select("prediction", "rule_prediction")
        .collect()
    )
    assert agreement == pytest.approx(np.mean([indexers[0].labels[int(row[0])] == row[1] for row in both]))
    assert agreement > 0.9
    assert rules.rules
    assert set(rules.columns) <= {"price", "items", "gift", "colour"}
    assert f"{agreement:.2%} of the test rows" in rules.training.notes[-1]


class Threshold:
    def predict(self, rows):
        assert "y" not in rows
        return np.where(rows.x > 70, "high", "low")


@pytest.mark.parametrize(
    "model",
    [
        Threshold(),
        lambda df: df.assign(prediction=np.where(df.x > 70, "high", "low")),
        lambda df: df.assign(prediction=np.where(df.x > 70, "high", "low")).iloc[::-1].reset_index(drop=True),
        RuleModel.parse("IF x > 70 THEN y = 'high'\nELSE y = 'low'"),
    ],
    ids=["predict", "function", "function that reorders", "rules"],
)
def test_imitation_on_pandas_follows_the_predictions_not_the_labels(model):
    df = pd.DataFrame({"x": range(100), "y": "low"})
    rules, agreement = imitate(model, df, label="y", learner=Ripper, progress=False)
    assert [(str(rule.conditions[0]), rule.label) for rule in rules.rules] == [("x > 70", "high")]
    assert agreement == 1


def test_predictions_already_in_the_table_are_no_feature():
    df = pd.DataFrame({"score": ["low"] * 71 + ["high"] * 29, "x": range(100)})
    rules, _ = imitate(lambda df: df, df, label="y", prediction="score", learner=Ripper, progress=False)
    assert list(rules.training.columns) == ["x"]


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (SimpleNamespace(predict=len, feature_names_in_=["width"]), "no feature column 'width'"),
        (SimpleNamespace(predict=lambda rows: np.ones((len(rows), 3))), "one class for each row"),
    ],
)
def test_a_model_that_does_not_fit_the_table_is_refused(model, message):
    with pytest.raises(InputError, match=message):
        imitate(model, pd.DataFrame({"x": range(5)}), label="y")


def test_a_thing_that_cannot_predict_is_refused(orders):
    for df in (orders, pd.DataFrame({"x": [1]})):
        with pytest.raises(InputError, match="A str cannot"):
            imitate("model", df, label="status")


def test_the_indirect_methods_do_not_import_pyspark():
    check = "import sys; from sparkrules import imitate, rules_from_tree; sys.exit('pyspark' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check], check=False).returncode == 0
