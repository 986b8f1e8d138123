"""Nested records that a table of names cannot describe."""

from importlib import import_module
from typing import Any, Protocol, cast

from moodwire.stream.errors import BadPostError
from moodwire.stream.readers.fields import Fields, Record

# Modules of this package. The first that unfolds a record has it.
SHAPES = ("jetstream", "keyed_by_id", "retweet", "twitter_notice", "twitter_page", "wrapper")


class Shape(Protocol):
    def fits(self, fields: Fields) -> bool:
        """Whether a record with these fields may have this shape."""

    def unfold(self, record: Record, fields: Fields) -> list[Any] | None:
        """The records to read in its place, or None to read it as it is."""


def new_shapes() -> list[Shape]:
    """For one source. A module that must remember earlier records has a class `Remembering`."""
    modules = (import_module(f"{__name__}.{name}") for name in SHAPES)
    return [cast(Shape, m.Remembering() if hasattr(m, "Remembering") else m) for m in modules]


def unfold(record: Record, fields: Fields, shapes: list[Shape]) -> list[Any] | None:
    try:
        unfolded = (shape.unfold(record, fields) for shape in shapes)
        return next((inner for inner in unfolded if inner is not None), None)
    except (AttributeError, LookupError, TypeError) as error:
        raise BadPostError("unexpected shape", repr(error)) from None
