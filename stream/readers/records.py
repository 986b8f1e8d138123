"""Finds the posts in nested records, at any depth, and sorts them into kinds."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from cachetools import LRUCache

from moodwire.store.batch import Deletion
from moodwire.stream import wire
from moodwire.stream.bluesky.events import read_event
from moodwire.stream.errors import BadPostError
from moodwire.stream.readers import names, rows, twitter
from moodwire.stream.readers.cleaning import identifier
from moodwire.stream.readers.names import ACCOUNT, FOREIGN, WRAPPER, among, plain, says
from moodwire.stream.readers.options import ReadOptions
from moodwire.stream.readers.rows import TURN_BITS, Chunk, Record, Rows, Unreadable, as_text
from moodwire.stream.readers.spellings import TIME_LIKE

_NESTED = {dict, list}
_JETSTREAM = ({"did", "time_us"}, {"$type", "payload"}, {"did", "seq"})
_CHOSEN = f"{names.TEXT} {names.ANY_TIME} {names.ID} {names.AUTHOR} {names.REGION} {names.GENDER}"


class _Keys(NamedTuple):
    """What follows from a record's keys alone."""

    # The platform and the keys that may be chosen; and of these, those that every post has.
    kind: str
    layout: str
    is_event: bool
    is_tweet: bool
    has_time: bool
    text: list[str]
    # The keys that may hold further posts, those whose names say so, and those of no use.
    holders: list[str]
    wrappers: list[str]
    replies: list[str]
    useless: list[str]


