"""Reads posts back as they were given, to score them again."""

from collections.abc import Iterator
from datetime import UTC, date, datetime
from typing import NamedTuple

import orjson

from moodwire.store.aggregates import slots_where
from moodwire.store.sql import literal
from moodwire.store.store import Store


class StoredPost(NamedTuple):
    id: str
    created_at: datetime | date
    text: str
    author: str
    lang: str
    is_repost: bool
    meta: dict[str, str]


def stored_posts(store: Store, dataset: str) -> Iterator[StoredPost]:
    """A day at a time, so that no query holds old files while new rows replace them."""
    in_dataset = f"dataset = {literal(dataset)}"
    for day in sorted({slot.day for slot in slots_where(store, in_dataset)}):
        for _, rows in store.stream(
            "SELECT id, toUInt32(created_at), has_time, text, author, declared_lang, is_repost, "
            "meta FROM post_rows FINAL "
            f"WHERE {in_dataset} AND day = {literal(day)} AND NOT deleted"
        ):
            for post_id, second, has_time, text, author, lang, is_repost, meta in rows:
                moment = datetime.fromtimestamp(second, UTC) if has_time else day
                yield StoredPost(
                    post_id, moment, text, author, lang, bool(is_repost), orjson.loads(meta)
                )
