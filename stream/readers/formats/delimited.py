"""CSV and its kin. The separator is the one that makes a header of a line."""

import csv
from collections import deque
from collections.abc import Iterator
from functools import partial
from itertools import chain, islice
from typing import NamedTuple

from moodwire.stream.errors import BadPostError
from moodwire.stream.readers.decoding import Content
from moodwire.stream.readers.formats import Entries, Unreadable, plain_text
from moodwire.stream.readers.formats.table import (
    HEADER_WITHIN,
    header_strength,
    implied_header,
    records_under,
)
from moodwire.stream.readers.limits import MAX_RECORD_BYTES, too_large
from moodwire.stream.readers.options import ReadOptions

NAME = "CSV"
NESTED = False

_SEPARATORS = ",\t;|"
_QUOTE = ord('"')
_QUOTING = 'a quote inside a cell is written ""'
_LONGEST_HEADER = 100_000
_MAX_LINES_IN_A_ROW = 10_000


class _Header(NamedTuple):
    strength: int
    cells: list[str]
    separator: str


def fits(content: Content) -> bool:
    if not plain_text.is_text(content):
        return False
    named = content.source.suffix in (".csv", ".tsv", ".tab") or content.options.text_field
    if named or not content.plain:
        return True
    # It may be a list of posts, and a first post such as "Text, please" is no header.
    lines = content.first_lines(HEADER_WITHIN)
    headers = [_as_header(line, content.options) for line in lines]
    return any(header.strength > 1 for header in headers) or any(
        header.strength and sum(map(bool, header.cells)) > 1 and b" " not in lines[0].strip()
        for header in headers[:1]
    )


def read(content: Content) -> Entries:
    csv.field_size_limit(MAX_RECORD_BYTES)
    lines = content.lines()
    top: list[bytes] = []
    headers: list[_Header] = []
    for line in islice(lines, HEADER_WITHIN):
        top.append(line)
        headers.append(_as_header(line, content.options))
        # A title may be the one word "Tweets", so a lone name has to wait for a better one.
        if headers[-1].strength and len(headers[-1].cells) > 1:
            break
    if not top:
        return iter(())
    ranks = [(header.strength, len(header.cells) > 1) for header in headers]
    index = ranks.index(max(ranks))
    _, header, separator = headers[index]
    skipped = index if implied_header(header) else index + 1
    rows = _rows(chain(top[skipped:], lines), skipped, separator, len(header))
    return records_under(header, rows)


def _as_header(line: bytes, options: ReadOptions) -> _Header:
    text = _decode(line[:_LONGEST_HEADER]).replace("\n", " ")
    splits = [(_split(text, separator), separator) for separator in _SEPARATORS]
    headers = (_Header(header_strength(cells, options), cells, each) for cells, each in splits)
    return max(headers, key=lambda header: (header.strength, len(header.cells)))


def _split(line: str, separator: str) -> list[str]:
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])


def _rows(lines: Iterator[bytes], number: int, separator: str, width: int) -> Entries:
    """A quote that never closes costs its own line: those that it swallowed are read again."""
    waiting: deque[bytes] = deque()
    taken: list[bytes] = []

    def feed() -> Iterator[str]:
        while (line := waiting.popleft() if waiting else next(lines, None)) is not None:
            taken.append(line)
            if len(taken) > _MAX_LINES_IN_A_ROW or len(line) > MAX_RECORD_BYTES:
                return
            yield _decode(line) + "\n"

    new_reader = partial(csv.reader, delimiter=separator, skipinitialspace=True, strict=True)
    reader = new_reader(feed())
    for line in lines:
        if _QUOTE not in line and len(line) <= MAX_RECORD_BYTES:
            yield (number := number + 1), _decode(line).split(separator)  # Several times faster.
            continue
        waiting.append(line)
        while waiting:
            taken.clear()
            try:
                yield number + 1, next(reader)
                number += len(taken)
            except (csv.Error, StopIteration):
                waiting.extendleft(reversed(taken[1:]))
                reader = new_reader(feed())
                yield (number := number + 1), _with_stray_quotes(taken[0], separator, width)


def _decode(line: bytes) -> str:
    # Some writers leave a lone carriage return unquoted.
    return line.decode("utf-8", "replace").replace("\r", " ")


def _with_stray_quotes(line: bytes, separator: str, width: int) -> list[str] | Unreadable:
    if len(line) > MAX_RECORD_BYTES:
        return Unreadable(too_large(), line)
    text = _decode(line).replace("\n", " ")
    # Most programs that write tabs never quote.
    cells = text.split("\t") if separator == "\t" else _split(text, separator)
    if len(cells) != width or (separator != "\t" and text.count('"') % 2):
        return Unreadable(BadPostError("unbalanced quotes", _QUOTING), line)
    return cells
