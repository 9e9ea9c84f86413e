import pytest

from sparkrules.formats.storage import folders


@pytest.fixture
def no_active_spark(monkeypatch):
    """Saves and loads use the local disk, although other tests have started Spark."""
    monkeypatch.setattr(folders, "_active_session", lambda: None)
