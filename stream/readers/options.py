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
        for zone in (self.timezone, self.days_in):
            _check(zone, zone_named, "there is no time zone {!r}", "Asia/Shanghai, UTC or +08:00")
        _check(self.encoding, "".encode, "there is no encoding {!r}", "utf-8 or gb18030")
        _check(self.time_format, _try_format, "{!r} is not a time format", "'%d/%m/%Y %H:%M'")
        example = "'2020-01-20 18:30'"
        _check(self.crawl_time, datetime.fromisoformat, "{!r} is not a crawl time", example)


def _check(value: str | None, use: Callable[[str], object], fault: str, example: str) -> None:
    try:
        if value:
            use(value)
    except (LookupError, StoreError, ValueError, re.error):
        raise StreamError(f"{fault.format(value)}; write one like {example}") from None


def _try_format(pattern: str) -> None:
    if datetime.strptime(datetime.now(UTC).strftime(pattern), pattern) == datetime(1900, 1, 1):  # noqa: DTZ001, DTZ007
        raise ValueError("it has no part of a time")
