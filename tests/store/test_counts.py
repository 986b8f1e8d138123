import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, date, datetime, timedelta
from threading import Barrier
from zoneinfo import ZoneInfo

import pytest
from support.moods import send
from support.storing import START, assert_aggregates_match_posts, daily, make_posts, put

from moodwire.model.labels import EMOTIONS, LABELS, POLARITIES
from moodwire.store import aggregates
from moodwire.store.batch import Batch, Deletion, Post
from moodwire.store.datasets import claim_zone, dataset_zone
from moodwire.store.errors import StoreError
from moodwire.store.zones import zone_named
from moodwire.stream.pipeline import Pipeline


def posts_by_day(store):
    return dict(store.rows("SELECT day, sum(posts) FROM daily_emotions GROUP BY day"))


def test_storing_posts_twice_changes_no_count(store, scorer):
    posts = make_posts(200)
    put(store, scorer, posts)
    first = daily(store)
    put(store, scorer, posts[::-1])
    assert daily(store) == first
    assert posts_by_day(store) == Counter(post.created_at.date() for post in posts)
    assert_aggregates_match_posts(store)


def test_views_hold_what_the_scorer_said(store, scorer):
    posts = make_posts(6, meta={"region": "湖北"})
    put(store, scorer, posts)
    columns, rows = store.query("SELECT * FROM posts ORDER BY id")
    for row, post, score in zip(rows, posts, scorer.score(p.text for p in posts), strict=True):
        stored = dict(zip(columns, row, strict=True))
        assert (stored["text"], stored["created_at"]) == (post.text, post.created_at)
        assert stored["meta"] == '{"region":"湖北"}'
        for key in ("lang", "polarity", "emotion", "emoji_usage"):
            assert stored[key] == score[key]
        assert list(stored["emojis"]) == score["emojis"]
        expected = (score["polarities"] or {}) | (score["emotions"] or {})
        for label in LABELS:
            assert stored[f"p_{label}"] == pytest.approx(expected.get(label), abs=3e-5)


def test_each_aggregate_row_adds_up(store, scorer):
    put(store, scorer, make_posts(60))
    for view in ("daily_emotions", "hourly_emotions"):
        columns, rows = store.query(f"SELECT * FROM {view}")
        rows = [dict(zip(columns, row, strict=True)) for row in rows]
        assert sum(row["posts"] for row in rows) == 60
        for row in rows:
            scored = 0 if row["lang"] == "other" else row["posts"]
            for labels in (POLARITIES, EMOTIONS):
                assert sum(row[label] for label in labels) == scored
                assert sum(row[f"expected_{n}"] for n in labels) == pytest.approx(scored, abs=0.01)
            net = (row["expected_positive"] - row["expected_negative"]) / scored if scored else None
            assert row["net_sentiment"] == pytest.approx(net)


@pytest.mark.parametrize("seed", range(2))
def test_any_order_of_duplicates_and_deletions_gives_the_same_counts(store, scorer, seed):
    chance = random.Random(seed)
    posts = make_posts(90, timedelta(minutes=7))
    gone = set(chance.sample(range(90), 20))
    put(store, scorer, [post for n, post in enumerate(posts) if n not in gone], "clean")
    items = posts + chance.choices(posts, k=50) + [Deletion(f"p{n}") for n in gone]
    chance.shuffle(items)
    with closing(Pipeline(store, scorer)) as one, closing(Pipeline(store, scorer)) as two:
        for start in range(0, len(items), 25):
            chance.choice([one, two]).send(Batch.of(items[start : start + 25]))
            chance.choice([one, two]).flush()
        one.flush()
        two.flush()
    for messy, clean in zip(daily(store), daily(store, "clean"), strict=True):
        assert messy[1:3] == clean[1:3]
        assert messy[3:] == pytest.approx(clean[3:], abs=1e-3)
    assert_aggregates_match_posts(store)


def test_quiet_slots_are_counted_in_fewer_statements_and_none_is_missed(store, monkeypatch):
    quiet = [START + timedelta(hours=n) for n in range(240)]
    busy = [START - timedelta(1, minutes=n) for n in range(300)]
    monkeypatch.setattr(aggregates, "_SLOTS_PER_STATEMENT", 5)
    monkeypatch.setattr(aggregates, "_QUIET_SLOTS_PER_STATEMENT", 100)
    monkeypatch.setattr(aggregates, "_POSTS_OF_BUSY_SLOT", 15)
    statements, execute = [], store.engine.execute
    monkeypatch.setattr(store.engine, "execute", lambda sql: (statements.append(sql), execute(sql)))
    send(store, [Post(f"p{n}", time, "hello") for n, time in enumerate(quiet + busy)])
    assert posts_by_day(store) == Counter(time.date() for time in quiet + busy)
    assert_aggregates_match_posts(store)
    # The 261 slots would take 53 statements if all were busy, and 3 if all were quiet.
    assert 4 <= sum("INSERT INTO slot_aggregates" in sql for sql in statements) <= 10


