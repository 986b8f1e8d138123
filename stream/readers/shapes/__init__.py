"""Nested records that a table of names cannot describe. To add one, list its module here."""

from collections.abc import Set
from typing import Protocol

from moodwire.stream.readers.fields import Record
from moodwire.stream.readers.shapes import (
    jetstream,
    keyed_by_id,
    retweet,
    twitter_notice,
    twitter_page,
)


class Shape(Protocol):
    def fits(self, keys: Set[str]) -> bool:
        """Whether a record with these keys may have this shape."""

    def unfold(self, record: Record) -> list[Record] | None:
        """The records to read in its place, or None to read it as it is."""


SHAPES: tuple[Shape, ...] = (jetstream, keyed_by_id, retweet, twitter_notice, twitter_page)
