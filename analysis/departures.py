"""When a share or the volume leaves its normal: the statistics of alerts, with no store.

A window of posts is compared with the stretch before it, corrected for the time of day. A departure
must stand clear of sampling noise, of how far such windows have strayed before, and of what a few
busy authors could cause. The more series are watched, the clearer it must be.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri, stdtrit

from moodwire.analysis.models import stretches
from moodwire.analysis.shares import MIN_CLUSTERS, moves, ratio, variance
from moodwire.model.labels import SEVEN_EMOTIONS
from moodwire.store.queries.alerts import FRESH_SECONDS, VOLUME, Alert
from moodwire.store.queries.tallies import COLUMNS, Floats, Tally
from moodwire.store.rows import SLOT_SECONDS

MOODS = ("negative", "positive", *SEVEN_EMOTIONS)
BASELINE_DAYS = 14
# An episode raises one alert, and ends when its measure has been normal for this long.
QUIET_SECONDS = 6 * 3600
MIN_POSTS = 30
# The windows that end at each minute, in minutes.
FAST_WINDOWS = (5, 15)

_DAY = 86_400 // SLOT_SECONDS
_BASELINE = BASELINE_DAYS * _DAY
# In slots: each window, and the stretch before it that gives its normal.
_WINDOWS = {1: _DAY // 4, 4: _DAY, _DAY // 4: 7 * _DAY, _DAY: _BASELINE}
# The slots on each side that stand in for a slot's daily cycle, and the posts that they count as.
_NEIGHBOURS, _CYCLE_POSTS = 6, 50
_MIN_POINTS = 0.05
_MIN_VOLUME_RATIO = 2.0
_MIN_VOLUME_DAYS = 3
# For one dataset with all its topics and themes, if departures were as the model says.
_FALSE_ALARMS_A_MONTH = 0.25
_MONTH_SECONDS = 30 * 86_400
# Overlapping windows give chance about this many tries for each window's length of time.
_TRIES_A_WINDOW = 3
# Until a series has shown how far it strays, it is taken to have strayed this far in so many
# windows. The first is on the arcsine scale, about 2 points; the second on the log scale.
_SHARE_DRIFT, _VOLUME_DRIFT, _ASSUMED_WINDOWS = 0.02, 0.15, 3


def totals(counted: Tally) -> Tally:
    """The groups of authors added together, with any that floods a period counted as one that is
    merely busy.
    """
    summed = np.einsum("pg,pgc->pc", _flood_weights(counted), counted.counts)
    return Tally(counted.periods, summed[:, None], counted.scored_by)


@dataclass(frozen=True)
class Counts:
    """The posts of one series: a whole dataset, a topic or a theme."""

    # The `totals` of consecutive slots, with the baseline's days.
    history: Tally
    # By group of authors: the slots of the windows to judge, and consecutive recent minutes.
    slots: Tally
    minutes: Tally | None = None

    @classmethod
    def of(cls, slots: Tally, minutes: Tally | None = None) -> Self:
        """From consecutive slots that all have their groups of authors."""
        return cls(totals(slots), slots, minutes)

    @cached_property
    def minute_totals(self) -> Tally | None:
        return self.minutes and totals(self.minutes)

    def window(self, alert: Alert) -> Tally:
        """The periods of an alert's window."""
        recent = self.minutes
        source = recent if recent and alert.since >= recent.periods[0] else self.slots
        part = slice(*np.searchsorted(source.periods, [alert.since, alert.until]))
        return Tally(source.periods[part], source.counts[part])


class _Normal(NamedTuple):
    """What to expect of the window that ends with each slot, for each measure."""

    value: Floats
    # The variance that comes from the normal's own sample.
    noise: Floats
    # The variance that windows have shown beyond sampling noise, and its degrees of freedom.
    drift: Floats
    freedom: Floats
    # The plain share over the whole baseline, and what the time of day adds to it.
    usual: Floats
    cycle: Floats


class _Flag(NamedTuple):
    """A window that stands clear if its posts are independent."""

    alert: Alert
    # The most variance that the window's own level could have, and still stand clear.
    slack: float


