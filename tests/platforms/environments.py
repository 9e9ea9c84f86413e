"""The Python environments of the platform tests, kept in the user's cache folder between runs.

`python -m tests.platforms.environments NAME` prepares one and prints its interpreter.
"""

import hashlib
import os
import subprocess
import sys
from pathlib import Path

from filelock import FileLock
from uv import find_uv_bin

CHECKOUT = Path(__file__).resolve().parents[2]
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "sparkrules" / "environments"

REQUIREMENTS = {
    # Databricks 15.4's libraries. Spark 3.5 imports distutils, which setuptools supplies.
    "floor": ["pyspark==3.5.*", "numpy==1.23.5", "pandas==1.5.3", "pyarrow==14.*", "setuptools"],
    # Apart from the rest, because the provider brings pyspark-client, whose files overlap PySpark's.
    "airflow": ["apache-airflow-core~=3.4.0", "apache-airflow-providers-apache-spark~=6.3.0"],
}


def uv(*arguments):
    subprocess.run([find_uv_bin(), "--quiet", *map(str, arguments)], check=True, cwd=CHECKOUT)


def prepare(name):
    """The interpreter of the named environment. The floor always gets this checkout's code."""
    base = _oldest_python() if name == "floor" else os.path.realpath(sys.executable)
    project = ["--editable", ".[test]"] if name == "floor" else []
    recipe = hashlib.sha256(repr([base, REQUIREMENTS[name]]).encode()).hexdigest()[:12]
    folder = CACHE / f"{name}-{recipe}"
    python = folder / "bin" / "python"
    with FileLock(f"{folder}.lock"):
        if not python.exists():
            uv("venv", "--clear", "--python", base, folder)
        uv("pip", "install", "--python", python, *REQUIREMENTS[name], *project)
    return python


def _oldest_python():
    for version in ("3.10", "3.11"):
        found = subprocess.run(
            [find_uv_bin(), "python", "find", "--system", "--no-project", version],
            env={**os.environ, "PYENV_VERSION": version},  # pyenv hides versions that are not selected.
            capture_output=True,
            text=True,
        )
        if found.returncode == 0:
            return os.path.realpath(found.stdout.strip())
    raise SystemExit("The floor's numpy and pandas need Python 3.10 or 3.11. Install one of them.")


if __name__ == "__main__":
    print(prepare(sys.argv[1]))
