import sys
from uuid import uuid4

import pytest
from hypothesis import HealthCheck, settings

from moodwire.model import Scorer
from moodwire.store import Store

pytest_plugins = ["support.services"]

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _no_store_or_broker_from_the_shell(monkeypatch, tmp_path):
    monkeypatch.delenv("MOODWIRE_KAFKA", raising=False)
    monkeypatch.setenv("MOODWIRE_STORE", str(tmp_path / "default-store"))


@pytest.fixture(autouse=True)
def _keep_the_main_module(monkeypatch):
    """Streamlit puts a page in its place, which every later child process would then run."""
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])


@pytest.fixture(scope="session")
def scorer():
    return Scorer(device="cpu")


@pytest.fixture
def server_location(clickhouse_url):
    """A new database on the ClickHouse server."""
    return f"{clickhouse_url.rstrip('/')}/test_{uuid4().hex}"


@pytest.fixture(params=["embedded", "server"])
def location(request, tmp_path):
    """An empty store, on each engine in turn."""
    if request.param == "server":
        return request.getfixturevalue("server_location")
    return str(tmp_path / "store")


@pytest.fixture
def store(location):
    with Store(location) as opened:
        yield opened
