"""A source's records, each of which is one post at most, with the fields that it has."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

from moodwire.store.writer import Reject
from moodwire.stream.errors import BadPostError
from moodwire.stream.post import rejected
from moodwire.stream.readers.content import Content
from moodwire.stream.readers.errors import NotPostsError
from moodwire.stream.readers.fields import Fields, Record, as_text, plain_name
from moodwire.stream.readers.formats import format_of
from moodwire.stream.readers.limits import MAX_WRAPPER_DEPTH, too_deep
from moodwire.stream.readers.shapes import SHAPES, Shape
from moodwire.stream.readers.sources import naming_damage

Found = tuple[int, Record, Fields]
# A file that shows no text or time field in this many records has none.
GIVE_UP_AFTER = 1000
_NAMES_SHOWN = 30


class Records:
    def __init__(self, content: Content) -> None:
        self.content = content
        self.name = content.source.name
        with naming_damage(self.name):
            self.format = format_of(content)
        self._layout = lru_cache(maxsize=1024)(self._find_layout)

    def __iter__(self) -> Iterator[Found | Reject]:
        layout = self._layout
        with naming_damage(self.name):
            for line, record in self.format.read(self.content):
                if not isinstance(record, dict):
                    yield record
                    continue
                fields, shapes = layout(tuple(record))
                if shapes or fields.wrappers or not fields.text:
                    yield from self._unfold(line, record, 0)
                else:
                    yield line, record, fields

    def reject(self, line: int, error: BadPostError, record: object) -> Reject:
        try:
            content = as_text(record)
        except BadPostError:
            content = ""
        return rejected(self.name, line, error, content)

    def no_text(self, names: Sequence[str]) -> NotPostsError:
        return NotPostsError(
            missing_field(self.name, "text", self.content.options.text_field, names)
        )

    def _find_layout(self, keys: tuple[str, ...]) -> tuple[Fields, list[Shape]]:
        nested = self.format.NESTED
        shapes = [shape for shape in SHAPES if nested and shape.fits(set(keys))]
        return Fields(keys, self.content.options, nested=nested), shapes

    def _unfold(self, line: int, record: object, depth: int) -> Iterator[Found | Reject]:
        if not isinstance(record, dict):
            yield self.reject(line, BadPostError("not a JSON object"), record)
            return
        if depth > MAX_WRAPPER_DEPTH:
            yield self.reject(line, too_deep(), "")
            return
        fields, shapes = self._layout(tuple(record))
        try:
            unfolded = (shape.unfold(record) for shape in shapes)
            inner = next((records for records in unfolded if records is not None), None)
        except BadPostError as error:
            yield self.reject(line, error, record)
            return
        except (AttributeError, LookupError, TypeError) as error:
            yield self.reject(line, BadPostError("unexpected shape", repr(error)), record)
            return
        if inner is None and self.format.NESTED:
            inner = _unwrap(record, fields)
        if inner is None:
            yield line, record, fields
        else:
            for each in inner:
                yield from self._unfold(line, each, depth + 1)


def missing_field(source: str, part: str, asked: str | None, names: Sequence[str]) -> str:
    shown = ", ".join(repr(name[:40]) for name in names[:_NAMES_SHOWN]) or "none"
    lacks = f"no field {asked!r}" if asked else f"no {part} field"
    return f"{source} has {lacks}; its fields are {shown}; name the right one with --{part}-field"


def _unwrap(record: Record, fields: Fields) -> list[Record] | None:
    """The posts inside a record that is not one itself."""
    # An API's reply may carry a `message` beside its `data`.
    is_reply = fields.text and plain_name(fields.text.name) == "message" and not fields.time
    if fields.text and isinstance(fields.text.get(record), str) and not is_reply:
        return None
    keys = [key for key in fields.wrappers if _holds_records(record[key])]
    if not keys and not (fields.text or fields.id or fields.time):
        keys = [
            key for key, value in record.items() if type(value) is list and _holds_records(value)
        ]
        keys = keys if len(keys) == 1 else []
    if not keys:
        return None
    inner = record[keys[0]]
    posts = inner if isinstance(inner, list) else [inner]
    if isinstance(user := record.get("user"), dict):
        return [{"user": user, **post} if isinstance(post, dict) else post for post in posts]
    return posts


def _holds_records(value: object) -> bool:
    if isinstance(value, list):
        return not value or any(isinstance(each, dict) for each in value)
    return isinstance(value, dict)