def detect(
    counts: Counts,
    now: float,
    *,
    whole: Counts | None = None,
    series: int = 1,
    start: float = 0,
    known: Sequence[Alert] = (),
) -> list[Alert]:
    """The alerts whose windows end after `start`, in order of time.

    `whole` is the dataset's counts over the same periods, if `counts` is a topic or a theme.
    `series` is how many are watched together. `known` has this series' alerts that stand already.
    An alert has a `raised_at` if its episode has lasted into the past hour.
    """
    flags = [
        *_mood_flags(counts, series, now),
        *(
            _growth_flags(counts, whole, series, now)
            if whole
            else _volume_flags(counts.history, series, now)
        ),
    ]
    # What stands comes first, and then rises, so that the fall that mirrors one is seen to.
    events = [*(_Flag(alert, np.inf) for alert in known), *flags]
    events.sort(key=lambda f: (f.alert.until, f.slack < np.inf, not f.alert.rising, -f.alert.since))
    found, episodes = [], _Episodes()
    for alert, slack in events:
        if slack == np.inf:
            episodes.begin(alert)
        elif episodes.absorb(alert) or alert.until <= start:
            continue
        elif (
            not _is_a_return(alert, episodes, counts.history)
            and _clustered_noise(alert, counts, whole) <= slack
        ):
            found.append(_as_counted(alert, counts))
            episodes.begin(found[-1])
    return [
        alert._replace(raised_at=int(now))
        if episodes.last_seen[alert] > now - FRESH_SECONDS
        else alert
        for alert in found
    ]


class _Episodes:
    """When each measure was last out of its normal, in short windows and in any."""

    def __init__(self) -> None:
        self._ends: dict[tuple[str, bool, bool], int] = {}
        self._first: dict[tuple[str, bool], Alert] = {}
        # For each alert, the end of the last window that showed the same.
        self.last_seen: dict[Alert, int] = {}

    def begin(self, alert: Alert) -> None:
        self._first[alert.measure, alert.rising] = alert
        self.last_seen[alert] = alert.until
        for short in (True, False):
            self._ends[alert.measure, alert.rising, short] = alert.until

    def went_the_other_way(self, alert: Alert) -> bool:
        """Whether the days that give this window its normal hold an opposite episode."""
        end = self._ends.get((alert.measure, not alert.rising, False))
        return end is not None and alert.since - end < BASELINE_DAYS * 86_400

    def absorb(self, alert: Alert) -> bool:
        """Whether the window is old news; if so, it prolongs its episode."""
        # A long window holds a crisis for a day, which must not hide the next sharp one.
        short = alert.until - alert.since <= 3600
        own = [(alert.measure, alert.rising)]
        # Shares add up to one, so a fall beside a rise is the same news.
        mirrored = [(mood, True) for mood in MOODS] if alert.measure != VOLUME else []
        for measure, rising in own if alert.rising else own + mirrored:
            if (
                alert.since - self._ends.get((measure, rising, short), -QUIET_SECONDS)
                < QUIET_SECONDS
            ):
                for kind in {short, False}:
                    self._ends[alert.measure, alert.rising, kind] = alert.until
                first = self._first.get((alert.measure, alert.rising))
                if first and (short or alert.until - alert.since <= first.until - first.since):
                    self.last_seen[first] = alert.until
                return True
        return False


def _is_a_return(alert: Alert, episodes: _Episodes, history: Tally) -> bool:
    """Whether a share has only come back, after an episode, to where it stood in most hours.

    A crisis gets into every mean after it, the more so as it brings many posts, but not a median.
    """
    if alert.measure == VOLUME or not episodes.went_the_other_way(alert):
        return False
    stop = int(np.searchsorted(history.periods, alert.since))
    before = slice(max(stop - _BASELINE, 0), stop)
    step = max(alert.until - alert.since, 4 * 3600) // (4 * SLOT_SECONDS)
    hits, posts = (_trailing(history[name][before], step) for name in (alert.measure, "scored"))
    if not (enough := posts >= MIN_POSTS / 4).any():
        return False
    usual = np.median(hits[enough] / posts[enough])
    return bool((alert.value - usual) / (alert.value - alert.normal) < 1 / 2)


