import random
from contextlib import closing, suppress
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.moods import rescore, write

from moodwire.analysis.comparison import checks, compare
from moodwire.analysis.shares import overall
from moodwire.analysis.spans import split_at
from moodwire.analysis.terms import scored_sample
from moodwire.analysis.timeline import timeline
from moodwire.dashboard.charts.differences import sense_chart
from moodwire.dashboard.findings import composition_notes
from moodwire.store import keywords
from moodwire.store.batch import Batch, Deletion, Post
from moodwire.store.errors import StoreError
from moodwire.store.queries import annotations, posts
from moodwire.store.queries import reader as reader_module
from moodwire.store.queries.composition import composition
from moodwire.store.queries.emojis import authors_with_emoji, emoji_uses, emojis_over_time
from moodwire.store.queries.meta import meta_values
from moodwire.store.queries.reader import Reader
from moodwire.store.queries.selection import Selection
from moodwire.store.queries.tallies import tally
from moodwire.store.removal import delete_dataset, expire
from moodwire.store.writer import Writer

START = datetime(2020, 1, 6, tzinfo=UTC)  # A Monday.
ALL = Selection("default")
# A filter that drops nothing, but which only the posts themselves can answer.
SCANNED = replace(ALL, topics=("NOT nowhere",))
KINDS = [
    ("开心[哈哈][哈哈]", "happy"),
    ("so sad 😭", "sad"),
    ("こんにちは😭", None),
    ("ok", "none"),
]


def at(day, hour=12.0):
    return START + timedelta(day, hours=hour)


def mixed(count, minutes=47):
    return [
        (Post(f"p{n}", at(0, n * minutes / 60), KINDS[n % 4][0], f"a{n % 31}"), KINDS[n % 4][1])
        for n in range(count)
    ]


def ids(store, selection):
    return sorted(post.id for post in posts.page(Reader(store), selection, 1000))


def delete(store, *post_ids):
    with closing(Writer(store)) as writer:
        writer.write(writer.prepare(Batch.of(map(Deletion, post_ids)), "default"))


def test_aggregates_equal_a_recount_through_redelivery_deletion_and_rescoring(store):
    def check(total, crying):
        reader = Reader(store)
        for grain, method, lang in (("day", "probability", ""), ("hour", "labels", "en")):
            quick, slow = (
                tally(reader, replace(s, lang=lang), grain, method) for s in (ALL, SCANNED)
            )
            assert np.array_equal(quick.periods, slow.periods)
            assert np.array_equal(quick.counts, slow.counts)
        assert tally(reader, ALL).total("posts") == reader.extent("default").posts == total
        assert emoji_uses(reader, ALL) == emoji_uses(reader, SCANNED)
        assert emoji_uses(reader, ALL)[0][:2] == ("😭", crying)
        assert sorted(emojis_over_time(reader, ALL, ["😭"])) == sorted(
            emojis_over_time(reader, SCANNED, ["😭"])
        )
        return reader

    write(store, mixed(120) + mixed(60))
    reader = check(120, 60)
    assert overall(tally(reader, ALL, method="labels"), "sad") == pytest.approx(1 / 3)
    assert overall(tally(reader, ALL), "sad") == pytest.approx(0.3)
    assert emoji_uses(reader, ALL)[1] == ("[哈哈]", 30, 30, 30, 0, 30, 0)
    assert authors_with_emoji(reader, ALL) == (31, 31)
    assert authors_with_emoji(reader, replace(ALL, author="nobody")) == (0, 0)
    delete(store, "p1", "p2", "p3")
    write(store, mixed(10))
    check(117, 58)
    rescore(store, lambda _: "angry")
    assert overall(tally(check(117, 58), ALL, method="labels"), "angry") == 1


@pytest.mark.parametrize("panel", [(), split_at(ALL, at(3).date(), UTC)], ids=["anyone", "a panel"])
def test_a_scan_in_pieces_reports_progress_and_gives_the_same_counts(store, monkeypatch, panel):
    write(store, mixed(120))
    once = replace(SCANNED, once_a_day=True, no_copies=True, authors_in=panel)
    whole, heard = tally(Reader(store), once), []
    monkeypatch.setattr(reader_module, "_POSTS_PER_PIECE", 25)
    assert np.array_equal(tally(Reader(store, heard.append), once).counts, whole.counts)
    assert heard == [0, 0.25, 0.5, 0.75, 1]


