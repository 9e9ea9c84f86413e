import bz2
import csv
import gzip
import json
import stat

import pandas as pd
import pytest

from sparkrules.io.writing import destinations, staging

OUTPUTS = ["prediction", "probability", "rule", "probability_yes"]
PREDICT = "predict ~/orders.csv --model ~/rules.txt"
EVALUATE = "evaluate ~/orders.csv --model ~/rules.txt"

pytestmark = pytest.mark.usefixtures("spark", "orders", "rules")


def csv_rows(path):
    with path.open(newline="", encoding="utf-8") as stream:
        return list(csv.reader(stream))


def test_every_row_is_scored_beside_its_own_columns(command, orders, tmp_path):
    assert command(f"{PREDICT} --output ~/out").out == ""
    scored = pd.read_parquet(tmp_path / "out")
    assert list(scored.columns) == ["id", "code", "amount", "late", *OUTPUTS]
    assert list(scored[["id", "code", "amount", "prediction"]].itertuples(index=False, name=None)) == orders


def test_kept_columns_and_explanations_go_to_one_json_file(command, orders, tmp_path):
    command(f"{PREDICT} --output ~/out.jsonl --keep ID --explain --all-rules --all-classes --prefix p_")
    rows = list(map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines()))
    both = next(rows[id] for id, code, amount, _ in orders if code == "007" and amount > 900)
    assert list(both)[:2] == ["ID", "p_prediction"]
    assert (both["p_rule"], both["p_rules_met"]) == ("big", ["big", "agent"])
    assert "amount > 900" in both["p_explanation"]
    assert both["p_probability_yes"] == both["p_probability"]


def test_a_tested_column_may_be_kept_under_another_case(command, tmp_path):
    command(f"{PREDICT} --output ~/out --keep AMOUNT")
    assert list(pd.read_parquet(tmp_path / "out")) == ["AMOUNT", *OUTPUTS]


@pytest.mark.parametrize(("ending", "codec"), [("gz", gzip), ("bz2", bz2)])
def test_output_is_compressed_as_its_name_says(command, tmp_path, ending, codec):
    command(f"{PREDICT} --output ~/out.tsv.{ending}")
    assert codec.decompress((tmp_path / f"out.tsv.{ending}").read_bytes()).startswith(b"id\tcode\t")


def test_csv_output_runs_no_formula_and_alters_no_other_text(spark, command, tmp_path):
    texts = ["=1+1", "+A1", "-2+3", "@SUM(1)", "\t=1", " =1", "-1.5", "-", ' a "b",\nc ']
    table = pd.DataFrame({"=name": texts, "amount": -1.0, "code": "007"})
    table.to_parquet(tmp_path / "t.parquet")
    command("predict ~/t.parquet --model ~/rules.txt --output ~/out.csv --all-rules")
    header, *rows = csv_rows(tmp_path / "out.csv")
    assert header[0] == "'=name"
    assert [row[0] for row in rows] == ["'" + text for text in texts[:6]] + texts[6:]
    assert rows[0][1:3] + rows[0][-1:] == ["-1.0", "007", '["agent"]']


@pytest.mark.parametrize("name", ["out", "out.csv"])
def test_output_is_replaced_only_when_asked_and_only_by_a_whole_result(command, refusal, tmp_path, name):
    read = pd.read_csv if name.endswith("csv") else pd.read_parquet
    command(f"{PREDICT} --output ~/{name} --where id<5")
    assert "--overwrite" in refusal(f"{PREDICT} --output ~/{name}")
    command(f"{PREDICT} --output ~/{name} --overwrite", "--where", "assert_true(id < 150) IS NULL", code=1)
    assert len(read(tmp_path / name)) == 5
    command(f"{PREDICT} --output ~/{name} --overwrite")
    assert len(read(tmp_path / name)) == 200
    assert sorted(path.name for path in tmp_path.iterdir()) == ["orders.csv", name, "rules.txt"]


@pytest.mark.parametrize("output", ["~/orders.csv", "~/link.csv", "file://~/orders.csv", "~", "~/rules.txt"])
def test_output_onto_what_is_read_is_refused(refusal, tmp_path, output):
    (tmp_path / "link.csv").symlink_to(tmp_path / "orders.csv")
    assert "overlaps" in refusal(f"{PREDICT} --overwrite --output {output}")