def _mood_flags(counts: Counts, series: int, now: float) -> Iterator[_Flag]:
    columns = [COLUMNS.index(mood) for mood in MOODS]

    def fractions(tally: Tally, part: slice = slice(None)) -> _Fractions:
        rows = tally.counts[part, 0]
        return _Fractions(tally.periods[part], rows[:, columns], tally["scored"][part])

    minutes = fractions(counts.minute_totals) if counts.minute_totals else None
    # Each model has a normal of its own.
    for stretch in stretches(counts.history):
        for windows, seconds, normal in _looks(fractions(counts.history, stretch), minutes, now):
            share = ratio(windows.hits, windows.posts)
            change = share - normal.value
            # Going back to the usual after a crisis is no news.
            sign = np.sign(change)
            beyond = _level(share, windows.posts) - _level(normal.usual, windows.posts)
            unusual = beyond * sign * np.sqrt(4 * windows.posts) > 3
            unusual &= (share - normal.usual - normal.cycle) * sign >= abs(change) / 3
            large = (windows.posts >= MIN_POSTS) & (abs(change) >= _MIN_POINTS) & unusual
            for i, m, slack in _clear_shares(windows, normal, large, seconds, series):
                until, posts = int(windows.times[i]), round(windows.posts[i, 0])
                values = float(share[i, m]), float(normal.value[i, m])
                yield _Flag(Alert(until - seconds, until, MOODS[m], *values, posts), slack)


def _growth_flags(counts: Counts, whole: Counts, series: int, now: float) -> Iterator[_Flag]:
    """A topic's volume is judged as a share of all posts, so nights and gaps cancel out."""

    def fractions(part: Tally, everything: Tally) -> _Fractions:
        return _Fractions(part.periods, part["posts"], everything["posts"])

    slots = fractions(counts.history, whole.history)
    own, all_posts = counts.minute_totals, whole.minute_totals
    minutes = fractions(own, all_posts) if own and all_posts else None
    for windows, seconds, normal in _looks(slots, minutes, now):
        expected = normal.value * windows.posts
        # Its share also grows when the rest of the feed falls silent.
        earlier = np.searchsorted(slots.times, windows.times - seconds, "right") - 1
        rate = _before(slots.hits, _DAY, 1) / np.clip(np.arange(len(slots.times)), 1, _DAY)[:, None]
        lately = rate[earlier] * seconds / SLOT_SECONDS
        floor = np.maximum(np.maximum(expected, normal.usual * windows.posts), lately)
        large = windows.hits >= np.maximum(MIN_POSTS, _MIN_VOLUME_RATIO * floor)
        for i, _, slack in _clear_shares(windows, normal, large, seconds, series):
            until, posts = int(windows.times[i]), round(windows.hits[i, 0])
            alert = Alert(
                until - seconds, until, VOLUME, float(posts), float(expected[i, 0]), posts
            )
            yield _Flag(alert, slack)


