from datetime import date, timedelta

import pytest
from click.testing import CliRunner
from support.storing import START, assert_aggregates_match_posts, daily, make_posts, put

from moodwire.cli.main import main
from moodwire.model import Scorer, files
from moodwire.store import deletions, upkeep
from moodwire.store.errors import StoreError
from moodwire.stream import wire
from moodwire.stream.post import Deletion, Post
from moodwire.stream.rescore import rescore


def datasets(location, *arguments):
    return CliRunner().invoke(main, ["datasets", "--store", location, *arguments])


@pytest.fixture(scope="module")
def gloomy(tmp_path_factory):
    """A model that finds every Chinese post sad."""
    network = files.find_models(None)["zh"].load()
    network.shift[7] += 50
    return Scorer(files.save(network, tmp_path_factory.mktemp("gloomy")).folder)


def test_deleting_a_dataset_leaves_the_others_and_frees_its_name(store, scorer, location):
    put(store, scorer, make_posts(30, timezone="Asia/Shanghai"), "old")
    put(store, scorer, make_posts(20), "kept")
    assert datasets(location, "delete", "old").exit_code == 2
    assert datasets(location, "delete", "old", "--yes").exit_code == 0
    assert datasets(location, "--format", "csv").stdout.split() == [
        "dataset,timezone,posts,first_day,last_day,rejected",
        "kept,UTC,20,2020-01-20,2020-01-20,0",
    ]
    for table in store.column(
        "SELECT table FROM system.columns WHERE database = currentDatabase() AND name = 'dataset'"
    ):
        assert store.column(f"SELECT count() FROM {table} WHERE dataset = 'old'") == [0], table
    put(store, scorer, make_posts(3), "old")
    assert upkeep.list_datasets(store).rows[1][:3] == ("old", "UTC", 3)


def test_an_unknown_dataset_is_refused_with_the_known_names(store, scorer):
    put(store, scorer, make_posts(1), "wuhan")
    with pytest.raises(StoreError, match="no dataset 'Wuhan'; this store has 'wuhan'"):
        upkeep.delete_dataset(store, "Wuhan")


def test_removed_posts_are_erased_and_do_not_come_back(store, scorer, location):
    posts = make_posts(40, timedelta(days=2))
    put(store, scorer, posts)
    assert (
        "Removed 8 posts" in datasets(location, "remove", "default", "--author", "author1").stderr
    )
    assert "Removed 1 post " in datasets(location, "remove", "default", "--id", "p0").stderr
    kept = sorted(post.text for post in posts[1:] if post.author != "author1")
    assert sorted(store.column("SELECT text FROM post_rows WHERE text != ''")) == kept
    put(store, scorer, posts)
    assert sorted(store.column("SELECT text FROM posts")) == kept
    assert sorted(store.column("SELECT text FROM post_rows WHERE text != ''")) == kept
    assert_aggregates_match_posts(store)


def test_retention_drops_posts_and_late_ones_cannot_overwrite_their_counts(store, scorer, location):
    put(store, scorer, make_posts(30, timedelta(days=1)))
    before = daily(store)
    assert datasets(location, "expire", "default", "--before", "2020-02-10", "--yes").exit_code == 0
    assert store.rows("SELECT min(day), count() FROM posts") == [(date(2020, 2, 10), 9)]
    put(store, scorer, [Post(f"late{n}", START, "来晚了" * 50) for n in range(5)])
    assert daily(store) == before
    assert store.rows("SELECT reason, count() FROM rejects GROUP BY reason") == [
        ("past retention", 5)
    ]


def test_rescoring_replaces_scores_and_keeps_everything_else(store, scorer, gloomy):
    posts = [
        *make_posts(30, meta={"a": "b"}),
        Post("", date(2020, 1, 21), "真开心", "x", "zh", is_repost=True),
    ]
    put(store, scorer, posts)
    given = "SELECT id, created_at, text, author, is_repost, meta, has_time FROM posts ORDER BY id"
    before, counts = store.rows(given), [row[:16] for row in daily(store)]
    assert rescore(store, "default", gloomy, lambda summary: None) == 31
    put(store, scorer, posts)  # A redelivery to a worker that still has the old model.
    chinese = store.rows("SELECT DISTINCT emotion, model FROM posts WHERE lang = 'zh'")
    assert chinese == [("sad", gloomy.models["zh"].name)]
    assert store.rows(given) == before
    assert_aggregates_match_posts(store)
    rescore(store, "default", scorer, lambda summary: None)
    assert [row[:16] for row in daily(store)] == counts


def test_an_interrupted_removal_is_finished_and_leaves_counts_that_match(
    store, scorer, monkeypatch
):
    put(store, scorer, make_posts(20, timedelta(days=9)))
    execute, tombstones = store.engine.execute, []

    def interrupt_second_month(sql):
        if sql.startswith("INSERT INTO post_rows"):
            tombstones.append(sql)
            if len(tombstones) == 2:
                raise KeyboardInterrupt
        execute(sql)

    monkeypatch.setattr(store.engine, "execute", interrupt_second_month)
    with pytest.raises(KeyboardInterrupt):
        upkeep.remove_posts(store, "default", author="author1")
    assert store.column("SELECT count() FROM posts WHERE author = 'author1'") == [0]
    assert_aggregates_match_posts(store)


def test_an_authors_deletion_takes_the_posts_before_it_and_no_others(store, scorer):
    posts = make_posts(20)
    gone = [wire.decode(wire.encode(Deletion("", author=f"author{n}"))) for n in (1, 2)]
    # Together, these would be too long for one statement.
    gone += [Deletion("", author=f"{n}{'长' * 490}") for n in range(300)]
    put(store, scorer, posts[:10])
    put(store, scorer, [*posts[10:], *gone])
    kept = sorted(post.text for post in posts if post.author not in ("author1", "author2"))
    assert sorted(store.column("SELECT text FROM post_rows WHERE text != ''")) == kept
    assert_aggregates_match_posts(store)


def test_an_authors_deletion_that_a_crash_cut_short_is_finished_when_it_comes_again(store, scorer):
    put(store, scorer, make_posts(20))
    deletions.bury_authors(store, "default", ["author1"])
    deletions.erase_buried(store, "default")
    assert store.column("SELECT sum(posts) FROM daily_emotions") == [20]
    put(store, scorer, [Deletion("", author="author1")])
    assert store.column("SELECT count() FROM posts") < [20]
    assert_aggregates_match_posts(store)
