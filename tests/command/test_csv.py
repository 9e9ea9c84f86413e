import gzip
from datetime import date, datetime
from decimal import Decimal

import pytest
from chispa import assert_df_equality

from sparkrules import InputError
from sparkrules.command.failures import describe
from sparkrules.io.reading import csv_head
from sparkrules.io.reading.request import Needs, Source
from sparkrules.io.reading.tables import read

CLEAN = 'code,fee,day,note,paid\n007,1250.5,2024-01-31,"a, ""b""\nc",true\n012,,2024-02-01,,false\n'
SCHEMA = "code string, fee double, day date, note string, paid boolean"
ROWS = [("007", 1250.5, date(2024, 1, 31), 'a, "b"\nc', True), ("012", None, date(2024, 2, 1), None, False)]
LEARNING = Needs(uses_others=True)
NUMBERS = "".join(f"{n}.5,x\n" for n in range(30))


def separated(delimiter):
    return CLEAN.replace(",", delimiter).replace(f"a{delimiter}", "a,", 1)


SAVED_AS = {
    "clean": CLEAN,
    "tabs": separated("\t"),
    "semicolons and decimal commas": separated(";").replace("1250.5", "1.250,5"),
    "a byte-order mark before a quote": '\ufeff"code"' + CLEAN[4:],
    "utf-16 with Windows line ends": CLEAN.replace("\n", "\r\n").encode("utf-16"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2),
    "old Mac line ends": CLEAN.replace("d\n", "d\r").replace("e\n", "e\r"),
    "empty rows": CLEAN.replace("true\n", "true\n\n  \n,,,,\n") + ",,,,\n\n",
    "a title": '\ufeff"Orders, 2024",,,,\n,,,,\n' + CLEAN,
    "a line that names the separator": "sep=;\n" + separated(";"),
    "padded and re-cased names": CLEAN.replace("code,fee", " CODE , Fee"),
    "NA and thousands": CLEAN.replace(",,2024", ",NA,2024")
    .replace(",,f", ",NA,f")
    .replace("1250.5", '"1,250.5"'),
    "day first": CLEAN.replace("2024-01-31", "31.01.2024").replace("2024-02-01", "01.02.2024"),
    "month first": CLEAN.replace("2024-01-31", "1/31/2024").replace("2024-02-01", "2/1/2024"),
    "month names": CLEAN.replace("2024-01-31", "31 Jan 2024").replace("2024-02-01", "1 Feb 2024"),
    "a separator after each row": CLEAN.replace("paid\n", "paid,\n").replace("e\n", "e,\n"),
    "backslashes as Spark writes them": CLEAN.replace('""b""', '\\"b\\"'),
}


