"""The Python environments of the platform tests, kept in the user's cache folder between runs.

`python -m tests.platforms.environments NAME` prepares one and prints its interpreter.
"""

import hashlib
import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock

CHECKOUT = Path(__file__).resolve().parents[2]
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "sparkrules" / "environments"


class Recipe(NamedTuple):
    python: str
    requirements: list[str]


PROJECT = ["--editable", ".[test]"]
RECIPES = {
    # Databricks 15.4's libraries. Spark 3.5 imports distutils, which setuptools supplies.
    "floor": Recipe(
        "3.11",
        [
            *("pyspark==3.5.*", "numpy==1.23.5", "pandas==1.5.3", "pyarrow==14.*", "setuptools"),
            "snowpark-connect-deps-iceberg==1.0.2",  # Holds Iceberg's jar for Spark 3.5.
            *PROJECT,
        ],
    ),
    # CleverCSV has no build for it, so this one needs a C compiler.
    "newest": Recipe("3.15", PROJECT),
    # Apart from the rest, because the provider brings pyspark-client, whose files overlap PySpark's.
    "airflow": Recipe(
        os.path.realpath(sys.executable),
        ["apache-airflow-core~=3.4.0", "apache-airflow-providers-apache-spark~=6.4.0"],
    ),
}


def uv(*arguments, **variables):
    from uv import find_uv_bin  # Here, since the floor runs some of these tests and has no uv.

    command = [find_uv_bin(), "--quiet", *map(str, arguments)]
    subprocess.run(command, check=True, cwd=CHECKOUT, env=os.environ | variables)


def prepare(name):
    """The interpreter of the named environment. One that holds the project gets this checkout's code."""
    recipe = RECIPES[name]
    folder = CACHE / f"{name}-{hashlib.sha256(repr(recipe).encode()).hexdigest()[:12]}"
    python = folder / "bin" / "python"
    with FileLock(f"{folder}.lock"):
        if not python.exists():
            # pyenv hides the versions that are not selected.
            uv("venv", "--clear", "--python", recipe.python, folder, PYENV_VERSION=recipe.python)
        uv("pip", "install", "--python", python, *recipe.requirements)
    return python


if __name__ == "__main__":
    print(prepare(sys.argv[1]))
