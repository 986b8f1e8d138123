"""The new rows of one CSV or JSON Lines file that is still being written."""

import codecs
import io
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from xxhash import xxh3_64_hexdigest

from moodwire.store.batch import Batch
from moodwire.stream.errors import StreamError
from moodwire.stream.readers.columns import Columns
from moodwire.stream.readers.decoding import CHUNK_BYTES, Content, is_text
from moodwire.stream.readers.files import NotPostsError, Unpacked
from moodwire.stream.readers.formats import delimited, format_of
from moodwire.stream.readers.formats.json import LineParser, is_object
from moodwire.stream.readers.options import ReadOptions
from moodwire.stream.readers.posts import PostReader, Remarks
from moodwire.stream.readers.reader import Reader
from moodwire.stream.readers.records import PostFinder
from moodwire.stream.readers.rows import MAX_RECORD_BYTES, Chunk

# Equal rows without ids are numbered, so a restart reads the latest rows again, to number on.
# It goes back about as far as a replay remembers.
MARK_EVERY_LINES, _MARKS = 50_000, 4
_CHECKED_BYTES = 4096
_CSV, _JSON_LINES = "CSV", "JSON Lines"
# The encodings in which a line feed is more than one byte, and how numpy reads their units.
_WIDE = {"utf-32-le": "<u4", "utf-32-be": ">u4", "utf-16-le": "<u2", "utf-16-be": ">u2"}


@dataclass(frozen=True)
class Position:
    """How far a file has been read: up to the byte `offset`, where the line `line` starts."""

    offset: int = 0
    line: int = 1
    # A hash of the first and the last bytes before `offset`, to notice that they are rewritten.
    check: str = ""
    format: str = ""
    encoding: str | None = None
    # A CSV file's header was found in so many bytes. `header` is its lines, which may also come
    # from the file whose place this one took.
    top: int = 0
    header: str = ""
    # The offsets and lines of some earlier rows.
    marks: tuple[tuple[int, int], ...] = ()


class RewrittenError(Exception):
    """What was read of a file is no longer there."""