def test_a_scan_from_another_day_reads_only_its_first_piece_anew(store, monkeypatch):
    write(store, mixed(240))
    monkeypatch.setattr(reader_module, "_POSTS_PER_PIECE", 50)
    reader, later = Reader(store), SCANNED.within(at(1).date(), None)
    tally(reader, SCANNED)
    asked, table = [], store.table
    monkeypatch.setattr(store, "table", lambda *query: asked.append(query) or table(*query))
    assert tally(reader, later).total("posts") == reader.posts_on_days(later) == 209
    assert (len(list(reader.pieces(later))), len(asked)) == (4, 1)


def test_keywords_find_whole_english_words_and_chinese_in_both_scripts(store):
    texts = {
        "war": "The WAR is over",
        "warm": "a warm day",
        "masks": "Masks on, it’s the law",
        "simple": "买不到口罩了，武汉5G加油",
        "trad": "武漢加油",
        "odd": "100% c++ a\\b ' OR 1=1 --",
        "cyrillic": "МИР\nвам",
        "accents": "Pokémon café",
        "ball": "⚽ 👍🏽 🤦🏻‍♀️",
    }
    write(store, [(Post(key, at(0), text), "none") for key, text in texts.items()])
    for query, expected in {
        "war": ["war"],
        "war*": ["war", "warm"],
        "武汉": ["simple", "trad"],
        "武漢 NOT 口罩": ["trad"],
        "（口罩 或 mask*） 非 law": ["simple"],
        "war OR warm day AND cold": ["war"],
        '"war is" OR "is war" OR 5g': ["simple", "war"],
        "it's": ["masks"],
        'c++ 100% a\\b "\' OR 1=1 --"': ["odd"],
        "w.r": [],
        "warm or masks": ["masks", "warm"],
        "war* -warm": ["war"],
        'war* and -"a warm"': ["war"],
        '"or"': ["odd"],
        "⚽️ 👍🏿 🤦‍♀": ["ball"],
        "caf OR mon": [],
        "caf* pokémon": ["accents"],
        '"мир вам"': ["cyrillic"],
    }.items():
        assert ids(store, replace(ALL, topics=(query,))) == expected, query


@pytest.mark.parametrize(
    "query", ["", "a AND", "OR a", "(a", "a)", '"a', '""', "*", "(" * 99, "a " * 201]
)
def test_a_broken_query_is_refused_with_a_reason(query):
    with pytest.raises(keywords.KeywordError):
        keywords.condition(query)


@given(st.lists(st.sampled_from(["a", "口", "AND", "OR", "NOT", "(", ")", '"', "*", " "])))
def test_any_query_is_balanced_sql_or_refused(parts):
    with suppress(keywords.KeywordError):
        sql = keywords.condition(" ".join(parts))
        assert sql.count("(") == sql.count(")")


def test_each_filter_keeps_the_posts_that_it_should(store):
    felt = [
        Post("plain", at(0), "quiet morning", "ann", meta={"region": "武汉", "x": 'a"b'}),
        Post(
            "copy", at(0, 13), "Quiet morning!! 2 https://t.co/x", "bob", meta={"region": "武汉市"}
        ),
        Post("repost", at(0), "passed on", "cat", is_repost=True),
        Post("news", at(0), "【快讯】有新闻", "ann"),
        Post("emoji1", at(0), "😭"),
        Post("emoji2", at(0), "🎉"),
        Post("later", at(1), "quiet morning", "ann"),
    ]
    write(store, [(post, "none") for post in felt])
    everything = {post.id for post in felt}

    def dropped(**filters):
        return everything - set(ids(store, replace(ALL, **filters)))

    assert dropped(no_headlines=True) == {"news"}
    assert dropped(no_copies=True) in ({"repost", "plain"}, {"repost", "copy"})
    assert dropped(once_a_day=True) in ({"plain"}, {"news"})
    assert ids(store, replace(ALL, meta=(("region", "武汉"), ("x", 'a"b')))) == ["plain"]
    assert ids(store, replace(ALL, author="bob")) == ["copy"]
    assert ids(store, replace(ALL, emoji="😭")) == ["emoji1"]
    panel = replace(ALL, authors_in=split_at(ALL, at(1).date(), UTC))
    assert ids(store, panel) == ["later", "news", "plain"]
    assert meta_values(Reader(store), "default")["x"] == ['a"b']
    assert composition(Reader(store), ALL)[:2] == pytest.approx((1 / 7, 2 / 7))


