"""The posts of one source."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta, tzinfo
from functools import lru_cache, partial
from itertools import islice, tee
from typing import Any

import orjson

from moodwire.store.errors import StoreError
from moodwire.store.writer import Reject
from moodwire.store.zones import zone_named
from moodwire.stream import wire
from moodwire.stream.errors import BadPostError, StreamError
from moodwire.stream.post import (
    FIRST_YEAR,
    LAST_YEAR,
    MAX_POST_BYTES,
    Deletion,
    Item,
    Post,
    check_dataset,
    check_size,
    check_year,
    describe,
)
from moodwire.stream.readers.aliases import OWN, UNKNOWN, WEIBO
from moodwire.stream.readers.content import Content
from moodwire.stream.readers.errors import NotPostsError
from moodwire.stream.readers.fields import Fields, Record, as_text
from moodwire.stream.readers.markup import text_of
from moodwire.stream.readers.options import ReadOptions
from moodwire.stream.readers.records import GIVE_UP_AFTER, Found, Records, missing_field
from moodwire.stream.readers.repeats import Repeats
from moodwire.stream.readers.sources import Source, open_sources
from moodwire.stream.readers.spellings import zone_abbreviated
from moodwire.stream.readers.times import Times, weibo_id_time
from moodwire.stream.readers.values import identifier, is_repost, lang_of

_PIPE_LOOK_AHEAD = 20_000
_SKIPPED_SHOWN = 5
# JSON may spend six bytes on a character.
_SURELY_SMALL = MAX_POST_BYTES // 8
_REGION_LABEL = re.compile(r"(?:发布于|来自|IP属地)[:：\s]*|无$")
_NO_META: dict[str, str] = {}
# Twice as fast as calling the class.
_new_post: Callable[[tuple[Any, ...]], Post] = partial(tuple.__new__, Post)


@dataclass
class Notes:
    """What the counts of a replay do not tell."""

    # Where times without a zone were taken to be, and why.
    zones: set[str] = field(default_factory=set)
    # The names in `meta` that some record had a field for.
    extras: set[str] = field(default_factory=set)
    # Posts that were kept though some of their characters are lost.
    damaged: int = 0
    # Why each file in a folder or an archive that holds no posts was passed over.
    skipped: list[str] = field(default_factory=list)

    def lines(self) -> Iterator[str]:
        yield from (f"Times without a zone were read in {zone}." for zone in sorted(self.zones))
        if self.damaged:
            yield f"Posts with unreadable characters, kept as \ufffd: {self.damaged:,}."
        yield from (f"Skipped: {reason}" for reason in self.skipped[:_SKIPPED_SHOWN])
        if len(self.skipped) > _SKIPPED_SHOWN:
            yield f"Skipped {len(self.skipped) - _SKIPPED_SHOWN:,} more files without posts."


class Posts:
    """Iterating raises StreamError if the source has none."""

    def __init__(self, source: Source, options: ReadOptions, notes: Notes) -> None:
        self.records = Records(Content(source, options))
        self.name = source.name
        # Those of the first post.
        self.fields: Fields | None = None
        self.notes = notes
        self._source = source
        self._options = options
        self._times = Times(source.name, options, self._other_times)
        self._repeats = Repeats()
        self._zone = lru_cache(maxsize=256)(self._find_zone)
        self._weibo_ids: bool | None = None
        self._found: Iterator[Found | Reject] = iter(self.records)
        if source.file.is_pipe:
            (self._found,) = tee(self._found, 1)

    def __iter__(self) -> Iterator[Item]:
        found = self._found
        yield from self._until_first_post(found)
        convert, reject = self._convert, self.records.reject
        for entry in found:
            if isinstance(entry, Reject):
                yield entry
                continue
            line, record, fields = entry
            try:
                yield convert(record, fields)
            except BadPostError as error:
                yield reject(line, error, record)

    def _until_first_post(self, found: Iterable[Found | Reject]) -> Iterator[Item]:
        reasons: Counter[str] = Counter()
        example: dict[str, Reject] = {}
        names: dict[str, None] = {}
        has_text = has_time = deletes = False
        # The lines of a file that turns out to be no dump are not rejects.
        held: list[Item] = []
        for count, entry in enumerate(found, 1):
            item: Item
            if isinstance(entry, Reject):
                item = entry
            else:
                line, record, fields = entry
                names.update(dict.fromkeys(fields.keys if len(names) < 100 else ()))
                has_text, has_time = has_text or bool(fields.text), has_time or bool(fields.time)
                try:
                    item = self._convert(record, fields)
                except BadPostError as error:
                    item = self.records.reject(line, error, record)
                if isinstance(item, Post):
                    if (asked := self._options.id_field) and not fields.id:
                        raise StreamError(missing_field(self.name, "id", asked, fields.keys))
                    self.fields = fields
                    yield from (*held, item)
                    return
            held.append(item)
            if isinstance(item, Reject):
                reasons[item.reason] += 1
                example.setdefault(item.reason, item)
            deletes = deletes or isinstance(item, Deletion)
            if has_text or deletes:
                yield from held
                held.clear()
            if count >= GIVE_UP_AFTER and not (deletes or (has_text and has_time)):
                break
        if deletes:
            return
        if names and not has_text:
            raise self.records.no_text(list(names))
        if names and not has_time:
            missing = missing_field(self.name, "time", self._options.time_field, list(names))
            raise StreamError(f"{missing}, or use `moodwire score`, which needs no time")
        if not reasons:
            raise NotPostsError(f"{self.name} has no posts: it is empty, or has only a header")
        first = example[reasons.most_common(1)[0][0]]
        failure = StreamError if has_text or self.records.format.NESTED else NotPostsError
        raise failure(f"{self.name} has no usable row; {describe(first)}")

    def _convert(self, record: Record, fields: Fields) -> Post | Deletion:
        platform = fields.platform
        post_id = identifier(fields.id.get(record)) if fields.id else ""
        dataset = self._options.dataset or ""
        if fields.dataset:
            check_dataset(dataset := as_text(fields.dataset.get(record)))
        if fields.deleted and fields.deleted.get(record) is True:
            return wire.deletion(post_id, dataset)
        written = fields.text.get(record) if fields.text else None
        text = text_of(written, platform)
        if not text and (written is None or platform is not OWN):
            raise BadPostError("no text")
        if "\ufffd" in text and platform is not OWN:
            self._note_damage(text)

        named = as_text(fields.timezone.get(record)) if fields.timezone else ""
        zone_name, zone, note = self._zone(named, platform.zone, bool(self._weibo_ids))
        moment = self._times.read(record, fields, zone)
        if not FIRST_YEAR <= moment.year <= LAST_YEAR:
            check_year(moment)
        if isinstance(moment, datetime) and moment.tzinfo is None:
            if self._weibo_ids is None:
                self._weibo_ids = platform in (OWN, UNKNOWN) and _on_weibo_clock(post_id, moment)
                return self._convert(record, fields)
            if named and not zone:
                raise BadPostError("unknown time zone", f"{named!r}; give one with --timezone")
            self.notes.zones.add(note)
            if zone:
                moment = datetime.combine(moment, moment.time(), zone)

        author = identifier(fields.author.get(record)) if fields.author else ""
        if platform is not OWN or not post_id:
            post_id = self._repeats.distinct_id(post_id, moment, text, author)
        meta = self._meta(record, fields) if fields.extras or fields.meta else _NO_META
        lang = lang_of(record, fields) if fields.lang else ""
        repost = is_repost(record, fields, text)
        post = _new_post((post_id, moment, text, author, lang, dataset, zone_name, repost, meta))
        size = len(text) + len(post_id) + len(author)
        if size > _SURELY_SMALL or (meta and size + len(orjson.dumps(meta)) > _SURELY_SMALL):
            check_size(wire.encode(post))
        return post

    def _find_zone(
        self, named: str, implied: str, weibo_ids: bool
    ) -> tuple[str, tzinfo | None, str]:
        """The dataset's zone if it is new, the zone of times without one, and a note on why."""
        if chosen := self._options.timezone:
            return chosen, zone_named(chosen), f"{chosen} (--timezone)"
        if named:
            note = "the zone in their timezone field"
            try:
                return named, zone_named(named), note
            except StoreError:
                return "", zone_abbreviated(named), note
        if weibo_ids or implied == WEIBO.zone:
            return WEIBO.zone, zone_named(WEIBO.zone), f"{WEIBO.zone} (as Weibo writes them)"
        if implied:
            return "", UTC, "UTC (as Twitter writes them)"
        return "", None, "the dataset's zone (UTC for a new one; --timezone sets it)"

    def _meta(self, record: Record, fields: Fields) -> dict[str, str]:
        meta = {}
        for name, extra in fields.extras.items():
            self.notes.extras.add(name)
            value = as_text(extra.get(record))
            if name == "region" and (label := _REGION_LABEL.match(value)):
                value = value[label.end() :]
            if value:
                meta[name] = value
        own = fields.meta.get(record) if fields.meta else None
        if isinstance(own, str):
            with suppress(orjson.JSONDecodeError):
                own = orjson.loads(own)
        if isinstance(own, dict):
            for name, value in own.items():
                if value is not None:
                    meta[name] = value if isinstance(value, str) else as_text(value)
        return meta

    def _note_damage(self, text: str) -> None:
        if 3 * text.count("\ufffd") > len(text):
            encoding = self.records.content.encoding or "utf-8"
            raise BadPostError("unreadable text", f"it is not {encoding}; try --encoding")
        self.notes.damaged += 1

    def _other_times(self) -> Iterator[Any]:
        for entry in self._look_ahead():
            if not isinstance(entry, Reject) and entry[2].time:
                yield entry[2].time.get(entry[1])

    def _look_ahead(self) -> Iterator[Found | Reject]:
        if self._source.file.is_pipe:
            yield from islice(tee(self._found)[1], _PIPE_LOOK_AHEAD)
            return
        with closing(open_sources(replace(self._source.file))) as sources:
            same = next(source for source in sources if source.name == self.name)
            yield from Records(Content(same, self._options))


def _on_weibo_clock(post_id: str, moment: datetime) -> bool:
    issued = weibo_id_time(post_id)
    in_china = moment.replace(tzinfo=zone_named(WEIBO.zone))
    return issued is not None and abs(issued - in_china) < timedelta(minutes=5)
