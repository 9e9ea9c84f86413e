import sys

import pandas as pd

from tests.platforms.environments import uv
from tests.platforms.orders import assert_all_right, orders
from tests.platforms.processes import isolated, run


def install(folder, requirement):
    if not (folder / "venv").exists():
        uv("venv", "--python", sys.executable, folder / "venv")
    uv("pip", "install", "--python", folder / "venv/bin/python", requirement)


def assert_the_main_job_runs(folder, orders_file):
    def sparkrules(*arguments):
        return run(folder / "venv/bin/sparkrules", *arguments, cwd=folder, env=isolated()).stdout

    printed = sparkrules("train", orders_file, "--label=late", "--model=model")
    sparkrules("predict", orders_file, "--model=model", "--output=scores")
    assert_all_right(pd.read_parquet(folder / "scores"), len(orders()))
    assert sparkrules("show", "--model=model") == printed


def test_the_wheel_holds_every_file_of_the_package(wheel, repository):
    listed = run(sys.executable, "-m", "zipfile", "--list", wheel, cwd=repository).stdout.splitlines()[1:]
    packed = {line.split()[0] for line in listed if ".dist-info/" not in line}
    assert packed == set(run("git", "ls-files", "sparkrules", cwd=repository).stdout.split())


def test_the_wheel_brings_pyspark_only_as_an_extra_and_runs_the_main_job(wheel, orders_file, tmp_path):
    install(tmp_path, wheel)
    assert not list(tmp_path.glob("venv/lib/*/site-packages/pyspark*"))
    install(tmp_path, f"{wheel}[spark]")
    assert_the_main_job_runs(tmp_path, orders_file)


def test_an_install_from_git_runs_the_main_job(repository, orders_file, tmp_path):
    install(tmp_path, f"sparkrules-learn[spark] @ git+file://localhost{repository}")
    assert_the_main_job_runs(tmp_path, orders_file)
