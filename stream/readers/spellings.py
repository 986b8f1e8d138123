"""One written time. The date part repeats from post to post, so each is parsed once."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from functools import lru_cache

from moodwire.stream.errors import BadPostError, StreamError

ORDERS = {"dmy": "%d/%m/%Y", "mdy": "%m/%d/%Y", "ymd": "%y/%m/%d"}
CLOCK = re.compile(r"(?<![\d:+])(\d{1,2}):(\d\d)(?::(\d\d)(?:[.,](\d+))?)?( ?[ap]\.?m\b)?", re.I)
# 03/04/2020 or 03-04-20, whose order only the rest of the file can tell.
_NUMERIC_DATE = re.compile(r"(?<![\d:.+/-])(\d{1,2})([-/.])(\d{1,2})\2(\d{4}|\d{1,2})(?![\d:])")
_REWRITES = {
    "：": ":",
    r"(?<=\d)\s*[年月]\s*(?=\d)": "-",
    r"(?:星期|周)[一二三四五六日天]|\(.*\)|(?:来自|转赞).*|[·@]| - |(?<=\d)[日号秒](?!前)": " ",
    r"(\d)[时点](\d\d)分(\d\d)": r"\1:\2:\3",
    r"(\d)[时点](\d\d)分?": r"\1:\2",
    r"(?:上午|凌晨|早上)\s*([\d:]+)": r" \1 AM",
    r"(?:下午|晚上)\s*([\d:]+)": r" \1 PM",
    # dateutil reads GMT+8 the POSIX way, as eight hours behind.
    r"(?:GMT|UTC)(?=[+-]\d)|(?<=[+-]\d{4}) [A-Z]{3,4}$": "",
}
# CST, IST and BST are left out: each names several zones.
_HOURS = {
    "UTC": 0, "GMT": 0, "Z": 0, "EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8,
    "PDT": -7, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "HKT": 8, "SGT": 8, "JST": 9, "KST": 9,
    "WET": 0, "WEST": 1, "MSK": 3, "BRT": -3, "WAT": 1, "SAST": 2, "EAT": 3, "WIB": 7, "PKT": 5,
    "AWST": 8, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13,
}  # fmt: skip
ABBREVIATIONS = {name: timezone(timedelta(hours=hours)) for name, hours in _HOURS.items()}
_SECONDS_IN = {"秒": 1, "sec": 1, "分": 60, "min": 60, "小时": 3600, "hour": 3600}
_DAYS_BACK = {"今天": 0, "today": 0, "昨天": 1, "yesterday": 1, "前天": 2}
_RELATIVE = re.compile(
    rf"(?i)(?:(\d{{1,4}}) ?({'|'.join(_SECONDS_IN)}|天|day)(?:钟?前|[a-z]* ago)"
    rf"|({'|'.join(_DAYS_BACK)})|刚刚|just now"
    r"|((?:\d+|an?) ?(?:(?:week|month|year)s? ago|(?:周|个?月|年)前)))"
)
# Not a post that only opens like such a time.
_AFTER = r"(?:\s|at|[ap]m|[上下]午|\d\d?:\d\d|\(.*\)|(?:来自|转赞).*)*+$"
RELATIVE = re.compile(_RELATIVE.pattern + _AFTER)
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
# How a date begins, in any spelling but a bare number. It spares most values the parser.
TIME_LIKE = re.compile(
    r"(?=.{4,80}$)(?:[a-z]{3,9},? )?(?:[\d:]{4,8}(?: [ap]m)?\W{1,3})?"
    r"(?:\d{1,4} ?[-/.年] ?\d\d? ?[-/.月] ?\d|\d\d?月\d\d?日|\d\d?-\d\d? \d\d?:"
    rf"|{_MONTH} \d\d?(?:st|[nr]d|th)?,? \d|\d\d?[ -]{_MONTH}[ -]\d)",
    re.IGNORECASE,
)


class Speller:
    """Reads the times of one column. `others` gives them all, to show the order of a date."""

    def __init__(
        self, source: str, pattern: str | None, others: Callable[[], Iterable[str]] | None = None
    ) -> None:
        self._source, self._pattern, self._others = source, pattern or "", others
        # A --time-format settles the order even for a value that it does not match in full.
        order = "".join(re.findall("%([dmy])", self._pattern.replace("%Y", "%y")))
        self._orders = {order} & ORDERS.keys() or set(ORDERS)
        self.year_first = False

    def read(
        self, text: str, crawled: date | None = None, post_id: str = "", *, has_zone: bool = True
    ) -> date:
        """A date or a datetime, or BadPostError. `has_zone` says that one is known otherwise."""
        with suppress(ValueError):
            if self._pattern:
                moment = datetime.strptime(text, self._pattern)  # noqa: DTZ007
                return moment if re.search("%[HIXc]", self._pattern) else moment.date()
        with suppress(ValueError):
            if text[4:5] == "-" and text[10:11] in ("T", " "):
                return datetime.fromisoformat(text)
        try:
            if text.replace(".", "", 1).isdigit():
                return _from_number(text)
            if relative := _RELATIVE.match(text):
                return _before_crawl(relative, crawled)
            clock, rest = _split(text)
            day, has_year, unclear = _parse(rest, self._numeric_date(rest, text))
            if unclear and not has_zone:
                remedy = "give the zone with --timezone"
                raise BadPostError("unclear time zone", f"{unclear} in {text!r}; {remedy}")
            found = datetime.combine(day, clock, getattr(day, "tzinfo", None)) if clock else day
            return found if has_year else _with_year(found, text, post_id, crawled)
        except (OverflowError, ValueError):
            detail = f"{text[:80]!r}; --time-format can describe it"
            raise BadPostError("unreadable time", detail) from None

    def _numeric_date(self, rest: str, text: str) -> date | None:
        """Whether 03/04/2020 is in March or April: the other dates of its column tell."""
        if (dates := _readings(rest)) is None:
            return None
        if self.year_first and "ymd" in dates and len(self._orders) > 1:
            return dates["ymd"]
        self._narrow(dates)
        others = self._others if len({dates[o] for o in self._orders & dates.keys()}) > 1 else None
        if others and not any(self._narrow(_readings(other[:80]) or {}) for other in others()):
            left = sorted(self._orders & dates.keys())
            choices = (f"--time-format '{ORDERS[o]}' for {dates[o]:%d %B %Y}" for o in left)
            raise StreamError(
                f"the dates in {self._source} are ambiguous: none shows the order of day and "
                f"month in {text!r}; add {' or '.join(choices)}"
            )
        return min(dates[order] for order in self._orders & dates.keys())

    def _narrow(self, dates: dict[str, date]) -> bool:
        # A year of two digits can be told from a day by being in the future.
        last = (datetime.now(UTC) + timedelta(days=1)).year if len(self._orders) > 1 else 9999
        valid = {order for order, day in dates.items() if day.year <= last} or dates.keys()
        self._orders = self._orders & valid or self._orders
        return len(self._orders) == 1


def _from_number(text: str) -> date:
    """Unix time in any unit, 20200120, 2020012018 and longer, or a spreadsheet's day number."""
    number = float(text) if "." in text else int(text)
    if 30_000 <= number < 73_000:
        moment = datetime(1899, 12, 30) + timedelta(seconds=round(number * 86_400))  # noqa: DTZ001
        return moment.date() if number == int(number) else moment
    if re.fullmatch(r"(?:19|20)\d\d[01]\d[0-3]\d(?:\d\d){0,3}", digits := str(int(number))):
        day = date.fromisoformat(digits[:8])
        return datetime.fromisoformat(f"{day}T{digits[8:]}") if digits[8:] else day
    if len(digits) not in (9, 10, 12, 13, 15, 16, 18, 19):
        raise ValueError(number)
    microseconds = int(number * 1_000_000 // 1000 ** ((len(digits) - 9) // 3))
    return datetime.fromtimestamp(0, UTC) + timedelta(microseconds=microseconds)


def _split(text: str) -> tuple[time | None, str]:
    """The time of day, and all else in a form that dateutil reads."""
    if len(text) > 80:
        raise ValueError(text)
    for pattern, new in _REWRITES.items() if re.search("[^ -~]|[@(]| - |[A-Z]{3}", text) else ():
        text = re.sub(pattern, new, text)
    if not (clock := CLOCK.search(text)):
        return None, text.strip()
    hour, minute, second, fraction, half = clock.groups("0")
    hours = int(hour)
    if half != "0" and hours <= 12:
        hours = hours % 12 + (12 if "p" in half.lower() else 0)
    found = time(hours, int(minute), int(second), int(fraction[:6].ljust(6, "0")))
    return found, f"{text[: clock.start()]}01:00:00{text[clock.end() :]}".strip()


@lru_cache(maxsize=4096)
def _readings(text: str) -> dict[str, date] | None:
    """The date under each order that is valid, or None if the text leaves no doubt about order."""
    if not (numbers := _NUMERIC_DATE.search(text)):
        return None
    dates = {}
    for order in ORDERS:
        year, month, day = (numbers.group(1, 3, 4)[order.index(part)] for part in "ymd")
        with suppress(ValueError):
            if len(year) > 1 and (numbers[2], order) != (".", "mdy"):
                dates[order] = date(int(year) + 2000 * (len(year) == 2), int(month), int(day))
    return dates


@lru_cache(maxsize=4096)
def _parse(text: str, day: date | None) -> tuple[date, bool, str]:
    """The time, whether the text had a year, and any abbreviation that does not tell the offset."""
    from dateutil.parser import parse

    unclear = [""]

    def zone(name: str | None, offset: int | None) -> tzinfo | None:
        if offset is not None:
            return timezone(timedelta(seconds=offset))
        unclear.append(name if name and name not in ABBREVIATIONS else "")
        return ABBREVIATIONS.get(name or "")

    text = _NUMERIC_DATE.sub(str(day), text, count=1) if day else text
    yearless = re.match(r"\d{1,2}-\d{1,2}(?: |$)", text)
    # Two leap years. What differs between the readings with each was not in the text.
    first, second = (
        parse(f"{default.year}-{text}" if yearless else text, default=default, tzinfos=zone)
        for default in (datetime(2000, 1, 1, 0), datetime(2004, 3, 2, 5))  # noqa: DTZ001
    )
    if (first.month, first.day) != (second.month, second.day):
        raise BadPostError("time without a day", text.replace("01:00:00", "").strip())
    moment = first if first.hour == second.hour else first.date()
    return moment, first.year == second.year, unclear[-1]


def _before_crawl(relative: re.Match[str], crawled: date | None) -> date:
    number, unit, word, vague = relative.groups("")
    if vague:
        raise BadPostError("time without a day", relative.string[:80])
    in_days = word or unit.lower() in ("天", "day")
    if crawled is None or not (in_days or isinstance(crawled, datetime)):
        detail = f"{relative.string!r} needs a crawl_time column, or --crawl-time"
        raise BadPostError("relative time", detail)
    if not in_days:
        return crawled - timedelta(seconds=int(number or 0) * _SECONDS_IN.get(unit.lower(), 0))
    day = _day_of(crawled) - timedelta(days=int(number or _DAYS_BACK[word.lower()]))
    clock = _split(relative.string)[0]
    return datetime.combine(day, clock, getattr(crawled, "tzinfo", None)) if clock else day


def is_estimate(text: str) -> bool:
    """Whether a time is as rough as 2小时前. 昨天 18:05 is exact."""
    return bool((relative := _RELATIVE.match(text)) and not relative[3])


def _with_year(moment: date, written: str, post_id: str, crawled: date | None) -> date:
    """Completes a time such as 01月20日 from the post's id, or else from the crawl's time."""
    # An id that Excel cut to three digits still tells the time to within two weeks.
    anchors = {range(-20, 21): weibo_id_time(post_id), range(731): crawled}
    for days_before, known in ((days, _day_of(at)) for days, at in anchors.items() if at):
        for year in range(known.year + 1, known.year - 2, -1):
            with suppress(ValueError):  # 29 February.
                if (known - _day_of(moment.replace(year=year))).days in days_before:
                    return moment.replace(year=year)
    raise BadPostError(
        "time without a year", f"{written!r} needs a Weibo id, a crawl_time column or --crawl-time"
    )


def weibo_id_time(post_id: str) -> datetime | None:
    """A Weibo id of 16 digits holds the second when it was given out."""
    with suppress(ValueError):
        if 3e15 < (number := float(post_id.replace(",", "."))) < 1e16:
            return datetime.fromtimestamp((int(number) >> 22) + 515_483_463, UTC)
    return None


def _day_of(moment: date) -> date:
    return moment.date() if isinstance(moment, datetime) else moment
