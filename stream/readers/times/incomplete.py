"""Times such as 5分钟前 and 01月20日, which the crawl's time or the post's id completes."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta

from moodwire.stream.errors import BadPostError
from moodwire.stream.readers.times.spellings import CLOCK, hour_of_day

CrawlTime = Callable[[], date | None]

_DAY = 86_400
_SECONDS_IN = {
    "秒": 1, "sec": 1, "分": 60, "min": 60, "小时": 3600, "hour": 3600, "天": _DAY, "day": _DAY,
}  # fmt: skip
_DAYS_BACK = {"今天": 0, "today": 0, "昨天": 1, "yesterday": 1, "前天": 2}
_RELATIVE = re.compile(
    rf"(\d{{1,4}}) ?({'|'.join(_SECONDS_IN)})(?:钟?前|[a-z]* ago)"
    rf"|({'|'.join(_DAYS_BACK)})|刚刚$|just now$"
)
_WEIBO_EPOCH = 515_483_463
# An id that Excel cut to three digits still tells the time to within two weeks.
_NEAR_ID = timedelta(days=20)


def weibo_id_time(post_id: str) -> datetime | None:
    """A Weibo id of 16 digits holds the second when it was given out."""
    with suppress(ValueError):
        if 3e15 < (number := float(post_id.replace(",", "."))) < 1e16:
            return datetime.fromtimestamp((int(number) >> 22) + _WEIBO_EPOCH, UTC)
    return None


def before_crawl(written: str, crawl_time: CrawlTime) -> date | None:
    """None unless the time is a relative one."""
    if not (relative := _RELATIVE.match(text := written.lower())):
        return None
    number, word, day = relative.groups("")
    count, unit = (_DAYS_BACK[day], _DAY) if day else (int(number or 0), _SECONDS_IN.get(word, 1))
    crawled = crawl_time()
    if crawled is None or not (unit == _DAY or isinstance(crawled, datetime)):
        raise BadPostError(
            "relative time", f"{written!r} needs a crawl_time column, or --crawl-time"
        )
    moment = crawled - timedelta(seconds=count * unit)
    if day and (clock := CLOCK.search(text)):
        hour = hour_of_day(int(clock[1]), "pm" in text or "下午" in text, "am" in text)
        zone = getattr(crawled, "tzinfo", None)
        return datetime(moment.year, moment.month, moment.day, hour, int(clock[2]), tzinfo=zone)
    return _day_of(moment) if unit == _DAY else moment


def with_year(moment: date, written: str, post_id: str, crawl_time: CrawlTime) -> date:
    if issued := weibo_id_time(post_id):
        for candidate in _in_years(moment, issued.year + 1, 3):
            if abs(_day_of(candidate) - issued.date()) <= _NEAR_ID:
                return candidate
    if crawled := crawl_time():
        for candidate in _in_years(moment, crawled.year, 2):
            if _day_of(candidate) <= _day_of(crawled):
                return candidate
    raise BadPostError(
        "time without a year", f"{written!r} needs a Weibo id, a crawl_time column or --crawl-time"
    )


def _in_years(moment: date, latest: int, count: int) -> Iterator[date]:
    for year in range(latest, latest - count, -1):
        with suppress(ValueError):  # 29 February.
            yield moment.replace(year=year)


def _day_of(moment: date) -> date:
    return moment.date() if isinstance(moment, datetime) else moment
