"""The times of one file. What a value leaves open is settled by the file, or not at all."""

from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, date, datetime, tzinfo
from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from moodwire.store.batch import TimeKind, time_of
from moodwire.store.errors import StoreError
from moodwire.store.rows import instants
from moodwire.store.zones import zone_named, zone_of
from moodwire.stream.errors import BadPostError, StreamError
from moodwire.stream.json_columns import concatenated
from moodwire.stream.post import FIRST_YEAR, LAST_YEAR
from moodwire.stream.readers.columns import Columns
from moodwire.stream.readers.options import ReadOptions
from moodwire.stream.readers.rows import Rows, where
from moodwire.stream.readers.spellings import ABBREVIATIONS, Speller, is_estimate

_SECOND = 10**6
_FIRST, _END = (np.datetime64(str(year), "us").astype(int) for year in (FIRST_YEAR, LAST_YEAR + 1))
_ISO = r"^\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?::\d\d(?:\.\d{1,6})?)?"
_INSTANT, _WALL_CLOCK, _DATE = TimeKind
_TWITTER = r"^[\w :]{19} [+-]\d{4} \d{4}$"
# The spellings that Arrow reads: a pattern, what it gives, how, and where its offset is.
_USUAL: list[tuple[str, TimeKind, Callable[[pa.Array], pa.Array], tuple[int, ...]]] = [
    (f"{_ISO}Z$", _INSTANT, lambda s: s.cast(pa.timestamp("us", "UTC")), ()),
    (rf"{_ISO}[+-]\d\d:\d\d$", _INSTANT, lambda s: s.cast(pa.timestamp("us", "UTC")), (-6,)),
    (f"{_ISO}$", _WALL_CLOCK, lambda s: s.cast("timestamp[us]"), ()),
    (r"^\d{4}-\d\d-\d\d$", _DATE, lambda s: s.cast("timestamp[us]"), ()),
    (r"^1[0-8]\d{8}$", _INSTANT, lambda s: pc.multiply(s.cast("int64"), _SECOND), ()),
    (r"^1[0-8]\d{11}$", _INSTANT, lambda s: pc.multiply(s.cast("int64"), 1000), ()),
    (_TWITTER, _INSTANT, lambda s: pc.strptime(s, "%a %b %d %T %z %Y", "us"), (20, 25)),
]


def times_of(
    rows: Rows, columns: Columns, ids: pa.Array, speller: Speller, options: ReadOptions
) -> tuple[dict[str, Any], set[str]]:
    """The columns of a batch that tell when each post was written, and which zones were assumed."""
    written, named = rows.first(columns.time), pc.dictionary_encode(rows.named("timezone"))
    if columns.clock:
        dated = pc.match_substring_regex(written, r"^[^:]*[-/ 年][^:]*$|^\d{8}$|^\d+\.\d+\.\d+$")
        both = pc.utf8_rtrim_whitespace(concatenated(written, " ", rows.first(columns.clock)))
        written = pc.if_else(dated, both, written)
    zones = [_zone(options.timezone, name, columns) for name in named.dictionary.to_pylist()]
    times, kinds, days_in = _read_usual(written, () if options.time_format else _USUAL)
    estimated = np.array(pc.equal(rows.named("time_estimated"), "true"))
    estimated |= "parsed" in columns.time[0]
    if odd := where(kinds < 0):
        crawls, speller.year_first = rows.first(columns.crawl_time), columns.platform == "Weibo"
        context = (column.take(odd).to_pylist() for column in (written, crawls, ids, named.indices))
        for index, text, crawled, post_id, code in zip(odd, *context, strict=True):
            clock = zones[code][1]
            try:
                if not text:
                    raise BadPostError("no time")
                crawl = _crawl_time(options.crawl_time or crawled, clock)
                moment = speller.read(text, crawl, post_id, has_zone=clock not in (None, UTC))
            except BadPostError as error:
                rows.faults.setdefault(index, error)
                continue
            times[index], kinds[index] = time_of(moment)
            if isinstance(moment, datetime) and moment.utcoffset():
                days_in[index] = zone_of(moment) or ""
            estimated[index] |= is_estimate(text)
    for index in where((kinds >= 0) & ((times < _FIRST) | (times >= _END))):
        detail = f"{written[index]} is not in {FIRST_YEAR} to {LAST_YEAR}"
        rows.faults.setdefault(index, BadPostError("time out of range", detail))
        kinds[index] = -1
    if isinstance(rows.records, pa.Table) and (typed := rows.values(columns.time[0]).type):
        days_in[:] = days_in if getattr(typed, "tz", None) in (None, "UTC") else typed.tz
    clocks, remarks = np.zeros(len(rows), np.int64), set()
    for code, (name, clock, remark) in enumerate(zones):
        here = np.array(named.indices) == code
        if options.days_in or name:
            days_in[here] = options.days_in or name
        here &= kinds == _WALL_CLOCK
        if not clock and (unknown := named.dictionary[code].as_py()):
            detail = f"{unknown!r}; give one with --timezone"
            rows.refuse(here, BadPostError("unknown time zone", detail))
        elif here.any():
            remarks.add(remark)
            if clock:
                clocks[here], fractions = np.divmod(times[here], _SECOND)
                times[here] = instants(clocks[here], kinds[here], clock) * _SECOND + fractions
                kinds[here] = _INSTANT
    found = {"created_at": pa.array(times, pa.timestamp("us")), "time_kind": kinds}
    found |= {"time_estimated": estimated, "written_clock": clocks}
    return found | {"timezone": pa.array(days_in, pa.string())}, remarks