def test_a_comparison_sees_that_headlines_made_the_change(store):
    draw = random.Random(0)
    felt = [
        (Post(f"p{day}-{n}", at(day), chr(0x4E00 + n), f"a{n}"), draw.choice(["happy", "sad"]))
        for day in range(8)
        for n in range(60)
    ]
    news = [
        (Post(f"n{day}-{n}", at(day), "【新闻】通报", f"paper{n}"), "none")
        for day in range(4, 8)
        for n in range(60)
    ]
    write(store, felt + news)
    reader = Reader(store)
    main = compare(reader, *split_at(ALL, at(4).date(), UTC))
    assert main.changes["happy"].direction == -1
    verdicts = {check.name: check.verdicts["happy"] for check in checks(reader, main)}
    assert verdicts == {
        "no_copies": "vanishes",
        "no_headlines": "vanishes",
        "once_a_day": "not tested",
        "same_authors": "vanishes",
    }


def test_a_timeline_marks_gaps_and_thin_and_partly_covered_days(store):
    def day(number, count, first=0, hours=24):
        times = (at(number, first + hours * n / count) for n in range(count))
        return [(Post(f"{number}-{n}", time, "x", f"a{n}"), "sad") for n, time in enumerate(times)]

    week = [post for number in range(7, 14) for post in day(number, 48)]
    write(store, day(0, 48) + day(1, 5) + day(3, 200, first=19.6, hours=4) + week)
    daily = timeline(Reader(store), ALL).shares(["sad"], smoothing=3)
    assert list(daily.status[:4]) == ["full", "full", "gap", "partial"]
    assert list(daily.share.isna()[:4]) == [False, False, True, False]
    assert list(timeline(Reader(store), ALL).shares(["sad"]).status[:2]) == ["full", "thin"]
    weekly = timeline(Reader(store), ALL, "week")
    assert weekly.volume()[["period", "posts", "status"]].values.tolist() == [
        ["2020-01-06", 253, "partial"],
        ["2020-01-13", 336, "full"],
    ]
    assert len(ids(store, weekly.posts_in(slice(1)))) == 253


def test_hours_follow_the_datasets_clock_and_leave_out_bare_dates(store):
    midnight = datetime.fromisoformat("2020-01-07T00:00+05:30")
    felt = [
        Post("timed", datetime.fromisoformat("2020-01-06T09:10+05:30"), "x"),
        Post("date", date(2020, 1, 6), "x"),
        *(Post(f"midnight{n}", midnight, "x") for n in range(3)),
    ]
    write(store, [(post, "sad") for post in felt], zone="Asia/Kolkata")
    reader = Reader(store)
    assert not reader.extent("default").has_times
    hourly = timeline(reader, ALL, "hour")
    assert hourly.volume()[["period", "posts"]].values.tolist() == [["2020-01-06 09:00", 1]]
    assert ids(store, hourly.posts_in(slice(1))) == ["timed"]
    assert list(timeline(reader, ALL).volume().posts) == [2, 3]


@pytest.mark.parametrize("small_scan", [10**6, 100])
def test_a_sample_is_spread_over_the_selection(store, monkeypatch, small_scan):
    monkeypatch.setattr(posts, "_SMALL_SCAN", small_scan)
    write(store, mixed(4000, minutes=3.6))
    reader = Reader(store)
    drawn = posts.sample(reader, ALL, 300, 4000)
    assert 240 <= len(drawn) <= 360
    assert len({post.day for post in drawn[:100]}) == 10
    assert [post.id for post in posts.page(reader, ALL, 3)] == ["p3999", "p3998", "p3997"]
    assert {post.emotion for post in posts.page(reader, ALL, 5, order="sad")} == {"sad"}


