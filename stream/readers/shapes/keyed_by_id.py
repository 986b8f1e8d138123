"""One object whose keys are the posts' ids or row numbers."""

from collections.abc import Set

from moodwire.stream.readers.fields import Record


def fits(keys: Set[str]) -> bool:
    return bool(keys) and all(key.isdigit() for key in keys)


def unfold(record: Record) -> list[Record] | None:
    return [{"id": key, **post} for key, post in record.items()]
