import numpy as np
import pytest

from sparkrules import RuleModel
from tests.learners.tables import to_spark


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def learn():
    """Fits, and checks that the printed rules meet the very rows that the learner counted."""

    def learn(learner, frame, **options):
        model = learner(label="y", **options).fit(frame)
        assert RuleModel.parse(str(model)).recount(frame) == model
        return model

    return learn


@pytest.fixture
def in_spark(spark, settings, tmp_path):
    """The table in a session whose time zone must not matter."""
    settings({"spark.sql.session.timeZone": "Asia/Tokyo"})
    return lambda frame: to_spark(spark, frame, tmp_path).repartition(3)