def _read_usual(written: pa.Array, spellings: Any) -> tuple[Any, Any, Any]:
    """Microseconds, their kind or else -1, and the zone that each time carries."""
    times, kinds = np.zeros(len(written), np.int64), np.full(len(written), -1, np.int8)
    carried = np.full(len(written), "", object)
    for pattern, kind, parse, offset_at in spellings:
        if kinds.min() < 0 and (here := np.array(pc.match_substring_regex(written, pattern))).any():
            with suppress(ValueError):  # Such as 30 February, which Python then finds.
                times[here], kinds[here] = parse(some := written.filter(here)).cast("int64"), kind
                if offset_at:
                    ends = pc.dictionary_encode(pc.utf8_slice_codeunits(some, *offset_at))
                    examples = (f"2020-01-20T00:00{offset}" for offset in ends.dictionary)
                    zones = [zone_of(datetime.fromisoformat(each)) or "" for each in examples]
                    carried[here] = np.array(zones, object)[ends.indices]
    return times, kinds, carried


def _zone(chosen: str | None, named: str, columns: Columns) -> tuple[str, tzinfo | None, str]:
    """The zone of a new dataset's days, that of the clock unless it is the dataset's, and why."""
    if chosen:
        return chosen, zone_named(chosen), f"Times without a zone were read in {chosen}."
    if named:
        remark = "Times without a zone were read in the zone of their timezone field."
        with suppress(StoreError):
            return named, zone_named(named), remark
        return "", ABBREVIATIONS.get(named), remark
    if columns.zone:
        remark = f"Times without a zone were read in {columns.zone}, as Weibo writes them."
        return columns.zone, zone_named(columns.zone), remark
    if columns.platform == "Twitter":
        return "", UTC, "Times without a zone were read in UTC, as Twitter writes them."
    remark = (
        "Times without a zone were read in the dataset's zone, or in UTC for a new one. "
        "To change that, use --timezone."
    )
    return "", None, remark


@lru_cache(maxsize=256)
def _crawl_time(text: str, zone: tzinfo | None) -> date | None:
    """On the local clock. None if it is missing or in doubt."""
    with suppress(BadPostError, StreamError):
        moment = Speller("", None, list).read(text) if text else None
        is_instant = isinstance(moment, datetime) and moment.tzinfo and zone
        return moment.astimezone(zone) if isinstance(moment, datetime) and is_instant else moment
    return None
