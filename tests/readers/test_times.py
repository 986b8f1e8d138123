import io
import sys
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from moodwire.stream.errors import StreamError


def table(*times, header="text,date"):
    return "\n".join([header, *(f'post {n},"{time}"' for n, time in enumerate(times))])


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("2020-01-20", "2020-01-20"),
        ("2020/1/20", "2020-01-20"),
        ("20200120", "2020-01-20"),
        ("43850", "2020-01-20"),
        ("January 20, 2020", "2020-01-20"),
        ("2020年1月20日", "2020-01-20"),
        ("2020-01-20 00:00:00", "2020-01-20T00:00:00"),
        ("2020-1-20 8:05", "2020-01-20T08:05:00"),
        ("2020.01.20 18:05", "2020-01-20T18:05:00"),
        ("1/20/2020 12:05 AM", "2020-01-20T00:05:00"),
        ("1/20/20 12:05 PM", "2020-01-20T12:05:00"),
        ("20 Jan 2020 6:05:07 pm", "2020-01-20T18:05:07"),
        ("Jan 20, 2020 · 6:05 PM UTC", "2020-01-20T18:05:00+00:00"),
        ("6:05 PM - 20 Jan 2020", "2020-01-20T18:05:00"),
        ("2020-01-20 18:05:07 +0800 CST", "2020-01-20T18:05:07+08:00"),
        ("Jan 20, 2020 6pm", "2020-01-20T18:00:00"),
        ("03.04.2020 10:00", "2020-04-03T10:00:00"),
        ("2020年01月20日 星期一 下午6:05", "2020-01-20T18:05:00"),
        ("2020年1月20日18时05分07秒", "2020-01-20T18:05:07"),
        ("2020012018", "2020-01-20T18:00:00"),
        ("Jan 20, 2020 @ 18:05:07.000", "2020-01-20T18:05:07"),
        ("Mon Jan 20 18:05:07 +0800 2020", "2020-01-20T18:05:07+08:00"),
        ("2020-01-20 18:05:07 AEDT", "2020-01-20T18:05:07+11:00"),
        ("20200120180507", "2020-01-20T18:05:07"),
        ("43850.75", "2020-01-20T18:00:00"),
        ("1579543507", "2020-01-20T18:05:07+00:00"),
        ("1579543507.5", "2020-01-20T18:05:07.500000+00:00"),
        ("1579543507000", "2020-01-20T18:05:07+00:00"),
        ("1579543507000000", "2020-01-20T18:05:07+00:00"),
        ("1579543507000000000", "2020-01-20T18:05:07+00:00"),
        ("2020-01-20 18:05:07 +0800", "2020-01-20T18:05:07+08:00"),
        ("2020-01-20 18:05:07 UTC", "2020-01-20T18:05:07+00:00"),
        ("2020/01/20 18:05:07-05:00", "2020-01-20T18:05:07-05:00"),
        ("2020/01/20 18:05:07.25Z", "2020-01-20T18:05:07.250000+00:00"),
        ("Mon, 20 Jan 2020 18:05:07 EST", "2020-01-20T18:05:07-05:00"),
        ("Mon Jan 20 2020 18:05:07 GMT+0800 (中国标准时间)", "2020-01-20T18:05:07+08:00"),
    ],
)
def test_a_spelling_is_read(read, written, expected):
    assert read(table(written)).times == [expected]


@pytest.mark.parametrize(
    ("written", "reason"),
    [
        ("", "no time"),
        ("soon", "unreadable time"),
        ("2020-02-30", "unreadable time"),
        ("2020-13-01 10:00", "unreadable time"),
        ("2020-01-20 25:00", "unreadable time"),
        ("1.58E+09", "unreadable time"),
        ("2020", "unreadable time"),
        ("18:05", "time without a day"),
        ("March 2020", "time without a day"),
        ("2 years ago", "time without a day"),
        ("Monday", "time without a day"),
        ("01月20日 18:05", "time without a year"),
        ("Jan 20", "time without a year"),
        ("5分钟前", "relative time"),
        ("今天 18:05", "relative time"),
        ("2020-01-20 18:05 CST", "unclear time zone"),
        ("1970-01-01T00:00:00Z", "time out of range"),
    ],
)
def test_an_unusable_time_is_rejected_and_never_made_up(read, written, reason):
    posts = read(table("2020-01-20", written))
    assert (len(posts), posts.rejects) == (1, [(3, reason)])


@settings(max_examples=40)
@given(
    st.datetimes(datetime(2006, 1, 1), datetime(2025, 1, 1)),  # noqa: DTZ001
    st.sampled_from(
        [
            "%Y/%m/%d %H:%M:%S",
            "%d/%m/%Y %H:%M:%S",
            "%m/%d/%Y %I:%M:%S %p",
            "%m-%d-%y %H:%M:%S",
            "%d %B %Y, %H:%M:%S",
            "%a %b %d %H:%M:%S %Y",
            "%Y年%m月%d日 %H:%M:%S",
        ]
    ),
)
def test_any_time_survives_any_spelling(read, moment, pattern):
    moments = [moment.replace(microsecond=0), datetime(2020, 11, 30, 9), datetime(2020, 1, 31, 9)]  # noqa: DTZ001
    if "%y" in pattern:
        moments = [each.replace(year=2020) for each in moments]
    posts = read(table(*(each.strftime(pattern) for each in moments)))
    assert [post.created_at for post in posts] == moments


