"""Written times. The date part repeats from post to post, so each is parsed once."""

import re
from datetime import UTC, date, datetime, timedelta, timezone, tzinfo
from functools import lru_cache
from typing import NamedTuple

from moodwire.stream.errors import BadPostError
from moodwire.stream.readers.times.zones import ABBREVIATIONS

ORDERS = {"dmy": "%d/%m/%Y", "mdy": "%m/%d/%Y", "ymd": "%y/%m/%d"}
CLOCK = re.compile(r"(?<![\d:+])(\d{1,2}):(\d\d)(?::(\d\d)(?:[.,](\d+))?)?")
# 03/04/2020 or 03-04-20, whose order only the rest of the file can tell.
_NUMERIC_DATE = re.compile(r"(?<![\d:.+/-])(\d{1,2})([-/.])(\d{1,2})\2(\d{4}|\d{1,2})(?![\d:])")
_MONTH_AND_DAY = re.compile(r"\d{1,2}-\d{1,2}(?: |$)")
_REWRITES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"\s*[年月]\s*", "-"),
        (r"(?:星期|周)[一二三四五六日天]|\(.*\)|来自.*|[·秒]", " "),
        (r"(?<=\d)[日号]", " "),
        (r"(\d)[时点](\d\d)分(\d\d)", r"\1:\2:\3"),
        (r"(\d)[时点](\d\d)分?", r"\1:\2"),
        (r"(?:上午|凌晨|早上)\s*([\d:]+)", r" \1 AM"),
        (r"(?:下午|晚上)\s*([\d:]+)", r" \1 PM"),
        (r"(今天|昨天|前天)", r"\1 "),
    )
]
# dateutil reads GMT+8 the POSIX way, as eight hours behind.
_BEFORE_OFFSET = re.compile(r"(?:GMT|UTC)(?=[+-]\d)|\(.*\)")
# Two leap years. What differs between the readings with each was not in the text.
_DEFAULTS = (datetime(2000, 1, 1, 0), datetime(2004, 3, 2, 5))  # noqa: DTZ001
_EXCEL_DAY_ZERO = datetime(1899, 12, 30)  # noqa: DTZ001
_EPOCH = datetime.fromtimestamp(0, UTC)
_LONGEST = 80


class Spelled(NamedTuple):
    moment: datetime | date
    has_year: bool = True
    # A zone's abbreviation that does not tell the offset.
    unclear_zone: str = ""


def from_number(text: str) -> datetime | date | None:
    """Unix time in any unit, 20200120, 20200120183000, or a spreadsheet's day number."""
    if not (text[0].isdigit() and text.replace(".", "", 1).isdigit()):
        return None
    number = float(text) if "." in text else int(text)
    if 30_000 <= number < 73_000:
        moment = _EXCEL_DAY_ZERO + timedelta(seconds=round(number * 86_400))
        return moment.date() if number == int(number) else moment
    digits = str(int(number))
    if digits.startswith(("19", "20")) and len(digits) in (8, 12, 14):
        day = date.fromisoformat(digits[:8])
        return datetime.fromisoformat(f"{day}T{digits[8:]}") if digits[8:] else day
    if len(digits) not in (9, 10, 12, 13, 15, 16, 18, 19):
        raise ValueError(number)
    per_second = 1000 ** ((len(digits) - 9) // 3)
    return _EPOCH + timedelta(microseconds=int(number * 1_000_000 // per_second))


@lru_cache(maxsize=4096)
def _dates_by_order(first: str, separator: str, second: str, third: str) -> dict[str, date]:
    dates = {}
    for order in ORDERS:
        parts = dict(zip(order, (first, second, third), strict=True))
        if len(parts["y"]) == 1 or len(parts["d"]) > 2 or (separator, order) == (".", "mdy"):
            continue
        year = int(parts["y"]) + (2000 if len(parts["y"]) == 2 else 0)
        try:
            dates[order] = date(year, int(parts["m"]), int(parts["d"]))
        except ValueError:
            continue
    return dates


def possible_dates(text: str) -> dict[str, date] | None:
    """The date under each order that is valid, or None if the text leaves no doubt about order."""
    numbers = _NUMERIC_DATE.search(text)
    return _dates_by_order(*numbers.groups()) if numbers else None


def normalised(text: str) -> str:
    if len(text) > _LONGEST:
        raise ValueError(text)
    if not text.isascii():
        text = " ".join(text.replace("：", ":").split())
        for pattern, replacement in _REWRITES:
            text = pattern.sub(replacement, text)
    return text.strip()


def from_text(text: str, day: date | None) -> Spelled:
    """`day` is what its numeric date stands for, if `possible_dates` found one."""
    clock = CLOCK.search(text)
    if clock is None:
        return _parse(text, day)
    rest = f"{text[: clock.start()]}01:00:00{text[clock.end() :]}"
    base, has_year, unclear_zone = _parse(rest, day)
    if not isinstance(base, datetime):
        raise ValueError(text)
    hour, minute, second, fraction = clock.groups("0")
    moment = datetime(
        base.year,
        base.month,
        base.day,
        hour_of_day(int(hour), base.hour == 13, "am" in rest.lower() or "a.m" in rest.lower()),
        int(minute),
        int(second),
        int(fraction[:6].ljust(6, "0")),
        base.tzinfo,
    )
    return Spelled(moment, has_year, unclear_zone)


def hour_of_day(hour: int, afternoon: bool, morning: bool) -> int:
    if afternoon:
        return hour if hour > 12 else hour % 12 + 12
    return 0 if morning and hour == 12 else hour


@lru_cache(maxsize=4096)
def _parse(text: str, day: date | None) -> Spelled:
    from dateutil.parser import parse

    unclear = []

    def zone(name: str | None, offset: int | None) -> tzinfo | None:
        if offset is not None:
            return timezone(timedelta(seconds=offset))
        if name and name not in ABBREVIATIONS:
            unclear.append(name)
        return ABBREVIATIONS.get(name or "")

    text = _BEFORE_OFFSET.sub("", _NUMERIC_DATE.sub(str(day), text, count=1) if day else text)
    yearless = bool(_MONTH_AND_DAY.match(text))
    first, second = (
        parse(f"{default.year}-{text}" if yearless else text, default=default, tzinfos=zone)
        for default in _DEFAULTS
    )
    if (first.month, first.day) != (second.month, second.day):
        raise BadPostError("time without a day", text.replace("01:00:00", "").strip())
    moment = first if first.hour == second.hour else first.date()
    return Spelled(moment, first.year == second.year, unclear[0] if unclear else "")
