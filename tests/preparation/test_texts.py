import re

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyspark.sql import functions as F

from sparkrules import CompactRules, InputError, count_literals
from sparkrules.frames.spark.frame import SparkFrame
from tests.learners.tables import to_spark


@pytest.fixture
def latin_1_file(tmp_path):
    drinks = pa.array(["café".encode("latin-1"), b"tea"] * 50).view(pa.string())
    pq.write_table(pa.table({"drink": drinks, "y": ["p", "q"] * 50}), tmp_path / "orders.parquet")
    return str(tmp_path / "orders.parquet")


@pytest.mark.parametrize("label", ["y", "drink"])
def test_text_that_is_not_utf_8_is_refused_by_its_columns_name(spark, latin_1_file, label):
    in_spark, in_pandas = spark.read.parquet(latin_1_file), pq.read_table(latin_1_file)
    for work in (
        lambda: CompactRules(label=label).fit(in_pandas.to_pandas(types_mapper=pd.ArrowDtype)),
        lambda: CompactRules(label=label).fit(in_spark),
        lambda: CompactRules(label=label, collect_limit_mb=0).fit(in_spark),
        lambda: count_literals(in_spark, label=label),
    ):
        with pytest.raises(InputError, match="Column 'drink' has text that is not UTF-8"):
            work()


def test_the_advised_decoding_lets_it_be_learned(spark, latin_1_file):
    decoded = F.expr("decode(CAST(drink AS BINARY), 'ISO-8859-1')")
    model = CompactRules(label="drink").fit(spark.read.parquet(latin_1_file).withColumn("drink", decoded))
    assert list(model.classes) == ["café", "tea"]


@pytest.mark.parametrize("limit", [0, 64])
def test_a_rule_names_a_long_text_in_full_and_free_text_is_left_out(spark, tmp_path, limit):
    reasons = [f"{'Declined by the issuer, é. ' * 5}{code}" for code in range(3)]
    rows = range(300)
    table = pd.DataFrame({"reason": reasons * 100, "note": [f"{row:0>200}" for row in rows]})
    table["y"] = table.reason == reasons[1]
    model = CompactRules(label="y", collect_limit_mb=limit).fit(to_spark(spark, table, tmp_path))
    assert model == CompactRules(label="y").fit(table)
    assert [test.values for rule in model.rules for test in rule.conditions] == [(reasons[1],)]
    assert any("'note' is free text" in note for note in model.training.notes)


def test_the_sample_of_many_text_columns_stays_small_enough_for_the_jvm_to_compile(
    spark, settings, tmp_path, capsys
):
    settings({"spark.sql.adaptive.enabled": False})
    spark.range(9).selectExpr(*(f"string(id) c{n}" for n in range(15))).write.parquet(str(tmp_path / "t"))
    source = SparkFrame(spark.read.parquet(str(tmp_path / "t")))
    short = source.select({name: source.functions.digested(source.read(name)) for name in source.names})
    short.select(
        {name: short.read(name) for name in short.names}, short.hashes(short.names, 0) < 0
    ).df.explain("codegen")
    assert 0 < max(map(int, re.findall(r"maxMethodCodeSize:(\d+)", capsys.readouterr().out))) < 8000
