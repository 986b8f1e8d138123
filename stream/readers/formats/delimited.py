"""CSV and its kin, and bare text. Arrow reads CSV where its quoting is in order."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from moodwire.stream.errors import BadPostError
from moodwire.stream.readers.decoding import Content, is_text
from moodwire.stream.readers.formats.header import HEADER_WITHIN, Cells, Header, header_ranks
from moodwire.stream.readers.options import ReadOptions
from moodwire.stream.readers.records import PostFinder
from moodwire.stream.readers.rows import MAX_RECORD_BYTES, TOO_LARGE, Chunk, Rows, Unreadable

# The separator, the top rows after their last lines, and the rank of each as a header.
_Dialect = tuple[str, list[tuple[int, Cells]], list[tuple[int, int]]]
_UNBALANCED = BadPostError("unbalanced quotes", 'a quote inside a cell is written ""')
_TOP_LINES, _MAX_LINES_IN_A_ROW = 200, 10_000
_DIGITS = bytes.maketrans(b"012345678", b"9" * 9)
_ID_OR_TIME = re.compile(b"(?:9[^9]?){6}")


def fits(content: Content) -> bool:
    named = content.source.suffix in (".csv", ".tsv", ".tab") or content.options.text_field
    if named or not content.bare_text or not is_text(content.head):
        return is_text(content.head)
    # It may be a list of posts, and a first post such as "Text, please" is no header.
    ranks, first = _dialect(content.head, content.options)[2], content.head.strip().split(b"\n")[0]
    return max(ranks)[0] > 1 or (ranks[0][0] > 0 and ranks[0][1] > 1 and b" " not in first)


def read(content: Content) -> Iterator[Chunk]:
    blocks, top = content.whole_lines(), b""
    for block in chain(blocks, [b""]):
        if parser := parser_for(top := top + block, content.options, last=not block):
            yield from map(parser.feed, chain(top.split(b"\n", parser.line - 1)[-1:], blocks))
            yield parser.feed(b"", last=True)
            return


def fits_text(content: Content) -> bool:
    return content.bare_text and is_text(content.head)


def read_text(content: Content) -> Iterator[Chunk]:
    """One post a line. An empty line is a post too."""
    finder, number = PostFinder(content.options), 1
    for block in content.whole_lines():
        lines = pa.array(_unix(block).decode(errors="replace").split("\n")[:-1])
        yield Chunk([finder.whole(pa.table({"text": lines}), number + np.arange(len(lines)))])
        number += len(lines)


def parser_for(top: bytes, options: ReadOptions, *, last: bool) -> "Parser | None":
    """For the rows under the header in these lines. None if more lines might show a better one."""
    separator, rows, ranks = _dialect(top, options)
    # A title may be the one word "Tweets", and a slow pipe may have sent no more yet.
    if not (last or len(rows) > HEADER_WITHIN or (max(ranks) > (1, 1) and ranks[-1] < max(ranks))):
        return None
    header = Header([cells for _, cells in rows], options)
    return Parser(header, separator, rows[header.skipped - 1][0] + 1 if header.skipped else 1)


def _dialect(top: bytes, options: ReadOptions) -> _Dialect:
    csv.field_size_limit(MAX_RECORD_BYTES)
    lines = _unix(top).removesuffix(b"\n").split(b"\n", _TOP_LINES)[:_TOP_LINES]
    texts = [line[:100_000].decode(errors="replace") + "\n" for line in lines]
    readings: dict[Any, _Dialect] = {}
    for separator in ",\t;|":
        reader = csv.reader(texts, delimiter=separator, skipinitialspace=True)
        rows = [(reader.line_num, cells) for cells in islice(reader, 2 * HEADER_WITHIN)]
        widths = Counter(len(cells) for _, cells in rows if len(cells) > 1)
        if widths or separator == ",":
            ranks = header_ranks([cells for _, cells in rows], options)
            count, width = max((pair[::-1] for pair in widths.items()), default=(0, 0))
            fit = max(ranks) if max(ranks)[0] else (0, 0), count / len(rows), width
            readings[fit] = readings.get(fit) or (separator, rows, ranks)
    return readings[max(readings)]


def _unix(lines: bytes) -> bytes:
    """Python's csv module on Windows can write two returns, and others leave one unquoted."""
    for old, new in ((b"\r\n", b"\n"), (b"\r\n", b"\n"), (b"\r", b" ")):
        lines = lines.replace(old, new) if b"\r" in lines else lines
    return lines


