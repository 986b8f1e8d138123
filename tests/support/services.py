import os

import pytest

from support.needs import missing


@pytest.fixture(scope="session")
def clickhouse_url():
    return os.environ.get("MOODWIRE_TEST_CLICKHOUSE") or missing("a ClickHouse server")
