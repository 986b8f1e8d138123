"""File formats, known by their content."""

from collections.abc import Iterator
from importlib import import_module
from typing import Any, NamedTuple, Protocol, cast

from moodwire.stream.errors import BadPostError
from moodwire.stream.readers.decoding import Content
from moodwire.stream.readers.errors import NotPostsError

# Modules of this package. The first that fits is used, so binary formats come first.
FORMATS = ("parquet", "xlsx", "json_lines", "json_document", "delimited", "plain_text")

# The line or row where each starts, and a record, another JSON value, or an `Unreadable`.
Entries = Iterator[tuple[int, Any]]


class Unreadable(NamedTuple):
    error: BadPostError
    content: bytes | str


class Format(Protocol):
    NAME: str
    # Whether records are like JSON objects, and not like the rows of a table.
    NESTED: bool

    def fits(self, content: Content) -> bool: ...

    def read(self, content: Content) -> Entries: ...


def format_of(content: Content) -> Format:
    for name in FORMATS:
        if (candidate := cast(Format, import_module(f"{__name__}.{name}"))).fits(content):
            return candidate
    raise NotPostsError(
        f"{content.source.name} is not in a format that can be read; save it as CSV, xlsx, "
        "Parquet or JSON, or name its --encoding"
    )