class Parser:
    """Takes blocks of whole lines. `line` is the first in no chunk yet, where `open` starts."""

    def __init__(self, header: Header, separator: str, line: int) -> None:
        self.header, self.line, self.open = header, line, b""
        self._separator, self._width = separator, len(header.names)
        self._quoting: Any = {"delimiter": separator, "skipinitialspace": True}

    def feed(self, block: bytes, *, last: bool = False) -> Chunk:
        """A row that is still open is kept for the next block, unless this is the last."""
        self.open += block
        groups = self._by_arrow() if len(self.open) < MAX_RECORD_BYTES else []
        chunk = self.header.chunk(self._by_python(last))
        return Chunk(groups + chunk.groups, chunk.unreadable)

    def _by_arrow(self) -> list[Rows]:
        """Takes the whole rows, unless Arrow might read any of them otherwise than Python."""
        data, separator = np.frombuffer(self.open, np.uint8), self._separator
        names = self.header.names
        quotes, feeds, returns = (np.flatnonzero(data == byte) for byte in b'"\n\r')
        # A line feed ends a row if an even number of quotes stand before it.
        ends = np.flatnonzero(np.searchsorted(quotes, feeds) % 2 == 0)
        if not np.isin(returns + 1, feeds[ends], assume_unique=True).all():
            self.open = _unix(self.open)
            return self._by_arrow()
        around = np.append(data[quotes[::2] - 1], data[quotes[1::2] + 1])
        if not (len(ends) and np.isin(around, [*b'"\n\r', ord(separator)]).all()):
            return []
        firsts, starts = np.append(0, ends[:-1] + 1), np.append(0, feeds + 1)
        if len(ends) < len(feeds):
            counts = np.diff(np.searchsorted(np.flatnonzero(data == ord(separator)), starts))
            counts[firsts] = counts[ends[-1] + 1 :] = -1
            for row in set(np.searchsorted(ends, np.flatnonzero(counts == len(names) - 1))):
                lines = self.open[starts[firsts[row]] : feeds[ends[row]]].split(b"\n")
                if self._swallows_rows(lines):
                    return []
        size = int(feeds[ends[-1]]) + 1
        whole = arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=size + 1)
        parsing = arrow_csv.ParseOptions(delimiter=separator, ignore_empty_lines=False)
        parsing.newlines_in_values = True
        strings = arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()))
        try:
            table = arrow_csv.read_csv(pa.BufferReader(data[:size]), whole, parsing, strings)
        except pa.ArrowInvalid:
            return []
        groups = self.header.groups(table, self.line + firsts)
        self.line, self.open = self.line + int(ends[-1]) + 1, self.open[size:]
        return groups

    def _by_python(self, last: bool) -> Iterator[tuple[int, Cells | Unreadable]]:
        """A quote that never closes costs its own line: those that it swallowed are read again."""
        lines, at = _unix(self.open).split(b"\n")[:-1], 0
        while at < len(lines):
            if b'"' not in lines[at] and len(lines[at]) <= MAX_RECORD_BYTES:
                yield self.line + at, lines[at].decode(errors="replace").split(self._separator)
                at += 1
                continue
            ahead = range(at, min(len(lines), at + _MAX_LINES_IN_A_ROW))
            texts = (lines[index].decode(errors="replace") + "\n" for index in ahead)
            reader = csv.reader(texts, strict=True, **self._quoting)
            try:
                cells, taken = next(reader), reader.line_num
            except csv.Error as error:
                unfinished = "end of data" in str(error) and ahead.stop == len(lines)
                if unfinished and not last and not self._swallows_rows(lines[at : at + 50]):
                    break
                cells, taken = [], 0
            is_stray = not taken or (taken > 1 and self._swallows_rows(lines[at : at + taken]))
            yield self.line + at, self._with_stray_quotes(lines[at]) if is_stray else cells
            at += 1 if is_stray else taken
        self.line, self.open = self.line + at, b"".join(line + b"\n" for line in lines[at:])

    def _swallows_rows(self, lines: list[bytes]) -> bool:
        """Whether the lines of one quoted cell are really rows, between two stray quotes."""
        first, *others = (line.translate(_DIGITS).split(self._separator.encode()) for line in lines)
        return 1 < self._width <= len(first) and any(
            (self._separator == "\t" and all(map(bytes.strip, cells)))
            or any(a == b and _ID_OR_TIME.search(a) for a, b in zip(first, cells, strict=False))
            for cells in others
            if len(cells) == self._width
        )

    def _with_stray_quotes(self, line: bytes) -> Cells | Unreadable:
        if len(line) > MAX_RECORD_BYTES:
            return Unreadable(TOO_LARGE, line)
        # Most programs that write tabs never quote.
        text, has_tabs = line.decode(errors="replace"), self._separator == "\t"
        cells = text.split("\t") if has_tabs else next(csv.reader([text], **self._quoting))
        is_whole = len(cells) == self._width and (has_tabs or text.count('"') % 2 == 0)
        return cells if is_whole else Unreadable(_UNBALANCED, line)
