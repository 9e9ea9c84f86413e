"""Parquet and ORC files whose schemas Spark would misread or stumble on."""

from datetime import datetime

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from sparkrules import RuleModel
from sparkrules.io.reading import typed_files

PREDICT = "predict ~/t --model ~/rules.txt --output ~/out"

pytestmark = pytest.mark.usefixtures("spark", "rules")


@pytest.fixture(params=["parquet", "orc", "remote parquet"])
def folder_of(request, monkeypatch, tmp_path):
    if request.param.startswith("remote"):
        monkeypatch.setattr(typed_files, "on_this_machine", lambda file: None)
    ending = request.param.split()[-1]

    def write(*tables):
        (tmp_path / "t").mkdir()
        for month, columns in enumerate(tables):
            getattr(pd.DataFrame(columns), f"to_{ending}")(tmp_path / "t" / f"month{month}.{ending}")

    return write


def test_a_column_that_only_later_files_have_is_copied(command, folder_of, tmp_path):
    folder_of({"amount": [1.0], "code": "1"}, {"amount": [2.0], "code": "1", "shop": "north"})
    assert "'shop' is missing in some files" in command(PREDICT).err
    scored = pq.read_table(tmp_path / "out").sort_by("amount")
    assert scored["shop"].to_pylist() == [None, "north"]


@pytest.mark.parametrize("step", [1, -1])
def test_a_tested_column_that_some_files_lack_is_missing_only_when_asked(
    command, refusal, folder_of, tmp_path, step
):
    folder_of(*[{"amount": [1.0]}, {"amount": [2.0], "code": "007"}][::step])
    assert "lacks the column 'code'" in refusal(PREDICT)
    command(f"{PREDICT} --read-option mergeSchema=true")
    assert pq.read_table(tmp_path / "out").sort_by("amount")["rule"].to_pylist() == ["default", "agent"]


def test_files_that_disagree_on_a_type_are_refused(refusal, folder_of):
    folder_of({"amount": [1.0], "code": "1"}, {"amount": ["high"], "code": "1"})
    assert "merg" in refusal(PREDICT).lower()


@pytest.mark.parametrize("zone", [None, "UTC"])
def test_nanosecond_times_are_learned_from_and_copied(command, tmp_path, zone):
    times = pa.array([datetime(1969, 12, 31, 23, 59, second, 1) for second in range(60)])
    table = {"at": times.cast(pa.timestamp("ns", zone)), "late": [second > 39 for second in range(60)]}
    pq.write_table(pa.table(table), tmp_path / "t.parquet")
    command("train ~/t.parquet --label late --features at --model ~/model")
    assert RuleModel.load(tmp_path / "model").columns == {"at": "timestamp" if zone else "timestamp_ntz"}
    command("predict ~/t.parquet --model ~/model --output ~/out")
    scored = pq.read_table(tmp_path / "out")
    assert scored["at"].cast(times.type).to_pylist() == times.to_pylist()
    assert scored["prediction"].to_pylist() == table["late"]


def test_nanoseconds_that_a_copy_would_lose_are_refused(command, refusal, tmp_path):
    table = {"at": pa.array([1_500], pa.timestamp("ns")), "amount": [1.0], "code": ["1"]}
    pq.write_table(pa.table(table), tmp_path / "t.parquet")
    line = "predict ~/t.parquet --model ~/rules.txt --output ~/out"
    assert "'at' has nanoseconds" in refusal(line)
    command(f"{line} --keep code")


def test_names_that_differ_only_by_case_are_refused(refusal, tmp_path):
    pd.DataFrame({"a": [1], "A": [2], "late": "no"}).to_parquet(tmp_path / "t.parquet")
    assert "differ only by case" in refusal("train ~/t.parquet --label late --model ~/model")
