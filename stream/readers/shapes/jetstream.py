"""Bluesky's Jetstream, saved as it came."""

from collections.abc import Set

from moodwire.stream.bluesky.events import read_event
from moodwire.stream.post import Deletion
from moodwire.stream.readers.fields import Record


def fits(keys: Set[str]) -> bool:
    return keys >= {"did", "time_us"} or keys >= {"$type", "payload"} or keys >= {"did", "seq"}


def unfold(record: Record) -> list[Record] | None:
    if "text" in record:  # Already flattened.
        return None
    event = read_event(record)
    if isinstance(item := event.item, Deletion):
        return [{"id": item.id, "deleted": True}]
    if item is None:
        return []
    post = {"id": item.id, "created_at": item.created_at, "text": item.text, "did": item.author}
    return [{**post, "langs": event.langs}]