def _volume_flags(history: Tally, series: int, now: float) -> Iterator[_Flag]:
    """Against the same time on earlier days. A gap in a crawl looks like a fall, so only a live
    feed can fall, and a window with no posts is part of no normal.
    """
    counted = history["posts"]
    ends = history.periods + SLOT_SECONDS
    filled = ends[np.flatnonzero(counted)[-1:]].max(initial=0) - SLOT_SECONDS
    for length in _WINDOWS:
        posts = _trailing(counted, length)
        posts[: length - 1] = 0
        earlier = np.sort(_earlier_days(np.where(posts > 0, posts, np.nan)), axis=0)
        days = np.isfinite(earlier).sum(0, keepdims=True)
        median, most = (np.take_along_axis(earlier, i, 0)[0] for i in (days // 2, days - 1))
        median[days[0] < _MIN_VOLUME_DAYS] = np.nan
        change = np.log((posts + 1) / (median + 1))
        # A median of n days varies about 1.5 / n times as much as one day.
        noise = (1 + 1.5 / np.maximum(days[0], 1)) / (median + 1)
        drift, freedom = _drift(change, noise, posts > 0, length, _VOLUME_DRIFT)
        rose = (posts >= np.maximum(MIN_POSTS, _MIN_VOLUME_RATIO * median)) & (posts > most)
        fell = (median >= np.maximum(MIN_POSTS, _MIN_VOLUME_RATIO * posts)) & (posts < earlier[0])
        fell &= ((ends <= filled) & (ends > now - FRESH_SECONDS) & (length > 1))[:, None]
        large = (rose | fell) & (ends <= now)[:, None]
        seconds = length * SLOT_SECONDS
        for i, _, slack in _clear(change, noise, drift, freedom, large, seconds, series):
            until, values = int(ends[i]), (float(posts[i, 0]), float(median[i, 0]))
            alert = Alert(until - seconds, until, VOLUME, *values, round(values[0]))
            yield _Flag(alert, slack + noise[i, 0])


class _Fractions(NamedTuple):
    """Rows of hits for each measure, and the posts that they are among.

    `times` are the starts of periods, but the ends of windows.
    """

    times: NDArray[np.int64]
    hits: Floats
    posts: Floats

    def at(self, rows: NDArray[np.bool_]) -> "_Fractions":
        return _Fractions(self.times[rows], self.hits[rows], self.posts[rows])

    def windows(self, length: int, step: int) -> "_Fractions":
        """The sums over `length` periods of `step` seconds, up to each period."""
        return _Fractions(self.times + step, *(_trailing(each, length) for each in self[1:]))


def _looks(
    slots: _Fractions, minutes: _Fractions | None, now: float
) -> Iterator[tuple[_Fractions, int, _Normal]]:
    """For each length of window: the windows, their length in seconds, and their normals."""
    if len(slots.times) < 2:
        return
    cycle = _daily_cycle(slots)
    for length, reference in _WINDOWS.items():
        windows = slots.windows(length, SLOT_SECONDS)
        too_few = max(windows.posts.max(), windows.hits.max()) < MIN_POSTS
        if too_few and not (length == 1 and minutes):
            continue
        normal = _normal(slots, *cycle, length, reference)
        over = windows.times <= now
        yield windows.at(over), length * SLOT_SECONDS, _at(normal, over)
        if length == 1 and minutes:
            for fast in FAST_WINDOWS:
                windows = minutes.windows(fast, 60)
                # A window takes the normal of the slot where it begins, and ends in this stretch.
                ends = windows.times - slots.times[0]
                slot, last = (ends - 60 * fast) // SLOT_SECONDS, (ends - 1) // SLOT_SECONDS
                kept = (slot >= 0) & (last < len(slots.times)) & (np.arange(len(slot)) >= fast - 1)
                yield windows.at(kept), 60 * fast, _at(normal, slot[kept])


def _at(normal: _Normal, rows: NDArray[np.bool_ | np.int64]) -> _Normal:
    return _Normal(*(each[rows] for each in normal))


def _daily_cycle(slots: _Fractions) -> tuple[Floats, Floats]:
    """How far each slot's share stood from its day's on earlier days, and that figure's noise."""
    centred = np.minimum(np.arange(len(slots.times)) + _DAY // 2, len(slots.times) - 1)
    days_share = ratio(*(_trailing(each, _DAY)[centred] for each in slots[1:]))
    offset = np.nan_to_num(ratio(slots.hits, slots.posts) - days_share)
    # A day counts by its posts while they are few, so that one day's flood cannot set the cycle.
    weight = 200 * slots.posts / (slots.posts + 200)
    per_slot = (weight, weight * offset, weight**2 / np.maximum(4 * slots.posts, 1))
    own = list(map(_sum_of_earlier_days, per_slot))
    # A slot with few posts leans on the three hours around it, and those lean on no cycle at all.
    padded = (np.pad(each, [(0, _NEIGHBOURS), (0, 0)]) for each in per_slot)
    around = (_trailing(each, 2 * _NEIGHBOURS + 1)[_NEIGHBOURS:] for each in padded)
    near = list(map(_sum_of_earlier_days, around))
    near_posts, own_posts = near[0] + _CYCLE_POSTS / 2, own[0] + _CYCLE_POSTS
    cycle = (own[1] + _CYCLE_POSTS * near[1] / near_posts) / own_posts
    return cycle, (own[2] + near[2] * (_CYCLE_POSTS / near_posts) ** 2) / own_posts**2


def _normal(
    slots: _Fractions, cycle: Floats, cycle_noise: Floats, length: int, reference: int
) -> _Normal:
    hits, posts = (_trailing(each, length) for each in slots[1:])
    earlier = _before(slots.posts, reference, length)
    earlier[(earlier < MIN_POSTS) | (np.arange(len(earlier))[:, None] < 2 * length - 1)] = np.nan
    value = _before(slots.hits - cycle * slots.posts, reference, length) / earlier
    offset = np.nan_to_num(ratio(_trailing(cycle * slots.posts, length), posts))
    value = np.clip(value + offset, 0, 1)
    noise = 1 / (4 * earlier)
    noise += np.nan_to_num(ratio(_trailing(cycle_noise * slots.posts**2, length), posts**2))
    change = _level(ratio(hits, posts), posts) - _level(value, posts)
    own_noise = ratio(np.full_like(posts, 1 / 4), posts)
    drift, freedom = _drift(change, noise + own_noise, posts > 0, length, _SHARE_DRIFT)
    usual = ratio(*(_before(each, _BASELINE, length) for each in slots[1:]))
    return _Normal(value, noise, drift, freedom, usual, offset)


def _drift(
    change: Floats, noise: Floats, counted: NDArray[np.bool_], length: int, assumed: float
) -> tuple[Floats, Floats]:
    """The variance beyond `noise` in the changes before each window, and its degrees of freedom.

    Changes of over four standard deviations are left out, so that a crisis does not hide the next.
    The estimate starts from the assumed drift, and takes in more changes as it grows.
    """
    known = np.isfinite(change + noise) & counted
    squares, noise = np.nan_to_num(change**2), np.nan_to_num(noise)
    drift = windows = np.full_like(squares, assumed**2)
    for _ in range(4):
        # A window says as much about the drift as the drift is a part of its variance, squared.
        kept = known * (squares < 16 * (drift + noise)) * (drift / (drift + noise)) ** 2 / length
        windows = _before(kept, _BASELINE, length) + _ASSUMED_WINDOWS
        seen = _before(kept * (squares - noise), _BASELINE, length)
        drift = np.maximum((seen + _ASSUMED_WINDOWS * assumed**2) / windows, assumed**2 / 4)
    return drift, windows


def _clear_shares(
    windows: _Fractions, normal: _Normal, large: NDArray[np.bool_], seconds: int, series: int
) -> Iterator[tuple[int, int, float]]:
    posts = np.maximum(windows.posts, 1)
    change = _level(windows.hits / posts, posts) - _level(normal.value, posts)
    own_noise = 1 / (4 * posts)
    for i, m, slack in _clear(
        change, normal.noise + own_noise, normal.drift, normal.freedom, large, seconds, series
    ):
        yield i, m, slack + own_noise[i, 0]


def _clear(
    change: Floats,
    noise: Floats,
    drift: Floats,
    freedom: Floats,
    large: NDArray[np.bool_],
    seconds: int,
    series: int,
) -> Iterable[tuple[int, int, float]]:
    """The rows and columns of the changes that stand clear, and the variance each can spare."""
    # Bonferroni's rule, over series, measures, both directions, kinds of window and time.
    tests = series * (len(MOODS) + 1) * 2 * (len(_WINDOWS) + len(FAST_WINDOWS))
    chance = _FALSE_ALARMS_A_MONTH / (tests * _TRIES_A_WINDOW * _MONTH_SECONDS / seconds)
    total = noise + drift
    rows, columns = np.nonzero(large & (change**2 > ndtri(chance) ** 2 * total))
    total, change = total[rows, columns], change[rows, columns]
    # Satterthwaite's degrees of freedom: only the drift is estimated.
    limit = stdtrit(freedom[rows, columns] * (total / drift[rows, columns]) ** 2, chance)
    slack = (change / limit) ** 2 - total
    return zip(*(each[slack > 0].tolist() for each in (rows, columns, slack)), strict=True)


def _clustered_noise(alert: Alert, counts: Counts, whole: Counts | None) -> float:
    """The variance of a window's level by a jackknife over groups of authors.

    It is as large as the departure itself if a few authors made that.
    """

    def by_group(series: Counts, column: str) -> Floats:
        window = series.window(alert)
        sums: Floats = (window[column] * _flood_weights(window)).sum(0)
        return sums

    if alert.measure != VOLUME:
        hits, posts = (by_group(counts, name) for name in (alert.measure, "scored"))
    elif whole:
        hits, posts = (by_group(each, "posts") for each in (counts, whole))
    else:
        posts = by_group(counts, "posts")
        rest = np.log(posts.sum() - posts + 1)
        return float(variance(rest - rest.mean(), len(rest))) if alert.rising else 0
    # Leaving out a flood says nothing if hardly any posts remain.
    clusters, beside_busiest = int((posts > 0).sum()), posts.sum() - posts.max()
    if clusters < MIN_CLUSTERS or beside_busiest < MIN_POSTS / 2:
        return np.inf
    share, total = hits.sum() / posts.sum(), posts.sum()
    shifts = _level(share + moves(hits, posts), total) - _level(share, total)
    return float(variance(shifts, clusters))


def _flood_weights(counted: Tally) -> Floats:
    """For each period and group of authors: 1, or less if it has more posts than chance gives."""
    posts = counted["posts"].astype(np.float64)
    usual = np.median(posts, axis=1, keepdims=True)
    weights: Floats = np.minimum((usual + 4 * np.sqrt(usual + 1)) / np.maximum(posts, 1), 1)
    return weights


def _as_counted(alert: Alert, counts: Counts) -> Alert:
    """With the figures that a page shows for its window, in which every post counts alike."""
    window = counts.window(alert)
    if alert.measure == VOLUME:
        counted = alert._replace(value=float(window.total("posts")), posts=window.total("posts"))
    else:
        share = float(window[alert.measure].sum() / window["scored"].sum())
        counted = alert._replace(value=share, posts=window.total("scored"))
    # A flood the other way can hide the change from a plain count.
    return counted if counted.rising == alert.rising else alert


def _level(share: Floats, posts: Floats) -> Floats:
    """A scale on which n independent posts have a variance of at most 1 / 4n, whatever the share.

    Anscombe's 3/8 keeps that true of counts near zero.
    """
    return np.arcsin(np.sqrt(np.clip((share * posts + 3 / 8) / (posts + 3 / 4), 0, 1)))


def _trailing(values: Floats, length: int) -> Floats:
    """For each row, the sum of the `length` rows up to it."""
    sums = np.cumsum(values, 0)
    sums[length:] -= sums[: max(len(sums) - length, 0)]
    return sums


def _before(values: Floats, length: int, window: int) -> Floats:
    """For each row, the sum of the `length` rows before the window that ends with it."""
    return _shifted(_trailing(values, length), window, 0)


def _earlier_days(values: Floats) -> Floats:
    """The rows as they were on each day of the baseline, along a new first axis."""
    return np.stack([_shifted(values, _DAY * day, np.nan) for day in range(1, BASELINE_DAYS + 1)])


def _sum_of_earlier_days(values: Floats) -> Floats:
    """For each row, the sum of the same time's rows over the baseline's days."""
    by_day = np.pad(values, [(0, -len(values) % _DAY), (0, 0)]).reshape(-1, _DAY * values.shape[1])
    return _before(by_day, BASELINE_DAYS, 1).reshape(-1, values.shape[1])[: len(values)]


def _shifted(values: Floats, rows: int, missing: float) -> Floats:
    later = np.full_like(values, missing)
    later[rows:] = values[: max(len(values) - rows, 0)]
    return later
