"""The settings of the tests' Spark, and a Connect server in a process of its own."""

import os
import shlex
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

from tests.platforms.processes import free_port

SPARK_SUBMIT = Path(sys.executable).with_name("spark-submit")
SETTINGS = {
    "spark.master": "local[2]",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.memory": "2g",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.sql.shuffle.partitions": "2",
}
# The tests' JVMs are short-lived, so the optimising compiler would cost more time than it saves.
QUICK_START = "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=256m -XX:+UseSerialGC"
WORKER_MEMORY_BYTES = 2**30
_START_SECONDS = 600


def conf_arguments(settings):
    return [f"--conf={name}={value}" for name, value in settings.items()]


@contextmanager
def connect_server(settings, folder):
    """Yields the server's URL. Its Python workers have the memory that Databricks serverless gives them."""
    python, port, log = folder / "python", free_port(), folder / "server.log"
    limit = f"ulimit -d {WORKER_MEMORY_BYTES // 1024}"
    python.write_text(f'#!/bin/sh\n{limit}\nexec {shlex.quote(sys.executable)} "$@"\n')
    python.chmod(0o755)
    binding = {"spark.connect.grpc.binding.address": "127.0.0.1", "spark.connect.grpc.binding.port": port}
    main_class = "--class=org.apache.spark.sql.connect.service.SparkConnectServer"
    with log.open("w") as output:
        server = subprocess.Popen(
            [SPARK_SUBMIT, *conf_arguments(settings | binding), main_class, "spark-internal"],
            env={**os.environ, "PYSPARK_PYTHON": str(python), "PYSPARK_DRIVER_PYTHON": str(python)},
            cwd=folder,
            stdout=output,
            stderr=output,
        )
    try:
        deadline = time.monotonic() + _START_SECONDS
        while not _is_listening(port):
            assert server.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.2)
        yield f"sc://127.0.0.1:{port}"
    finally:
        server.terminate()
        server.wait()


def _is_listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0
