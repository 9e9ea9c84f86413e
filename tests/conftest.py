import os
import sys
import uuid

import pytest
from hypothesis import HealthCheck, settings

from sparkrules.formats.storage import folders
from tests.platforms.local_spark import QUICK_START, SETTINGS, connect_server

# Set for the whole run, so that any Spark a test starts uses this Python and stays on the loopback interface.
os.environ.update(PYSPARK_PYTHON=sys.executable, SPARK_LOCAL_IP="127.0.0.1", SPARK_SUBMIT_OPTS=QUICK_START)

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--connect", action="store_true", help="Reach Spark through a local Connect server.")
    parser.addoption("--no-jvm", action="store_true", help="Skip the tests that need Spark.")


@pytest.fixture(scope="session")
def spark(request, tmp_path_factory):
    if request.config.getoption("--no-jvm"):
        pytest.skip("needs a JVM")
    from pyspark.sql import SparkSession

    folder = tmp_path_factory.mktemp("spark")
    conf = {**SETTINGS, "spark.sql.warehouse.dir": str(folder / "warehouse")}
    if request.config.getoption("--connect"):
        with connect_server(conf, folder) as url:
            session = SparkSession.builder.remote(url).getOrCreate()
            yield session
            session.stop()
    else:
        session = SparkSession.builder.config(map=conf).getOrCreate()
        yield session
        session.stop()


@pytest.fixture
def count_jobs(spark):
    """Runs a function, and returns its result and the number of jobs that Spark itself saw."""

    def count(work):
        context, group = spark.sparkContext, uuid.uuid4().hex
        context.setJobGroup(group, "counted")
        try:
            result = work()
        finally:
            context.setLocalProperty("spark.jobGroup.id", None)
        context._jsc.sc().listenerBus().waitUntilEmpty()
        return result, len(context.statusTracker().getJobIdsForGroup(group))

    return count


@pytest.fixture
def settings(spark):
    """Changes session settings until the test ends."""
    before = {}

    def change(values):
        for key, value in values.items():
            before.setdefault(key, spark.conf.get(key))
            spark.conf.set(key, value)

    yield change
    for key, value in before.items():
        spark.conf.set(key, value)


@pytest.fixture
def no_active_spark(monkeypatch):
    """Saves and loads use the local disk, although other tests have started Spark."""
    monkeypatch.setattr(folders, "_active_session", lambda: None)
