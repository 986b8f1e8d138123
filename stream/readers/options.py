"""What a user can tell the reader, where a dump does not speak for itself."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from moodwire.store.errors import StoreError
from moodwire.store.zones import zone_named
from moodwire.stream.errors import StreamError
from moodwire.stream.post import check_dataset_option


@dataclass(frozen=True)
class ReadOptions:
    """The options of `moodwire replay`. An empty `id_field` or `author_field` means none."""

    dataset: str | None = None
    timezone: str | None = None
    days_in: str | None = None
    text_field: str | None = None
    time_field: str | None = None
    id_field: str | None = None
    author_field: str | None = None
    time_format: str | None = None
    crawl_time: str | None = None
    encoding: str | None = None
    keep: Sequence[str] = ()
    keep_all: bool = False

    @property
    def columns(self) -> list[str]:
        """The columns that the options name."""
        named = (self.text_field, self.time_field, self.id_field, self.author_field, *self.keep)
        return [name for name in named if name]

    def __post_init__(self) -> None:
        check_dataset_option(self.dataset)
        try:
            for zone in filter(None, (self.timezone, self.days_in)):
                zone_named(zone)
        except StoreError as error:
            raise StreamError(str(error)) from None
        if _fails("".encode, name := self.encoding):
            raise StreamError(f"there is no encoding {name!r}; write one like utf-8 or gb18030")
        if _fails(_try_format, pattern := self.time_format):
            raise StreamError(f"{pattern!r} is not a time format; write one like '%d/%m/%Y %H:%M'")
        if _fails(datetime.fromisoformat, time := self.crawl_time):
            raise StreamError(f"{time!r} is not a crawl time; write one like '2020-01-20 18:30'")


def _fails(use: Callable[[str], object], value: str | None) -> bool:
    try:
        if value:
            use(value)
    except (LookupError, ValueError, re.error):
        return True
    return False


def _try_format(pattern: str) -> None:
    if datetime.strptime(datetime.now(UTC).strftime(pattern), pattern) == datetime(1900, 1, 1):  # noqa: DTZ001, DTZ007
        raise ValueError("it has no part of a time")
