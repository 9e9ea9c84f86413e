"""The Spark session of a command: the one there is, or a quiet local one."""

from __future__ import annotations

import logging
import os
import shutil
import signal
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from importlib.util import find_spec
from itertools import accumulate, chain
from pathlib import Path
from threading import current_thread, main_thread
from typing import TYPE_CHECKING

from sparkrules.core.errors import InputError
from sparkrules.core.resources import usable_cores, usable_memory
from sparkrules.frames.spark.mapping import without_pandas_warning
from sparkrules.io.reading.request import Source
from sparkrules.io.settings import changed_settings, set_for_this_command

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

_LOOPBACK = "127.0.0.1"
_INSTALL_JAVA = "Install Java 17, as with `apt install openjdk-17-jre-headless` or `brew install openjdk@17`"
# PySpark prints these loggers' copy of a failure, Java stack included, before it raises.
_FAILURE_LOGGERS = ("DataFrameQueryContextLogger", "SQLQueryContextLogger")


# On a small input, compiling code to make it fast takes longer than running it slowly.
_SMALL_BYTES = 1 << 20
_QUICK_START = {
    "spark.driver.defaultJavaOptions": "-XX:TieredStopAtLevel=1",
    "spark.sql.codegen.wholeStage": "false",
    "spark.sql.adaptive.enabled": "false",
}


@dataclass(frozen=True, kw_only=True)
class Cluster:
    master: str | None = None
    remote: str | None = None
    spark_conf: Mapping[str, str] = field(default_factory=dict)
    verbose: bool = False

    @property
    def is_given(self) -> bool:
        """Whether the user or the platform says where Spark runs."""
        marks = ("PYSPARK_GATEWAY_PORT", "SPARK_REMOTE", "DATABRICKS_RUNTIME_VERSION")
        return bool(self.master or self.remote or any(mark in os.environ for mark in marks))


@contextmanager
def spark_session(
    cluster: Cluster, source: Source | None = None, *, writes_table: bool = False
) -> Iterator[SparkSession]:
    source = source or Source()
    if find_spec("pyspark") is None:
        raise InputError("PySpark is not installed. Install it with `pip install pyspark`.")
    from pyspark.sql import SparkSession

    with ExitStack() as stack:
        stack.enter_context(without_pandas_warning())
        if not cluster.verbose:
            stack.enter_context(_no_logged_stack_traces())
        spark = SparkSession.getActiveSession()
        if spark is None and "DATABRICKS_RUNTIME_VERSION" in os.environ:
            spark = SparkSession.builder.getOrCreate()
        if spark is None:
            with _own_interrupt_handler():
                spark = _start(cluster, source, writes_table)
            stack.callback(_stop, spark)
            stack.callback(changed_settings.pop_all)
        else:
            stack.callback(changed_settings.close)
            set_for_this_command(spark, cluster.spark_conf)
        if source.encoding and spark.conf.isModifiable("spark.sql.legacy.javaCharsets"):
            set_for_this_command(spark, {"spark.sql.legacy.javaCharsets": "true"})
        yield spark


@contextmanager
def _own_interrupt_handler() -> Iterator[None]:
    """PySpark installs one for Ctrl-C that calls the JVM in the middle of another call, and fails."""
    handler = signal.getsignal(signal.SIGINT)
    yield
    if handler is not None and current_thread() is main_thread():
        signal.signal(signal.SIGINT, handler)


@contextmanager
def _no_logged_stack_traces() -> Iterator[None]:
    with ExitStack() as stack:
        # py4j logs a lost connection, which Python prints if nothing handles it.
        logging.root.addHandler(silence := logging.NullHandler())
        stack.callback(logging.root.removeHandler, silence)
        if find_spec("pyspark.logger"):
            from pyspark.logger import PySparkLogger

            for logger in map(PySparkLogger.getLogger, _FAILURE_LOGGERS):
                stack.callback(setattr, logger, "disabled", logger.disabled)
                logger.disabled = True
        yield


def _start(cluster: Cluster, source: Source, writes_table: bool) -> SparkSession:
    from pyspark.sql import SparkSession

    if remote := cluster.remote or os.environ.get("SPARK_REMOTE"):
        return SparkSession.builder.remote(remote).config(map=dict(cluster.spark_conf)).getOrCreate()
    # A failed task logs its stack trace as an error, and a scheduler shows only the log's last lines.
    settings = {} if cluster.verbose else {"spark.log.level": "FATAL"}
    if source.table or writes_table:
        # Spark's default catalog forgets its tables when the command ends.
        settings["spark.sql.catalogImplementation"] = "hive"
    if "PYSPARK_GATEWAY_PORT" in os.environ:
        return SparkSession.builder.config(map={**settings, **cluster.spark_conf}).getOrCreate()
    master = cluster.master or "local[*]"
    settings |= {"spark.master": master, "spark.app.name": "sparkrules"}
    if master.startswith("local"):
        settings |= _local_settings() | (_QUICK_START if _is_small(source.input) else {})
        os.environ.setdefault("SPARK_LOCAL_IP", _LOOPBACK)
        os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    return _launch(SparkSession.builder.config(map={**settings, **cluster.spark_conf}), cluster.verbose)


def _is_small(path: str | None) -> bool:
    if not path or not Path(path).exists():
        return False
    sizes = (file.stat().st_size for file in chain([Path(path)], Path(path).rglob("*")) if file.is_file())
    return all(total <= _SMALL_BYTES for total in accumulate(sizes))


def _local_settings() -> dict[str, str]:
    # The rest is for Python's workers and for the rows that the driver counts.
    quarter_mb = min(max((usable_memory() >> 20) // 4, 512), 16384)
    return {
        "spark.driver.bindAddress": _LOOPBACK,
        "spark.driver.host": _LOOPBACK,
        "spark.driver.memory": os.environ.get("SPARK_DRIVER_MEMORY", f"{quarter_mb}m"),
        "spark.sql.shuffle.partitions": str(2 * usable_cores()),
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
    }


def _launch(builder: SparkSession.Builder, verbose: bool) -> SparkSession:
    from pyspark.errors import PySparkRuntimeError

    java_home = os.environ.get("JAVA_HOME")
    if not shutil.which("java", path=str(Path(java_home, "bin")) if java_home else None):
        where = f"there is none in JAVA_HOME, {java_home}" if java_home else "none is installed"
        raise InputError(f"Spark needs Java, and {where}. {_INSTALL_JAVA}.")
    if verbose:
        return builder.getOrCreate()
    # The JVM greets on the standard error that it inherits, before any setting can quiet it.
    with tempfile.TemporaryFile() as greeting:
        terminal = os.dup(2)
        os.dup2(greeting.fileno(), 2)
        try:
            return builder.getOrCreate()
        except PySparkRuntimeError as error:
            greeting.seek(0)
            said = greeting.read(4000).decode(errors="replace")
            hint = f"{_INSTALL_JAVA}." if "ClassVersion" in said else " ".join(said.split("\tat ")[0].split())
            raise InputError(f"Spark did not start. {hint[-300:]}") from error
        finally:
            os.dup2(terminal, 2)
            os.close(terminal)


def _stop(spark: SparkSession) -> None:
    # After a crash the JVM cannot be reached, and the crash is what the user should hear of.
    with suppress(Exception):
        spark.stop()
