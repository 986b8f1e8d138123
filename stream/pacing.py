"""Plays posts at a multiple of the speed at which they were written."""

import time
from collections.abc import Iterable, Iterator
from datetime import UTC, date, datetime

from moodwire.stream.post import Item, Post


def seconds_of(moment: datetime | date) -> float:
    """Good for order and pace; a time without a zone counts as UTC."""
    if not isinstance(moment, datetime):
        moment = datetime(moment.year, moment.month, moment.day, tzinfo=UTC)
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()


def paced(items: Iterable[Item], speed: float) -> Iterator[Item]:
    """A post that is older than one before it goes out at once."""
    origin: tuple[float, float] | None = None
    for item in items:
        if isinstance(item, Post):
            written = seconds_of(item.created_at)
            origin = origin or (written, time.monotonic())
            wait = origin[1] + (written - origin[0]) / speed - time.monotonic()
            if wait > 0:
                time.sleep(wait)
        yield item
