"""JSON Lines, which Arrow reads where the records are plain, and JSON documents of any size."""

import codecs
import json
import re
from collections.abc import Iterator
from itertools import accumulate, chain, islice
from typing import Any

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc

from moodwire.stream.errors import BadPostError, StreamError
from moodwire.stream.json_columns import read_objects
from moodwire.stream.readers import rows
from moodwire.stream.readers.decoding import Content
from moodwire.stream.readers.names import FOREIGN, says
from moodwire.stream.readers.records import PostFinder
from moodwire.stream.readers.rows import TOO_DEEP, TOO_LARGE, Chunk, Rows, Unreadable

# For fewer lines than this, calling Arrow costs more than it saves.
_FEW = 100
# Comments, Markdown's fences and the start of Twitter's `tweets.js` count as spaces.
_GAP = r"(?:[\s,:;\ufeff]+|(?://|```)[^\n]*|window\.[\w.]+ *=)*+"
# Not a post that opens with [泪] or {%.
_OPENING = re.compile(_GAP + r'(?:[\[\s]*\{\s*"[^"\n]*"\s*:|[\[{]\s*$|\[\s*\]\s*$|\[{9})')
_DECODER, _SURROGATE = json.JSONDecoder(parse_constant=lambda _: None), re.compile(r"\\u[dD]")
_SKIPPED, _TOKEN = re.compile(_GAP), re.compile(r'[][{}]|"(?:[^"\\]|\\.)*+"?')


def fits_lines(content: Content) -> bool:
    lines = list(islice(filter(None, map(bytes.strip, content.head.splitlines())), 20))
    if not lines or lines[0].endswith((b"[", b"{")) or lines[0].startswith((b"[{", b"window.")):
        return False
    objects, suffix = sum(map(is_object, lines)), content.source.suffix
    if suffix in (".jsonl", ".ndjson"):
        return objects > 0 or not lines[0].startswith(b"{")
    return 2 * objects >= (len(lines) if content.bare_text or suffix in (".csv", ".tsv") else 1)


def read_lines(content: Content) -> Iterator[Chunk]:
    finder = PostFinder(content.options, timed=content.timed)
    return map(LineParser(finder).feed, content.whole_lines())


class LineParser:
    """Python reads the lines that do not fit the schema, and the schema is learned from those."""

    def __init__(self, finder: PostFinder) -> None:
        # The first line that is in no chunk yet.
        self.line, self._finder, self._schema = 1, finder, None

    def feed(self, block: bytes) -> Chunk:
        """The records in a block of whole lines."""
        finder, groups, left = self._finder, list[Rows](), None
        if self._schema:
            lines = pc.split_pattern(pa.array([block]), "\n").values[:-1]
            if len(lines) > _FEW and pc.max(pc.binary_length(lines)).as_py() < 1 << 20:
                table, read = read_objects(lines, self._schema, other_keys="error")
                odd = np.setdiff1d(np.arange(len(lines)), read, assume_unique=True)
                groups = [finder.whole(table, read + self.line)] if len(read) else []
                numbers = (odd + self.line).tolist()
                left = dict(zip(numbers, lines.take(odd).to_pylist(), strict=True))
        if left is None:
            left = dict(enumerate(lines := block.split(b"\n")[:-1], self.line))
        chunk = finder.chunk((n, parse(x)) for n, x in left.items() if x and not x.isspace())
        if 2 * len(left) > len(lines) > _FEW:
            # Three records tell of most nested files, which are not worth going through.
            may_be_plain = finder.schema(map(parse, islice(left.values(), 3)))
            self._schema = may_be_plain and finder.schema(map(parse, left.values()))
        chunk.groups += groups
        self.line += len(lines)
        return chunk


def is_object(line: bytes) -> bool:
    """Whether a line is a whole JSON object with something in it."""
    return line.startswith(b"{") and type(value := parse(line)) is dict and bool(value)


def parse(data: bytes, limit: int = rows.MAX_RECORD_BYTES) -> Any:
    """Also takes what Python and JavaScript write though JSON forbids it: NaN, half an emoji."""
    try:
        return orjson.loads(data) if len(data) <= limit else Unreadable(TOO_LARGE, data)
    except orjson.JSONDecodeError:
        text = data.strip().removesuffix(b",")
    try:
        value = json.loads(text.decode("utf-8-sig"), strict=False, parse_constant=lambda _: None)
        return orjson.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace"))
    except UnicodeDecodeError as error:
        return Unreadable(BadPostError("not UTF-8", f"{error.reason}; try --encoding"), data)
    except RecursionError:
        return Unreadable(TOO_DEEP, data)
    except ValueError as error:
        return Unreadable(BadPostError("not JSON", getattr(error, "msg", str(error))), data)


