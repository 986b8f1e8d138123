"""A source's content as UTF-8, whatever it was saved as."""

import codecs
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from itertools import chain, islice

from moodwire.stream.readers.limits import MAX_RECORD_BYTES
from moodwire.stream.readers.options import ReadOptions
from moodwire.stream.readers.sources import BLOCK_BYTES, Source

_UNICODE = ("utf-8", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
_CHINESE = ("gb18030", "big5hkscs")
_WESTERN = "cp1252"
_VOTING_LINES = 30


class Content:
    """What a format is given. `plain` says that lines of bare text are acceptable."""

    def __init__(self, source: Source, options: ReadOptions, *, plain: bool = False) -> None:
        self.source = source
        self.options = options
        self.plain = plain
        self.encoding = options.encoding
        self._rest = self._transcode()

    @cached_property
    def head(self) -> bytes:
        """A whole line or a block at least, but no more than a slow pipe has already sent."""
        head = b""
        try:
            for block in self._rest:
                head += block
                if len(head) >= BLOCK_BYTES or (
                    self.source.file.is_pipe and b"\n" in head.lstrip()
                ):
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
        returns, feeds = self.head.count(b"\r"), self.head.count(b"\n")
        end = b"\r" if returns > 3 * feeds else b"\n"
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
        stream, decoder, is_json = self.source.stream, None, None
        settled = bool(self.encoding)
        while block := stream.read1(BLOCK_BYTES):
            if is_json is None:
                is_json = block.lstrip().startswith((b'{"', b"[{", b"[\n", b"[\r"))
            if not settled and (not block.isascii() or _is_wide(block)):
                if not (_is_utf8(block) or block.endswith((b"\n", b"\n\0"))):
                    block += stream.readline(BLOCK_BYTES)
                self.encoding, decoder = _detect(block, is_json), None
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


def _is_utf8(block: bytes) -> bool:
    try:
        return not _is_wide(block) and not codecs.utf_8_decode(block)[0].isascii()
    except UnicodeDecodeError:
        return block.startswith(codecs.BOM_UTF8)


def _is_wide(block: bytes) -> bool:
    return block.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or (
        b"\0" in block and 10 * block.count(b"\0") > len(block)
    )


def _detect(block: bytes, is_json: bool) -> str:
    """Lines vote, since real dumps have a few damaged ones, and one would rule an encoding out."""
    # The detector takes a tenth of a second, which a folder of small files would pay each time.
    if _is_utf8(block):
        return "utf-8"
    import chardet

    lines = (line for line in block.splitlines() if not line.isascii())
    candidates = [*_UNICODE, *_CHINESE] + ([] if is_json else [_WESTERN])
    votes: Counter[str] = Counter()
    for sample in [block] if _is_wide(block) else islice(lines, _VOTING_LINES):
        guess = chardet.detect(
            sample, compat_names=False, include_encodings=candidates, no_match_encoding=None
        )
        if guess["encoding"]:
            votes[guess["encoding"]] += 1 + int(100 * guess["confidence"])
    return votes.most_common(1)[0][0] if votes else "utf-8"
