import pytest

pytestmark = pytest.mark.usefixtures("rules")


def test_a_rerun_from_and_onto_hive_text_tables_succeeds_and_an_overlap_is_refused(spark, command, refusal):
    spark.sql(
        "CREATE TABLE texts STORED AS TEXTFILE AS SELECT id * 100D AS amount, '1' AS code FROM range(20)"
    )
    spark.sql("CREATE VIEW some_texts AS SELECT * FROM texts WHERE amount > 500")
    predict = "predict --model ~/rules.txt --overwrite --table"
    for line in (
        f"{predict} texts --output-table scored_as_parquet",
        f"{predict} texts --output-table scored_as_text --output-format hive",
    ):
        command(line)
        assert "already holds exactly these rows" in command(line).err
    assert spark.table("scored_as_text").where("prediction = 'yes'").count() == 10
    assert "is the input" in refusal(f"{predict} some_texts --output-table texts")