def test_ambiguous_dates_throughout_name_the_option_that_settles_them(read):
    dates = table("03/04/2020 10:00", "05/04/2020 10:00")
    with pytest.raises(StreamError, match=r"ambiguous.*--time-format '%d/%m/%Y' for 03 April 2020"):
        read(dates)
    assert read(dates, time_format="%d/%m/%Y").times[0] == "2020-04-03T10:00:00"
    assert read(dates, time_format="%m/%d/%Y %H:%M").times[0] == "2020-03-04T10:00:00"


@pytest.mark.parametrize("piped", [False, True])
def test_a_date_far_down_the_file_settles_the_order(read, read_paths, monkeypatch, piped):
    dates = table(*["03/04/2020"] * 3000, "13/04/2020", "04/13/2020")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(dates.encode())))
    posts = read_paths("-") if piped else read(dates)
    assert posts.times == ["2020-04-03"] * 3000 + ["2020-04-13"]
    assert posts.rejects == [(3003, "unreadable time")]


def test_weibo_writes_the_year_first(read):
    assert read(table("22-5-3 10:00", header="正文,时间")).times == ["2022-05-03T10:00:00+08:00"]


def test_a_weibo_id_gives_the_missing_year(read):
    rows = "微博id,时间,正文\n4456068992182160 ,01月01日 23:38,a\n4.46E+15,12月31日 23:59,b\n"
    assert read(rows).times == ["2020-01-01T23:38:00+08:00", "2019-12-31T23:59:00+08:00"]


def test_relative_times_count_back_from_the_crawl_on_the_local_clock(read):
    crawled = int(datetime(2020, 1, 1, 16, 3, tzinfo=UTC).timestamp())
    written = ["刚刚", "5分钟前", "2 hours ago", "今天 00:01", "昨天 23:00", "3天前"]
    written += ["12-30 08:00", "昨天 23:00 广东"]
    expected = [
        "2020-01-02T00:03:00+08:00",
        "2020-01-01T23:58:00+08:00",
        "2020-01-01T22:03:00+08:00",
        "2020-01-02T00:01:00+08:00",
        "2020-01-01T23:00:00+08:00",
        "2019-12-30",
        "2019-12-30T08:00:00+08:00",
        "2020-01-01T23:00:00+08:00",
    ]
    rows = "正文,时间,crawl_time\n" + "".join(f"好,{time},{crawled}\n" for time in written)
    assert read(rows).times == expected
    assert (
        read(table(*written, header="正文,时间"), crawl_time="2020-01-02 00:03").times == expected
    )


def test_the_timezone_option_overrides_the_format_but_not_an_offset(read):
    rows = table("2020-01-20 10:00", "2020-01-20 10:00+01:00", "2020-01-20", header="正文,时间")
    posts = read(rows, timezone="Asia/Tokyo")
    assert posts.times == ["2020-01-20T10:00:00+09:00", "2020-01-20T18:00:00+09:00", "2020-01-20"]
    assert {post.timezone for post in posts} == {"Asia/Tokyo"}


def test_a_weibo_id_that_agrees_with_the_clock_shows_the_zone(read):
    assert read("id,date,text\n4456068992182160,2020-01-01 23:38,a").times[0].endswith("+08:00")
    assert read("id,date,text\n4456068992182160,2020-01-01 15:38,a")[0].created_at.tzinfo is None


def test_only_a_rough_time_is_marked_as_estimated(read):
    rows = table("2小时前", "昨天 18:05", "2020-01-20 10:00")
    posts = read(rows, crawl_time="2020-01-20 12:10")
    assert [post.time_estimated for post in posts] == [True, False, False]
    assert posts.times[0] == "2020-01-20T10:10:00+08:00"


def test_the_zone_of_the_days_leaves_the_times_alone_and_the_clock_is_kept(read):
    (post,) = read(table("2020-01-20 10:00"), timezone="UTC", days_in="Asia/Tokyo")
    written = datetime(2020, 1, 20, 10, tzinfo=UTC)
    assert (post.created_at, post.timezone) == (written, "Asia/Tokyo")
    (post,) = read(table("2020-01-20 10:00"), timezone="Asia/Tokyo")
    assert post.written_clock == written.timestamp() == post.created_at.timestamp() + 9 * 3600


def test_times_around_a_change_of_clocks_follow_pythons_rules(read):
    zone = ZoneInfo("America/New_York")
    days = [datetime(2021, 3, 13, tzinfo=zone), datetime(2021, 11, 6, tzinfo=zone)]
    moments = [day + timedelta(minutes=30 * n) for day in days for n in range(144)]
    posts = read(table(*(f"{each:%Y-%m-%d %H:%M}" for each in moments)), timezone=zone.key)
    assert [post.created_at.timestamp() for post in posts] == [m.timestamp() for m in moments]
