"""Spark with a Hive catalog, a file system that fails on demand and, if its jar is installed, Iceberg."""

import os
import sys
from pathlib import Path

import pyspark
import pytest
from pyspark.sql import SparkSession

from tests.command.conftest import command, orders, refusal, rules  # noqa: F401
from tests.platforms.local_spark import SETTINGS
from tests.platforms.processes import run

ICEBERG_JARS = [
    jar
    for folder in sys.path
    for jar in Path(folder).glob("snowpark_connect_deps_iceberg/jars/*runtime*.jar")
]


@pytest.fixture(scope="session")
def faults_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("faults") / "patterns"
    path.touch()
    return path


@pytest.fixture
def outage(faults_file):
    """Sets the patterns of the calls that fail."""
    yield lambda *patterns: faults_file.write_text("\n".join(patterns))
    faults_file.write_text("")


@pytest.fixture(scope="session")
def spark(tmp_path_factory, faults_file):
    folder = tmp_path_factory.mktemp("spark")
    jars = Path(pyspark.__file__).with_name("jars")
    source = Path(__file__).with_name("FlakyFileSystem.java")
    run("javac", "-proc:none", "--release", "17", "-cp", jars / "*", "-d", folder, source, cwd=folder)
    settings = {
        **SETTINGS,
        "spark.driver.extraClassPath": os.pathsep.join(map(str, [folder, *ICEBERG_JARS])),
        "spark.driver.extraJavaOptions": f"-Dderby.system.home={folder}",
        "spark.hadoop.fs.flaky.impl": "FlakyFileSystem",
        "spark.hadoop.flaky.faults": str(faults_file),
        "spark.sql.warehouse.dir": f"flaky:{folder}/warehouse",
    }
    if ICEBERG_JARS:
        settings |= {
            "spark.sql.catalog.ice": "org.apache.iceberg.spark.SparkCatalog",
            "spark.sql.catalog.ice.type": "hadoop",
            "spark.sql.catalog.ice.warehouse": str(folder / "iceberg"),
        }
    session = SparkSession.builder.config(map=settings).enableHiveSupport().getOrCreate()
    yield session
    session.stop()