def test_topics_events_and_labels_are_kept_replaced_and_removed(store):
    write(store, mixed(8))
    name = "口罩'; DROP TABLE x --"
    annotations.save_topic(store, name, "a")
    with pytest.raises(StoreError, match="already a topic"):
        annotations.save_topic(store, name, "b")
    annotations.save_topic(store, "old", "c")
    annotations.save_topic(store, "new", "c", replacing="old")
    annotations.save_topic(store, name, "b", replacing=name)
    assert annotations.topics(store) == {name: "b", "new": "c"}
    annotations.remove_topic(store, "new")
    annotations.remove_topic(store, name)
    assert annotations.topics(store) == {}
    annotations.save_event(
        store, "default", event := annotations.NamedEvent(date(2020, 1, 6), name)
    )
    assert annotations.events(store, "default") == [event]
    later = event._replace(when=at(0, 16.5).replace(tzinfo=None))
    annotations.save_event(store, "default", later, replacing=event)
    assert annotations.events(store, "default") == [later]
    labels = [
        annotations.UserLabel(p, "negative", "sad", p.model)
        for p in posts.page(Reader(store), ALL, 8)
    ]
    annotations.save_labels(store, "default", labels)
    annotations.save_labels(store, "default", labels[-1:], removed=True)
    delete(store, labels[0].post.id)
    assert annotations.labels(store, "default") == labels[1:-1]
    delete_dataset(store, "default")
    assert Reader(store).extent("default").days == ()
    assert store.rows("SELECT 1 FROM coder_labels") == annotations.events(store, "default") == []


def test_a_meta_field_keeps_its_values_beside_one_that_differs_in_every_post(store):
    metas = [{"a": f'{n:04}",\\', "region": "北" if n < 1100 else "南"} for n in range(1200)]
    write(store, [(Post(f"p{n}", at(0), "x", meta=meta), "sad") for n, meta in enumerate(metas)])
    values = meta_values(Reader(store), "default")
    assert (values["region"], values["a"][0]) == (["北", "南"], '0000",\\')


def test_an_emojis_senses_are_shares_of_its_scored_posts(store):
    write(store, mixed(8))
    for selection in (ALL, SCANNED):
        crying = sense_chart(emoji_uses(Reader(store), selection)).data.iloc[0]
        assert (crying["name"], crying.posts, crying.negative) == ("😭", "4", 1)


def test_a_search_counts_and_pages_to_its_end_in_each_order(store, monkeypatch):
    monkeypatch.setattr(reader_module, "_POSTS_PER_PIECE", 100)
    write(store, mixed(400, minutes=7))
    reader, sad = Reader(store), replace(ALL, search="sad")
    newest = [f"p{n}" for n in range(397, 0, -4)]
    assert [post.id for block in posts.every_post(reader, sad) for post in block] == newest
    for order in (posts.NEWEST, posts.RANDOM, "sad"):
        pages = [posts.page(reader, sad, 35, offset, order) for offset in (0, 35, 70)]
        found = [post.id for page in pages for post in page]
        assert found == newest if order == posts.NEWEST else sorted(found) == sorted(newest)
    assert posts.count(reader, sad) == posts.count(reader, replace(ALL, label="sad")) == 100
    assert posts.page(reader, replace(ALL, search="zebra"), 5) == []
    longest = " OR ".join([*(f"词{n}" for n in range(keywords.MAX_TERMS - 1)), "sad"])
    assert posts.count(reader, replace(ALL, search=longest)) == 100


def test_a_large_selections_composition_names_the_days_that_it_read(store, monkeypatch):
    texts = ["【快讯】有新闻", "早", "午", "晚"]
    felt = [(Post(f"p{n}", at(n // 4), texts[n % 4], f"a{n}"), "none") for n in range(36)]
    write(store, felt)
    assert composition(Reader(store), ALL) == (0.25, 0, 0, 0)
    monkeypatch.setattr("moodwire.store.queries.composition._POSTS_READ", 15)
    parts = composition(Reader(store), replace(ALL, once_a_day=True))
    assert parts == (0.25, 0, 0, 3)
    assert "Judged on 3 of the days" in composition_notes(parts)


def test_a_sample_keeps_its_size_after_most_posts_expire(store):
    write(store, mixed(400, minutes=36))
    expire(store, "default", at(9).date())
    reader = Reader(store)
    assert len(scored_sample(reader, ALL, tally(reader, ALL), 30)) == 30


def test_skin_tones_and_selectors_do_not_split_an_emoji(store):
    texts = ["a 👍", "b 👍🏽 👍🏿", "c ⚽️", "d ⚽"]
    write(store, [(Post(text[0], at(0), text), "happy") for text in texts])
    for selection in (ALL, SCANNED):
        assert [use[:2] for use in emoji_uses(Reader(store), selection)] == [("⚽", 2), ("👍", 2)]
    assert ids(store, replace(ALL, emoji="👍🏻")) == ["a", "b"]
