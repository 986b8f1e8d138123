"""The times of one source."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from functools import partial
from typing import Any

from moodwire.store.reject import Reject
from moodwire.store.zones import zone_named
from moodwire.stream.errors import BadPostError
from moodwire.stream.post import FIRST_YEAR, LAST_YEAR, check_year
from moodwire.stream.readers.aliases import OWN, UNKNOWN, WEIBO
from moodwire.stream.readers.fields import Fields, Record
from moodwire.stream.readers.records import Records
from moodwire.stream.readers.times import spellings
from moodwire.stream.readers.times.incomplete import before_crawl, weibo_id_time, with_year
from moodwire.stream.readers.times.order import DateOrder
from moodwire.stream.readers.times.zones import find_zone
from moodwire.stream.readers.values import as_text

_CLOCK_CODES = ("%H", "%I", "%X", "%c")


class Times:
    """Adds to `notes` where times without a zone were taken to be, and why."""

    def __init__(self, records: Records, notes: set[str]) -> None:
        self._records = records
        self._notes = notes
        self._options = records.content.options
        self._format = self._options.time_format or ""
        self._order = DateOrder(records.name, self._format, self._others)
        # The zone that the ids show; None until there is a time without one.
        self._shown_by_ids: str | None = None
        # The zone is that of the record being read, and stays while the fields are these.
        self._zoned: Fields | None = None
        self._zone = find_zone(None, "", "")

    def read(self, record: Record, fields: Fields, post_id: str) -> tuple[date, str]:
        """The time, and the zone for a dataset that starts with it."""
        if fields.timezone or fields is not self._zoned:
            named = as_text(fields.timezone.get(record)) if fields.timezone else ""
            implied = self._shown_by_ids or fields.platform.zone
            self._zoned, self._zone = fields, find_zone(self._options.timezone, named, implied)
        value = fields.time.get(record) if fields.time else None
        moment: date | None = None
        if type(value) is str and len(value) > 9 and value[4] == "-" and not self._format:
            try:  # Most are ISO 8601; `suppress` would add three calls to each.
                if len(value) == 10:
                    moment = date.fromisoformat(value)
                elif value[10] in "T ":
                    moment = datetime.fromisoformat(value)
            except ValueError:
                pass
        if not moment or (fields.clock and not isinstance(moment, datetime)):
            moment = self._worked_out(moment, as_text(value), record, fields, post_id)
        if not FIRST_YEAR <= moment.year <= LAST_YEAR:
            check_year(moment)
        if isinstance(moment, datetime) and not moment.tzinfo:
            if self._shown_by_ids is None:
                is_weibo = fields.platform in (OWN, UNKNOWN) and _on_weibo_clock(post_id, moment)
                self._zoned, self._shown_by_ids = None, WEIBO.zone if is_weibo else ""
                return self.read(record, fields, post_id)
            if self._zone.clock:
                moment = datetime.combine(moment, moment.time(), self._zone.clock)
            elif unknown := self._zone.unknown:
                raise BadPostError("unknown time zone", f"{unknown!r}; give one with --timezone")
            self._notes.add(self._zone.note)
        return moment, self._zone.name

    def _worked_out(
        self, iso_day: date | None, text: str, record: Record, fields: Fields, post_id: str
    ) -> date:
        if not text:
            raise BadPostError("no time")
        crawl_time = partial(self._crawl_time, record, fields)
        year_first = fields.platform.zone == WEIBO.zone

        def spelled(written: str) -> date:
            plain = spellings.normalised(written)
            dates = spellings.possible_dates(plain)
            day = None if dates is None else self._order.choose(dates, written, year_first)
            moment, has_year, unclear = spellings.from_text(plain, day)
            if unclear and (self._zone.clock is None or self._zone.clock is UTC):
                raise BadPostError(
                    "unclear time zone", f"{unclear} in {written!r}; give the zone with --timezone"
                )
            return moment if has_year else with_year(moment, written, post_id, crawl_time)

        try:
            moment = (
                iso_day
                or (self._format and self._formatted(text))
                or spellings.from_number(text)
                or before_crawl(text, crawl_time)
                or spelled(text)
            )
            if fields.clock and not isinstance(moment, datetime):
                clock = as_text(fields.clock.get(record))
                return spelled(f"{moment} {clock}") if spellings.CLOCK.match(clock) else moment
        except (OverflowError, ValueError):
            raise BadPostError(
                "unreadable time", f"{text[:80]!r}; --time-format can describe it"
            ) from None
        return moment

    def _formatted(self, text: str) -> date | None:
        with suppress(ValueError):
            moment = datetime.strptime(text, self._format)  # noqa: DTZ007
            return moment if any(code in self._format for code in _CLOCK_CODES) else moment.date()
        return None

    def _crawl_time(self, record: Record, fields: Fields) -> date | None:
        own = as_text(fields.crawl_time.get(record)) if fields.crawl_time else ""
        if not (text := self._options.crawl_time or own):
            return None
        moment = spellings.from_number(text)
        if not moment and spellings.possible_dates(text) is None:
            spelled = spellings.from_text(spellings.normalised(text), None)
            moment = spelled.moment if spelled.has_year else None
        if isinstance(moment, datetime) and moment.tzinfo and self._zone.clock:
            return moment.astimezone(self._zone.clock)
        return moment

    def _others(self) -> Iterator[Any]:
        for entry in self._records.look_ahead():
            if not isinstance(entry, Reject) and entry[2].time:
                yield entry[2].time.get(entry[1])


def _on_weibo_clock(post_id: str, moment: datetime) -> bool:
    issued = weibo_id_time(post_id)
    in_china = moment.replace(tzinfo=zone_named(WEIBO.zone))
    return issued is not None and abs(issued - in_china) < timedelta(minutes=5)
