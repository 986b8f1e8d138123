"""Moodwire's own JSON form of a post, one a line, as on the Kafka topic."""

from collections.abc import Iterable, Iterator
from datetime import date, datetime
from typing import Any

import orjson

from moodwire.store.errors import StoreError
from moodwire.store.zones import zone_named
from moodwire.stream.errors import BadPostError
from moodwire.stream.post import (
    Deletion,
    Item,
    Post,
    check_dataset,
    check_size,
    check_year,
    rejected,
)

# Many of them go in one statement, whose length ClickHouse limits.
MAX_DELETED_AUTHOR = 500
_LONGEST_DATE = len("2020-01-20")


def encode(item: Post | Deletion) -> bytes:
    if isinstance(item, Deletion):
        if item.author:
            return orjson.dumps({"deleted_author": item.author, "dataset": item.dataset})
        return orjson.dumps({"id": item.id, "dataset": item.dataset, "deleted": True})
    return orjson.dumps({k: v for k, v in zip(Post._fields, item, strict=True) if v or k == "text"})


def decode_lines(lines: Iterable[bytes], source: str) -> Iterator[Item]:
    for number, line in enumerate(lines, 1):
        try:
            yield decode(line)
        except BadPostError as error:
            if line.strip():
                yield rejected(source, number, error, line.rstrip())


def decode(line: bytes) -> Post | Deletion:
    check_size(line)
    try:
        record = orjson.loads(line)
    except orjson.JSONDecodeError as error:
        raise BadPostError(
            "not UTF-8" if "UTF-8" in str(error) else "not JSON", str(error)
        ) from None
    if not isinstance(record, dict):
        raise BadPostError("not a JSON object")
    return from_record(record)


def from_record(record: dict[str, Any]) -> Post | Deletion:
    post_id, dataset = _string(record, "id"), _string(record, "dataset")
    check_dataset(dataset)
    if record.get("deleted") is True:
        return deletion(post_id, dataset)
    # A key of its own, so that a post's deletion that lacks its id cannot remove more.
    if "text" not in record and (author := _string(record, "deleted_author")):
        if len(author) > MAX_DELETED_AUTHOR:
            raise BadPostError("author too long", f"the limit is {MAX_DELETED_AUTHOR} characters")
        return Deletion("", dataset, author)
    text = record.get("text")
    if not isinstance(text, str):
        raise BadPostError("no text", "`text` must be a string")
    zone, meta = _string(record, "timezone"), record.get("meta")
    return Post(
        post_id,
        _moment(record.get("created_at"), zone),
        text,
        _string(record, "author"),
        _string(record, "lang"),
        dataset,
        zone,
        record.get("is_repost") in (True, "true"),
        _meta(meta) if meta else {},
    )


def deletion(post_id: str, dataset: str) -> Deletion:
    if not post_id:
        raise BadPostError("deletion without an id")
    return Deletion(post_id, dataset)


def _string(record: dict[str, Any], key: str) -> str:
    value = record.get(key)
    if isinstance(value, str):
        return value
    if isinstance(value, list | dict):
        raise BadPostError(f"`{key}` is not a string")
    return "" if value is None else str(value)


def _meta(meta: Any) -> dict[str, str]:
    if not isinstance(meta, dict):
        raise BadPostError("`meta` is not an object")
    return {name: _string(meta, name) for name, value in meta.items() if value is not None}


def _moment(written: Any, zone_name: str) -> datetime | date:
    if written is None:
        raise BadPostError("no time", "`created_at` is missing")
    try:
        zone = zone_named(zone_name) if zone_name else None
        moment = datetime.fromisoformat(written)
    except (TypeError, ValueError):
        raise BadPostError("unreadable time", f"{written!r} is not ISO 8601") from None
    except StoreError as error:
        raise BadPostError("unknown time zone", str(error)) from None
    check_year(moment)
    if len(written) <= _LONGEST_DATE:
        return moment.date()
    return moment if moment.tzinfo else moment.replace(tzinfo=zone)
