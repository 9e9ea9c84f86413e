import sys

import pytest
from pyspark.errors import AnalysisException


@pytest.fixture(autouse=True)
def _needs_connect(request):
    if not request.config.getoption("--connect"):
        pytest.fail("These tests need Spark Connect: run them with --connect.")


@pytest.fixture
def serverless(spark, monkeypatch):
    """The session, refusing what Databricks serverless refuses. The server limits its workers' memory."""

    def refuse(*_, **__):
        raise AnalysisException("[NOT_SUPPORTED_WITH_SERVERLESS] Not supported on serverless compute.")

    def for_pyspark_only(method):
        def guarded(*arguments, **options):
            is_pyspark = sys._getframe(1).f_globals["__name__"].startswith("pyspark.")
            return method(*arguments, **options) if is_pyspark else refuse()

        return guarded

    for name in ("cache", "persist", "unpersist", "checkpoint", "localCheckpoint"):
        monkeypatch.setattr(type(spark.range(0)), name, refuse)
    for name in ("cacheTable", "uncacheTable", "clearCache", "refreshTable", "refreshByPath"):
        monkeypatch.setattr(type(spark.catalog), name, refuse)
    for name in ("set", "unset", "get"):
        monkeypatch.setattr(type(spark.conf), name, for_pyspark_only(getattr(type(spark.conf), name)))
    monkeypatch.setenv("DATABRICKS_RUNTIME_VERSION", "client.4")
    return spark
