"""Excel workbooks: every visible sheet that has a text column."""

import warnings
from datetime import datetime, time
from itertools import chain, islice
from typing import Any

from moodwire.stream.errors import StreamError
from moodwire.stream.readers.decoding import Content
from moodwire.stream.readers.errors import NotPostsError
from moodwire.stream.readers.formats import Entries
from moodwire.stream.readers.formats.table import (
    HEADER_WITHIN,
    header_strength,
    implied_header,
    records_under,
)

NAME = "xlsx"
NESTED = False

_OLD_OR_LOCKED = b"\xd0\xcf\x11\xe0"


def fits(content: Content) -> bool:
    return content.source.starts_with(b"PK\x03\x04", _OLD_OR_LOCKED)


def read(content: Content) -> Entries:
    from openpyxl import load_workbook

    name = content.source.name
    if content.source.starts_with(_OLD_OR_LOCKED):
        raise StreamError(f"{name} is an old .xls file or has a password; save it as xlsx or CSV")
    # About styles and extensions, which are of no use here.
    warnings.filterwarnings("ignore", module="openpyxl")
    book = None
    with content.source.seekable() as file:
        try:
            book = load_workbook(file, read_only=True, data_only=True, keep_links=False)
            yield from _records([s for s in book.worksheets if s.sheet_state == "visible"], content)
        # Bad XML is a SyntaxError, whichever parser openpyxl finds.
        except (LookupError, OSError, SyntaxError, TypeError, ValueError) as error:
            if not book and isinstance(error, KeyError | OSError):
                raise NotPostsError(f"{name} is not a workbook; save it as xlsx or CSV") from None
            raise StreamError(f"{name} is damaged ({error}); save it again") from None


def _records(sheets: list[Any], content: Content) -> Entries:
    tables = []
    for sheet in sheets:
        sheet.reset_dimensions()  # Some programs state the size wrongly.
        rows = enumerate(([_value(cell) for cell in row] for row in sheet.iter_rows()), 1)
        top = [row for row in islice(rows, HEADER_WITHIN) if any(row[1])]
        if top:
            strengths = [header_strength(cells, content.options) for _, cells in top]
            index = strengths.index(max(strengths))
            header = top[index][1]
            below = top[index if implied_header(header) else index + 1 :]
            tables.append((min(strengths[index], 2), header, chain(below, rows)))
    # A sheet of notes may well have a cell that says "Text", but not one for the time beside it.
    best = max((strength for strength, _, _ in tables), default=0)
    for strength, header, body in tables:
        if strength == best:
            yield from records_under(header, body)


def _value(cell: Any) -> Any:
    value = cell.value
    if isinstance(value, str) and "_x" in value:
        from openpyxl.utils.escape import unescape

        # An emoji may be escaped as two halves.
        return unescape(value).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    if isinstance(value, datetime) and value.time() == time():
        from openpyxl.styles.numbers import is_datetime

        return value.date() if is_datetime(cell.number_format.lower()) == "date" else value
    return value
