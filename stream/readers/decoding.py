"""A source's content as blocks or lines of UTF-8, whatever it was saved as."""

import codecs
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from itertools import chain, islice

from moodwire.stream.readers.limits import MAX_RECORD_BYTES
from moodwire.stream.readers.options import ReadOptions
from moodwire.stream.readers.unpacking import BLOCK_BYTES, Source

_WESTERN = "cp1252"
_MULTIBYTE = "utf-8 utf-16 utf-16-le utf-16-be utf-32 gb18030 big5hkscs".split()
_VOTING_LINES = 30


class Content:
    """What a format is given. `plain` says that lines of bare text are acceptable."""

    def __init__(self, source: Source, options: ReadOptions, *, plain: bool) -> None:
        self.source = source
        self.options = options
        self.plain = plain
        self.encoding = options.encoding
        self._rest = self._transcode()

    @cached_property
    def head(self) -> bytes:
        """A whole line or a block at least, but no more than a slow pipe has already sent."""
        head, is_pipe = b"", self.source.file.is_pipe
        try:
            for block in self._rest:
                head += block
                if len(head) >= BLOCK_BYTES or (is_pipe and b"\n" in head.lstrip()):
                    break
        except EOFError as cut:
            if not head:
                raise
            self._rest = _failing(cut)
        return head.removeprefix(codecs.BOM_UTF8)

    def first_lines(self, count: int) -> list[bytes]:
        return list(islice(filter(bytes.strip, self.head.splitlines()), count))

    def blocks(self) -> Iterator[bytes]:
        return chain([self.head], self._rest)

    def lines(self) -> Iterator[bytes]:
        """Without their ends. One that is over the limit is cut a little past it."""
        return chain.from_iterable(self._line_lists())

    def _line_lists(self) -> Iterator[list[bytes]]:
        end = b"\r" if self.head.count(b"\r") > 3 * self.head.count(b"\n") else b"\n"
        begun = bytearray()
        for block in self.blocks():
            lines = block.split(end)
            if len(begun) <= MAX_RECORD_BYTES:
                begun += lines[0]
            if len(lines) > 1:
                lines[0], begun = bytes(begun), bytearray(lines.pop())
                windows = b"\r" in block or lines[0].endswith(b"\r")
                yield [line.rstrip(b"\r") for line in lines] if windows else lines
        if begun:
            yield [bytes(begun)]

    def _transcode(self) -> Iterator[bytes]:
        stream, decoder, settled = self.source.stream, None, bool(self.encoding)
        # Programs write JSON, in UTF-8: a stray byte there is damage, and no Western letter.
        is_json = stream.peek().lstrip().startswith((b'{"', b"[{", b"[\n", b"[\r"))
        candidates = _MULTIBYTE if is_json else [*_MULTIBYTE, _WESTERN]
        while block := stream.read1(BLOCK_BYTES):
            if not settled and (b"\0" in block or not block.isascii()):
                if not block.endswith((b"\n", b"\n\0")):
                    block += stream.readline(BLOCK_BYTES)
                self.encoding, decoder = _encoding_of(block, candidates), None
                # Any bytes pass for Western text, so one damaged line must not decide for all.
                settled = self.encoding != _WESTERN
            if self.encoding in (None, "utf-8"):
                yield block
            else:
                decoder = decoder or codecs.getincrementaldecoder(str(self.encoding))("replace")
                yield decoder.decode(block).encode(errors="replace")
        if decoder:
            yield decoder.decode(b"", final=True).encode(errors="replace")


def _failing(error: Exception) -> Iterator[bytes]:
    yield from ()
    raise error


def _encoding_of(block: bytes, candidates: list[str]) -> str:
    # Loading the detector takes a tenth of a second, which UTF-8 need not wait for.
    with suppress(UnicodeDecodeError):
        if "\0" not in codecs.utf_8_decode(block)[0]:
            return "utf-8"
    if (whole := _detect(block, candidates)[0]) not in ("", _WESTERN):
        return whole
    # Real dumps have a few damaged lines, and for the detector one rules an encoding out.
    votes: Counter[str] = Counter({"utf-8": 0})
    for line in islice((line for line in block.splitlines() if not line.isascii()), _VOTING_LINES):
        encoding, confidence = _detect(line, candidates)
        votes[encoding] += 1 + int(100 * confidence)
    del votes[""]
    return votes.most_common(1)[0][0]


def _detect(sample: bytes, candidates: list[str]) -> tuple[str, float]:
    import chardet

    found = chardet.detect(
        sample, compat_names=False, include_encodings=candidates, no_match_encoding=None
    )
    return found["encoding"] or "", found["confidence"]
