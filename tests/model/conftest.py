import pytest

from sparkrules.formats.storage import folders


@pytest.fixture
def no_active_spark(monkeypatch):
    """Saves and loads use the local disk, although other tests have started Spark."""
    monkeypatch.setattr(folders, "_active_session", lambda: None)


@pytest.fixture
def settings(spark):
    """Changes session settings until the test ends."""
    before = {}

    def change(values):
        for key, value in values.items():
            before.setdefault(key, spark.conf.get(key))
            spark.conf.set(key, value)

    yield change
    for key, value in before.items():
        spark.conf.set(key, value)
