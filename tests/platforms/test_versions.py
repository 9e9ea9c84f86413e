"""The same rules under every session setting, and on the oldest and the newest Spark."""

import json

import pytest

from sparkrules import CompactRules, RuleModel
from tests.platforms.environments import CHECKOUT, prepare
from tests.platforms.processes import isolated, run
from tests.platforms.sessions import EVENTS, FEATURES, SESSIONS, fit_in_each_session


@pytest.fixture
def given(spark, tmp_path):
    model = CompactRules(label="label", features=FEATURES).fit(spark.sql(EVENTS))
    assert set(model.columns) == set(FEATURES)
    model.save(tmp_path / "given", spark=spark)
    yield model
    spark.conf.unset("spark.sql.ansi.enabled")
    spark.conf.unset("spark.sql.session.timeZone")


def learned(folder):
    return [RuleModel.load(folder / f"learned{number}") for number in range(len(SESSIONS))]


def test_ansi_mode_and_time_zones_change_neither_rules_nor_scores(spark, given, tmp_path):
    assert fit_in_each_session(spark, tmp_path) == [0, 0, 0]
    assert learned(tmp_path) == [given] * len(SESSIONS)


def test_the_floor_learns_the_same_rules_and_each_version_loads_the_others_model(given, tmp_path):
    floor = prepare("floor")
    env = isolated(PYTHONPATH=CHECKOUT, PYSPARK_PYTHON=floor)
    done = run(floor, "-m", "tests.platforms.sessions", tmp_path, cwd=tmp_path, env=env)
    assert json.loads(done.stdout.splitlines()[-1]) == {"spark": "3.5", "wrong": [0, 0, 0]}
    assert learned(tmp_path) == [given] * len(SESSIONS)
