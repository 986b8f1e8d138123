"""A source's records, each of which is one post at most, with the fields that it has."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from dataclasses import replace
from functools import lru_cache
from itertools import chain, islice, tee
from typing import TypeVar

from moodwire.store.reject import Reject
from moodwire.stream.errors import BadPostError, StreamError
from moodwire.stream.post import describe, rejected
from moodwire.stream.readers.decoding import Content
from moodwire.stream.readers.errors import NotPostsError
from moodwire.stream.readers.fields import Fields, Record
from moodwire.stream.readers.files import File
from moodwire.stream.readers.formats import Unreadable, format_of
from moodwire.stream.readers.limits import MAX_WRAPPER_DEPTH, too_deep
from moodwire.stream.readers.options import ReadOptions
from moodwire.stream.readers.shapes import Shape, new_shapes, unfold
from moodwire.stream.readers.unpacking import naming_damage, open_sources
from moodwire.stream.readers.values import as_text

T = TypeVar("T")
Found = tuple[int, Record, Fields]
# The parts of a post that a caller cannot do without, each with the remedy for its absence.
Needs = Mapping[str, str]
NEEDS_TEXT = {"text": "name the right one with --text-field"}
# A file that shows no needed field in this many records has none.
GIVE_UP_AFTER = 1000
_PIPE_LOOK_AHEAD = 20_000
_NAMES_SHOWN = 30


def open_records(
    file: File, options: ReadOptions, needs: Needs, skipped: list[str]
) -> Iterator["Records"]:
    """Of the file, or of each member of an archive. One that was only found may be no dump."""
    if options.id_field:
        needs = {**needs, "id": "name the right one with --id-field"}
    for source in open_sources(file):
        # In a folder or an archive, bare text is a README unless it is named .txt.
        plain = "time" not in needs and (not source.found or source.suffix == ".txt")
        try:
            records = Records(Content(source, options, plain=plain))
            records.check(needs)
        except NotPostsError as error:
            if not source.found:
                raise
            skipped.append(str(error))
        else:
            yield records


class Records:
    def __init__(self, content: Content) -> None:
        self.content = content
        self.name = content.source.name
        with naming_damage(self.name):
            self.format = format_of(content)
        self._shapes = new_shapes() if self.format.NESTED else []
        self._layout = lru_cache(maxsize=1024)(self._find_layout)
        self.found = self._read()

    def check(self, needs: Needs) -> None:
        """Reads up to the first record that has what is needed, and fails if that is not near."""
        taken: list[Found | Reject] = []
        for entry in islice(self.found, GIVE_UP_AFTER):
            taken.append(entry)
            if not isinstance(entry, Reject) and _serves(*entry[1:], needs):
                self.found = chain(taken, self.found)
                if self.content.source.file.is_pipe:
                    (self.found,) = tee(self.found, 1)
                return
        if layouts := [entry[2] for entry in taken if not isinstance(entry, Reject)]:
            raise self._lacking(layouts, needs)
        if taken and isinstance(taken[0], Reject):
            failure = StreamError if self.format.NESTED else NotPostsError
            raise failure(f"{self.name} has no usable row; {describe(taken[0])}")
        if "time" in needs:
            raise NotPostsError(f"{self.name} has no posts: it is empty, or has only a header")

    def converted(self, convert: Callable[[Record, Fields], T]) -> Iterator[T | Reject]:
        for entry in self.found:
            if isinstance(entry, Reject):
                yield entry
                continue
            line, record, fields = entry
            try:
                yield convert(record, fields)
            except BadPostError as error:
                yield self.reject(line, error, record)

    def look_ahead(self) -> Iterator[Found | Reject]:
        """A whole file again, or what comes next in a pipe. `found` stays where it is."""
        file = self.content.source.file
        if file.is_pipe:
            yield from islice(tee(self.found)[1], _PIPE_LOOK_AHEAD)
            return
        with closing(open_sources(replace(file))) as sources:
            same = next(source for source in sources if source.name == self.name)
            yield from Records(Content(same, self.content.options, plain=False)).found

    def reject(self, line: int, error: BadPostError, record: object) -> Reject:
        try:
            content = record if isinstance(record, bytes) else as_text(record)
        except BadPostError:
            content = ""
        return rejected(self.name, line, error, content)

    def _read(self) -> Iterator[Found | Reject]:
        layout = self._layout
        with naming_damage(self.name):
            for line, value in self.format.read(self.content):
                if type(value) is dict:
                    fields, shapes = layout(tuple(value))
                    if not shapes:
                        yield line, value, fields
                        continue
                yield from self._unfolded(line, value, 0)

    def _find_layout(self, keys: tuple[str, ...]) -> tuple[Fields, list[Shape]]:
        fields = Fields(keys, self.content.options, nested=self.format.NESTED)
        return fields, [shape for shape in self._shapes if shape.fits(fields)]

    def _unfolded(self, line: int, value: object, depth: int) -> Iterator[Found | Reject]:
        if isinstance(value, str) and self.content.plain:
            value = {"text": value}
        try:
            if isinstance(value, Unreadable):
                error, value = value
                raise error
            if depth > MAX_WRAPPER_DEPTH:
                raise too_deep()
            if isinstance(value, dict):
                fields, shapes = self._layout(tuple(value))
                if (inner := unfold(value, fields, shapes)) is None:
                    yield line, value, fields
                    return
            elif isinstance(value, list) and {type(each) for each in value} == {dict}:
                inner = value
            else:
                raise BadPostError("not a JSON object")
        except BadPostError as error:
            yield self.reject(line, error, value)
        else:
            for each in inner:
                yield from self._unfolded(line, each, depth + 1)

    def _lacking(self, layouts: list[Fields], needs: Needs) -> StreamError:
        names = dict.fromkeys(key for fields in layouts for key in fields.keys)
        for part in needs:
            if not (layouts := [fields for fields in layouts if getattr(fields, part)]):
                break
        asked = getattr(self.content.options, f"{part}_field")
        lacks = f"no field {asked!r}" if asked else f"no {part} field"
        shown = ", ".join(repr(name[:40]) for name in islice(names, _NAMES_SHOWN)) or "none"
        failure = NotPostsError if part == "text" else StreamError
        return failure(f"{self.name} has {lacks}; its fields are {shown}; {needs[part]}")


def _serves(record: Record, fields: Fields, needs: Needs) -> bool:
    return all(getattr(fields, part) for part in (["id"] if fields.is_deletion(record) else needs))
