"""jobs/airflow_dag.py under real Airflow and real spark-submit."""

import json
import os
import shutil
import sys
from types import SimpleNamespace

import pandas as pd
import pytest

from sparkrules import RuleModel
from tests.platforms.environments import CHECKOUT, prepare
from tests.platforms.local_spark import SETTINGS, SPARK_SUBMIT
from tests.platforms.orders import assert_all_right, orders
from tests.platforms.processes import isolated, run

DAY, NEXT_WEEK, LAST_WEEK = "2026-03-01", "2026-03-08", "2026-02-22"
ALL_SUCCEED = dict.fromkeys(["run", "train", "gate", "publish", "score"], "success")


def between(table, first, after):
    return table[(table.day.astype(str) >= first) & (table.day.astype(str) < after)]


class Airflow:
    def __init__(self, home):
        self.home, self.python = home, prepare("airflow")
        (home / "dags").mkdir()
        shutil.copy(CHECKOUT / "jobs/airflow_dag.py", home / "dags")
        (home / "spark-defaults.conf").write_text("\n".join(map(" ".join, SETTINGS.items())))
        self.env = isolated(
            AIRFLOW_HOME=home,
            AIRFLOW__CORE__LOAD_EXAMPLES="false",
            AIRFLOW__USAGE_DATA_COLLECTION__ENABLED="false",
            SCARF_ANALYTICS="false",
            DO_NOT_TRACK="true",
            AIRFLOW_CONN_SPARK_DEFAULT=json.dumps({"conn_type": "spark", "host": "local[2]"}),
            PATH=f"{SPARK_SUBMIT.parent}{os.pathsep}{os.environ['PATH']}",
            PYSPARK_PYTHON=sys.executable,
            PYTHONPATH=home / "dags",
            SPARK_CONF_DIR=home,
        )
        run(self.python, "-m", "airflow", "db", "migrate", cwd=home, env=self.env)

    def run_dag(self, day, taken_as_done=(), **env):
        folders = {name: str(self.home / name) for name in ("models", "scores")}
        params = {"jobs": str(CHECKOUT / "jobs"), "input": str(self.home / "orders.parquet"), **folders}
        result = self.home / "result.json"
        script = CHECKOUT / "tests/platforms/airflow_run.py"
        arguments = [day, json.dumps(params), result, *taken_as_done]
        done = run(self.python, script, *arguments, cwd=self.home, env=self.env | env)
        return SimpleNamespace(log=done.stdout + done.stderr, **json.loads(result.read_text()))

    def live_files(self):
        return {file: file.read_bytes() for file in self.home.glob("models/live/**/*.parquet")}

    def scores(self):
        return pd.read_parquet(self.home / "scores").drop(columns="run_day")


@pytest.fixture(scope="module")
def airflow(tmp_path_factory):
    """After one run, on DAY."""
    airflow = Airflow(tmp_path_factory.mktemp("airflow"))
    orders().to_parquet(airflow.home / "orders.parquet")
    first = airflow.run_dag(DAY)
    assert first.states == ALL_SUCCEED, first.log
    return airflow


def test_a_run_trains_on_its_window_publishes_and_scores_the_last_week(airflow):
    live = RuleModel.load(airflow.home / "models/live")
    assert live == RuleModel.load(airflow.home / "models/candidates" / DAY)
    assert live.training.rows == len(between(orders(), "2025-11-17", "2026-02-15"))
    assert_all_right(airflow.scores(), len(between(orders(), LAST_WEEK, DAY)))


def test_a_second_run_for_the_same_date_changes_nothing(airflow):
    live, scores = airflow.live_files(), airflow.scores()
    again = airflow.run_dag(DAY)
    assert again.states == ALL_SUCCEED, again.log
    assert airflow.live_files() == live
    pd.testing.assert_frame_equal(airflow.scores(), scores)


def test_a_run_for_an_earlier_date_does_not_publish(airflow):
    earlier = airflow.run_dag(LAST_WEEK, taken_as_done=["train", "gate", "score"])
    assert earlier.states["publish"] == "skipped", earlier.log


def test_in_yarn_cluster_mode_the_job_is_submitted(airflow, tmp_path):
    stand_in = tmp_path / "spark-submit"
    stand_in.write_text(f'#!/bin/sh\necho "$@" > {tmp_path}/arguments\n')
    stand_in.chmod(0o755)
    yarn = {"conn_type": "spark", "host": "yarn", "extra": {"deploy-mode": "cluster"}}
    done = airflow.run_dag(
        "2026-02-01",
        taken_as_done=["gate", "publish", "score"],
        AIRFLOW_CONN_SPARK_DEFAULT=json.dumps(yarn),
        PATH=f"{tmp_path}{os.pathsep}{os.environ['PATH']}",
    )
    assert done.states == ALL_SUCCEED, done.log
    submitted = (tmp_path / "arguments").read_text()
    assert "--master yarn" in submitted
    assert "--deploy-mode cluster" in submitted


def test_a_failed_gate_leaves_the_live_model_alone_and_gives_its_reason_last(airflow):
    drifted = orders()
    drifted.loc[between(drifted, LAST_WEEK, DAY).index, "late"] = "yes"
    drifted.to_parquet(airflow.home / "orders.parquet")
    live = airflow.live_files()
    failed = airflow.run_dag(NEXT_WEEK)
    orders().to_parquet(airflow.home / "orders.parquet")

    stopped = {"run": "failed", "gate": "failed", "publish": "upstream_failed", "score": "upstream_failed"}
    assert failed.states == ALL_SUCCEED | stopped, failed.log
    assert failed.tries == 1
    assert airflow.live_files() == live
    assert not (airflow.home / "scores" / f"run_day={NEXT_WEEK}").exists()
    # The task's error is the last line that spark-submit printed.
    assert "AirflowFailException: Failed: " in failed.log
    assert "accuracy" in failed.log.split("AirflowFailException: Failed: ")[-1].splitlines()[0].lower()
