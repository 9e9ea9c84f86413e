"""The command as a whole process: train on 1,000 rows against starting Spark; --help and show."""

from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.processes import command, python
from benchmarks.report import Verdicts, at_most
from benchmarks.run import SPARK_SETTINGS, Run
from benchmarks.tables import LABEL
from benchmarks.timing import fastest

_COUNT_IN_SPARK = f"""
import os, sys
from pyspark.sql import SparkSession
os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
with SparkSession.builder.config(map={SPARK_SETTINGS!r}).getOrCreate() as spark:
    spark.read.parquet(sys.argv[1]).count()
"""
_HEAVY_PACKAGES = {"py4j", "pyspark", "numba"}


def measure(run: Run) -> None:
    (path,), verdicts = run.planted(1000).train_files(), Verdicts()
    with TemporaryDirectory(dir=run.work) as scratch:
        model = Path(scratch, "model")
        train = "train", path, "--label", LABEL, "--model", model, "--overwrite"
        command(*train)
        _, ours = fastest(lambda: command(*train))
        verdicts.judge("train, second run: seconds", ours)
        _, bare = fastest(lambda: python("-c", _COUNT_IN_SPARK, path))
        verdicts.judge("Starting Spark and counting the file: seconds", bare)
        verdicts.judge("train / starting Spark and counting", ours / bare, at_most(1.5))
        _judge_light(verdicts, "--help")
        _judge_light(verdicts, "show", "--model", model)


def _judge_light(verdicts: Verdicts, *arguments: object) -> None:
    """With neither PySpark nor numba imported, nothing starts a JVM or compiles."""
    verdicts.judge(f"{arguments[0]}: seconds", fastest(lambda: command(*arguments))[1])
    log = python("-X", "importtime", "-m", "sparkrules", *arguments).stderr
    heavy = _HEAVY_PACKAGES & {line.rpartition("|")[2].strip() for line in log.splitlines()}
    verdicts.judge(f"{arguments[0]}: imports of PySpark, Py4J or numba", len(heavy), at_most(0))
