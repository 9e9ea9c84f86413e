"""Real Iceberg tables. Its jar is for Spark 3.5, so these run on the floor."""

import json
from pathlib import Path

import pytest

PREDICT = "predict --model ~/rules.txt --overwrite"
ROWS = "SELECT id * 2D AS amount, string(id % 4) AS code, date_add(DATE'2026-01-01', int(id % 60)) AS day"

pytestmark = pytest.mark.usefixtures("rules", "sales")


@pytest.fixture
def sales(spark):
    spark.sql(f"CREATE OR REPLACE TABLE ice.db.sales USING iceberg AS {ROWS} FROM range(1000)")


def partitioning(spark, table):
    """As Iceberg's own metadata has it, for the files of today."""
    newest = spark.table(f"{table}.metadata_log_entries").orderBy("timestamp").tail(1)[0].file
    metadata = json.loads(Path(newest.removeprefix("file:")).read_text())
    (spec,) = (one for one in metadata["partition-specs"] if one["spec-id"] == metadata["default-spec-id"])
    return [(field["name"], field["transform"]) for field in spec["fields"]]


@pytest.mark.parametrize(
    "source", ["ice.db.sales", "quarter", "nested", "passing", "ice.db.sales.branch_main"]
)
def test_a_table_is_never_replaced_by_the_scores_of_itself(spark, refusal, source):
    spark.sql("CREATE OR REPLACE VIEW quarter AS SELECT * FROM ice.db.sales WHERE code = '0'")
    spark.sql("CREATE OR REPLACE VIEW nested AS SELECT amount, code FROM quarter")
    spark.table("ice.db.sales").limit(5).createOrReplaceTempView("passing")
    assert "is the input" in refusal(f"{PREDICT} --table {source} --output-table ice.db.sales")
    assert spark.table("ice.db.sales").count() == 1000


def test_files_are_never_written_into_the_folder_of_the_input_table(spark, refusal):
    folder = spark.table("ice.db.sales.files").first().file_path.rpartition("/")[0]
    assert "is not replaced" in refusal(f"{PREDICT} --table ice.db.sales --output {folder}")
    assert "overlaps" in refusal(f"{PREDICT} --table ice.db.sales --output {folder}/scores")


@pytest.mark.parametrize("layout", ["(code)", "(months(day), bucket(2, code))"])
def test_an_overwrite_replaces_every_row_and_keeps_the_partitioning(spark, command, layout):
    table = "ice.db.scores"
    spark.sql(f"DROP TABLE IF EXISTS {table}")
    spark.sql(
        f"CREATE TABLE {table} USING iceberg PARTITIONED BY {layout} TBLPROPERTIES ('team' = 'risk')"
        f" AS {ROWS} FROM range(10)"
    )
    line, before = f"{PREDICT} --table ice.db.sales --output-table {table}", partitioning(spark, table)
    # The first run changes the table's columns, and the second keeps them.
    for where, rows in (("amount>=0", 1000), ("code='1'", 250)):
        command(f"{line} --where {where}")
        assert spark.table(table).where("rule IS NOT NULL").count() == spark.table(table).count() == rows
        assert partitioning(spark, table) == before != []
        assert spark.sql(f"SHOW TBLPROPERTIES {table} ('team')").first().value == "risk"


def test_a_failed_overwrite_leaves_the_old_rows(spark, command):
    line = f"{PREDICT} --table ice.db.sales --output-table ice.db.kept"
    command(line)
    command(line, "--where", "assert_true(amount < 1500) IS NULL", code=1)
    assert spark.table("ice.db.kept").count() == 1000