def test_an_older_refresh_that_lands_last_does_not_win(store, scorer):
    posts = make_posts(10, timedelta(seconds=1))
    put(store, scorer, posts[:4])
    store.engine.execute("CREATE TABLE stale AS slot_aggregates")
    store.engine.execute("INSERT INTO stale SELECT * FROM slot_aggregates")
    put(store, scorer, [*posts[4:], Deletion("p0")])
    store.engine.execute("INSERT INTO slot_aggregates SELECT * FROM stale")
    assert posts_by_day(store) == {START.date(): 9}


def test_racing_first_writers_agree_on_one_zone(store):
    zones = ["UTC", "Asia/Shanghai", "Europe/Kyiv", "+05:30"]
    for dataset in ("a", "b", "c"):
        line = Barrier(len(zones))

        def claim(zone, dataset=dataset, line=line):
            line.wait()
            return claim_zone(store, dataset, zone)

        with ThreadPoolExecutor(len(zones)) as pool:
            assert set(pool.map(claim, zones)) == {dataset_zone(store, dataset)}


def test_one_batch_may_span_twenty_years(store, scorer):
    put(store, scorer, make_posts(240, timedelta(days=-31)))
    assert list(posts_by_day(store).values()) == [1] * 240


@pytest.mark.parametrize("zone", ["Asia/Shanghai", "America/New_York", "Asia/Kathmandu", "-03:30"])
def test_days_and_hours_follow_the_zone_of_the_first_post(store, scorer, zone):
    clock = ZoneInfo(zone) if "/" in zone else datetime.fromisoformat(f"2020-01-01T00{zone}").tzinfo
    clocks_go_back = datetime(2020, 10, 31, 12, tzinfo=UTC)
    times = [clocks_go_back + timedelta(minutes=23 * n) for n in range(150)]
    put(store, scorer, [Post("first", times[0], "你好", timezone=zone)])
    put(store, scorer, [Post(f"p{t}", t, "你好", timezone="Europe/Paris") for t in times[1:]])
    local = [time.astimezone(clock) for time in times]
    assert posts_by_day(store) == Counter(time.date() for time in local)
    hours = Counter((time.replace(minute=0).timestamp(), time.hour) for time in local)
    rows = store.rows("SELECT toUInt32(hour), hour_of_day, posts FROM hourly_emotions")
    assert {(start, hour): posts for start, hour, posts in rows} == hours


def test_a_date_without_a_time_counts_for_its_day_and_for_no_hour(store, scorer):
    day = date(2020, 1, 20)
    midnight = datetime(2020, 1, 20, tzinfo=ZoneInfo("America/New_York"))
    put(store, scorer, [Post("timed", midnight, "你好"), Post("dated", day, "你好")])
    assert posts_by_day(store) == {day: 2}
    assert store.column("SELECT sum(posts) FROM hourly_emotions") == [1]


def test_of_two_crawls_of_a_post_the_fuller_is_kept(store, scorer):
    put(store, scorer, [Post("same", START, "The whole of what they wrote, to the very end")])
    put(store, scorer, [Post("same", START + timedelta(seconds=40), "The whole of…")])
    assert store.column("SELECT text FROM posts") == [
        "The whole of what they wrote, to the very end"
    ]


def test_awkward_text_is_stored_as_written(store, scorer):
    text = "it's \\ a '); DROP TABLE post_rows; -- %(x)s {slots} {a:String} \0 \n 😭"
    put(store, scorer, [Post(text, START, text, text, meta={text: text})], dataset=text)
    assert store.rows("SELECT dataset, id, text, author FROM posts") == [(text,) * 4]
    assert store.rows("SELECT dataset, posts FROM daily_emotions") == [(text, 1)]


def test_near_copies_share_a_hash(store, scorer):
    texts = ["武汉加油！", "“武汉加油”。@someone 2020 http://example.org/a[心]", "北京加油"]
    put(store, scorer, [Post(f"p{n}", START, text) for n, text in enumerate(texts)])
    first, copy, other = store.column("SELECT copy_hash FROM posts ORDER BY id")
    assert first == copy != other


@pytest.mark.parametrize("name", ["a/" * 300 + "b", "../../etc/passwd", "Asia", "\0", "+25:00"])
def test_a_name_that_is_no_zone_is_refused(name):
    with pytest.raises(StoreError, match="no time zone"):
        zone_named(name)
