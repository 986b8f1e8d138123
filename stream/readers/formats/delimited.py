"""CSV and its kin. The separator is the one that makes a header of a line."""

import csv
from collections import deque
from collections.abc import Iterator
from itertools import chain, islice
from typing import NamedTuple

from moodwire.store.writer import Reject
from moodwire.stream.errors import BadPostError
from moodwire.stream.post import rejected
from moodwire.stream.readers.content import Content
from moodwire.stream.readers.fields import Record
from moodwire.stream.readers.formats import plain_text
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
        header.strength and len(header.cells) > 1 and b" " not in lines[0].strip()
        for header in headers[:1]
    )


def read(content: Content) -> Iterator[tuple[int, Record | Reject]]:
    csv.field_size_limit(MAX_RECORD_BYTES)
    lines = content.lines()
    top: list[bytes] = []
    headers: list[_Header] = []
    for line in islice(lines, HEADER_WITHIN):
        top.append(line)
        headers.append(_as_header(line, content.options))
        # A title may be the one word "Tweets", so a lone name has to wait for a better one.
        if headers[-1].strength > 1 or (headers[-1].strength and len(headers[-1].cells) > 1):
            break
    if not top:
        return
    strengths = [header.strength and (header.strength, len(header.cells) > 1) for header in headers]
    if any(strengths):
        index = strengths.index(max(filter(None, strengths)))
    else:
        index = max(range(len(top)), key=lambda index: len(headers[index].cells) > 1)
    _, header, separator = headers[index]
    skipped = index if implied_header(header) else index + 1
    rows = _rows(chain(top[skipped:], lines), skipped, separator, len(header), content.source.name)
    yield from records_under(header, rows, content)


def _as_header(line: bytes, options: ReadOptions) -> _Header:
    text = line[:_LONGEST_HEADER].decode(errors="replace").replace("\r", " ").replace("\n", " ")
    splits = [(_split(text, separator), separator) for separator in _SEPARATORS]
    headers = (_Header(header_strength(cells, options), cells, each) for cells, each in splits)
    return max(headers, key=lambda header: (header.strength, len(header.cells)))


def _split(line: str, separator: str) -> list[str]:
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])


def _rows(
    lines: Iterator[bytes], before: int, separator: str, width: int, name: str
) -> Iterator[tuple[int, list[str] | Reject]]:
    """A quote that never closes costs its own line: those that it swallowed are read again."""
    again: deque[bytes] = deque()
    taken: list[bytes] = []

    def feed() -> Iterator[str]:
        for line in chain((again.popleft() for _ in range(len(again))), lines):
            taken.append(line)
            if len(taken) > _MAX_LINES_IN_A_ROW or len(line) > MAX_RECORD_BYTES:
                raise csv.Error
            yield line.replace(b"\r", b" ").decode(errors="replace") + "\n"

    while True:
        try:
            for cells in csv.reader(
                feed(), delimiter=separator, skipinitialspace=True, strict=True
            ):
                yield before + 1, cells
                before += len(taken)
                taken.clear()
            return
        except csv.Error:
            line, *swallowed = taken
            again.extendleft(reversed(swallowed))
            taken.clear()
            before += 1
        try:
            yield before, _with_stray_quotes(line, separator, width)
        except BadPostError as error:
            yield before, rejected(name, before, error, line)


def _with_stray_quotes(line: bytes, separator: str, width: int) -> list[str]:
    if len(line) > MAX_RECORD_BYTES:
        raise too_large()
    text = line.decode(errors="replace").replace("\r", " ").replace("\n", " ")
    # Most programs that write tabs never quote.
    cells = text.split("\t") if separator == "\t" else _split(text, separator)
    if len(cells) != width or (separator != "\t" and text.count('"') % 2):
        raise BadPostError("unbalanced quotes", 'a quote inside a cell is written ""')
    return cells
