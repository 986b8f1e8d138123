"""One object whose keys are the posts' ids or row numbers."""

from moodwire.stream.readers.fields import Fields, Record


def fits(fields: Fields) -> bool:
    return bool(fields.keys) and all(key.isdigit() for key in fields.keys)


def unfold(record: Record, fields: Fields) -> list[Record] | None:
    return [{"id": key, **post} for key, post in record.items()]
