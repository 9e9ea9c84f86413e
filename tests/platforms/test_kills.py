"""What a reader finds when `train` or `predict` dies while it writes.

SIGKILL runs no clean-up, so a frozen process has left exactly what a killed one would. Each run is
frozen and inspected at every change that it makes on disk, and some are then really killed.
"""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pandas as pd
import pytest

from sparkrules import InputError, Ripper, RuleModel
from tests.platforms.environments import CHECKOUT
from tests.platforms.orders import orders
from tests.platforms.processes import TIMEOUT_SECONDS, isolated, run

COMMAND = [sys.executable, "-m", "sparkrules"]
OLD_MODEL = RuleModel.parse("label: late\nelse 'no'")
OLD_ROWS, NEW_ROWS = 3, 2000


@pytest.fixture
def work(tmp_path):
    table = orders(NEW_ROWS)
    (tmp_path / "orders").mkdir()
    for part in range(4):
        table[part::4].to_parquet(tmp_path / "orders" / f"{part}.parquet", index=False)
    (tmp_path / "rules.txt").write_text("label: late\nif kg > 3.5 then 'yes'\nelse 'no'\n")
    (tmp_path / "results").mkdir()
    return tmp_path


def files_under(folder):
    return {Path(root, name) for root, folders, files in os.walk(folder) for name in (*folders, *files)}


def states(arguments, work, read, kill_when=lambda files: False):
    """What `read` finds at each change under results/, and last when the process is gone."""
    process = subprocess.Popen([*COMMAND, *arguments.split()], cwd=work, start_new_session=True)
    found, seen = [], files_under(work / "results")
    deadline = time.monotonic() + TIMEOUT_SECONDS
    try:
        while process.poll() is None and time.monotonic() < deadline:
            time.sleep(0.002)
            if (files := files_under(work / "results")) != seen:
                os.killpg(process.pid, signal.SIGSTOP)
                found.append(read())
                if kill_when(files - seen):
                    break
                seen = files
                os.killpg(process.pid, signal.SIGCONT)
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
    return process.wait(), [*found, read()]


def a_part_appears(files):
    return any(file.name.startswith("part-") for file in files)


def check_killed_and_repeated(arguments, work, read, old, new):
    code, killed = states(arguments, work, read, kill_when=a_part_appears)
    assert code == -signal.SIGKILL
    assert all(state in (old, new) for state in killed)
    code, repeated = states(arguments + " --overwrite" * (killed[-1] == new), work, read)
    assert code == 0
    assert len(repeated) > 3
    assert all(state in (old, new) for state in repeated)
    assert repeated[-1] == new


@pytest.mark.parametrize("overwrite", [False, True])
def test_a_killed_train_leaves_the_old_model_or_the_new_one(work, overwrite):
    path = work / "results" / "model"
    if overwrite:
        OLD_MODEL.save(path)

    def read():
        try:
            return RuleModel.load(path)
        except InputError as error:
            assert "no complete saved model" in str(error)
            return None

    arguments = (
        "train orders --label late --algorithm ripper --model results/model" + " --overwrite" * overwrite
    )
    new = Ripper(label="late").fit(orders(NEW_ROWS))
    check_killed_and_repeated(arguments, work, read, OLD_MODEL if overwrite else None, new)


@pytest.mark.parametrize(("name", "overwrite"), [("scored", False), ("scored", True), ("scored.csv", True)])
def test_a_killed_predict_leaves_the_old_rows_or_all_new_ones(work, name, overwrite):
    path, is_csv = work / "results" / name, name.endswith(".csv")
    if is_csv:
        orders(OLD_ROWS).to_csv(path)
    elif overwrite:
        path.mkdir()
        orders(OLD_ROWS).to_parquet(path / "part-0.parquet")

    def read():
        return len((pd.read_csv if is_csv else pd.read_parquet)(path)) if path.exists() else None

    arguments = f"predict orders --model rules.txt --output results/{name}" + " --overwrite" * overwrite
    check_killed_and_repeated(arguments, work, read, OLD_ROWS if overwrite else None, NEW_ROWS)
    assert list((work / "results").iterdir()) == [path]


def test_ctrl_c_in_a_write_gets_one_line_and_leaves_no_output(work):
    slow = "java_method('java.lang.Thread', 'sleep', CAST(km AS bigint)) IS NOT NULL"
    arguments = ["predict", "orders", "--model", "rules.txt", "--output", "results/scored", "--where", slow]
    process = subprocess.Popen(
        [*COMMAND, *arguments],
        cwd=work,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # Background jobs ignore it.
    )
    while process.poll() is None and not any((work / "results").rglob("_temporary")):
        time.sleep(0.05)
    os.killpg(process.pid, signal.SIGINT)
    errors = process.communicate(timeout=TIMEOUT_SECONDS)[1]
    assert (process.returncode, errors.strip()) == (130, "Interrupted.")
    assert not (work / "results" / "scored").exists()


def test_a_row_that_fails_inside_spark_gets_one_line_and_no_log(work):
    (work / "bad.csv").write_text("kg,day\n1,2024-02-30\n")
    arguments = ["predict", "bad.csv", "--model", "rules.txt", "--output", "out", "--types", "day=date"]
    done = run(*COMMAND, *arguments, cwd=work, expect=2)
    *notes, last = done.stderr.splitlines()
    assert all(note.startswith("Read as") for note in notes)
    assert "'2024-02-30'" in last
    assert not done.stdout


def test_under_spark_submit_the_reason_of_a_failed_gate_is_the_last_line(work):
    scripts = Path(sys.executable).parent
    environment = isolated(PYSPARK_PYTHON=sys.executable, PATH=f"{scripts}{os.pathsep}{os.environ['PATH']}")
    submit = [scripts / "spark-submit", "--master", "local[1]", "--conf", "spark.ui.enabled=false"]
    job = [CHECKOUT / "jobs" / "evaluate.py", "orders", "--model", "rules.txt", "--min-accuracy", "0.99"]
    both = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    done = subprocess.run([*submit, *job], cwd=work, env=environment, timeout=TIMEOUT_SECONDS, **both)
    assert done.returncode == 3, done.stdout
    assert done.stdout.splitlines()[-1].startswith("Failed: The accuracy is 0.8")


def test_a_table_written_by_one_command_is_read_by_the_next(work):
    run(*COMMAND, "predict", "orders", "--model", "rules.txt", "--output-table", "scored", cwd=work)
    done = run(*COMMAND, "evaluate", "--table", "scored", "--model", "rules.txt", cwd=work)
    assert f"{NEW_ROWS:,}" in done.stdout
