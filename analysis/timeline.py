"""Shares over time, with the periods that should not be trusted marked."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from moodwire.analysis.shares import by_period, fraction
from moodwire.store.queries.reader import Day, Extent, Reader
from moodwire.store.queries.selection import Selection
from moodwire.store.queries.tallies import DEFAULT_METHOD, Method, Tally, tally

Step = Literal["minute", "hour", "day", "week"]

SECONDS: dict[Step, int] = {"minute": 60, "hour": 3600, "day": 86_400, "week": 604_800}
THIN_POSTS = 30
# A day is partly covered if its posts fill under this part of the hours that so many would.
_COVERED = 0.6
_FIRST_MONDAY = 4 * 86_400


@dataclass(frozen=True, eq=False)
class Timeline:
    """Every period in which the selection could have had a post, the empty ones too."""

    selection: Selection
    step: Step
    zone: tzinfo
    tally: Tally
    partial: NDArray[np.bool_]

    @property
    def clocks(self) -> list[datetime]:
        """Each period's start on the dataset's clock, written as if that were UTC."""
        zone = self.zone if self.step in ("minute", "hour") else UTC
        starts = self.tally.periods.tolist()
        return [datetime.fromtimestamp(start, zone).replace(tzinfo=UTC) for start in starts]

    def period(self, start: int) -> Selection:
        """The posts of the period that starts then."""
        if self.step in ("minute", "hour"):
            return replace(self.selection, since=start, until=start + SECONDS[self.step])
        first = datetime.fromtimestamp(start, UTC).date()
        return self.selection.within(first, first + timedelta(seconds=SECONDS[self.step] - 1))

    def shares(self, measures: Sequence[str], smoothing: int = 1) -> pd.DataFrame:
        """A row for each period and measure. Smoothing pools that many periods' posts."""
        pooled = _pooled(self.tally, smoothing)
        frames = []
        for measure in measures:
            posts = fraction(self.tally, measure)[1].sum(1)
            thin = fraction(pooled, measure)[1].sum(1) < THIN_POSTS
            values = np.where(posts > 0, by_period(pooled, measure), np.nan)
            columns = dict(zip(("share", "low", "high"), values, strict=True))
            frames.append(self._frame(posts, thin).assign(measure=measure, **columns))
        return pd.concat(frames, ignore_index=True)

    def volume(self) -> pd.DataFrame:
        posts = self.tally["posts"].sum(1)
        return self._frame(posts, posts < THIN_POSTS)

    def _frame(self, posts: NDArray[np.float64], thin: NDArray[np.bool_]) -> pd.DataFrame:
        form = "%Y-%m-%d %H:%M" if self.step in ("minute", "hour") else "%Y-%m-%d"
        status = np.select([posts == 0, thin, self.partial], ["gap", "thin", "partial"], "full")
        clocks = pd.DatetimeIndex(self.clocks, tz=UTC)
        return pd.DataFrame(
            {
                "period": clocks.strftime(form),
                "start": self.tally.periods,
                "clock": clocks,
                "posts": posts.astype(int),
                "status": status,
            }
        )


def timeline(
    reader: Reader, selection: Selection, step: Step = "day", method: Method = DEFAULT_METHOD
) -> Timeline:
    extent = reader.extent(selection.dataset)
    counted = tally(reader, selection, "day" if step == "week" else step, method)
    if not len(counted.periods):
        return Timeline(selection, step, extent.zone, counted, np.zeros(0, bool))
    first, last, size = counted.periods[0], counted.periods[-1], SECONDS[step]
    visible = selection if selection.in_aggregates and step != "minute" else reader.kept(selection)
    if step in ("minute", "hour"):
        begins, ends = extent.days[0].first_at, extent.latest.last_at
        start, end = _watched(reader, visible) or (first, last)
        first += min(0, (start - first) // size) * size
        periods = np.union1d(np.arange(first, max(last, end + 1), size), counted.periods)
        partial = (periods < begins - size // 4) | (periods + size > ends + size // 4)
        return Timeline(selection, step, extent.zone, counted.on(periods), partial)
    if watched := reader.days(visible):
        first, last = min(first, day_start(watched[0].day)), max(last, day_start(watched[-1].day))
    first -= (first - _FIRST_MONDAY) % size
    periods = np.arange(first, last + 1, size)
    days = np.arange(first, periods[-1] + size, SECONDS["day"])
    whole = [day_start(day.day) for day in reader.days(selection) if not _is_partial(day, extent)]
    partial = np.isin(days, whole).reshape(len(periods), -1).mean(1) < 1
    counts = counted.on(days).counts
    counts = counts.reshape(len(periods), -1, *counts.shape[1:]).sum(1)
    return Timeline(selection, step, extent.zone, Tally(periods, counts), partial)


def natural_step(reader: Reader, selection: Selection) -> Step:
    """Hours for a short run of many posts, such as one match; otherwise days."""
    days = reader.days(selection)
    hours = sum(day.hours for day in days)
    short = bool(hours) and (days[-1].day - days[0].day).days < 4
    return "hour" if short and sum(day.posts for day in days) >= THIN_POSTS * hours else "day"


def day_start(day: date) -> int:
    """A day as `Tally` writes it."""
    return (day - date(1970, 1, 1)).days * SECONDS["day"]


def _watched(reader: Reader, selection: Selection) -> tuple[int, int] | None:
    """The first and last second in which a filter's silence is a gap: the dataset was running."""
    extent, days = reader.extent(selection.dataset), [d for d in reader.days(selection) if d.hours]
    if not days or selection == Selection(selection.dataset, selection.first, selection.last):
        return None
    start, end = days[0].first_at, days[-1].last_at
    if selection.since is not None:
        opens = datetime.combine(selection.first or extent.days[0].day, time(), extent.zone)
        start = max(selection.since, extent.days[0].first_at, int(opens.timestamp()))
    return start, end if selection.until is None else min(end, selection.until - 1)


def _is_partial(day: Day, extent: Extent) -> bool:
    if not day.hours:
        return False
    if day is extent.days[0] and datetime.fromtimestamp(day.first_at, extent.zone).hour >= 8:
        return True
    if day is extent.latest and datetime.fromtimestamp(day.last_at, extent.zone).hour < 22:
        return True
    return bool(day.hours < _COVERED * 24 * (1 - (23 / 24) ** day.posts))


def _pooled(counted: Tally, width: int) -> Tally:
    if width == 1:
        return counted
    padded = np.pad(counted.counts, [(width // 2, (width - 1) // 2), (0, 0), (0, 0)])
    windows = np.lib.stride_tricks.sliding_window_view(padded, width, axis=0)
    return Tally(counted.periods, windows.sum(-1))
