"""What Databricks users run, over a real Connect server."""

import ast
import json
import sys
from importlib.metadata import distribution
from types import SimpleNamespace

import pytest
from pyspark.errors import PythonException

from sparkrules import CompactRules, InputError, Ripper, RuleModel
from tests.platforms.environments import CHECKOUT
from tests.platforms.local_spark import WORKER_MEMORY_BYTES
from tests.platforms.orders import assert_all_right, orders

ROWS = len(orders())


@pytest.fixture(scope="module")
def table(spark):
    spark.createDataFrame(orders()).write.saveAsTable("orders")
    return spark.table("orders")


def assert_the_whole_job_works(table, folder, **options):
    model = CompactRules(label="late", **options).fit(table)
    assert model == CompactRules(label="late").fit(orders())
    model.save(folder / "model")
    loaded = RuleModel.load(folder / "model")
    assert loaded == model
    assert_all_right(loaded.transform(table).toPandas(), ROWS)
    assert loaded.evaluate(table).accuracy == 1


def test_the_whole_job_works_over_connect(table, tmp_path):
    assert_the_whole_job_works(table, tmp_path, collect_limit_mb=0)


def test_the_whole_job_works_on_serverless(serverless, table, tmp_path):
    assert_the_whole_job_works(table, tmp_path, collect_limit_mb=0)


def test_on_serverless_binned_rows_go_to_the_scratch_folder_and_are_removed(serverless, table, tmp_path):
    options = {"label": "late", "max_rules": 1, "optimizations": 0}
    model = Ripper(**options, collect_limit_mb=0, scratch_dir=str(tmp_path / "scratch")).fit(table)
    assert model == Ripper(**options).fit(orders())
    assert list((tmp_path / "scratch").iterdir()) == []


def test_a_worker_cannot_take_more_than_its_memory(spark):
    def take_too_much(batches, size=WORKER_MEMORY_BYTES):
        bytearray(size)
        yield from batches

    with pytest.raises(PythonException, match="MemoryError"):
        spark.range(1, numPartitions=1).mapInArrow(take_too_much, "id long").collect()


def test_a_partition_larger_than_a_workers_memory_is_learned_from(serverless, tmp_path):
    rows, padding = 1_200_000, "repeat('x', 1000)"
    notes = f"concat({padding}, pmod(hash(id), 3)) AS note"
    table = serverless.range(rows, numPartitions=1).selectExpr(
        "id % 10 AS digit", notes, "id % 10 > 6 AS high"
    )
    model = CompactRules(label="high", collect_limit_mb=0, scratch_dir=str(tmp_path)).fit(table)
    assert list(model.columns) == ["digit"]
    assert model.evaluate(table).accuracy == 1


def run_notebook(spark, **answers):
    """Runs the cells as Databricks does, and returns what they show."""
    source = (CHECKOUT / "jobs/databricks_notebook.py").read_text()
    assert source.startswith("# Databricks notebook source\n")
    values, shown = {}, []

    def declare(name, default, *_):
        values[name] = answers.get(name, default)

    widgets = SimpleNamespace(text=declare, dropdown=declare, get=values.__getitem__)
    names = {"spark": spark, "dbutils": SimpleNamespace(widgets=widgets), "display": shown.append}
    for cell in source.split("# COMMAND ----------"):
        statements = ast.parse(cell).body
        last = statements.pop() if statements and isinstance(statements[-1], ast.Expr) else None
        exec(compile(ast.Module(statements, []), "cell", "exec"), names)
        if last and (value := eval(ast.unparse(last), names)) is not None:
            shown.append(value)
    return shown


def test_the_notebook_goes_from_a_table_to_rules_to_a_scored_table(serverless, table, tmp_path):
    widgets = {"table": "orders", "label": "late", "exclude": "day, ", "model_path": str(tmp_path)}
    model, evaluation, scored = run_notebook(serverless, **widgets, scored_table="scored")

    assert 0.7 * ROWS < model.training.rows < 0.9 * ROWS
    assert RuleModel.load(tmp_path) == model
    assert evaluation.accuracy == 1
    for shown in (model, evaluation):
        assert "<table" in shown._repr_html_() and model.rules[0].id in shown._repr_html_()
    assert_all_right(scored.toPandas(), ROWS)
    assert serverless.table("scored").count() == ROWS


@pytest.mark.parametrize(
    ("widgets", "message"),
    [
        ({}, "Fill in the widget 'scored_table'"),
        ({"scored_table": "default.ORDERS", "overwrite": "yes"}, "is the input"),
        ({"scored_table": "taken"}, "already exists"),
    ],
)
def test_the_notebook_refuses_before_it_learns(serverless, table, tmp_path, widgets, message):
    table.limit(0).write.mode("ignore").saveAsTable("taken")
    with pytest.raises(InputError, match=message):
        run_notebook(serverless, table="orders", label="late", model_path=str(tmp_path), **widgets)
    assert not list(tmp_path.iterdir())


def test_the_commands_run_as_wheel_tasks_and_leave_the_session_running(
    serverless, table, tmp_path, monkeypatch
):
    def wheel_task(*parameters):
        monkeypatch.setattr(sys, "argv", ["sparkrules-learn", *parameters])
        distribution("sparkrules_learn").entry_points["sparkrules"].load()()

    candidate, live, result = tmp_path / "candidate", tmp_path / "live", tmp_path / "result.json"
    orders().to_csv(tmp_path / "orders.csv", index=False)
    wheel_task("train", "--table=orders", "--label=late", f"--model={candidate}")
    wheel_task("evaluate", str(tmp_path / "orders.csv"), f"--model={candidate}", f"--json={result}")
    wheel_task("publish", f"--model={candidate}", f"--to={live}")
    wheel_task("predict", "--table=orders", f"--model={live}", "--output-table=from_task")
    wheel_task("predict", "--table=orders", f"--model={live}", f"--output={tmp_path}/scores")

    assert json.loads(result.read_text())["accuracy"] == 1
    assert_all_right(serverless.table("from_task").toPandas(), ROWS)
    assert_all_right(serverless.read.parquet(f"{tmp_path}/scores").toPandas(), ROWS)
    with pytest.raises(SystemExit, match="2"):
        wheel_task("train", "--table=orders", "--label=absent", f"--model={tmp_path}/other")
