"""Running other programs from a test."""

import os
import socket
import subprocess
import sys

COMMAND = [sys.executable, "-m", "sparkrules"]
# Only there to end a hang: a busy machine must not reach it.
TIMEOUT_SECONDS = 1200


def isolated(**variables):
    """The environment of a program that must find neither this checkout nor this Python by accident."""
    inherited = ("PYTHONPATH", "PYSPARK_", "SPARK_HOME", "SPARK_REMOTE", "VIRTUAL_ENV")
    kept = {name: value for name, value in os.environ.items() if not name.startswith(inherited)}
    return kept | {name: str(value) for name, value in variables.items()}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def run(*command, cwd, env=None, expect=0):
    done = subprocess.run(
        list(map(str, command)), cwd=cwd, env=env, capture_output=True, text=True, timeout=TIMEOUT_SECONDS
    )
    assert done.returncode == expect, f"{done.stdout[-4000:]}\n{done.stderr[-8000:]}"
    return done