def test_a_folder_of_other_things_is_never_replaced(refusal, tmp_path):
    (tmp_path / "docs").mkdir()
    (tmp_path / "docs" / "thesis.tex").write_text("years of work")
    assert "thesis.tex" in refusal(f"{PREDICT} --output ~/docs --overwrite")
    assert (tmp_path / "docs" / "thesis.tex").read_text() == "years of work"


@pytest.mark.parametrize("lacking", ["is_local", "can_swap_folders"])
def test_storage_that_cannot_swap_allows_a_repeat_but_no_change(
    command, refusal, monkeypatch, tmp_path, lacking
):
    monkeypatch.setattr(destinations, lacking, lambda *_: False)
    line = f"{PREDICT} --output ~/out --overwrite"
    command(line)
    files = sorted((tmp_path / "out").iterdir())
    assert "already holds exactly these rows" in command(line).err
    assert "cannot replace them in one step" in refusal(f"{line} --where id<5")
    assert sorted((tmp_path / "out").iterdir()) == files


def test_a_table_is_written_once_and_never_onto_its_input(spark, command, refusal):
    line = f"{PREDICT} --output-table scored_orders --overwrite"
    again = "predict --model ~/rules.txt --prefix new_ --overwrite"
    try:
        command(line)
        assert "already holds exactly these rows" in command(line).err
        assert "cannot replace them in one step" in refusal(f"{line} --where id<5")
        assert "is the input" in refusal(
            f"{again} --table default.scored_orders --output-table Scored_Orders"
        )
        folder = spark.table("scored_orders").inputFiles()[0].rpartition("/")[0]
        assert "overlaps" in refusal(f"{again} --table scored_orders --output {folder}")
        assert "Did you mean 'scored_orders'?" in refusal(f"{again} --table scored_order --output ~/out")
        assert spark.table("scored_orders").where("prediction = late").count() == 200
    finally:
        spark.sql("DROP TABLE IF EXISTS scored_orders")


def test_the_leftovers_of_a_dead_run_are_swept_and_those_of_a_live_one_kept(tmp_path):
    dead = tmp_path / ".sparkrules-stage-dead" / "work"
    dead.mkdir(parents=True)
    with staging.stage_beside(tmp_path / "a") as live, staging.stage_beside(tmp_path / "b"):
        assert live.exists()
        assert not dead.parent.exists()


def modes(path):
    files = [path, *path.glob("part-*")]
    return {stat.S_IMODE(file.stat().st_mode) for file in files}


def test_a_replaced_file_keeps_its_permissions(command, tmp_path):
    for line, name in ((f"{PREDICT} --overwrite --output", "out.csv"), (f"{EVALUATE} --json", "out.json")):
        (tmp_path / name).touch(0o600)
        command(f"{line} ~/{name}")
        assert (tmp_path / name).stat().st_size > 0
        assert modes(tmp_path / name) == {0o600}


def test_a_replaced_folder_and_its_files_keep_their_permissions(command, tmp_path):
    command(f"{PREDICT} --output ~/out")
    for file in (tmp_path / "out").iterdir():
        file.chmod(0o640)
    (tmp_path / "out").chmod(0o750)
    command(f"{PREDICT} --output ~/out --overwrite")
    assert modes(tmp_path / "out") == {0o750, 0o640}


@pytest.mark.parametrize("name", ["x.xlsx", "x.csv.zip", "x.db"])
def test_an_ending_that_cannot_be_written_is_refused(refusal, tmp_path, name):
    assert "cannot be written as" in refusal(f"{PREDICT} --output ~/{name}")
    assert not (tmp_path / name).exists()


@pytest.mark.parametrize("output", ["scores", "scores.csv"])
def test_a_run_id_with_colons_may_stand_in_any_path(command, tmp_path, output):
    run = "manual__2026-03-01T08:00:00+00:00"
    (tmp_path / "orders.csv").rename(tmp_path / f"{run}.csv")
    command(f"train ~/{run}.csv --label late --exclude id --model ~/models/{run}")
    command(f"publish --model ~/models/{run} --to ~/{run}/live")
    for _ in range(2):
        command(f"predict ~/{run}.csv --model ~/{run}/live --output ~/{run}/{output} --overwrite")
    assert "200" in command(f"evaluate ~/{run}/{output} --model ~/{run}/live").out
