from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from support.storing import assert_aggregates_match_posts, make_posts, put

from moodwire.store import Store
from moodwire.store.engines.embedded import EmbeddedEngine
from moodwire.store.engines.server import ServerEngine
from moodwire.store.errors import StoreError
from moodwire.store.migrate import MIGRATIONS, migrate, schema_version

LATEST = max(MIGRATIONS)


def bare_engine(location):
    return closing(ServerEngine(location) if "://" in location else EmbeddedEngine(Path(location)))


def test_migrations_are_numbered_without_gaps():
    assert list(MIGRATIONS) == list(range(1, LATEST + 1))


@pytest.mark.parametrize("version", MIGRATIONS)
def test_a_store_of_each_version_opens_whole(location, scorer, version):
    with bare_engine(location) as engine:
        migrate(engine, version)
        engine.execute(
            "INSERT INTO post_rows (dataset, day, id, text, rev) "
            "SELECT 'old', toDate('2019-05-01'), 'one', '旧的', toUInt64(1)"
        )
    with Store(location) as store:
        assert schema_version(store.engine) == LATEST
        put(store, scorer, make_posts(3))
        assert store.column("SELECT text FROM posts WHERE dataset = 'old'") == ["旧的"]
        assert store.column("SELECT sum(posts) FROM daily_emotions WHERE dataset = 'default'") == [
            3
        ]


def test_several_workers_may_open_a_new_store_at_once(location, scorer):
    def work(number):
        with Store(location) as store:
            put(store, scorer, make_posts(4), f"worker{number}")

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    with Store(location) as store:
        assert store.column("SELECT count() FROM posts") == [16]
        assert_aggregates_match_posts(store)


def test_a_store_from_a_newer_release_is_refused_unharmed(location):
    with Store(location) as store:
        store.engine.execute(f"INSERT INTO schema_versions SELECT toUInt32({LATEST + 1})")
        store.engine.execute("DROP TABLE posts")
    with pytest.raises(StoreError, match=f"schema version {LATEST + 1}.*upgrade Moodwire"):
        Store(location)
    with bare_engine(location) as engine:
        assert schema_version(engine) == LATEST + 1
        assert ("posts",) not in [row for _, rows in engine.read("SHOW TABLES") for row in rows]
