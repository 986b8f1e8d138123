"""Finds the alerts of a stored dataset: on all its posts, on each saved topic and on each theme."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import date, datetime, time, timedelta
from typing import NamedTuple

import numpy as np
from cachetools import LRUCache

from moodwire.analysis.departures import (
    BASELINE_DAYS,
    MIN_POSTS,
    QUIET_SECONDS,
    Counts,
    detect,
    totals,
)
from moodwire.store import Store, keywords
from moodwire.store.queries.alerts import (
    FRESH_SECONDS,
    NEW_THEME,
    RESUMED,
    STALLED,
    UNKEPT_THEME,
    VOLUME,
    Alert,
)
from moodwire.store.queries.annotations import topics
from moodwire.store.queries.reader import Reader
from moodwire.store.queries.selection import Selection
from moodwire.store.queries.tallies import Tally, tally
from moodwire.store.queries.themes import in_theme, without_hidden
from moodwire.store.rows import SLOT_SECONDS
from moodwire.store.themes import saved_themes

# The slots at the end of a dataset that are also judged minute by minute.
_FAST_SLOTS = 3
_BASELINES_KEPT = 200
_MIN_AUTHORS = 10
# A group is a new theme that was told of, if this part of its posts has a word of that one's name.
_SAME_THEME = 0.25


class Series(NamedTuple):
    """Posts that are watched together. `topic` and `theme` are as in `Alert`."""

    topic: str
    theme: int
    selection: Selection


def watched(store: Store, dataset: str) -> list[Series]:
    """The whole dataset first, and then each topic and theme. Hidden themes are left out."""
    whole = without_hidden(store, Selection(dataset))
    themes = [theme for theme in saved_themes(store, dataset) if not theme.hidden]
    return [
        Series("", 0, whole),
        *(
            Series(name, 0, replace(whole, topics=(query,)))
            for name, query in topics(store).items()
        ),
        *(Series(theme.name, theme.id, in_theme(whole, theme)) for theme in themes),
    ]


def alert_posts(store: Store, dataset: str, alert: Alert) -> tuple[Selection, Selection] | None:
    """The posts that raised an alert, and those of the days before.

    None for an alert that has no posts, or whose topic or theme is gone.
    """
    same = (each for each in watched(store, dataset) if _is_about(alert, each))
    series = next(same, None)
    if alert.measure == NEW_THEME:
        whole = without_hidden(store, Selection(dataset))
        series = Series(alert.topic, alert.theme, replace(whole, topics=(_query_for(alert),)))
    if alert.measure in (STALLED, RESUMED) or not series:
        return None
    # A zone is at most 14 hours from UTC; the days spare a look at the rest of the dataset.
    day = date(1970, 1, 1) + timedelta(seconds=alert.until)
    around = series.selection.within(day - timedelta(BASELINE_DAYS + 3), day + timedelta(1))
    before = alert.since - alert.since % SLOT_SECONDS
    return (
        around.during(alert.since, alert.until),
        around.during(before - BASELINE_DAYS * 86_400, before),
    )


def new_theme_alerts(reader: Reader, dataset: str, known: Sequence[Alert], now: int) -> list[Alert]:
    """For the themes on offer that many authors write about, and that no `known` alert tells of."""
    if not saved_themes(reader.store, dataset):
        return []
    from moodwire.analysis.themes.offers import offered_themes  # It is slow to load.

    found: list[Alert] = []
    for offer in offered_themes(reader, dataset):
        since, latest = int(offer.since.timestamp()), max(post.written for post in offer.examples)
        authors = {post.author or post.key for post in offer.examples}
        # Its name, and its very posts, may differ from one look to the next.
        told = any(
            np.mean([mentions(post.text) for post in offer.examples]) >= _SAME_THEME
            for alert in (*known, *found)
            if alert.measure == NEW_THEME and alert.until > since - QUIET_SECONDS
            for mentions in [keywords.matcher(_query_for(alert))]
        )
        large = offer.posts >= MIN_POSTS and len(authors) >= _MIN_AUTHORS
        if large and not told and latest > now - FRESH_SECONDS:
            counts = float(offer.posts), offer.posts / offer.growth, offer.posts
            alert = Alert(since, latest + 1, NEW_THEME, *counts, offer.name, UNKEPT_THEME, now)
            found.append(alert)
    return found


class AlertFinder:
    """Keeps each baseline between checks, so that a check reads only the days that changed."""

    def __init__(self) -> None:
        self._baselines: LRUCache[Selection, tuple[object, Tally, Tally]] = LRUCache(
            _BASELINES_KEPT
        )

    def find(
        self,
        reader: Reader,
        dataset: str,
        first: date,
        last: date,
        now: float,
        known: Sequence[Alert] = (),
    ) -> list[Alert]:
        """The alerts whose windows end on these days, beside the `known` ones."""
        extent = reader.extent(dataset)
        span = Selection(dataset, first - timedelta(BASELINE_DAYS + 1), last)
        if not (seconds := reader.seconds(span.during(None, int(now) + 60))):
            return []
        slots = np.arange(seconds.start - seconds.start % SLOT_SECONDS, seconds.stop, SLOT_SECONDS)
        minutes = np.arange(slots[-_FAST_SLOTS:][0], seconds.stop, 60)
        start = datetime.combine(first, time(), extent.zone).timestamp()
        everything, whole, found = watched(reader.store, dataset), None, []
        for series in everything:
            selection = series.selection.within(span.first, span.last)
            counts = self._counts(reader, selection, first, slots)
            busy = counts.history["posts"][-_FAST_SLOTS:].sum() >= MIN_POSTS / 2
            if busy and last >= extent.latest.day:
                recent = selection.during(int(minutes[0]), None).within(last - timedelta(1), None)
                counts = replace(counts, minutes=tally(reader, recent, "min").on(minutes))
            own = [alert for alert in known if _is_about(alert, series)]
            found += [
                alert._replace(topic=series.topic, theme=series.theme)
                for alert in detect(
                    counts, now, whole=whole, series=len(everything), start=start, known=own
                )
                if not _is_a_stall(alert, known)
            ]
            whole = whole or counts
        return found

    def _counts(
        self, reader: Reader, selection: Selection, first: date, slots: np.ndarray
    ) -> Counts:
        """Only the windows that end from `first` on need their groups of authors."""
        before = selection.within(None, first - timedelta(1))
        key, state = replace(selection, first=None, last=None), (first, reader.days(before))
        if key not in self._baselines or self._baselines[key][0] != state:
            counted = tally(reader, before, "15min")
            last_day = counted.periods[counted.periods > counted.periods.max(initial=0) - 86_400]
            self._baselines[key] = state, totals(counted), counted.on(last_day)
        _, baseline, day_before = self._baselines[key]
        recent = tally(reader, selection.within(first, None), "15min")
        history = _joined(baseline, totals(recent)).on(slots)
        return Counts(history, _joined(day_before, recent))


def _query_for(new_theme: Alert) -> str:
    """A theme on offer is not kept, so the words of its name stand for it."""
    words = re.findall(r"\w+", new_theme.topic) or [NEW_THEME]
    return " OR ".join(f'"{word}"' for word in words)


def _is_about(alert: Alert, series: Series) -> bool:
    """A theme keeps its number when it is renamed."""
    return alert.theme == series.theme and (bool(alert.theme) or alert.topic == series.topic)


def _is_a_stall(alert: Alert, known: Sequence[Alert]) -> bool:
    """Whether this is a fall in volume that a stall has told of already."""
    return (
        alert.measure == VOLUME
        and not alert.rising
        and any(each.measure in (STALLED, RESUMED) and each.until > alert.since for each in known)
    )


def _joined(earlier: Tally, later: Tally) -> Tally:
    return Tally(
        np.concatenate([earlier.periods, later.periods]),
        np.concatenate([earlier.counts, later.counts]),
        {**earlier.scored_by, **later.scored_by},
    )
