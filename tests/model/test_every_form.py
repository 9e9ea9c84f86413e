"""One model in every form: each must pick what a plain Python reading of the rules picks."""

import json
import re
import sqlite3
from contextlib import closing
from dataclasses import replace
from datetime import date, datetime, timedelta
from decimal import Decimal

import duckdb
import numpy as np
import pytest
import sqlglot
from hypothesis import given
from sqlglot import exp

from sparkrules import RuleModel
from tests.model import generators as g

ROWS = g.random_rows(seed=0)
FRAME = g.pandas_frame(ROWS)


@pytest.fixture(scope="module")
def spark_rows(spark):
    rows = g.spark_frame(spark, ROWS).coalesce(1).localCheckpoint()
    rows.createOrReplaceTempView("t")
    yield rows
    spark.catalog.dropTempView("t")


def on_pandas(model):
    scored = model.transform(FRAME)
    return list(zip(scored["prediction"].tolist(), scored["rule"], strict=True))


def on_duckdb(model, optimize=True, select=g.select_both):
    with duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False}) as connection:
        connection.execute("SET TimeZone = 'America/Los_Angeles'")
        connection.register("source", g.arrow_table(ROWS))
        connection.execute("CREATE TABLE t AS SELECT * FROM source")
        if not optimize:
            connection.execute("PRAGMA disable_optimizer")
        return connection.execute(select(model, "duckdb")).fetchall()


def as_sqlite_stores(value):
    if isinstance(value, dict):
        return json.dumps(value)
    if isinstance(value, timedelta):
        return value.total_seconds()
    if isinstance(value, datetime):
        return value.replace(tzinfo=None).isoformat(" ")
    return str(value) if isinstance(value, date) else float(value) if isinstance(value, Decimal) else value


def check_sqlite(model):
    model = replace(model, time_zone="UTC")
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute(f"CREATE TABLE t ({', '.join(map(g.double_quoted, ROWS[0]))})")
        stored = [[as_sqlite_stores(value) for value in row.values()] for row in ROWS]
        connection.executemany(f"INSERT INTO t VALUES ({', '.join('?' * len(ROWS[0]))})", stored)
        found = connection.execute(g.select_both(model, "sqlite")).fetchall()
        assert connection.execute(g.select_probability(model, "sqlite")).fetchall() == g.probabilities(
            model, ROWS
        )
    assert found == [(as_sqlite_stores(label), rule) for label, rule in g.expected(model, ROWS)]


@given(model=g.models())
def test_pandas_text_file_duckdb_and_sqlite_agree_row_for_row(tmp_path_factory, no_active_spark, model):
    tmp_path = tmp_path_factory.mktemp("model")
    expected = g.expected(model, ROWS)
    model.save(tmp_path)

    assert on_pandas(model) == expected
    assert on_duckdb(model) == expected
    assert on_duckdb(model, select=g.select_probability) == g.probabilities(model, ROWS)
    check_sqlite(model)
    for copy in (RuleModel.parse(str(model)), RuleModel.load(tmp_path)):
        assert copy == model
        assert str(copy) == str(model)
        assert on_pandas(copy) == expected


@pytest.mark.parametrize("seed", range(12))
def test_spark_transform_and_spark_sql_agree_row_for_row(seed, spark, spark_rows, settings):
    settings({"spark.sql.ansi.enabled": seed % 2 == 0, "spark.sql.session.timeZone": "America/Los_Angeles"})
    model = g.random_model(seed, rules=10)
    scored = model.transform(spark_rows, all_classes=True)
    found = scored.orderBy("n").collect()
    local = model.transform(FRAME, all_classes=True)

    assert [(row["prediction"], row["rule"]) for row in found] == g.expected(model, ROWS)
    assert dict(scored.dtypes)["prediction"] == model.label_type
    assert scored.columns == list(local.columns)
    for name in [name for name in scored.columns if name.startswith("probability")]:
        assert [row[name] for row in found] == local[name].tolist()
    assert np.allclose(local.filter(like="probability_").sum(axis=1), 1)
    assert list(map(tuple, spark.sql(g.select_both(model, "spark")).collect())) == g.expected(model, ROWS)
    assert list(map(tuple, spark.sql(g.select_probability(model, "spark")).collect())) == g.probabilities(
        model, ROWS
    )


