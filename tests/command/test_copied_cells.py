"""`predict` alters no cell that it copies, and narrows no value that it scores."""

import csv
import json
from decimal import Decimal

import pandas as pd
import pyarrow.parquet as pq
import pytest

from sparkrules.io.reading import csv_head

COLUMNS = {
    "phone": ["+4915112345678", "+4915112345679", "4915112345680"],
    "version": ["1.10", "1.20", "2.5"],
    "part": ["12E3", "14E2", "7"],
    "balance": ["12345678901234567.89", "1.25", "3.5"],
    "visits": ["None", "4", "5"],
    "country": ["NA", "n/a", " DE "],
    "flag": ["TRUE", "false", "True"],
    "day": ["31/01/2024", "01/02/2024", "15/03/2024"],
    "grouped": ["1,250.5", "2.5", "3.5"],
}

pytestmark = pytest.mark.usefixtures("spark", "rules")


def write_csv(path, columns):
    with path.open("w", newline="") as stream:
        csv.writer(stream).writerows([columns, *zip(*columns.values(), strict=True)])


def read_back(path):
    if path.suffix == ".csv":
        return pd.read_csv(path, dtype=str, keep_default_na=False).to_dict("list")
    if path.suffix == ".jsonl":
        rows = [json.loads(line, parse_float=Decimal) for line in path.read_text().splitlines()]
        return {name: [row[name] for row in rows] for name in rows[0]}
    return pq.read_table(path).to_pydict()


@pytest.mark.parametrize("output", ["out.csv", "out.jsonl", "out"])
def test_copied_cells_stay_as_they_were_written(command, tmp_path, output):
    write_csv(tmp_path / "t.csv", {**COLUMNS, "amount": ["1", "2", "901"], "code": ["1", "007", "2"]})
    command(f"predict ~/t.csv --model ~/rules.txt --output ~/{output}")
    scored = read_back(tmp_path / output)
    assert {name: scored[name] for name in COLUMNS} == COLUMNS
    assert scored["prediction"] == ["no", "yes", "yes"]


def test_a_copied_column_takes_a_type_only_if_every_cell_prints_as_written(command, monkeypatch, tmp_path):
    monkeypatch.setattr(csv_head, "HEAD_BYTES", 100)
    whole = [str(number) for number in range(40)]
    write_csv(tmp_path / "t.csv", {"id": whole, "late": [*whole[1:], "+1"], "amount": whole, "code": whole})
    command("predict ~/t.csv --model ~/rules.txt --output ~/out")
    scored = read_back(tmp_path / "out")
    assert (scored["id"], scored["late"]) == (list(range(40)), [*whole[1:], "+1"])


def test_cells_that_rules_test_also_return_to_a_csv_file_as_written(command, tmp_path):
    columns = {"amount": ["1,250.50", "NA", "9E2"], "code": ["1", "007", " 2"]}
    write_csv(tmp_path / "t.csv", columns)
    command("predict ~/t.csv --model ~/rules.txt --output ~/out.csv")
    scored = read_back(tmp_path / "out.csv")
    assert {name: scored[name] for name in columns} == columns
    assert scored["rule"] == ["big", "agent", "default"]


def test_json_keeps_its_quotes_and_its_digits(command, tmp_path):
    (tmp_path / "t.jsonl").write_text(
        '{"amount": "901.50", "code": "1", "v": "1.10", "day": "31/01/2024", "sum": 12345678901234567.89}\n'
        '{"amount": "2.00", "code": "1", "v": "2.50", "day": "01/02/2024", "sum": 1.25}\n'
    )
    command("predict ~/t.jsonl --model ~/rules.txt --output ~/out.jsonl")
    scored = read_back(tmp_path / "out.jsonl")
    assert (scored["v"], scored["day"]) == (["1.10", "2.50"], ["31/01/2024", "01/02/2024"])
    assert scored["sum"] == [Decimal("12345678901234567.89"), Decimal("1.25")]
    assert (scored["amount"], scored["prediction"]) == (["901.50", "2.00"], ["yes", "no"])


def test_a_folder_name_that_is_copied_stays_as_written(command, tmp_path):
    (tmp_path / "t" / "v=1.10").mkdir(parents=True)
    pd.DataFrame({"amount": [1.0], "code": "1"}).to_parquet(tmp_path / "t" / "v=1.10" / "a.parquet")
    command("predict ~/t --model ~/rules.txt --output ~/out")
    assert read_back(tmp_path / "out")["v"] == ["1.10"]


@pytest.mark.parametrize("head_bytes", [100, 2**20])
@pytest.mark.parametrize(
    ("known", "above"),
    [
        ("decimal(10,2)", "100.004"),
        ("decimal(10,2)", "1.00004e2"),
        ("decimal(10,2)", "123456789012.5"),
        ("float", "100.000001"),
        ("tinyint", "300"),
        ("int", "100.4"),
    ],
)
def test_no_value_is_narrowed_to_the_type_that_the_model_knows(
    command, monkeypatch, tmp_path, known, above, head_bytes
):
    monkeypatch.setattr(csv_head, "HEAD_BYTES", head_bytes)
    (tmp_path / "m.txt").write_text(f"columns: fee {known}\nif fee > 100 then 'yes'\nelse 'no'\n")
    write_csv(tmp_path / "t.csv", {"fee": [*["100"] * 40, above], "note": ["x"] * 41})
    command("predict ~/t.csv --model ~/m.txt --output ~/out")
    assert read_back(tmp_path / "out")["prediction"] == [*["no"] * 40, "yes"]
