"""spark-submit on `local-cluster`: executors in JVMs of their own, whose Python has nothing installed."""

import json
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pandas as pd
import psutil
import pyspark
import pytest

from sparkrules import CompactRules, RuleModel
from tests.platforms.environments import CHECKOUT, uv
from tests.platforms.local_spark import QUICK_START, SETTINGS, conf_arguments
from tests.platforms.orders import assert_all_right, orders
from tests.platforms.processes import TIMEOUT_SECONDS, isolated, run

TRAIN = ["--label=late", "--model=model", "--collect-limit-mb=0"]


class Cluster:
    def __init__(self, folder):
        # Workers keep their executors' files in SPARK_HOME, so each test has its own.
        self.folder, self.home = folder, folder / "spark"
        self.home.mkdir()
        (folder / "events").mkdir()
        for part in ("bin", "jars", "python"):
            (self.home / part).symlink_to(Path(pyspark.__file__).with_name(part))
        uv("venv", "--python", sys.executable, folder / "bare")
        self.env = isolated(
            SPARK_HOME=self.home,
            SPARK_SCALA_VERSION="2.13",
            PYSPARK_DRIVER_PYTHON=sys.executable,
            PYSPARK_PYTHON=folder / "bare/bin/python",
        )

    def command(self, job, *arguments, archive=None, python_path="packages"):
        settings = SETTINGS | {
            "spark.master": "local-cluster[2,1,1024]",
            "spark.executor.extraJavaOptions": QUICK_START,
            "spark.executorEnv.PYTHONPATH": python_path,
            "spark.executorEnv.XDG_CACHE_HOME": "/dev/null",
            "spark.eventLog.enabled": "true",
            "spark.eventLog.dir": self.folder / "events",
            "spark.eventLog.compress": "false",
            "spark.eventLog.rolling.enabled": "false",
            "spark.eventLog.logBlockUpdates.enabled": "true",
        }
        shipped = [f"--archives={archive}#packages"] if archive else []
        script = CHECKOUT / "jobs" / f"{job}.py"
        return [self.home / "bin/spark-submit", *conf_arguments(settings), *shipped, script, *arguments]

    def submit(self, *arguments, expect=0, **options):
        return run(*self.command(*arguments, **options), cwd=self.folder, env=self.env, expect=expect)


@pytest.fixture
def cluster(tmp_path):
    cluster = Cluster(tmp_path)
    yield cluster
    shutil.rmtree(cluster.home / "work", ignore_errors=True)


@pytest.fixture(scope="module")
def packages(wheel, tmp_path_factory):
    """The folder that docs/cluster.md has users pack."""
    folder = tmp_path_factory.mktemp("packages")
    uv("pip", "install", "--python", sys.executable, "--target", folder, wheel)
    # Permissions do not stop root, but a file in the cache folder's place does.
    for package in folder.glob("sparkrules/**/__init__.py"):
        package.with_name("__pycache__").touch()
    return folder


def events(cluster):
    """The whole lines of Spark's event log so far."""
    for file in (cluster.folder / "events").glob("app-*"):
        with suppress(FileNotFoundError):  # It is renamed when the job ends.
            yield from map(json.loads, file.read_text().split("\n")[:-1])


def executor_process(submitted, executor_id):
    for child in psutil.Process(submitted.pid).children():
        with suppress(psutil.NoSuchProcess):  # The JVM also starts commands that end at once, such as chmod.
            if f"--executor-id {executor_id} " in " ".join(child.cmdline()):
                return child
    raise AssertionError(f"executor {executor_id} is not running")


def kill_the_first_executor_to_cache_rows(cluster, submitted):
    while submitted.poll() is None:
        blocks = (event["Block Updated Info"] for event in events(cluster) if "Block Updated Info" in event)
        if block := next((block for block in blocks if block["Block ID"].startswith("rdd_")), None):
            executor_process(submitted, block["Block Manager ID"]["Executor ID"]).kill()
            return
        time.sleep(0.2)


def test_training_survives_a_killed_executor_with_shipped_code_and_no_numba_cache(
    cluster, packages, orders_file
):
    archive, log = cluster.folder / "packages.tar", cluster.folder / "log"
    run("sh", "-c", 'tar -cf "$0" *', archive, cwd=packages)
    command = cluster.command("train", orders_file, *TRAIN, archive=archive)
    with log.open("w") as output:
        submitted = subprocess.Popen(
            command, cwd=cluster.folder, env=cluster.env, stdout=output, stderr=output
        )
    try:
        kill_the_first_executor_to_cache_rows(cluster, submitted)
        assert submitted.wait(TIMEOUT_SECONDS) == 0, log.read_text()
    finally:
        submitted.terminate()
        archive.unlink()

    assert RuleModel.load(cluster.folder / "model") == CompactRules(label="late").fit(orders())
    happened = [event["Event"] for event in events(cluster)]
    assert "SparkListenerTaskStart" in happened[happened.index("SparkListenerExecutorRemoved") :]
    assert not list(cluster.home.glob("work/**/*.nbi"))


def test_scoring_and_evaluating_need_nothing_on_the_executors(cluster, orders_file):
    CompactRules(label="late").fit(orders()).save(cluster.folder / "model")
    cluster.submit("predict", orders_file, "--model=model", "--output=scores")
    assert_all_right(pd.read_parquet(cluster.folder / "scores"), len(orders()))
    cluster.submit("evaluate", orders_file, "--model=model", "--json=result.json")
    assert json.loads((cluster.folder / "result.json").read_text())["accuracy"] == 1


@pytest.mark.parametrize("missing", ["numba", "pyarrow"])
def test_a_package_missing_on_the_executors_is_named(cluster, packages, orders_file, missing):
    installed = cluster.folder / "installed"
    installed.mkdir()
    for package in packages.iterdir():
        if not package.name.startswith(missing):
            (installed / package.name).symlink_to(package)
    done = cluster.submit("train", orders_file, *TRAIN, python_path=installed, expect=2)
    # spark-submit sends both of Python's streams to standard output.
    assert f"cannot import the package {missing!r}" in done.stdout.splitlines()[-1]
    assert not (cluster.folder / "model").exists()
