import zipfile

import pytest
from chispa import assert_df_equality
from pyspark.ml import Pipeline

from sparkrules.ml import RuleClassifier
from tests.platforms.orders import orders


@pytest.fixture
def mlflow(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    monkeypatch.setenv("DO_NOT_TRACK", "true")
    monkeypatch.setenv("MLFLOW_DFS_TMP", str(tmp_path / "staging"))
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path}/mlflow.db")
    import mlflow

    return mlflow


def test_a_model_logged_to_mlflow_loads_and_predicts_the_same(spark, mlflow, wheel, tmp_path):
    table = orders().drop(columns="day")
    rows = spark.createDataFrame(table)
    fitted = Pipeline(stages=[RuleClassifier(labelCol="late")]).fit(rows)

    scratch = str(tmp_path / "volume")
    with mlflow.start_run():
        logged = mlflow.spark.log_model(
            fitted,
            "rules",
            code_paths=[str(wheel)],
            pip_requirements=["pyspark", f"code/{wheel.name}"],
            dfs_tmpdir=scratch,
        )

    loaded = mlflow.spark.load_model(logged.model_uri, dfs_tmpdir=scratch)
    assert loaded.stages[0].rule_model == fitted.stages[0].rule_model
    assert_df_equality(loaded.transform(rows), fitted.transform(rows), ignore_row_order=True)
    as_function = mlflow.pyfunc.load_model(logged.model_uri)
    assert list(as_function.predict(table.drop(columns="late"))) == list(table["late"])
    assert zipfile.is_zipfile(mlflow.artifacts.download_artifacts(f"{logged.model_uri}/code/{wheel.name}"))