class PostFinder:
    """Reads the values of one file in order. Unless `timed`, a string is a post too."""

    def __init__(self, options: ReadOptions, *, timed: bool = True) -> None:
        self._options, self._timed = options, timed
        # Jetstream resends an account's old posts with the time of its repair.
        self._repairs: LRUCache[tuple[str, int], bool] = LRUCache(100_000)
        known = [*options.columns, *_CHOSEN.split()]
        self._known = {plain(key) for name in known for key in (name, name.split(".")[0])}
        self._known |= {plain(key) for name in options.columns for key in name.split(".")}
        self._keys = lru_cache(maxsize=4096)(self._judge)

    def chunk(self, values: Iterable[tuple[int, Any]]) -> Chunk:
        """The records in JSON values, each of which comes after its line."""
        chunk, turn = Chunk(), 0
        kinds: defaultdict[str, tuple[list[Record], list[int]]] = defaultdict(lambda: ([], []))
        for line, value in values:
            for kind, found in self._unfold(value, "", 0):
                place = line << TURN_BITS | (turn := turn + 1)
                if isinstance(found, Unreadable):
                    chunk.unreadable.append((place, found))
                elif isinstance(found, Deletion):
                    chunk.deletions.append(found._replace(line=line))
                else:
                    kinds[kind][0].append(found)
                    kinds[kind][1].append(place)
        chunk.groups = [Rows(some, np.array(at), kind) for kind, (some, at) in kinds.items()]
        return chunk

    def whole(self, table: pa.Table, lines: Any) -> Rows:
        """For a table whose schema `is_plain`."""
        return Rows(table, lines << TURN_BITS, self._keys(tuple(table.column_names)).kind)

    def schema(self, values: Iterable[Any]) -> pa.Schema | None:
        """That of the commonest records, if it `is_plain`."""
        keyed = [(self._keys(tuple(value)), value) for value in values if type(value) is dict]
        keyed = [(keys, value) for keys, value in keyed if not (keys.is_event or keys.is_tweet)]
        try:
            ((layout, _),) = Counter(keys.layout for keys, _ in keyed).most_common(1)
            schema = pa.schema(pa.infer_type([v for keys, v in keyed if keys.layout == layout]))
            return schema if self.is_plain(schema) and str(schema).count("\n") < 300 else None
        except (pa.ArrowException, OverflowError, RecursionError, ValueError):
            return None

    def is_plain(self, schema: pa.Schema) -> bool:
        """Whether each row under this schema is one post, with no need to look at it in Python."""
        keys = self._keys(tuple(schema.names))
        wraps = not keys.text and any(map(pa.types.is_struct, schema.types))
        return not (keys.is_event or keys.is_tweet or wraps) and all(map(_is_simple, schema))

    def _judge(self, keys: tuple[str, ...]) -> _Keys:
        platform, present = names.platform_of(keys, nested=True), set(keys)
        own = [key for key in keys if not says(key, FOREIGN, ACCOUNT)]
        worded = [key for key in own if says(key, names.BODY, names.TITLE, names.DESCRIPTION)]
        known = [k for k in keys if plain(k) in self._known or says(k, *names.COUNTS.values())]
        times = [key for key in keys if says(key, names.WHEN) and not says(key, names.CRAWLED)]
        has_time = bool(times or among(keys, names.ANY_TIME))
        # A reply or an export has a `message` or a `title` too, but no time of its own.
        sure = f"{names.COMMENT_TEXT} {names.POST_TEXT} {plain(self._options.text_field or '')}"
        is_lean = self._timed and not self._options.keep_all
        return _Keys(
            kind=",".join([platform, *sorted({*known, *worded} - twitter.LONGER)]),
            layout=",".join([platform, *among(keys, f"{names.TEXT} {names.ANY_TIME} {names.ID}")]),
            is_event=any(present >= marks for marks in (*_JETSTREAM, {"action", "actor_id"}))
            or not present.isdisjoint(("deleted", "deleted_author", *twitter.EVENTS))
            or present - {"__twarc"} == {"meta"}
            or "".join(keys).isdigit(),
            is_tweet=not present.isdisjoint(twitter.PARTS),
            has_time=has_time,
            text=among(keys, names.TEXT) + worded if has_time else among(keys, sure),
            holders=[key for key in keys if says(key, WRAPPER) or not says(key, FOREIGN)],
            wrappers=[key for key in keys if says(key, WRAPPER)],
            replies=[
                key for key in own if says(key, names.REPLIES) and not says(key, names.AMOUNT)
            ],
            useless=[key for key in keys if is_lean and says(key, FOREIGN) and key not in known],
        )

    def _unfold(self, value: Any, path: str, depth: int) -> list[tuple[str, Any]]:
        """Each post, deletion or unreadable record in a value, after its kind."""
        try:
            if depth > rows.MAX_DEPTH:
                return [("", Unreadable(rows.TOO_DEEP, as_text(value)))]
            if type(value) is dict:
                return self._unfold_record(value, path, depth + 1)
            if type(value) is str and not self._timed:
                return self._unfold({"text": value}, path, depth)
            if isinstance(value, Unreadable | Deletion):
                return [("", value)]
            if type(value) is not list or dict not in map(type, value):
                raise BadPostError("not a JSON object")
            return [found for each in value for found in self._unfold(each, path, depth + 1)]
        except BadPostError as error:
            return [("", Unreadable(error, as_text(value)))]
        except (AttributeError, LookupError, TypeError) as error:
            return [("", Unreadable(BadPostError("unexpected shape", repr(error)), as_text(value)))]

    def _unfold_record(self, record: Record, path: str, depth: int) -> list[tuple[str, Any]]:
        keys = self._keys(tuple(record))
        if keys.is_event and (instead := self._event(record)) is not None:
            return [found for each in instead for found in self._unfold(each, path, depth)]
        if keys.is_tweet:
            keys = self._keys(tuple(record := twitter.whole(record)))
        wrappers = [key for key in keys.wrappers if type(record[key]) in _NESTED]
        is_dated = keys.has_time and "id" in record and {*wrappers} <= {*keys.replies}
        is_post = is_dated or self._has_text(record, keys)
        lists = [key for key in keys.holders if type(record[key]) is list]
        inner = [key for key in lists if self._is_like(record, record[key], is_post)]
        named, is_post = keys.replies if is_post else keys.holders, is_post or bool(inner)
        inner += [key for key in named if key not in inner and self._holds_posts(key, record[key])]
        inner = inner or ([] if is_post else wrappers[:1])
        # Holding on to these would keep Python's garbage collector busy.
        for key in keys.useless:
            if type(record[key]) in _NESTED and key not in inner:
                record[key] = bool(record[key])
        if not inner:
            return [(path + keys.kind, record)]
        found = [(path + keys.kind, {k: record[k] for k in record if k not in inner})] * is_post
        user = {"user": record["user"]} if not is_post and type(record.get("user")) is dict else {}
        for key in sorted(inner, key=list(record).index):
            for each in record[key] if key in lists else [record[key]]:
                found += self._unfold(user | each if type(each) is dict else each, f"{key}/", depth)
        return found

    def _is_like(self, record: Record, listed: list[Any], needs_time: bool) -> bool:
        """A record and those that it lists are all posts if they share keys, under any names."""
        if (
            not listed
            or type(listed[0]) is not dict
            or len(shared := listed[0].keys() & record) < 3
        ):
            return False
        return not needs_time or self._keys(tuple(sorted(shared))).has_time

    def _has_text(self, record: Any, keys: _Keys | None = None, depth: int = 0) -> bool:
        """Under a key of its own, or in one of its parts, such as a `caption` or a `snippet`."""
        if type(record) is not dict or depth > 3:
            return False
        keys = keys or self._keys(tuple(record))
        if str in map(type, map(record.get, keys.text)):
            return True
        parts = (record[key] for key in keys.holders if not says(key, ACCOUNT, WRAPPER))
        return any(self._has_text(part, None, depth + 1) for part in parts)

    def _holds_posts(self, key: str, value: Any, depth: int = 0) -> bool:
        """Whether it lists or wraps records that have a text, or some words and a time."""
        if type(value) not in _NESTED or depth > rows.MAX_DEPTH:
            return False
        if type(value) is list:
            return any(self._holds_posts("items", each, depth + 1) for each in value[:20])
        keys, strings = self._keys(tuple(value)), [v for v in value.values() if type(v) is str]
        is_dated = len(strings) > 1 and any(map(TIME_LIKE.match, strings))
        if says(key, WRAPPER) and (is_dated or self._has_text(value, keys)):
            return True
        return any(self._holds_posts(inner, value[inner], depth + 1) for inner in keys.holders)

    def _event(self, record: Record) -> list[Any] | None:
        """What to read in the place of a record that is no post. None if it is one after all."""
        if "text" not in record and any(record.keys() >= marks for marks in _JETSTREAM):
            return self._jetstream(record)
        if record.get("deleted") is True or ("text" not in record and record.get("deleted_author")):
            ids = [identifier(as_text(record[key]).strip()) for key in among(record, names.ID)]
            given = {"dataset": self._options.dataset, "timezone": self._options.timezone}
            given["id"] = next(iter(ids), None)
            return [wire.from_record(record | {k: v for k, v in given.items() if v})]
        if "".join(record).isdigit():
            return [{"id": key, **post} for key, post in record.items()]
        # Telegram's notes that somebody joined or left.
        return [] if record.keys() >= {"action", "actor_id"} else twitter.event(record)

    def _jetstream(self, record: Record) -> list[Any]:
        event = read_event(record)
        if event.repaired_author:
            self._repairs[event.repaired_author, event.time_us] = True
        if isinstance(post := event.item, Deletion):
            return [post._replace(dataset=self._options.dataset or "")]
        if post is None or (post.author, event.time_us) in self._repairs:
            return []
        return [dict(id=post.id, created_at=post.created_at, text=post.text, did=post.author)]  # noqa: C408


def _is_simple(column: pa.Field) -> bool:
    if pa.types.is_struct(column.type):
        return all(map(_is_simple, column.type))
    listed = column.type.field(0).type if column.type.num_fields else pa.null()
    return not (column.name.startswith("$") or pa.types.is_nested(listed))