class GrowingFile:
    """`descriptor` is the open file, and `chosen` the columns of each kind of record so far."""

    def __init__(
        self,
        descriptor: int,
        name: str,
        position: Position,
        options: ReadOptions,
        chosen: dict[str, Columns],
        remarks: Remarks,
    ) -> None:
        self.position = position
        self._descriptor, self._name, self._options = descriptor, name, options
        self._chosen, self._remarks = chosen, remarks
        self._parser: delimited.Parser | LineParser | None = None
        self._posts: PostReader | None = None

    def can_grow(self, finished: bool) -> bool:
        """Whether it has a row to a line, or has too little to tell. It is to be asked first."""
        if self.position.offset:
            return True
        data = os.pread(self._descriptor, CHUNK_BYTES, 0)
        marked = (name for name in _WIDE if data.startswith("\ufeff".encode(name)))
        encoding = next(
            marked, self._options.encoding and codecs.lookup(self._options.encoding).name
        )
        ends = _line_ends(data, encoding)
        content = self._content(data[: ends[-1]] if ends else data, encoding)
        if not ends and not is_object(content.head.strip()):
            # It is half a first line, unless the file has no line feeds at all.
            whole = finished or len(data) == CHUNK_BYTES or data.count(b"\r") > 2
            return (
                not whole
                and is_text(content.head)
                and not content.head.startswith((b"[", b"window."))
            )
        try:
            found = format_of(content)
        except NotPostsError:
            return not content.head.strip()
        self.position = replace(self.position, format=found, encoding=encoding)
        is_wide = (content.encoding or "").startswith(("utf-16", "utf-32"))
        return found in (_CSV, _JSON_LINES) and (not is_wide or encoding in _WIDE)

    def batches(self, finished: Callable[[], bool]) -> Iterator[Batch]:
        """The whole rows after `position`, which moves on before each batch is given.

        In a `finished` file the last row needs no line end. `position` stays before such a row.
        After that, and after a StreamError or a RewrittenError, the file needs a new instance.
        """
        if not self._parser and not self._begin(finished()):
            return
        while True:
            self.position, batch = self._next(self.position)
            if batch is None:
                break
            yield batch
        if finished() and (batch := self._next(self.position, last=True)[1]) is not None:
            yield batch

    def _begin(self, finished: bool) -> bool:
        """Finds the header, and reads the rows after the oldest mark again."""
        at = self.position
        if at.offset:
            self._read(at, 0)
        if at.format == _JSON_LINES:
            self._parser = LineParser(PostFinder(self._options))
        elif at.format != _CSV or not self._read_header(finished):
            return False
        if at.offset:
            again = replace(at, offset=at.marks[0][0], line=at.marks[0][1], check="")
            damaged = self._remarks.damaged
            while again.offset < at.offset:
                again, batch = self._next(again, end=at.offset)
                if batch is None:
                    break
            self._remarks.damaged = damaged
        return True

    def _read_header(self, finished: bool) -> bool:
        at, options = self.position, self._options
        data = os.pread(self._descriptor, at.top if at.offset else CHUNK_BYTES, 0)
        ends = _line_ends(data, at.encoding)
        top, encoding = self._decoded(data[: ends[-1]] if ends else b"", at.encoding)
        if not top.strip():
            return False
        parser = delimited.parser_for(top, options, last=True)
        assert parser
        header_lines, header = parser.line - 1, at.header
        if header and not parser.header.roles:
            # A crawler that goes on in an emptied file does not write its header again.
            parser, header_lines = (
                delimited.parser_for(header.encode(), options, last=True),
                0,
            )
        elif finished or at.offset or delimited.parser_for(top, options, last=False):
            header = b"".join(top.splitlines(keepends=True)[:header_lines]).decode(errors="replace")
        else:
            return False
        self._parser = parser
        if not at.offset:
            start = [0, *ends][header_lines]
            first = Position(start, header_lines + 1, _hash(data, data[:start], start), _CSV)
            marks = ((first.offset, first.line),)
            self.position = replace(
                first, encoding=encoding, top=ends[-1], header=header, marks=marks
            )
        return True

    def _next(
        self, at: Position, end: int | None = None, *, last: bool = False
    ) -> tuple[Position, Batch | None]:
        """The position after the next rows, and their posts. None if no row is whole yet."""
        size = CHUNK_BYTES
        while True:
            wanted = size if end is None else min(size, end - at.offset)
            head, before, data = self._read(at, wanted)
            chunk, length, lines, encoding = self._parse(data, at, last and len(data) < size)
            if length or len(data) < size:
                break
            if (size := 2 * size) > 2 * MAX_RECORD_BYTES:
                raise StreamError(
                    f"line {at.line:,} of {self._name} starts a row of over "
                    f"{MAX_RECORD_BYTES:,} bytes, which is the limit; mend it there"
                )
        if not length:
            return at, None
        offset, line, marks = at.offset + length, at.line + lines, at.marks or ((0, 1),)
        if line - marks[-1][1] >= MARK_EVERY_LINES:
            marks = (*marks, (offset, line))[-_MARKS:]
        check = _hash(head, before + data[:length], offset)
        after = replace(at, offset=offset, line=line, check=check, encoding=encoding, marks=marks)
        return after, self._batch(chunk) if len(chunk) else Batch()

    def _read(self, at: Position, size: int) -> tuple[bytes, bytes, bytes]:
        """The file's first bytes, those just before the position, and `size` bytes after it."""
        back = min(at.offset, _CHECKED_BYTES)
        data = os.pread(self._descriptor, back + size, at.offset - back)
        head = os.pread(self._descriptor, _CHECKED_BYTES, 0) if back < at.offset else data
        if at.check and at.check != _hash(head, data[:back], at.offset):
            raise RewrittenError
        return head, data[:back], data[back:]

    def _parse(self, data: bytes, at: Position, last: bool) -> tuple[Chunk, int, int, str | None]:
        """The whole rows in the data, how many bytes and lines they take, and their encoding."""
        parser, ends = self._parser, [0, *_line_ends(data, at.encoding)]
        assert parser
        # A JSON object shows by itself that it is whole.
        closed = isinstance(parser, LineParser) and is_object(data[ends[-1] :].strip())
        taken = len(data) if last or closed else ends[-1]
        if not taken:
            return Chunk(), 0, 0, at.encoding
        block, encoding = self._decoded(data[:taken], at.encoding)
        block += b"\n" * (taken > ends[-1])
        if isinstance(parser, LineParser):
            parser.line = at.line
            return parser.feed(block), taken, len(ends) - 1, encoding
        parser.line, parser.open = at.line, b""
        chunk, lines = parser.feed(block, last=last), min(parser.line - at.line, len(ends) - 1)
        return chunk, taken if last else ends[lines], lines, encoding

    def _batch(self, chunk: Chunk) -> Batch:
        kinds = {rows.kind for rows in chunk.groups}
        # A choice stands once it is made: under other columns the same row would be another post.
        known = {kind: self._chosen[kind] for kind in kinds & self._chosen.keys()}
        if not self._posts:
            reader = Reader(self._name, iter([chunk]), self._options, known)
            reader.require_named_text()
            self._posts = PostReader(reader, self._remarks)
        reader = self._posts.reader
        reader.chosen.update(known)
        batch = self._posts.batch(chunk)
        self._chosen.update(reader.chosen)
        return batch

    def _decoded(self, data: bytes, encoding: str | None) -> tuple[bytes, str | None]:
        """The data as UTF-8, and the file's encoding as far as it is settled."""
        content = self._content(data, encoding)
        block = b"".join(content.blocks())
        # Any bytes pass for Western text, so a few lines must not decide for all that follow.
        return block, encoding if content.encoding == "cp1252" else content.encoding

    def _content(self, data: bytes, encoding: str | None) -> Content:
        stream: io.BufferedReader = io.BufferedReader(io.BytesIO(data))
        source = Unpacked(self._name, stream, found=True)
        return Content(source, replace(self._options, encoding=encoding))


def _line_ends(data: bytes, encoding: str | None) -> list[int]:
    """The offset after each line feed."""
    unit = np.dtype(_WIDE.get(encoding or "", "u1"))
    feeds = np.flatnonzero(np.frombuffer(data, unit, len(data) // unit.itemsize) == ord("\n"))
    return list(((feeds + 1) * unit.itemsize).tolist())


def _hash(head: bytes, before: bytes, offset: int) -> str:
    return xxh3_64_hexdigest(head[: min(offset, _CHECKED_BYTES)] + before[-_CHECKED_BYTES:])