@pytest.fixture
def table(spark, tmp_path):
    def read_text(content, needs=LEARNING, name="t.csv", **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read(spark, Source(input=str(tmp_path / name), **options), needs)

    return read_text


@pytest.fixture
def short_head(monkeypatch):
    """Makes a file of a few lines longer than its head."""
    monkeypatch.setattr(csv_head, "HEAD_BYTES", 100)


def values(frame):
    return [tuple(row) for row in frame.collect()]


def failure(action):
    with pytest.raises(Exception) as caught:
        action()
    code, line = describe(caught.value)
    assert code == 2, line
    return line


@pytest.mark.parametrize("way", SAVED_AS)
def test_a_file_as_people_save_it_gives_the_clean_table(spark, table, way):
    frame = table(SAVED_AS[way], Needs(required=("code", "fee"), uses_others=True))
    assert frame.dtypes == spark.createDataFrame([], SCHEMA).dtypes
    assert values(frame) == ROWS


def test_a_compressed_file_gives_the_clean_table(spark, table):
    frame = table(gzip.compress(CLEAN.encode()), name="t.csv.gz")
    assert_df_equality(frame, spark.createDataFrame(ROWS, SCHEMA), ignore_nullable=True)


@pytest.mark.parametrize(
    ("content", "named", "options", "expected"),
    [
        ("d,x\n01/02/2024,a\n", "'01/02/2024'.*--date-order", {"date_order": "dmy"}, date(2024, 2, 1)),
        ("d,x\n01/02/2024,a\n", "'01/02/2024'.*--date-order", {"date_order": "mdy"}, date(2024, 1, 2)),
        ("d,x\n01/02/85,a\n", "'01/02/85'.*--date-format", {"date_format": "%d/%m/%y"}, date(1985, 2, 1)),
        ("n;x\n1.234;a\n", "'1.234'.*--decimal", {"decimal": ","}, 1234),
        ('n,x\n"1,234",a\n', "'1,234'.*--decimal", {"decimal": ","}, 1.234),
        ("n,x\n?5,a\n" + NUMBERS, "'[?]5'.*--missing", {"missing": ("?5",)}, None),
        ("n,x\n$5,a\n" + NUMBERS, "'[$]5'.*--types", {"types": {"n": "string"}}, "$5"),
    ],
)
def test_an_ambiguous_file_is_refused_with_the_option_that_settles_it(
    table, content, named, options, expected
):
    with pytest.raises(InputError, match=named):
        table(content)
    assert table(content, **options).first()[0] == expected


def test_another_encoding_is_asked_for_and_leaves_no_setting(spark, command, refusal, rules, tmp_path):
    (tmp_path / "t.csv").write_bytes("amount,code\n1,café €\n".encode("cp1252"))
    line = "predict ~/t.csv --model ~/rules.txt --output ~/out.csv"
    before = spark.conf.get("spark.sql.legacy.javaCharsets", None)
    assert "Line 2" in (message := refusal(line)) and "--encoding" in message
    command(line + " --encoding windows-1252")
    assert "café €" in (tmp_path / "out.csv").read_text(encoding="utf-8")
    assert spark.conf.get("spark.sql.legacy.javaCharsets", None) == before


def test_one_clear_column_settles_the_spelling_of_the_others(table):
    frame = table("a;b;c;d\n1.234;2,5;01/02/2024;13/02/2024 08:30\n")
    assert values(frame) == [(1234, 2.5, date(2024, 2, 1), datetime(2024, 2, 13, 8, 30))]


def test_times_keep_their_offset_and_long_identifiers_their_digits(table):
    frame = table("at,id,big\n2024-01-01T12:00:00+05:30,123456789012345678901,9007199254740993\n")
    assert values(frame.selectExpr("unix_seconds(at)", "id", "big")) == [
        (1704090600, "123456789012345678901", 2**53 + 1)
    ]


@pytest.mark.parametrize(
    ("content", "named"),
    [
        ("", "is empty"),
        ("a,b\n1,2\n3\n4,5\n", "Line 3 .* has 1 cells"),
        ("a,b\n1,2\n3,4,5\n", "Line 3 .* has 3 cells"),
        ('a,b\n1,"x\n2,y\n', "quote opens on line 2"),
        ("a,A\n1,2\n", "'a' 2 times"),
    ],
)
def test_a_broken_file_is_refused_by_line(table, content, named):
    with pytest.raises(InputError, match=named):
        table(content)


def test_rows_beyond_the_head_widen_a_type(table, short_head):
    frame = table("n,zip,late\n" + "1,10001,\n" * 30 + "2.5,02134,7\n")
    assert frame.dtypes == [("n", "double"), ("zip", "string"), ("late", "bigint")]
    assert values(frame)[-2:] == [(1.0, "10001", None), (2.5, "02134", 7)]


@pytest.mark.parametrize(
    ("tail", "named"),
    [
        (b"1,x,y\n", "does not have the header's 2 cells"),
        (b"1\n", "does not have the header's 2 cells"),
        (b"1,caf\xe9\n", "--encoding"),
        (b'1,"x\n2,y\n', "quote that never closes"),
        (b"Total,\n", "'Total'"),
    ],
)
def test_a_broken_row_beyond_the_head_is_refused_too(table, short_head, tail, named):
    assert named in failure(lambda: table(f"n,t\n{NUMBERS}".encode() + tail).collect())


def test_an_impossible_date_is_named(table):
    line = failure(lambda: table("from,to\n2024-02-01,2024-02-30\n").collect())
    assert "Column 'to' is read as date, but holds '2024-02-30'" in line


def test_columns_are_read_as_a_model_knows_them(table):
    types = {"code": "string", "country": "string", "n": "int", "age": "int", "fee": "decimal(6,2)"}
    needs = Needs(required=tuple(types), types=types, categories={"country": frozenset({"NA"})})
    frame = table("code,country,n,age,fee,other\n100,NA,007,12.5,0.10, 1.50\n", needs)
    assert values(frame) == [("100", "NA", 7, 12.5, Decimal("0.10"), "1.50")]


def test_a_category_of_the_model_is_found_however_its_accent_is_encoded(table):
    needs = Needs(required=("city",), categories={"city": frozenset({"Malm\u00f6"})})
    assert table("city,x\nMalmo\u0308,1\n", needs).first().city == "Malm\u00f6"


def test_a_folder_is_one_table_with_its_partitions(spark, tmp_path):
    for code, rows in (("007", "1,x\n"), ("012", "2.5,y\n")):
        (tmp_path / f"code={code}").mkdir()
        (tmp_path / f"code={code}" / "part.csv").write_text("Report\nn,t,u\n" + rows.replace("\n", ",z\n"))
    frame = read(spark, Source(input=str(tmp_path), where="n > 0"), LEARNING)
    assert sorted(values(frame)) == [(1.0, "x", "z", "007"), (2.5, "y", "z", "012")]


def test_a_file_with_its_columns_in_another_order_is_named(spark, tmp_path):
    (tmp_path / "1.csv").write_text("a,b\nx,y\n")
    (tmp_path / "2.csv").write_text("b,a\ny,x\n")
    with pytest.raises(InputError, match=r"2\.csv does not begin like the other files"):
        read(spark, Source(input=str(tmp_path)), LEARNING)


def test_a_misspelt_column_costs_no_spark_job(spark, table):
    tracker = spark.sparkContext.statusTracker()
    spark.sparkContext.setJobGroup("misspelt", "")
    try:
        with pytest.raises(InputError, match=r"no column 'pade'\. Did you mean 'paid'"):
            table(CLEAN, Needs(required=("pade",)))
    finally:
        spark.sparkContext.setLocalProperty("spark.jobGroup.id", None)
    assert tracker.getJobIdsForGroup("misspelt") == []


def test_more_columns_and_a_filter_on_them_add_no_conversion_to_the_plan(table):
    def patterns(frame):
        return frame._jdf.queryExecution().optimizedPlan().toJSON().count("expressions.RLike")

    narrow = table("a,b\n1,x\n", name="narrow.csv")
    wide = table("a,b,c,d,e\n1,x,2,3,y\n4,z,5,6,w\n").where("a > 1 AND d > 1")
    assert values(wide) == [(4, "z", 5, 6, "w")]
    assert patterns(wide) == patterns(narrow) > 0


def test_a_column_that_is_only_copied_is_never_refused(table):
    needs = Needs(required=("paid",), copied=None)
    frame = table("paid,id,day\n" + NUMBERS.replace("x", "1,2024-01-31") + "7,none,0000-00-00\n", needs)
    assert values(frame)[-1] == (7, "none", "0000-00-00")


def test_where_uses_the_columns_that_it_names_and_no_others(table):
    content = "x,paid,id\n" + "".join(f"x,{n},{n}\n" for n in range(30)) + "x,99,unknown\n"
    frame = table(content, Needs(copied=None), where="Paid>50")
    assert values(frame) == [("x", 99, "unknown")]


def test_a_folder_named_for_a_column_of_its_files_adds_no_second_one(spark, tmp_path):
    (tmp_path / "code=007").mkdir()
    (tmp_path / "code=007" / "part.csv").write_text("Code,n\n007,1\n")
    frame = read(spark, Source(input=str(tmp_path)), LEARNING)
    assert (frame.columns, values(frame)) == (["Code", "n"], [("007", 1)])
