"""Runs the pages' queries, and remembers each answer until the days behind it change."""

from collections.abc import Callable, Iterator, Sized
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import date, datetime, tzinfo
from functools import cached_property
from threading import Lock
from typing import Any, NamedTuple, TypeVar

import pyarrow as pa
from cachetools import LRUCache

from moodwire.model.labels import SCORED_LANGUAGES
from moodwire.store import Store
from moodwire.store.datasets import dataset_zone, first_day_kept
from moodwire.store.engines.base import Row
from moodwire.store.groups import counted_keys, kept_groups
from moodwire.store.queries.selection import Selection
from moodwire.store.zones import zone_named

# A scan goes in pieces, to show progress, to bound memory, and to repeat only what changed.
_POSTS_PER_PIECE = 1_000_000
# ClickHouse builds a subquery's set on one core, so a second piece keeps another busy.
_PIECES_AT_ONCE = 2
ANSWERS: LRUCache[object, Any] = LRUCache(400_000, getsizeof=lambda rows: len(rows) + 100)
_lock = Lock()

Answer = TypeVar("Answer", bound=Sized)
# Pairs of a language and the name of a model that scored posts in it.
Models = frozenset[tuple[str, str]]


class Day(NamedTuple):
    """All of a dataset's posts on one day. Times are seconds since 1970."""

    day: date
    posts: int
    # How many of its hours have a post. Zero where the posts have only a date.
    hours: int
    first_at: int
    last_at: int
    stored_at: int
    version: int
    models: Models


@dataclass(frozen=True)
class Extent:
    """The days on which a dataset has posts, in order."""

    zone_name: str
    days: tuple[Day, ...]
    # Earlier days have expired: they have aggregates, but no posts.
    kept_from: date

    @property
    def zone(self) -> tzinfo:
        return zone_named(self.zone_name)

    @cached_property
    def latest(self) -> Day:
        """The last day that is not in the future, if there is one."""
        today = datetime.now(self.zone).date()
        return next((day for day in reversed(self.days) if day.day <= today), self.days[-1])

    @cached_property
    def piece_ends(self) -> frozenset[date]:
        """The same for every selection, so that one with other dates finds most of its answers."""
        ends, posts = set(), 0
        for day in self.days:
            posts += day.posts
            if posts >= _POSTS_PER_PIECE:
                ends.add(day.day)
                posts = 0
        return frozenset(ends)

    @property
    def posts(self) -> int:
        return sum(day.posts for day in self.days)

    @property
    def has_times(self) -> bool:
        return 2 * sum(day.posts for day in self.days if day.hours) > self.posts


