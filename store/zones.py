"""Time zones by name: `Asia/Shanghai`, `UTC`, or a fixed offset such as `+08:00`."""

import re
from datetime import datetime, timedelta, timezone, tzinfo
from functools import lru_cache
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from moodwire.store.errors import StoreError

# Longer than any zone's. Looking up a name of hundreds of parts overflows the stack.
_LONGEST_NAME = 64
_OFFSET = re.compile(r"(?:UTC|GMT)?([+-])([01]?\d)(?::?(00|15|30|45))?")


@lru_cache(maxsize=1024)
def zone_named(name: str) -> tzinfo:
    if offset := _OFFSET.fullmatch(name):
        size = timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0))
        return timezone(-size if offset[1] == "-" else size)
    try:
        return ZoneInfo(name[:_LONGEST_NAME])
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise StoreError(
            f"there is no time zone {name!r}; write one like Asia/Shanghai, UTC or +08:00"
        ) from None


def zone_of(moment: datetime) -> str | None:
    """The zone that a time carries. UTC is how APIs write any time, so it tells nothing."""
    if isinstance(moment.tzinfo, ZoneInfo) and moment.utcoffset():
        return moment.tzinfo.key
    offset = moment.strftime("%z")
    name = f"{offset[:3]}:{offset[3:]}"
    return name if moment.utcoffset() and _OFFSET.fullmatch(name) else None


def same_days(first: str, second: str) -> bool:
    """Whether two names mean the same clock in winter and summer, as Asia/Shanghai and +08:00."""
    seasons = [datetime(2020, month, 1) for month in (1, 7)]  # noqa: DTZ001
    return all(zone_named(first).utcoffset(t) == zone_named(second).utcoffset(t) for t in seasons)
