"""A day or a week against the one before: a short message, and the report that goes with it."""

import math
import re
from collections.abc import Iterator, Sequence
from datetime import datetime, time, timedelta
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlencode

from markupsafe import Markup
from xxhash import xxh3_64_hexdigest

from moodwire.analysis.alerts import watched
from moodwire.analysis.comparison import Comparison, compare
from moodwire.analysis.filters import select
from moodwire.analysis.models import MixedModelsError
from moodwire.analysis.shares import overall
from moodwire.analysis.spans import span_text
from moodwire.dashboard import findings
from moodwire.dashboard.i18n import language, name_of, t
from moodwire.dashboard.markup import interval, note, percent, points, table, tag
from moodwire.dashboard.report import report
from moodwire.dashboard.view import View
from moodwire.store import Store
from moodwire.store.queries.alerts import Alert, alerts
from moodwire.store.queries.reader import FreshReader, Reader
from moodwire.store.queries.selection import Selection
from moodwire.store.queries.tallies import DEFAULT_METHOD, tally
from moodwire.stream.exports import whole_file
from moodwire.stream.notify.messages import alert_line
from moodwire.stream.notify.recipients import Message, inert
from moodwire.stream.notify.settings import AlertSettings
from moodwire.stream.watch.digests import Period

_IN_A_MESSAGE = 5


class _Group(NamedTuple):
    """All posts, or those of a topic or a theme. Each pair is the earlier period, then this."""

    name: str
    kind: str
    posts: tuple[int, int]
    # None where the two periods were scored by different models.
    comparison: Comparison | None

    @property
    def label(self) -> str:
        kinds = {"all": t("All"), "topic": t("Topic"), "theme": t("Theme")}
        return " · ".join(filter(None, (kinds[self.kind], self.name)))

    def shares(self, measure: str) -> tuple[float, float]:
        if not self.comparison:
            return math.nan, math.nan
        return overall(self.comparison.a, measure), overall(self.comparison.b, measure)

    def change(self, measure: str) -> tuple[float, float, float]:
        """With the ends of its interval."""
        return self.comparison.changes[measure] if self.comparison else (math.nan,) * 3


def digest(
    store: Store, folder: Path, settings: AlertSettings, period: Period, complete: bool = True
) -> Message:
    """Writes the period's report into `folder`, and returns the message that goes with it.

    `complete` is false if some of the period's posts may be yet to come.
    """
    reader, dataset, earlier = FreshReader(store), period.dataset, period.before
    token = language.set(settings.language)
    try:
        both = select(reader, dataset, since=earlier.first, until=period.last)
        groups = [_group(reader, "", "all", both, period)] + [
            _group(reader, each.topic, "theme" if each.theme else "topic", each.selection, period)
            for each in watched(store, dataset)[1:]
        ]
        groups[1:] = sorted((g for g in groups[1:] if any(g.posts)), key=lambda g: -g.posts[1])
        raised, path = _alerts_in(reader, period), None
        warning = "" if complete else t("A source was behind, so posts may be missing.")
        if tally(reader, both, "day").total("scored"):
            lead = _sections(reader, period, groups, raised, warning)
            # The earlier period is empty when a feed is new, and this one when it has stopped.
            split = period.first if all(groups[0].posts) else None
            page = report(View.of(reader, both, DEFAULT_METHOD), split, list(lead))
            folder.mkdir(parents=True, exist_ok=True)
            with whole_file(path := folder / _file_name(period)) as file:
                file.write(page.encode())
        zone = reader.extent(dataset).zone
        lines = [warning, *_lines(groups), t("Alerts: {count}", count=len(raised))]
        lines += _some([alert_line(alert, zone, settings.language) for alert in raised])
        lines += [t("Report: {file}", file=path) if path else "", _link(settings, period)]
        title = f"Moodwire, {inert(dataset)}: {_title(period)}"
    finally:
        language.reset(token)
    fields = {
        "digest": True,
        "dataset": dataset,
        "first": period.first.isoformat(),
        "last": period.last.isoformat(),
        "complete": complete,
        **_fields(groups[0]),
        "groups": [{"name": g.name, "kind": g.kind, **_fields(g)} for g in groups[1:]],
        "alerts": len(raised),
        "report": path and str(path),
        "link": _link(settings, period),
    }
    message_id = xxh3_64_hexdigest(period.id.encode())
    return Message(message_id, title, "\n".join(filter(None, lines)), path, fields)


