import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from sparkrules import InputError
from sparkrules.frames.spark.mapping import collect_arrow
from sparkrules.frames.spark.schema import spark_types
from sparkrules.preparation.packed_columns import PackedColumns

VALUES = {
    "string": ["", None, "þÿ", "a\0b", "日本語 🙂", "x" * 70_000, "null"],
    "double": [0.0, None, float("inf"), -1e-300, 2.5, None, 1.0],
    "float": [0.5, None, -2.0, 3.0, None, 0.25, 8.0],
    "bigint": [2**63 - 1, None, -(2**63), 0, 1, 2, None],
    "tinyint": [-128, 127, None, 0, 1, None, 3],
}


def crossed(frame):
    packing = PackedColumns(spark_types(frame))
    return packing.unpack(collect_arrow(frame.selectExpr(*packing.expressions())).combine_chunks()[1:])


def test_bundled_columns_arrive_as_they_were(spark):
    columns = {
        (f"{kind}{turn}", kind): values[turn:] + values[:turn]
        for kind, values in VALUES.items()
        for turn in range(3)
    }
    schema = ", ".join(f"{name} {kind}" for name, kind in columns)
    frame = spark.createDataFrame(list(zip(*columns.values(), strict=True)), schema)
    assert len(PackedColumns(spark_types(frame)).expressions()) == len(VALUES)
    arrived = {name: values.to_pylist() for name, values in crossed(frame).items()}
    assert arrived == {name: values[1:] for (name, _), values in columns.items()}


def with_bytes(spark, folder, digits):
    junk = pa.array([bytes.fromhex(digits)] * 2).view(pa.string())
    pq.write_table(pa.table({"a": junk, "b": ["b"] * 2, "c": ["c"] * 2}), folder / "junk.parquet")
    return spark.read.parquet(str(folder))


@pytest.mark.parametrize("digits", ["FF", "FE", "F8", "61FF62", "F861FE"])
def test_mislabelled_latin_1_is_not_taken_for_a_mark(spark, tmp_path, digits):
    assert crossed(with_bytes(spark, tmp_path, digits))["a"].cast("binary").to_pylist() == [
        bytes.fromhex(digits)
    ]


@pytest.mark.parametrize("digits", ["61FFF862", "FFF8", "FEF8"])
def test_a_text_that_holds_a_mark_is_refused(spark, tmp_path, digits):
    with pytest.raises(InputError, match="not UTF-8"):
        crossed(with_bytes(spark, tmp_path, digits))