def fits(content: Content) -> bool:
    named = content.source.suffix in (".json", ".jsonl", ".ndjson")
    text = content.head[:4096].decode(errors="replace")
    return bool(_OPENING.match(text)) or (named and text.lstrip().startswith(("[", "{")))


def read(content: Content) -> Iterator[Chunk]:
    finder, scanner = PostFinder(content.options, timed=content.timed), _Scanner()
    for block in chain(codecs.iterdecode(content.blocks(), "utf-8", "replace"), [""]):
        yield finder.chunk(scanner.values(block))
        if scanner.failure:
            line, error = scanner.failure
            raise StreamError(
                f"{content.source.name} cannot be read from line {line} on ({error}); mend it "
                "there, or export it again"
            )
    if scanner.open:
        raise EOFError(f"it ends at line {scanner.line}, before its last bracket")


class _Scanner:
    """Steps into arrays, and into objects that are too large to hold or are cut off."""

    def __init__(self) -> None:
        self.line, self._rest, self._key = 1, "", ""
        # The line from which nothing more can be read, and why.
        self.failure: tuple[int, BadPostError] | None = None
        # The bracket of each that is open, after its key.
        self.open: list[str] = []
        self._user: dict[str, Any] = {}

    def values(self, block: str) -> Iterator[tuple[int, Any]]:
        """The values that end in this block, each after its line. An empty block is the last."""
        text, at = self._rest + block, 0
        while (gap := _SKIPPED.match(text, at)) and (start := gap.end()) < len(text):
            line = self.line + gap[0].count("\n")
            value, end = self._next(text, start, gap[0].rpartition("\n")[2], last=not block)
            if not end:
                break
            self.line, at = line + text.count("\n", start, end), end
            if isinstance(value, Unreadable) and end == len(text) and self.open:
                self.failure = line, value.error
            if value is not None or text[start] == "n":  # Not a bracket.
                yield from ((line, each) for each in self._in_place(value))
        self._rest = text[at:]

    def _next(self, text: str, start: int, indent: str, last: bool) -> tuple[Any, int]:
        """A value and where it ends, which is 0 if that is not known yet."""
        first, may_wait = text[start], not last and len(text) - start <= rows.MAX_RECORD_BYTES
        if first in "]}":
            del self.open[-1:]
            return None, start + 1
        try:
            if first != "[" or len(self.open) >= rows.MAX_DEPTH:
                value, end = _DECODER.raw_decode(text, start)
                is_whole = not _SURROGATE.search(text, start, end)
                return value if is_whole else parse(text[start:end].encode(), 4 * end), end
        except RecursionError:
            tokens = list(_TOKEN.finditer(text, start))
            depths = accumulate((t[0] in "[{") - (t[0] in "]}") for t in tokens)
            ends = (token.end() for token, depth in zip(tokens, depths, strict=True) if not depth)
            return Unreadable(TOO_DEEP, text[start:]), next(ends, 0 if may_wait else len(text))
        except ValueError as error:
            reason = getattr(error, "msg", str(error))
            is_cut = getattr(error, "pos", 0) > len(text) - 10 or reason.startswith("Unterminated")
            is_record = last and any(each[-1] == "[" for each in self.open)
            if (
                may_wait
                or is_record
                or not is_cut
                or first != "{"
                or len(self.open) >= rows.MAX_DEPTH
            ):
                # The next record starts a line, as far in as this one does.
                end = max(text.find(f"\n{indent}{{", start), 0) * (not is_cut)
                end = end or (0 if may_wait else len(text))
                return Unreadable(BadPostError("not JSON", reason), text[start:end]), end
        self.open.append(f"{self._key} {first}")
        self._key = ""
        return None, start + 1

    def _in_place(self, value: Any) -> list[Any]:
        """A part of an object is wrapped again, so that one without posts is no reject."""
        if isinstance(value, Unreadable) or all(each[-1] == "[" for each in self.open):
            return [value]
        key, listed = self._key, self.open[-1][-1] == "["
        self._key = value if isinstance(value, str) and not listed else ""
        self._user = {key: value} if key == "user" else self._user
        if not isinstance(value, dict) or any(says(each, FOREIGN) for each in self.open):
            return []
        return [self._user | {"items": [], f"{key} ": [value] if listed else value}]