def _group(reader: Reader, name: str, kind: str, posts: Selection, period: Period) -> _Group:
    a, b = (posts.within(each.first, each.last) for each in (period.before, period))
    try:
        comparison = compare(reader, a, b)
    except MixedModelsError:
        comparison = None
    before, now = (tally(reader, side, "day").total("posts") for side in (a, b))
    return _Group(name, kind, (before, now), comparison)


def _alerts_in(reader: Reader, period: Period) -> list[Alert]:
    """Those whose windows end in the period, in order of time."""
    zone = reader.extent(period.dataset).zone
    days = period.first, period.last + timedelta(1)
    start, end = (datetime.combine(day, time(), zone).timestamp() for day in days)
    return [a for a in reversed(alerts(reader.store, period.dataset)) if start < a.until <= end]


def _title(period: Period) -> str:
    now, before = (span_text((each.first, each.last)) for each in (period, period.before))
    return t("Digest of {period}, against {earlier}", period=now, earlier=before)


def _lines(groups: Sequence[_Group]) -> Iterator[str]:
    def against(name: str, before: str, now: str) -> str:
        return t("{name}: {now}, against {before}", name=name, now=now, before=before)

    whole, comparison = groups[0], groups[0].comparison
    yield against(t("Posts"), *(f"{count:,}" for count in whole.posts))
    if not comparison:
        yield t("Different models scored the two periods, so their shares are not compared.")
    else:
        for measure in ("negative", "positive"):
            yield against(name_of(measure), *map(percent, whole.shares(measure)))
        clear = {m: change.value for m, change in comparison.changes.items() if change.direction}
        listed = (f"{name_of(m)} {points(clear[m])}" for m in sorted(clear, key=clear.__getitem__))
        yield {
            "differs": t("Clear changes, in points: {list}", list=t(", ").join([*listed][::-1])),
            "no change": t("No share changed clearly."),
            "too little data": t("There is too little data to tell whether a share changed."),
        }[comparison.conclusion]
    yield from _some(
        [
            t(
                "{name}: {count} posts, against {before}; negative {share}, against {earlier}",
                name=inert(group.label),
                count=f"{group.posts[1]:,}",
                before=f"{group.posts[0]:,}",
                share=percent(group.shares("negative")[1]),
                earlier=percent(group.shares("negative")[0]),
            )
            for group in groups[1:]
        ]
    )


def _some(lines: list[str]) -> list[str]:
    more = len(lines[_IN_A_MESSAGE:])
    return lines[:_IN_A_MESSAGE] + [t("{count} more are in the report.", count=more)] * bool(more)


def _sections(
    reader: Reader, period: Period, groups: Sequence[_Group], raised: Sequence[Alert], warning: str
) -> Iterator[Markup]:
    header = [
        "",
        t("Posts"),
        t("Period before"),
        name_of("negative"),
        t("Period before"),
        t("Change"),
        "95%",
    ]
    rows = []
    for group in groups:
        change, *ends = group.change("negative")
        rows.append(
            [
                group.label,
                *(f"{count:,}" for count in reversed(group.posts)),
                *map(percent, reversed(group.shares("negative"))),
                points(change),
                interval(*ends),
            ]
        )
    yield tag("h2", "", _title(period))
    yield (note(warning, "warning") if warning else Markup()) + table(header, rows)
    yield tag("h2", "", t("Alerts"))
    zone = reader.extent(period.dataset).zone
    listed = [tag("li", "", findings.alert_sentence(alert, zone)) for alert in raised]
    yield tag("ul", "", *listed) if listed else tag("p", "", t("None found."))
    yield tag("h2", "", t("Both periods together"))


def _fields(group: _Group) -> dict[str, Any]:
    fields: dict[str, Any] = {"posts": group.posts[1], "posts_before": group.posts[0]}
    for measure in ("negative", "positive"):
        before, now = (None if math.isnan(x) else float(x) for x in group.shares(measure))
        fields |= {measure: now, f"{measure}_before": before}
    return fields


def _link(settings: AlertSettings, period: Period) -> str:
    a, b = (f"{each.first}..{each.last}" for each in (period.before, period))
    query = {"dataset": period.dataset, "a": a, "b": b, "ui": settings.language}
    return f"{settings.dashboard_url.rstrip('/')}/compare?{urlencode(query)}"


def _file_name(period: Period) -> str:
    """A dataset may be called anything, so two names that come out alike get a hash."""
    name = re.sub(r"[^\w-]", "_", period.dataset)[:40]
    if name != period.dataset:
        name += "-" + xxh3_64_hexdigest(period.dataset.encode())[:6]
    return "_".join(dict.fromkeys([name, str(period.first), str(period.last)])) + ".html"
