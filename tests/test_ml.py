"""Also run over Spark Connect, by `make test-platforms`."""

import subprocess
import sys

import pytest
from chispa import assert_column_equality, assert_df_equality
from pyspark.ml import Pipeline, PipelineModel
from pyspark.ml.evaluation import BinaryClassificationEvaluator, MulticlassClassificationEvaluator
from pyspark.ml.feature import StringIndexer, VectorAssembler
from pyspark.ml.tuning import CrossValidator, CrossValidatorModel, ParamGridBuilder

from sparkrules import InputError, Ripper, RuleModel
from sparkrules.ml import RuleClassificationModel, RuleClassifier

OUTPUTS = ["rawPrediction", "probability", "prediction", "rule"]


@pytest.fixture(scope="module")
def orders(spark):
    rows = spark.range(600, numPartitions=2).selectExpr(
        "array('air', 'rail', 'road')[int(id % 3)] AS carrier", "id % 10 AS km", "id % 7 AS kg"
    )
    return rows.selectExpr("*", "IF(carrier = 'road' AND km > 4 OR kg = 6, 'yes', 'no') AS late")


@pytest.fixture(scope="module")
def numbered(orders):
    return orders.selectExpr("carrier", "km", "kg", "int(late = 'yes') AS label")


def written_stage(spark, first, second):
    """x = 0 gives `first` in 3 rows of 4, and x = 1 gives `second` in both of its rows."""
    rows = spark.sql(
        f"SELECT * FROM VALUES (0, {first}), (0, {first}), (0, {first}), (0, {second}), (1, {second}),"
        f" (1, {second}) AS t(x, label)"
    )
    rules = RuleModel.parse(f"IF x > 0 THEN label = {second}\nELSE label = {first}", schema=rows)
    return RuleClassificationModel(rules.recount(rows)), rows


def test_the_stage_learns_the_learners_own_rules_and_keeps_the_labels_type(orders):
    model = RuleClassifier(labelCol="late", algorithm="ripper", maxConditions=2, seed=5).fit(orders)
    assert model.rule_model == Ripper(label="late", max_conditions=2, seed=5).fit(orders)
    assert str(model) == str(model.rule_model)
    scored = model.transform(orders)
    assert scored.columns == [*orders.columns, *OUTPUTS, "probability_yes"]
    assert_column_equality(scored, "late", "prediction")


@pytest.mark.parametrize(
    ("first", "second", "classes", "prediction", "vector"),
    [
        (2, 0, [0, 1, 2], 2.0, [1.5 / 5, 0, 3.5 / 5]),
        (-1, 1, [-1, 1], -1.0, [3.5 / 5, 1.5 / 5]),
        ("'b'", "'a'", ["a", "b"], "b", [1.5 / 5, 3.5 / 5]),
    ],
)
def test_the_vector_has_a_share_per_class_at_the_classes_index(
    spark, first, second, classes, prediction, vector
):
    stage, rows = written_stage(spark, first, second)
    row = stage.transform(rows.where("x = 0")).first()
    assert stage.classes == classes
    assert row.prediction == prediction and type(row.prediction) is type(prediction)
    assert list(row.probability) == pytest.approx(vector)


def test_the_standard_evaluators_give_the_values_worked_by_hand(spark):
    stage, rows = written_stage(spark, 0, 1)
    scored = stage.transform(rows)
    assert MulticlassClassificationEvaluator(metricName="accuracy").evaluate(scored) == pytest.approx(5 / 6)
    # Of nine pairs, six are in order and three are tied.
    assert BinaryClassificationEvaluator().evaluate(scored) == pytest.approx(7.5 / 9)


def test_output_columns_can_be_renamed_or_left_out_and_never_replace_a_column(spark):
    stage, rows = written_stage(spark, 0, 1)
    stage.setParams(rawPredictionCol="", probabilityCol="").setPredictionCol("my.guess").setRuleCol("why")
    rows = rows.withColumnRenamed("label", "the.`prediction`")
    assert stage.transform(rows).columns == [*rows.columns, "my.guess", "why"]
    with pytest.raises(InputError, match="already has a column 'x'"):
        stage.setPredictionCol("X").transform(rows)


def test_the_column_that_was_indexed_as_the_label_is_not_a_feature(orders):
    stages = [StringIndexer(inputCol="late", outputCol="label"), RuleClassifier()]
    fitted = Pipeline(stages=stages).fit(orders)
    assert set(fitted.stages[-1].rule_model.columns) == {"carrier", "km", "kg"}
    assert_column_equality(fitted.transform(orders), "label", "prediction")


