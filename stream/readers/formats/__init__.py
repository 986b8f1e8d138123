"""File formats, known by their content. To add one, list its module here."""

from collections.abc import Iterator
from typing import Protocol

from moodwire.store.writer import Reject
from moodwire.stream.readers.content import Content
from moodwire.stream.readers.errors import NotPostsError
from moodwire.stream.readers.fields import Record
from moodwire.stream.readers.formats import (
    delimited,
    json_document,
    json_lines,
    parquet,
    plain_text,
    xlsx,
)


class Format(Protocol):
    NAME: str
    # Whether a value can be a list or an object.
    NESTED: bool

    def fits(self, content: Content) -> bool: ...

    def read(self, content: Content) -> Iterator[tuple[int, Record | Reject]]:
        """Each record with the line or row where it starts."""


# The first that fits is used. Binary formats come first, before any bytes are taken as text.
FORMATS: tuple[Format, ...] = (parquet, xlsx, json_lines, json_document, delimited, plain_text)


def format_of(content: Content) -> Format:
    for candidate in FORMATS:
        if candidate.fits(content):
            return candidate
    raise NotPostsError(
        f"{content.source.name} is not in a format that can be read; save it as CSV, xlsx, "
        "Parquet or JSON, or name its --encoding"
    )
