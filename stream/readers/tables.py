"""Small tables that hold no posts, such as coders' labels or daily cases, in any dump's format."""

import re
from collections.abc import Sequence

import pandas as pd

from moodwire.stream.errors import BadPostError, StreamError
from moodwire.stream.post import FIRST_YEAR, LAST_YEAR
from moodwire.stream.readers.decoding import Content
from moodwire.stream.readers.files import InputFile, find_files, unpack
from moodwire.stream.readers.formats import read_chunks
from moodwire.stream.readers.options import ReadOptions
from moodwire.stream.readers.rows import MISSING, TURN_BITS, as_text
from moodwire.stream.readers.spellings import TIME_LIKE, Speller

# A row's cells by the names of their columns, after its line.
Record = tuple[int, dict[str, str]]

MOST_ROWS = 200_000
_NO_NUMBER = MISSING | {"-", "–", "—", "n/a", "."}
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?")
_DECIMAL_COMMA = re.compile(r"[-+]?\d+,\d+")
_NUMBER = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,2})?")
_COMPACT_DATE = re.compile(r"(?:19|20)\d\d[01]\d[0-3]\d")


def read_small_table(path: str | InputFile) -> list[Record]:
    """Every row, as text. A line that cannot be read raises StreamError."""
    records: list[Record] = []
    for source in (source for file in find_files([path]) for source in unpack(file)):
        for chunk in read_chunks(Content(source, ReadOptions())):
            for place, (error, _) in chunk.unreadable:
                line = f"line {place >> TURN_BITS}: {error}"
                raise StreamError(f"{source.name}, {line}; mend or remove that line")
            for rows in chunk.groups:
                cells = ({k: as_text(v) for k, v in row.items()} for row in rows.dicts())
                records += zip((rows.places >> TURN_BITS).tolist(), cells, strict=True)
            if len(records) > MOST_ROWS:
                raise StreamError(f"{source.name} has over {MOST_ROWS:,} rows; shorten it")
    if len(dict(records)) < len(records):  # Several files or sheets, or JSON on one line.
        return [(number, row) for number, (_, row) in enumerate(records, 1)]
    return records


def number_columns(records: Sequence[Record]) -> list[str]:
    """The columns, besides the dates, in which most of the filled cells are numbers."""
    dates, found = _date_column(records), []
    for name in dict.fromkeys(name for _, row in records for name in row):
        filled = [cell for cell in _cells(records, name) if cell not in _NO_NUMBER]
        if name != dates and 2 * sum(_number(cell) is not None for cell in filled) > len(filled):
            found.append(name)
    if not found:
        raise StreamError("no column holds numbers; write one row for each date, with its value")
    return found


def dated_series(records: Sequence[Record], column: str | None = None) -> pd.Series:
    """One column's numbers by their dates, in order. `column` is needed if there are several."""
    choices = number_columns(records)
    if (column := column or choices[0] * (len(choices) == 1)) not in choices:
        raise StreamError(f"choose the column of numbers, from {', '.join(choices)}")
    values: dict[pd.Timestamp, float] = {}
    times, cells = _times(records, _date_column(records)), _cells(records, column)
    commas = any(_DECIMAL_COMMA.fullmatch(c) and not _THOUSANDS.fullmatch(c) for c in cells)
    for (line, _), time, cell in zip(records, times, cells, strict=True):
        if cell in _NO_NUMBER:
            continue
        if (number := _number(cell.replace(",", ".") if commas else cell)) is None:
            raise StreamError(f"line {line} has {cell!r} for {column}; write a number, or nothing")
        if time in values:
            raise StreamError(f"line {line} repeats a date; keep one row for each, such as a total")
        values[time] = number
    zones = {time.tzinfo is not None for time in values}
    if len(zones) > 1:
        raise StreamError("only some of the times have a zone; give it for all, or for none")
    index = pd.to_datetime(list(values), utc=zones.pop())
    return pd.Series(list(values.values()), index, name=column).sort_index()


def _cells(records: Sequence[Record], name: str) -> list[str]:
    return [row.get(name, "").strip() for _, row in records]


def _number(cell: str) -> float | None:
    cell = cell.removesuffix("%").replace("−", "-").strip()
    cell = cell.replace(",", "" if _THOUSANDS.fullmatch(cell) else ".")
    return float(cell) if _NUMBER.fullmatch(cell) else None


def _date_column(records: Sequence[Record]) -> str:
    for name in records[0][1] if records else ():
        cells = _cells(records, name)
        dated = sum(bool(TIME_LIKE.match(c) or _COMPACT_DATE.fullmatch(c)) for c in cells)
        if 2 * dated > len(cells):
            return name
    raise StreamError("no column holds dates; write one row for each date, as in 2020-01-20")


def _times(records: Sequence[Record], name: str) -> list[pd.Timestamp]:
    """The order of day and month must follow from the column as a whole."""
    cells, times = _cells(records, name), []
    speller = Speller(name, None, lambda: cells)
    for (line, _), cell in zip(records, cells, strict=True):
        try:
            times.append(pd.Timestamp(speller.read(cell)))
            if not FIRST_YEAR <= times[-1].year <= LAST_YEAR:
                raise BadPostError("time out of range")
        except BadPostError:
            raise StreamError(
                f"line {line} has {cell!r} for {name}; write a date like 2020-01-20"
            ) from None
        except StreamError:
            raise StreamError(
                f"cannot tell the day from the month in {name}; write 2020-01-20"
            ) from None
    return times