def test_a_pipeline_with_a_feature_vector_has_readable_rules_and_survives_saving(orders, tmp_path):
    stages = [
        StringIndexer(inputCols=["late", "carrier"], outputCols=["label", "by"]),
        VectorAssembler(inputCols=["by", "km", "kg"], outputCol="features"),
        RuleClassifier(ruleCol="why"),
    ]
    fitted = Pipeline(stages=stages).fit(orders)
    assert fitted.stages[-1].rule_model.columns == {"by": "string", "km": "double", "kg": "double"}
    fitted.save(str(tmp_path / "pipeline"))
    scored = PipelineModel.load(str(tmp_path / "pipeline")).transform(orders)
    assert_df_equality(scored, fitted.transform(orders), ignore_row_order=True)
    assert_column_equality(scored, "label", "prediction")
    assert scored.schema["label"].metadata["ml_attr"]["vals"] == ["no", "yes"]


def test_cross_validation_chooses_the_budget_that_holds_both_rules(numbered, tmp_path):
    classifier = RuleClassifier(target=1)
    grid = ParamGridBuilder().addGrid(classifier.maxRules, [1, 2]).build()
    evaluator = MulticlassClassificationEvaluator(metricName="accuracy")
    tuner = CrossValidator(
        estimator=classifier, estimatorParamMaps=grid, evaluator=evaluator, numFolds=2, seed=1
    )
    tuned = tuner.fit(numbered)
    assert tuned.avgMetrics[0] < 0.95 < tuned.avgMetrics[1]
    tuned.save(str(tmp_path / "tuned"))
    best = CrossValidatorModel.load(str(tmp_path / "tuned")).bestModel
    assert best.getMaxRules() == len(best.rule_model.rules) == 2


def test_a_tuners_random_column_and_the_weights_are_not_features(numbered):
    rows = numbered.selectExpr("*", "label AS CrossValidator_0a1b_rand", "label + 1 AS w")
    rules = RuleClassifier(weightCol="w").fit(rows).rule_model
    assert (set(rules.columns), rules.weight) == ({"carrier", "km", "kg"}, "w")


def test_an_empty_weight_column_means_no_weights_as_in_spark_ml(numbered):
    assert RuleClassifier(weightCol="", maxRules=1).fit(numbered).rule_model.weight is None


def test_an_estimators_options_survive_saving(numbered, tmp_path):
    start = RuleModel.parse("IF km > 8 THEN label = 1\nELSE label = 0", schema=numbered)
    classifier = RuleClassifier(inputCols=["km", "kg"], classWeight={1: 3}, startFrom=start, weightCol=None)
    classifier.save(str(tmp_path / "estimator"))
    rules = RuleClassifier.load(str(tmp_path / "estimator")).fit(numbered).rule_model
    assert rules == classifier.fit(numbered).rule_model
    assert set(rules.columns) == {"km", "kg"}
    assert start.rules[0].id in [rule.id for rule in rules.rules]


def test_a_saved_stage_is_replaced_only_when_asked(spark, tmp_path):
    (old, _), (new, _), path = written_stage(spark, 0, 1), written_stage(spark, 1, 0), str(tmp_path / "stage")
    old.save(path)
    with pytest.raises(InputError, match="already holds a model"):
        new.save(path)
    new.write().overwrite().save(path)
    assert RuleClassificationModel.load(path).rule_model == RuleModel.load(f"{path}/rules") == new.rule_model


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"maxRule": 1}, "no param 'maxRule'.*maxRules"),
        ({"algorithm": "riper"}, "no algorithm 'riper'.*ripper"),
        ({"labelCol": "lable"}, "no label column 'lable'"),
        ({"featuresCol": "km"}, "'km' must be a Vector"),
        ({"featuresCol": "absent"}, "no feature vector 'absent'"),
    ],
)
def test_a_bad_param_is_named(numbered, params, message):
    with pytest.raises(InputError, match=message):
        RuleClassifier(**params).fit(numbered)


def test_the_rest_of_the_package_does_not_import_spark_ml():
    script = (
        "import pkgutil, sys, sparkrules; sys.modules['pyspark.ml'] = None\n"
        "for module in pkgutil.walk_packages(sparkrules.__path__, 'sparkrules.'):\n"
        "    if module.name.split('.')[1] not in ('ml', '__main__'): __import__(module.name)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_scorecard_stage_adds_points_and_saves(orders, tmp_path):
    stage = RuleClassifier(labelCol="late", algorithm="scorecard", maxSize=3).fit(orders)
    stage.save(str(tmp_path / "card"))
    scored = RuleClassificationModel.load(str(tmp_path / "card")).transform(orders)
    columns = ["prediction", "points", "probability_yes"]
    assert 0 < stage.rule_model.size <= 3
    assert_df_equality(
        scored.select(columns),
        stage.rule_model.transform(orders).select(columns),
        ignore_nullable=True,
        ignore_metadata=True,
    )


def test_codes_and_ops_by_column_survive_a_save(orders, tmp_path):
    options = {"codes": {"km": [9]}, "ops": {"km": [">", "==", "!="]}, "derive": False}
    RuleClassifier(labelCol="late", algorithm="ripper", **options).save(str(tmp_path / "stage"))
    model = RuleClassifier.load(str(tmp_path / "stage")).fit(orders)
    assert model.rule_model == Ripper(label="late", **options).fit(orders)
    assert "km != 9" in str(model)
