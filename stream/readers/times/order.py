"""Whether 03/04/2020 is in March or April: the other dates of its file tell."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from typing import Any

from moodwire.stream.errors import BadPostError, StreamError
from moodwire.stream.readers.times.spellings import ORDERS, normalised, possible_dates
from moodwire.stream.readers.values import as_text


class DateOrder:
    def __init__(self, source: str, pattern: str, others: Callable[[], Iterable[Any]]) -> None:
        self._source = source
        self._others = others
        # A --time-format settles the order even for a value that it does not match in full.
        order = "".join(re.findall("%([dmy])", pattern.replace("%Y", "%y")))
        self._orders = {order} if order in ORDERS else set(ORDERS)
        self._last_year = (datetime.now(UTC) + timedelta(days=1)).year

    def choose(self, dates: dict[str, date], written: str, year_first: bool) -> date:
        if len(self._orders) > 1:
            if year_first and "ymd" in dates:
                return dates["ymd"]
            self._narrow(dates)
            if len({dates[order] for order in self._orders & dates.keys()}) > 1:
                self._look_ahead(dates, written)
        for order in self._orders & dates.keys():
            return dates[order]
        raise ValueError(written)

    def _narrow(self, dates: dict[str, date]) -> None:
        # A year of two digits can be told from a day by being in the future.
        valid = {o for o, day in dates.items() if day.year <= self._last_year} or dates.keys()
        self._orders = self._orders & valid or self._orders

    def _look_ahead(self, dates: dict[str, date], written: str) -> None:
        for value in self._others():
            with suppress(ValueError, BadPostError):
                self._narrow(possible_dates(normalised(as_text(value))) or {})
            if len(self._orders) == 1:
                return
        choices = " or ".join(
            f"--time-format '{ORDERS[order]}' for {dates[order]:%d %B %Y}"
            for order in sorted(self._orders & dates.keys())
        )
        raise StreamError(
            f"the dates in {self._source} are ambiguous: none shows the order of day and month in "
            f"{written!r}; add {choices}"
        )
