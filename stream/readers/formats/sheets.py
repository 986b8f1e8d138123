"""Workbooks: the visible sheets of xlsx, xls and ods files."""

import warnings
from collections.abc import Iterable, Iterator
from datetime import datetime, time
from itertools import chain, islice
from typing import IO, Any
from zipfile import ZipFile

from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from moodwire.stream.errors import StreamError
from moodwire.stream.readers.decoding import Content
from moodwire.stream.readers.files import NotPostsError
from moodwire.stream.readers.formats.header import HEADER_WITHIN, Header
from moodwire.stream.readers.rows import Chunk, as_text


def fits(content: Content) -> bool:
    return content.source.starts_with(b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def read(content: Content) -> Iterator[Chunk]:
    name, zipped, tables = content.source.name, content.source.starts_with(b"PK"), []
    with content.source.seekable() as file:
        parts = ZipFile(file).namelist() if zipped else []
        if zipped and not any(part.startswith(("xl/", "mimetype")) for part in parts):
            raise NotPostsError(f"{name} is not a workbook; save it as xlsx or CSV")
        file.seek(0)
        try:
            for sheet in _xlsx(file) if "[Content_Types].xml" in parts else _xls_or_ods(file):
                rows = enumerate(([as_text(value) for value in row] for row in sheet), 1)
                if top := [row for row in islice(rows, HEADER_WITHIN) if any(row[1])]:
                    header = Header([cells for _, cells in top], content.options)
                    body = chain(top[header.skipped :], rows)
                    tables.append((min(header.roles, 2), header, body))
            # A sheet of notes may have a cell that says "Text", but not one for the time beside it.
            for roles, header, body in tables:
                while roles == max(t[0] for t in tables) and (some := list(islice(body, 2048))):
                    yield header.chunk(some)
        # Bad XML is a SyntaxError, whichever parser openpyxl finds.
        except (CalamineError, LookupError, OSError, SyntaxError, TypeError, ValueError) as error:
            raise StreamError(
                f"{name} is damaged or has a password ({error}); save it again as xlsx or CSV"
            ) from None


def _xls_or_ods(file: IO[bytes]) -> Iterator[Iterable[Iterable[Any]]]:
    book = CalamineWorkbook.from_filelike(file)
    for sheet in book.sheets_metadata:
        if sheet.visible == SheetVisibleEnum.Visible:
            yield book.get_sheet_by_name(sheet.name, load_merged_cells=False).to_python(False)


def _xlsx(file: IO[bytes]) -> Iterator[Iterable[Iterable[Any]]]:
    """By openpyxl, since calamine holds a whole sheet in memory and rounds an id of 19 digits."""
    from openpyxl import load_workbook
    from openpyxl.styles.numbers import is_datetime
    from openpyxl.utils.escape import unescape

    def value(cell: Any) -> Any:
        if isinstance(value := cell.value, str) and "_x" in value:
            # An emoji may be escaped as two halves.
            return unescape(value).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        if isinstance(value, datetime) and value.time() == time():
            return value.date() if is_datetime(cell.number_format.lower()) == "date" else value
        return value

    warnings.filterwarnings("ignore", module="openpyxl")  # They are about styles.
    book: Any = load_workbook(file, read_only=True, data_only=True, keep_links=False)
    for sheet in (sheet for sheet in book.worksheets if sheet.sheet_state == "visible"):
        sheet.reset_dimensions()  # Some programs state the size wrongly.
        yield (map(value, row) for row in sheet.iter_rows())
