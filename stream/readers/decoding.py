"""An unpacked file's content as blocks of UTF-8, whatever it was saved as."""

import codecs
import io
import re
import select
import time
from collections.abc import Iterator
from functools import cached_property
from itertools import chain, islice

from moodwire.stream.errors import StreamError
from moodwire.stream.readers.files import BLOCK_BYTES, Unpacked
from moodwire.stream.readers.options import ReadOptions
from moodwire.stream.readers.rows import MAX_RECORD_BYTES

# Large enough to spread the cost of a call to Arrow over thousands of posts.
CHUNK_BYTES = 1 << 21
_GATHERING_SECONDS, _PAUSE_SECONDS = 0.1, 0.002
_ENCODINGS = "utf-8 utf-16 utf-16-le utf-16-be utf-32 gb18030 big5hkscs cp1252".split()
_RUN = re.compile(rb"(?:[\x80-\xff]\d?){2,}")
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x1a]")


class Content:
    """What a format is given. `timed` is false where texts alone are wanted."""

    def __init__(self, source: Unpacked, options: ReadOptions, *, timed: bool = True) -> None:
        self.source, self.options, self.timed = source, options, timed
        # In a folder or an archive, bare text is a README unless it is named .txt.
        self.bare_text = not timed and (not source.found or source.suffix == ".txt")
        self.encoding, self.format = options.encoding, ""
        self._rest = self._transcoded()

    @cached_property
    def head(self) -> bytes:
        """A block, or as little as a whole line if that is all that a slow pipe has sent."""
        head = b""
        for block in self._rest:
            if len(head := head + block) >= BLOCK_BYTES // 2 or b"\n" in head.lstrip():
                break
        return head.removeprefix(codecs.BOM_UTF8)

    def blocks(self) -> Iterator[bytes]:
        return chain([self.head], self._rest)

    def whole_lines(self) -> Iterator[bytes]:
        """Blocks that end with a line feed. A line that is over the limit is cut past it."""
        old_mac, begun = self.head.count(b"\r") > 3 * self.head.count(b"\n"), b""
        for block in self.blocks():
            block = block.replace(b"\r", b"\n") if old_mac else block
            if end := block.rfind(b"\n") + 1:
                yield begun + memoryview(block)[:end]
                begun = b""
            begun += block[end:] if len(begun) <= MAX_RECORD_BYTES else b""
        if begun:
            yield begun.rstrip(b"\r") + b"\n"

    def _gathered(self) -> Iterator[bytes]:
        """Whatever came before any damage is given first."""
        pieces: list[bytes] = []
        wanted, deadline, pipe = BLOCK_BYTES, 0.0, self.source.pipe
        try:
            while piece := self.source.stream.read1(wanted):
                deadline = deadline if pieces else time.monotonic() + _GATHERING_SECONDS
                pieces.append(piece)
                paused = isinstance(pipe, io.FileIO) and (
                    time.monotonic() > deadline
                    or not select.select([pipe], [], [], _PAUSE_SECONDS)[0]
                )
                if not (wanted := wanted - len(piece)) or paused:
                    yield b"".join(pieces)
                    has_long_lines = pieces[0].count(b"\n", 0, 1 << 16) < 48
                    pieces, wanted = [], CHUNK_BYTES * (4 if has_long_lines else 1)
        except Exception:
            yield from [b"".join(pieces)] if pieces else []
            raise
        yield b"".join(pieces)

    def _transcoded(self) -> Iterator[bytes]:
        decoder = None
        for block in self._gathered():
            if not self.encoding and (b"\0" in block[:4096] or not block.isascii()):
                self.encoding = _encoding_of(block, self.source.name)
            if self.encoding and self.encoding != "utf-8":
                decoder = decoder or codecs.getincrementaldecoder(self.encoding)("replace")
            yield decoder.decode(block).encode(errors="replace") if decoder else block
        if decoder:
            yield decoder.decode(b"", final=True).encode(errors="replace")


def is_text(data: bytes) -> bool:
    """Whether a file that starts so is text, and not a picture or a document."""
    sample = data[:4096]
    return len(_CONTROL.findall(sample)) <= max(4, len(sample) // 25) and sample[:5] != b"%PDF-"


def _encoding_of(block: bytes, name: str) -> str:
    """By one call to the detector, which UTF-8 does not need. Raises StreamError if in doubt."""
    sample, is_chinese = block, False
    if b"\0" not in block[:4096]:
        sample = b"\n".join(islice((x for x in block.splitlines() if not x.isascii()), 200))
        if 10 * (len(sample) - len(sample.decode(errors="ignore").encode())) < _foreign(sample):
            return "utf-8"
        # Western letters stand alone, and the bytes of Chinese encodings come in runs.
        if is_chinese := 2 * _foreign(_RUN.sub(b"", sample)) < _foreign(sample):
            # Real dumps have a few broken characters, and one would rule an encoding out.
            sample = sample.decode("gb18030", "ignore").encode("gb18030")

    import chardet

    best, *others = chardet.detect_all(
        sample, True, compat_names=False, include_encodings=_ENCODINGS, no_match_encoding=None
    )
    # Its confidence is low even where it is right, unless much of the text is foreign.
    needed = [0.003 + 0.05 * _foreign(sample) / (len(sample) or 1)]
    is_sure = best["confidence"] >= max(needed + [2 * other["confidence"] for other in others])
    if is_sure and not (is_chinese and best["encoding"] == "cp1252"):
        return best["encoding"] if best["encoding"] in _ENCODINGS else "utf-8"
    if not is_text(block):
        return "utf-8"
    raise StreamError(
        f"the encoding of {name} cannot be told for sure; name it with --encoding, "
        "such as gb18030, big5 or cp1252, or save the file as UTF-8"
    )


def _foreign(data: bytes) -> int:
    """How many of the bytes are not ASCII."""
    return len(data) - len(data.decode("ascii", "ignore"))
