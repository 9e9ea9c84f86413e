"""The command on storage that only Spark reaches, and that fails on demand."""

import shutil
from datetime import datetime

import pandas as pd
import pytest

from sparkrules import RuleModel, StorageError

PREDICT = "predict ~/parts --model ~/rules.txt --output flaky:~/out"
COMMITTER = "--spark-conf mapreduce.fileoutputcommitter.algorithm.version="
FILE_PER_TASK = (
    "--spark-conf spark.sql.files.maxPartitionBytes=4m --spark-conf spark.sql.files.minPartitionNum=4"
)

pytestmark = pytest.mark.usefixtures("spark", "rules", "parts")


@pytest.fixture
def parts(tmp_path):
    """Four files, whose rows repeat within and across them."""
    table = pd.DataFrame({"amount": [float(row % 70 * 20) for row in range(400)], "code": "1", "late": "no"})
    (tmp_path / "parts").mkdir()
    for part in range(4):
        table[part::4].to_parquet(tmp_path / "parts" / f"{part}.parquet", index=False)
    return table


@pytest.mark.parametrize("fault", ["status .*/parts.*", "list .*/parts", "open .*/parts/.*"])
def test_an_outage_of_the_input_asks_for_a_retry(command, outage, fault):
    line = "evaluate flaky:~/parts --model ~/rules.txt"
    outage(fault)
    assert "Service unavailable" in command(line, code=1).last_line
    outage()
    command(line)


@pytest.mark.parametrize("operation", ["status", "list", "open"])
def test_an_outage_of_the_newest_version_never_gives_the_older_model(
    spark, command, outage, rules, tmp_path, operation
):
    live, newer = f"flaky:{tmp_path}/live", rules.with_conflicts("vote")
    for model in (rules, newer):
        model.save(live, overwrite=True, spark=spark)
    outage(f"{operation} .*/version=v00000002.*")
    with pytest.raises(StorageError, match="Service unavailable"):
        RuleModel.load(live, spark)
    rollback = f"publish --model ~/rules.txt --to {live} --rollback"
    for line in (f"show --model {live}", rollback):
        assert "Service unavailable" in command(line, code=1).last_line
    outage()
    assert RuleModel.load(live, spark) == newer
    command(rollback)
    assert RuleModel.load(live, spark) == rules


def test_a_model_whose_save_failed_is_saved_by_the_retry(spark, command, outage, rules, tmp_path):
    line = "publish --model ~/rules.txt --to flaky:~/live"
    outage("rename .*")
    command(line, code=1)
    outage()
    command(line)
    assert RuleModel.load(f"flaky:{tmp_path}/live", spark) == rules


@pytest.mark.parametrize(
    ("version", "fault", "file_format", "is_part_left"),
    [
        (2, "create .*part-00003.*", "parquet", True),
        (2, "create .*part-00003.*", "csv", True),
        (2, "create .*_SUCCESS", "json", True),
        (1, "rename .*/out/part-00003.*", "parquet", None),
        (1, "create .*part-00003.*", "parquet", False),
    ],
)
def test_a_retry_finishes_what_a_failed_job_left(
    spark, command, outage, parts, tmp_path, version, fault, file_format, is_part_left
):
    line = f"{PREDICT} --output-format {file_format} {COMMITTER}{version} {FILE_PER_TASK}"
    outage(fault)
    assert "Service unavailable" in command(line, code=1).last_line
    assert is_part_left in (None, any((tmp_path / "out").glob("part-*")))
    outage()
    command(line)
    scored = spark.read.option("header", True).format(file_format).load(str(tmp_path / "out"))
    assert sorted(float(row.amount) for row in scored.collect()) == sorted(parts.amount)
    assert (tmp_path / "out" / "_SUCCESS").exists()


def test_a_retry_does_not_commit_the_hidden_files_of_a_killed_job(command, parts, tmp_path):
    command(PREDICT.replace("flaky:~/out", "~/earlier"))
    shutil.copytree(tmp_path / "earlier", tmp_path / "out" / "_temporary" / "0" / "task_0_0000_m_000000")
    command(PREDICT)
    assert len(pd.read_parquet(tmp_path / "out")) == len(parts)


def test_a_retry_finishes_a_table(spark, command, outage, parts):
    line = f"predict ~/parts --model ~/rules.txt --output-table retried {COMMITTER}2 {FILE_PER_TASK}"
    outage("create .*part-00003.*")
    command(line, code=1)
    outage()
    command(line)
    assert sorted(row.amount for row in spark.table("retried").collect()) == sorted(parts.amount)


def test_hidden_files_of_the_user_survive_an_overwrite(command, parts, tmp_path):
    kept = tmp_path / "out" / "_archive" / "keep.csv"
    kept.parent.mkdir(parents=True)
    kept.write_text("mine")
    command(f"{PREDICT} --overwrite")
    assert kept.read_text() == "mine"
    assert len(pd.read_parquet(tmp_path / "out")) == len(parts)


def test_other_rows_without_a_marker_are_not_taken_for_leftovers(command, refusal, tmp_path):
    command(f"{PREDICT} --where amount>100")
    (tmp_path / "out" / "_SUCCESS").unlink()
    files = sorted((tmp_path / "out").iterdir())
    assert "holds other rows" in refusal(f"{PREDICT} --where amount<=100 --overwrite")
    assert sorted((tmp_path / "out").iterdir()) == files


@pytest.mark.parametrize("file_format", ["parquet", "csv", "json"])
def test_rows_that_differ_by_a_microsecond_are_other_rows(command, refusal, tmp_path, file_format):
    def write(microsecond):
        table = pd.DataFrame({"amount": [1.0], "code": "1", "at": datetime(2026, 1, 1, 0, 0, 0, microsecond)})
        table.to_parquet(tmp_path / "t.parquet", coerce_timestamps="us")

    line = f"{PREDICT.replace('parts', 't.parquet')} --output-format {file_format} --overwrite"
    write(1)
    command(line)
    assert "already holds exactly these rows" in command(line).err
    write(2)
    assert "holds other rows" in refusal(line)
