from datetime import date

import pytest
from chispa import assert_df_equality

from sparkrules import InputError
from sparkrules.io.reading.request import Needs, Source
from sparkrules.io.reading.tables import read

LEARNING = Needs(uses_others=True)


@pytest.fixture
def frame(spark):
    return spark.sql("VALUES ('007', DATE'2024-01-31', 1.5D), ('12', NULL, 2D) AS t(code, day, fee)")


@pytest.mark.parametrize("file_format", ["parquet", "orc", "json", "csv"])
def test_a_folder_that_spark_wrote_tells_its_own_format(spark, frame, tmp_path, file_format):
    path = str(tmp_path / "rows [copy]")
    frame.write.format(file_format).option("header", True).save(path)
    found = read(spark, Source(input=path), LEARNING)
    assert_df_equality(found, frame, ignore_nullable=True, ignore_row_order=True)


@pytest.mark.parametrize("file_format", ["parquet", "json", "csv"])
def test_a_code_in_a_folder_name_stays_text(spark, frame, tmp_path, file_format):
    path = str(tmp_path / "month=01" / "t")
    frame.write.partitionBy("code").format(file_format).option("header", True).save(path)
    found = read(spark, Source(input=path), LEARNING)
    assert sorted(row.code for row in found.collect()) == ["007", "12"]


def test_any_other_source_of_spark_is_read_by_name(spark, tmp_path):
    (tmp_path / "lines").write_text("a\nb\n")
    found = read(spark, Source(input=str(tmp_path / "lines"), input_format="text"), LEARNING)
    assert [row.value for row in found.collect()] == ["a", "b"]


def test_json_keeps_quoted_text_and_gains_dates(spark, tmp_path):
    lines = [
        '{"code": "100", "day": "2024-01-31", "fee": "n/a", "land": "NA"}',
        "",
        '{"code": "7", "fee": "2.5"}',
    ]
    (tmp_path / "t.jsonl").write_text("\ufeff" + "\r\n".join(lines), encoding="utf-8")
    found = read(spark, Source(input=str(tmp_path / "t.jsonl")), LEARNING)
    assert list(map(tuple, found.collect())) == [
        ("100", date(2024, 1, 31), None, "NA"),
        ("7", None, 2.5, None),
    ]


def test_a_number_given_as_missing_is_missing_in_json(spark, tmp_path):
    (tmp_path / "t.jsonl").write_text('{"a.b": -999, "fee": 1.5}\n{"a.b": 3, "fee": -999}\n')
    found = read(spark, Source(input=str(tmp_path / "t.jsonl"), missing=("-999", "3.5", "none")), LEARNING)
    assert list(map(tuple, found.collect())) == [(None, 1.5), (3, None)]


def test_a_broken_json_line_is_shown(spark, tmp_path):
    (tmp_path / "t.jsonl").write_text('{"a": 1}\n{"a": 2\n')
    with pytest.raises(InputError, match=r'not one JSON object: .\{"a": 2'):
        read(spark, Source(input=str(tmp_path / "t.jsonl")), LEARNING)


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ("~/order.csv", "orders.csv'?"),
        ("~/cut.parquet", "cut.parquet"),
        ("~/book.xlsx", "Save the sheet as CSV"),
        ("~/nameless", "--input-format"),
        ("~/orders.csv --input-format nosuch", "nosuch"),
        ("~/orders.csv --where amout>1", "`amount`"),
        ("~/orders.csv --where amount>", "--where"),
        ("--table nosuch", "no table 'nosuch'"),
    ],
)
def test_an_unreadable_input_gets_one_line(spark, refusal, orders, rules, tmp_path, arguments, named):
    for name in ("cut.parquet", "book.xlsx", "nameless"):
        (tmp_path / name).write_bytes(b"PAR1 and no more")
    assert named in refusal(f"evaluate {arguments} --model ~/rules.txt")


def test_a_delta_table_is_never_read_as_plain_parquet(spark, frame, refusal, rules, tmp_path):
    frame.write.parquet(str(tmp_path / "t"))
    (tmp_path / "t" / "_delta_log").mkdir()
    (tmp_path / "t" / "_delta_log" / "00.json").write_text("{}")
    assert "data source: delta" in refusal("evaluate ~/t --model ~/rules.txt")