class Reader:
    """One look at the store; make a new one to see new posts. `progress` hears 0 to 1 in a scan."""

    def __init__(
        self, store: Store, progress: Callable[[float], object] = lambda done: None
    ) -> None:
        self.store = store
        self._progress = progress
        self._extents: dict[str, Extent] = {}
        self._group_keys: dict[str, dict[str, int]] = {}

    def extent(self, dataset: str) -> Extent:
        if dataset not in self._extents:
            self._extents[dataset] = read_extent(self.store, dataset)
        return self._extents[dataset]

    def group_keys(self, dataset: str) -> dict[str, int]:
        """The key of each group whose aggregates are whole, by its condition."""
        if dataset not in self._group_keys:
            counted, groups = counted_keys(self.store, dataset), kept_groups(self.store, dataset)
            self._group_keys[dataset] = {g.condition: g.key for g in groups if g.key in counted}
        return self._group_keys[dataset]

    def days(self, selection: Selection) -> list[Day]:
        """The dataset's days with posts in the selection's span of time."""
        first, last = selection.first or date.min, selection.last or date.max
        return [
            day
            for day in self.extent(selection.dataset).days
            if first <= day.day <= last
            and (selection.since is None or day.last_at >= selection.since)
            and (selection.until is None or day.first_at < selection.until)
        ]

    def seconds(self, selection: Selection) -> range:
        """From the dataset's first post in the selection's span of time to its last."""
        if not (days := self.days(selection)):
            return range(0)
        start, end = days[0].first_at, days[-1].last_at + 1
        return range(max(start, selection.since or start), min(end, selection.until or end))

    def models(self, selection: Selection) -> Models:
        """Those that scored any post on the selection's days."""
        return frozenset().union(*(day.models for day in self.days(selection)))

    def posts_on_days(self, selection: Selection) -> int:
        """The most that a look at the selection's posts may have to read."""
        return sum(day.posts for day in self.days(selection))

    def kept(self, selection: Selection) -> Selection:
        """Without the expired days, which the aggregates count but no look at the posts finds."""
        days, kept_from = self.days(selection), self.extent(selection.dataset).kept_from
        return selection.within(kept_from, None) if days and days[0].day < kept_from else selection

    def rows(self, selection: Selection, sql: str) -> list[Row]:
        """The answer to `sql`, which reads nothing outside the selection's days."""
        return self._remembered(selection, sql, self.store.rows)

    def table(self, selection: Selection, sql: str, schema: pa.Schema) -> pa.Table:
        """The same as columns, which is quicker for many rows."""
        return self._remembered(selection, sql, lambda sql: self.store.table(sql, schema))

    def scan(self, selection: Selection, sql: Callable[[Selection], str]) -> list[Row]:
        """The rows of `sql` for each run of days, one after another."""
        answers = self._by_piece(selection, lambda piece: self.rows(piece, sql(piece)))
        return [row for rows in answers for row in rows]

    def scan_table(
        self, selection: Selection, sql: Callable[[Selection], str], schema: pa.Schema
    ) -> pa.Table:
        """The same as columns."""
        tables = self._by_piece(selection, lambda piece: self.table(piece, sql(piece), schema))
        return pa.concat_tables([schema.empty_table(), *tables])

    def pieces(self, selection: Selection) -> Iterator[Selection]:
        """The selection in runs of whole days, each of about a million posts or one day."""
        days = self.days(selection)
        # Each piece would have to find the authors again, which is worth it only to bound the
        # memory of the one-a-day filters.
        whole = selection.authors_in and selection == selection.with_repeats
        ends = frozenset() if whole else self.extent(selection.dataset).piece_ends
        start = 0
        for position, day in enumerate(days):
            if day.day in ends or day is days[-1]:
                yield selection.within(days[start].day, day.day)
                start = position + 1

    def _remembered(self, selection: Selection, sql: str, ask: Callable[[str], Answer]) -> Answer:
        read = (selection, *selection.authors_in, *selection.outside)
        versions = hash(tuple(day for each in read for day in self.days(each)))
        key = (self.store.name, sql, versions, self.extent(selection.dataset).kept_from)
        with _lock:
            answer: Answer | None = ANSWERS.get(key)
        if answer is None:
            answer = ask(sql)
            if ANSWERS.getsizeof(answer) < ANSWERS.maxsize:
                with _lock:
                    ANSWERS[key] = answer
        return answer

    def _by_piece(self, selection: Selection, ask: Callable[[Selection], Answer]) -> list[Answer]:
        pieces = list(self.pieces(selection))
        if self.posts_on_days(selection) <= _POSTS_PER_PIECE:
            return list(map(ask, pieces))
        answers = []
        self._progress(0)
        pool = ThreadPoolExecutor(_PIECES_AT_ONCE)
        try:
            for answer in pool.map(ask, pieces):
                answers.append(answer)
                self._progress(len(answers) / len(pieces))
        finally:
            pool.shutdown(cancel_futures=True)
        return answers


class FreshReader(Reader):
    """Keeps no answers, because a live feed's are out of date by the next check."""

    def _remembered(self, selection: Selection, sql: str, ask: Callable[[str], Answer]) -> Answer:
        return ask(sql)


def read_extent(store: Store, dataset: str) -> Extent:
    # Dumps write a date without a time as midnight, in their own zone or in UTC.
    midnight = "last_at = slot AND (slot = hour AND hour_of_day = 0 OR toUInt32(slot) % 86400 = 0)"
    of_language = "groupUniqArrayArray(arrayFilter((m, l) -> l = '{}', cells.model, cells.lang))"
    rows = store.rows(
        "SELECT day, sum(total) AS posts, uniqExactIf(hour, (has_time AND total > 0) AS timed) "
        f"* max(timed AND NOT ({midnight})), "
        "toUInt32(minIf(first_at, total > 0)), toUInt32(max(last_at)), "
        "toUInt32(max(last_stored_at)), sum(version), "
        f"[{', '.join(map(of_language.format, SCORED_LANGUAGES))}] "
        f"FROM slot_aggregates FINAL WHERE {Selection(dataset).slots()} "
        "GROUP BY day HAVING posts > 0 ORDER BY day"
    )
    days = tuple(Day._make([*row[:-1], _models(row[-1])]) for row in rows)
    return Extent(dataset_zone(store, dataset) or "UTC", days, first_day_kept(store, dataset))


def dataset_names(store: Store) -> list[str]:
    """Those with posts, the last written first."""
    return list(dataset_sizes(store))


def dataset_sizes(store: Store) -> dict[str, int]:
    """How many posts each dataset has, the last written first."""
    return dict(
        store.rows(
            "SELECT dataset, sum(total) AS posts FROM slot_aggregates FINAL GROUP BY dataset "
            "HAVING posts > 0 ORDER BY max(last_stored_at) DESC, dataset"
        )
    )


def last_changes(store: Store) -> list[Row]:
    """A value that changes whenever alerts, rejects, topics, themes or events do."""
    edited = ("alert_log", "deliveries", "topic_rows", "theme_rows", "saved_events")
    parts = [f"SELECT '{table}', max(version) FROM {table}" for table in edited]
    return sorted(store.rows(" UNION ALL ".join([*parts, "SELECT '', count() FROM reject_rows"])))


def _models(names: list[list[str]]) -> Models:
    by_language = zip(SCORED_LANGUAGES, names, strict=True)
    return frozenset((lang, name) for lang, own in by_language for name in own)
