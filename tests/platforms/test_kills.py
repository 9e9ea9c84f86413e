"""What a reader finds when `train` or `predict` dies while it writes.

SIGKILL runs no clean-up, so a frozen process has left exactly what a killed one would. Each run is
frozen and inspected at every change that it makes on disk, and some are then really killed.
"""

import os
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import pandas as pd
import pytest

from sparkrules import InputError, Ripper, RuleModel
from tests.platforms.orders import orders
from tests.platforms.processes import COMMAND, TIMEOUT_SECONDS

OLD_MODEL = RuleModel.parse("label: late\nelse 'no'")
OLD_ROWS, NEW_ROWS = 3, len(orders())


def files_under(folder):
    """`os.walk` passes over a folder that goes while it is read, where `rglob` raises."""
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
    new = Ripper(label="late").fit(orders())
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
    while process.poll() is None and all(file.name != "_temporary" for file in files_under(work / "results")):
        time.sleep(0.05)
    os.killpg(process.pid, signal.SIGINT)
    errors = process.communicate(timeout=TIMEOUT_SECONDS)[1]
    assert (process.returncode, errors.strip()) == (130, "Interrupted.")
    assert not (work / "results" / "scored").exists()
