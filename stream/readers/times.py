"""The times of one file. What a value leaves open is settled by the file, or not at all."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta, tzinfo
from typing import Any

from moodwire.stream.errors import BadPostError, StreamError
from moodwire.stream.readers import spellings
from moodwire.stream.readers.fields import Fields, Record, as_text
from moodwire.stream.readers.options import ReadOptions

_PATTERNS = {"dmy": "%d/%m/%Y", "mdy": "%m/%d/%Y", "ymd": "%y/%m/%d"}
_CLOCK_CODES = ("%H", "%I", "%X", "%c")
_WEIBO_EPOCH = 515_483_463
# An id that Excel cut to three digits still tells the time to within two weeks.
_NEAR_ID = timedelta(days=20)


def weibo_id_time(post_id: str) -> datetime | None:
    """A Weibo id of 16 digits holds the second when it was given out."""
    with suppress(ValueError):
        if 3e15 < (number := float(post_id.replace(",", "."))) < 1e16:
            return datetime.fromtimestamp((int(number) >> 22) + _WEIBO_EPOCH, UTC)
    return None


class Times:
    """`others` gives more of the file's times, for dates such as 03/04/2020."""

    def __init__(
        self, name: str, options: ReadOptions, others: Callable[[], Iterable[Any]]
    ) -> None:
        self._name = name
        self._options = options
        self._others = others
        self._format = options.time_format
        self._orders = _orders_in(options.time_format or "")

    def read(self, record: Record, fields: Fields, zone: tzinfo | None) -> datetime | date:
        """`zone` is where times without one are known to be. It is not attached here."""
        value = fields.time.get(record) if fields.time else None
        moment: datetime | date | None = None
        if type(value) is str and not self._format and value[4:5] == "-":
            try:
                if len(value) == 10:
                    moment = date.fromisoformat(value)
                elif value[10:11] in "T ":
                    return datetime.fromisoformat(value)
            except ValueError:
                pass
        try:
            moment = moment or self._read(as_text(value), record, fields, zone)
            if fields.clock and not isinstance(moment, datetime):
                clock = as_text(fields.clock.get(record))
                if spellings.CLOCK.match(clock):
                    return self._spelled(f"{moment} {clock}", record, fields, zone)
        except (OverflowError, ValueError):
            raise BadPostError(
                "unreadable time", f"{as_text(value)[:80]!r}; --time-format can describe it"
            ) from None
        return moment

    def _read(self, text: str, record: Record, fields: Fields, zone: tzinfo | None) -> date:
        if not text:
            raise BadPostError("no time")
        if self._format:
            with suppress(ValueError):
                moment = datetime.strptime(text, self._format)  # noqa: DTZ007
                has_clock = any(code in self._format for code in _CLOCK_CODES)
                return moment if has_clock else moment.date()
        if text[0].isdigit() and text.replace(".", "", 1).isdigit():
            return spellings.from_number(float(text) if "." in text else int(text))
        if relative := spellings.relative(text):
            return self._before_crawl(text, relative, record, fields, zone)
        return self._spelled(text, record, fields, zone)

    def _spelled(self, written: str, record: Record, fields: Fields, zone: tzinfo | None) -> date:
        text = spellings.normalised(written)
        dates = spellings.possible_dates(text)
        day = None if dates is None else self._choose(dates, written, fields)
        moment, has_year, unclear_zone = spellings.from_text(text, day)
        if unclear_zone and (zone is None or zone is UTC):
            raise BadPostError(
                "unclear time zone", f"{unclear_zone} in {written!r}; give the zone with --timezone"
            )
        return moment if has_year else self._with_year(moment, written, record, fields, zone)

    def _choose(self, dates: dict[str, date], written: str, fields: Fields) -> date:
        if len(self._orders) > 1:
            if "ymd" in dates and fields.platform.zone == "Asia/Shanghai":
                return dates["ymd"]
            self._narrow(dates)
            if len({dates[order] for order in self._orders & dates.keys()}) > 1:
                self._look_ahead(dates, written)
        for order in self._orders & dates.keys():
            return dates[order]
        raise ValueError(written)

    def _narrow(self, dates: dict[str, date]) -> None:
        tomorrow = datetime.now(UTC).date() + timedelta(days=1)
        # A year of two digits can be told from a day by being in the future.
        valid = {o for o, day in dates.items() if day.year <= tomorrow.year} or dates.keys()
        self._orders = self._orders & valid or self._orders

    def _look_ahead(self, dates: dict[str, date], written: str) -> None:
        for value in self._others():
            with suppress(ValueError, BadPostError):
                self._narrow(spellings.possible_dates(spellings.normalised(as_text(value))) or {})
            if len(self._orders) == 1:
                return
        choices = " or ".join(
            f"--time-format '{_PATTERNS[order]}' for {dates[order]:%d %B %Y}"
            for order in sorted(self._orders & dates.keys())
        )
        raise StreamError(
            f"the dates in {self._name} are ambiguous: none shows the order of day and month in "
            f"{written!r}; add {choices}"
        )

    def _crawled(
        self, record: Record, fields: Fields, zone: tzinfo | None
    ) -> datetime | date | None:
        own = as_text(fields.crawl_time.get(record)) if fields.crawl_time else ""
        text = self._options.crawl_time or own
        if not text:
            return None
        if text.replace(".", "", 1).isdigit():
            moment = spellings.from_number(float(text))
        elif spellings.possible_dates(text) is None:
            moment, has_year, _ = spellings.from_text(spellings.normalised(text), None)
            if not has_year:
                return None
        else:
            return None
        if isinstance(moment, datetime) and moment.tzinfo and zone:
            return moment.astimezone(zone)
        return moment

    def _before_crawl(
        self,
        text: str,
        relative: spellings.Relative,
        record: Record,
        fields: Fields,
        zone: tzinfo | None,
    ) -> date:
        crawled = self._crawled(record, fields, zone)
        if crawled is None or not (relative.whole_days or isinstance(crawled, datetime)):
            raise BadPostError(
                "relative time", f"{text!r} needs a crawl_time column, or --crawl-time"
            )
        moment = crawled - relative.before_crawl
        if relative.clock:
            hour, minute = relative.clock
            where = getattr(crawled, "tzinfo", None)
            return datetime(moment.year, moment.month, moment.day, hour, minute, tzinfo=where)
        return _day_of(moment) if relative.whole_days else moment

    def _with_year(
        self, moment: date, text: str, record: Record, fields: Fields, zone: tzinfo | None
    ) -> date:
        if issued := weibo_id_time(as_text(fields.id.get(record)) if fields.id else ""):
            for candidate in _in_years(moment, issued.year + 1, 3):
                if abs(_day_of(candidate) - issued.date()) <= _NEAR_ID:
                    return candidate
        if crawled := self._crawled(record, fields, zone):
            for candidate in _in_years(moment, crawled.year, 2):
                if _day_of(candidate) <= _day_of(crawled):
                    return candidate
        raise BadPostError(
            "time without a year", f"{text!r} needs a Weibo id, a crawl_time column or --crawl-time"
        )


def _orders_in(pattern: str) -> set[str]:
    """A format settles the order even for a value that it does not match in every detail."""
    codes = pattern.replace("%Y", "%y")
    order = "".join(
        sorted((c for c in "dmy" if f"%{c}" in codes), key=lambda c: codes.find(f"%{c}"))
    )
    return {order} if order in spellings.ORDERS else set(spellings.ORDERS)


def _in_years(moment: date, latest: int, count: int) -> Iterable[date]:
    for year in range(latest, latest - count, -1):
        with suppress(ValueError):  # 29 February.
            yield moment.replace(year=year)


def _day_of(moment: date) -> date:
    return moment.date() if isinstance(moment, datetime) else moment
