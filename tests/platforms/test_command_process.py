"""What shows only where the command has a process and a JVM of its own."""

import os
import subprocess
import sys

from tests.platforms.environments import CHECKOUT
from tests.platforms.local_spark import SPARK_SUBMIT
from tests.platforms.orders import orders
from tests.platforms.processes import COMMAND, TIMEOUT_SECONDS, isolated, run


def test_a_row_that_fails_inside_spark_gets_one_line_and_no_log(work):
    (work / "bad.csv").write_text("kg,day\n1,2024-02-30\n")
    arguments = ["predict", "bad.csv", "--model", "rules.txt", "--output", "out", "--types", "day=date"]
    done = run(*COMMAND, *arguments, cwd=work, expect=2)
    *notes, last = done.stderr.splitlines()
    assert all(note.startswith("Read as") for note in notes)
    assert "'2024-02-30'" in last
    assert not done.stdout


def test_under_spark_submit_the_reason_of_a_failed_gate_is_the_last_line(work):
    path = f"{SPARK_SUBMIT.parent}{os.pathsep}{os.environ['PATH']}"
    environment = isolated(PYSPARK_PYTHON=sys.executable, PATH=path)
    submit = [SPARK_SUBMIT, "--master", "local[1]", "--conf", "spark.ui.enabled=false"]
    job = [CHECKOUT / "jobs" / "evaluate.py", "orders", "--model", "rules.txt", "--min-accuracy", "0.99"]
    both = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    done = subprocess.run([*submit, *job], cwd=work, env=environment, timeout=TIMEOUT_SECONDS, **both)
    assert done.returncode == 3, done.stdout
    assert done.stdout.splitlines()[-1].startswith("Failed: The accuracy is 0.8")


def test_a_table_written_by_one_command_is_read_by_the_next(work):
    run(*COMMAND, "predict", "orders", "--model", "rules.txt", "--output-table", "scored", cwd=work)
    done = run(*COMMAND, "evaluate", "--table", "scored", "--model", "rules.txt", cwd=work)
    assert f"{len(orders()):,}" in done.stdout


def test_a_gigabyte_of_free_text_never_reaches_a_small_driver(spark, tmp_path):
    rows = spark.range(120_000).selectExpr("repeat(md5(string(id)), 320) AS note", "id % 97 AS kg")
    rows.selectExpr("*", "kg > 70 AS late").write.parquet(str(tmp_path / "notes"))
    train = ["train", "notes", "--label", "late", "--model", "model"]
    done = run(*COMMAND, *train, cwd=tmp_path, env=isolated(SPARK_DRIVER_MEMORY="1g"))
    assert "IF kg > 70 THEN" in done.stdout
    assert "'note' is free text" in done.stdout
