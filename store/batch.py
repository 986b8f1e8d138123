"""The one form in which posts travel, from a reader or a Kafka message to the insert."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta
from enum import IntEnum
from typing import Any, NamedTuple, Self

import orjson
import pyarrow as pa

from moodwire.store.zones import zone_of

NO_META = "{}"
_EPOCH = datetime(1970, 1, 1)  # noqa: DTZ001
_UTC_EPOCH = _EPOCH.replace(tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)


class TimeKind(IntEnum):
    """What `created_at` holds."""

    # The time in UTC.
    INSTANT = 0
    # What a clock showed, with no zone given. The store reads it in the dataset's zone.
    WALL_CLOCK = 1
    # Midnight of a date that came with no hour.
    DATE = 2


# No column holds nulls: a missing string is empty.
POST_SCHEMA = pa.schema(
    {
        "id": pa.string(),
        "created_at": pa.timestamp("us"),
        "time_kind": pa.int8(),
        # Worked out from words such as "2小时前", so another crawl may give another time.
        "time_estimated": pa.bool_(),
        # Where a reader assumed a zone to make an instant: the clock as written, in seconds as if
        # in UTC, else 0. It tells that a row read again under another zone is the same row.
        "written_clock": pa.int64(),
        "text": pa.string(),
        "author": pa.string(),
        "declared_lang": pa.string(),
        # Empty for the dataset that the receiver was started with.
        "dataset": pa.string(),
        # The zone that the post names or its time carries. A new dataset counts its days in it.
        "timezone": pa.string(),
        "is_repost": pa.bool_(),
        # A JSON object whose values are strings.
        "meta": pa.string(),
        # The file and line, or the Kafka partition and offset, to name if the post is refused.
        "source": pa.string(),
        "line": pa.int64(),
    }
)
_DEFAULTS = {
    "time_kind": 0,
    "time_estimated": False,
    "written_clock": 0,
    "is_repost": False,
    "meta": NO_META,
    "line": 0,
}


class Post(NamedTuple):
    """One row, for sources that come a record at a time. `Batch.of` makes columns of many."""

    id: str
    # A date has no hour. A time without a zone is read in the dataset's.
    created_at: datetime | date
    text: str
    author: str = ""
    lang: str = ""
    dataset: str = ""
    timezone: str = ""
    is_repost: bool = False
    meta: Mapping[str, str] = {}
    time_estimated: bool = False
    source: str = ""
    line: int = 0
    written_clock: int = 0


class Deletion(NamedTuple):
    """Removes the post `id`, or else all that `author` wrote up to and including `until`."""

    id: str
    dataset: str = ""
    author: str = ""
    # Has a zone. Without it, the store takes the author's latest post that came before.
    until: datetime | None = None
    source: str = ""
    line: int = 0


class Reject(NamedTuple):
    """A row or message that is not a usable post. `reason` is a few words that many share."""

    source: str
    line: int
    reason: str
    detail: str
    content: str
    # Empty for the dataset that the receiver was started with.
    dataset: str = ""


Item = Post | Deletion | Reject


@dataclass(frozen=True)
class Batch:
    """Posts as the columns of `POST_SCHEMA`, with the deletions and rejects that came among them.

    Scoring appends columns to `posts`. The order of posts and deletions makes no difference.
    """

    posts: pa.Table = field(default_factory=POST_SCHEMA.empty_table)
    deletions: Sequence[Deletion] = ()
    rejects: Sequence[Reject] = ()

    def __len__(self) -> int:
        return int(self.posts.num_rows) + len(self.deletions) + len(self.rejects)

    @classmethod
    def of(cls, items: Iterable[Item]) -> Self:
        """Builds a batch from posts, deletions and rejects that come one by one."""
        items = list(items)
        return cls(
            _columns_of([item for item in items if isinstance(item, Post)]),
            [item for item in items if isinstance(item, Deletion)],
            [item for item in items if isinstance(item, Reject)],
        )

    @classmethod
    def concat(cls, batches: Sequence[Self]) -> Self:
        """Joins one or more batches, without copying their posts."""
        return cls(
            pa.concat_tables(batch.posts for batch in batches),
            [deletion for batch in batches for deletion in batch.deletions],
            [reject for batch in batches for reject in batch.rejects],
        )

    def items(self) -> Iterator[Item]:
        """The posts, then the deletions and the rejects, one by one. Slow: for previews."""
        for row in self.posts.select(POST_SCHEMA.names).to_pylist():
            moment, kind = row.pop("created_at"), row.pop("time_kind")
            if kind != TimeKind.WALL_CLOCK:
                moment = moment.date() if kind == TimeKind.DATE else moment.replace(tzinfo=UTC)
            lang, meta = row.pop("declared_lang"), orjson.loads(row.pop("meta"))
            yield Post(created_at=moment, lang=lang, meta=meta, **row)
        yield from self.deletions
        yield from self.rejects


def post_table(**columns: Any) -> pa.Table:
    """A table of `POST_SCHEMA` from arrays or lists by name. `created_at` and `text` are needed.

    A single value stands for a whole column, and a column that is left out gets its default.
    """
    if unknown := columns.keys() - set(POST_SCHEMA.names):
        raise TypeError(f"a post has no column {sorted(unknown)}")
    count = len(columns["text"])
    whole = {"created_at": columns["created_at"]}
    for column in POST_SCHEMA:
        values = columns.get(column.name, _DEFAULTS.get(column.name, ""))
        single = isinstance(values, str | int)
        whole[column.name] = pa.repeat(pa.scalar(values, column.type), count) if single else values
    return pa.table(whole, POST_SCHEMA)


def with_columns(table: pa.Table, **columns: Any) -> pa.Table:
    """The table with these columns in place of those of the same name."""
    for name, values in columns.items():
        table = table.set_column(table.schema.get_field_index(name), name, values)
    return table


def _columns_of(posts: Sequence[Post]) -> pa.Table:
    times = [time_of(post.created_at) for post in posts]
    return post_table(
        id=[post.id for post in posts],
        created_at=[microseconds for microseconds, _ in times],
        time_kind=[kind for _, kind in times],
        time_estimated=[post.time_estimated for post in posts],
        written_clock=[post.written_clock for post in posts],
        text=[post.text for post in posts],
        author=[post.author for post in posts],
        declared_lang=[post.lang for post in posts],
        dataset=[post.dataset for post in posts],
        timezone=[post.timezone or _carried_zone(post.created_at) for post in posts],
        is_repost=[post.is_repost for post in posts],
        meta=[orjson.dumps(post.meta) if post.meta else NO_META for post in posts],
        source=[post.source for post in posts],
        line=[post.line for post in posts],
    )


def time_of(moment: datetime | date) -> tuple[int, int]:
    """The values of `created_at` and `time_kind`."""
    if not isinstance(moment, datetime):
        return (moment - _EPOCH.date()) // _MICROSECOND, TimeKind.DATE
    if moment.tzinfo is None:
        return (moment - _EPOCH) // _MICROSECOND, TimeKind.WALL_CLOCK
    return (moment - _UTC_EPOCH) // _MICROSECOND, TimeKind.INSTANT


def _carried_zone(moment: datetime | date) -> str:
    return (isinstance(moment, datetime) and moment.utcoffset() and zone_of(moment)) or ""