@pytest.mark.parametrize("zone", g.ZONES[:2])
def test_each_term_picks_the_same_rows_in_every_form(spark, spark_rows, settings, zone):
    settings({"spark.sql.session.timeZone": "America/Los_Angeles"})
    model = g.model_of_every_term(zone)
    expected = [(sum(rule.points for rule in g.rules_met(model, row)),) for row in ROWS]
    found = model.transform(spark_rows).orderBy("n").select("points").collect()

    assert list(map(tuple, found)) == [(points,) for points in model.transform(FRAME).points] == expected
    assert list(map(tuple, spark.sql(g.select_points(model, "spark")).collect())) == expected
    assert on_duckdb(model, select=g.select_points) == expected
    assert RuleModel.parse(str(model)) == model
    check_sqlite(model)


@pytest.mark.parametrize("dialect", ["databricks", "snowflake", "bigquery"])
def test_each_term_is_valid_sql_in_dialects_that_are_only_parsed_here(dialect):
    model = g.model_of_every_term("Europe/Paris")
    plain = tuple(rule for rule in model.rules if not re.search(r"lines|pay\.amount", str(rule)))
    tree = sqlglot.parse_one(replace(model, rules=plain).to_sql(dialect, output="points"), dialect=dialect)
    assert len(list(tree.find_all(exp.Case))) >= len(plain)


def test_spark_scoring_does_not_depend_on_how_the_session_reads_escapes(spark_rows, settings):
    settings({"spark.sql.parser.escapedStringLiterals": True})
    model = g.random_model(0, rules=30, conditions=(2, 3))
    found = model.transform(spark_rows).orderBy("n").select("prediction", "rule").collect()
    assert list(map(tuple, found)) == g.expected(model, ROWS)


def test_explain_lists_every_rule_met_on_both_kinds_of_frame(spark_rows):
    model = g.random_model(0, rules=70)
    met = [[rule.id for rule in g.rules_met(model, row)] for row in ROWS]
    found = model.explain(spark_rows, all_rules=True).orderBy("n").collect()
    local = model.explain(FRAME, all_rules=True)

    assert [row["rules_met"] for row in found] == local["rules_met"].tolist() == met
    assert [row["explanation"] for row in found] == local["explanation"].tolist()


@pytest.mark.parametrize("conflicts", ["first", "weighted", "points"])
def test_a_thousand_rules_run_on_pandas_duckdb_and_sqlite(conflicts):
    model = g.random_model(0, rules=1000, conflicts=conflicts, conditions=(3, 3))
    # As docs/sql.md advises, because DuckDB's optimiser is very slow on a large vote.
    found = on_duckdb(model, optimize=conflicts == "first")
    assert on_pandas(RuleModel.parse(str(model))) == found == g.expected(model, ROWS)
    check_sqlite(model)


@pytest.mark.parametrize("dialect", ["databricks", "postgres", "snowflake", "bigquery"])
@pytest.mark.parametrize("text", g.TEXTS)
def test_values_stay_text_in_dialects_that_are_only_parsed_here(dialect, text):
    model = RuleModel(label="y", label_type="string", classes=(text,), columns={}, rules=(), default=text)
    tree = sqlglot.parse_one(model.to_sql(dialect), dialect=dialect)
    pieces = [
        node.this if node.is_string else chr(int(node.this)) for node in tree.find_all(exp.Literal, bfs=False)
    ]

    assert "".join(pieces) == text
    assert not tree.find(exp.Column)
