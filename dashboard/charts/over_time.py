"""Shares and volume over time."""

from collections.abc import Sequence
from datetime import UTC, datetime, time
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from moodwire.analysis.changes import Change
from moodwire.analysis.shares import NET
from moodwire.analysis.timeline import SECONDS, Timeline
from moodwire.dashboard.charts.base import (
    PERCENT_AXIS,
    Chart,
    Spec,
    category,
    clickable,
    layer,
    number,
    signed,
)
from moodwire.dashboard.colours import ACCENT, GREY, colour_of
from moodwire.dashboard.i18n import language, name_of, t
from moodwire.dashboard.markup import percent, points
from moodwire.model.labels import SEVEN_EMOTIONS
from moodwire.store.queries.notes import Event

_PLOTTING = ["start", "clock"]
# A share of a handful of posts is often 0 or 100%, and must not set the scale.
_POSTS_TO_SET_SCALE = 15
_MAX_DOTS = 130


class Marks(NamedTuple):
    events: Sequence[Event] = ()
    changes: Sequence[Change] = ()
    named: bool = True


NO_MARKS = Marks()


def share_chart(
    line: Timeline, measure: str, height: int, smoothing: int = 1, marks: Marks = NO_MARKS
) -> Chart:
    table = line.shares([measure], smoothing)
    data, colour = _placed(line, table), colour_of(measure)
    firm = data.status.isin(["full", "partial"])
    for column in ("share", "low", "high"):
        data[f"firm_{column}"] = data[column].where(firm)
    show = points if measure == NET else percent
    data["reading"] = [
        f"{show(share)} ({show(low)} … {show(high)})"
        for share, low, high in zip(data.share, data.low, data.high, strict=True)
    ]
    data["alone"] = firm & ~firm.shift(1, fill_value=False) & ~firm.shift(-1, fill_value=False)
    scaled = data.share[data.posts >= _POSTS_TO_SET_SCALE] if firm.any() else data.share
    seen = pd.concat([scaled, data.firm_share, pd.Series([0, 0.01])]).dropna()
    ends = [data.firm_low.quantile(0.05), data.firm_high.quantile(0.95)]
    domain = [float(np.nanmin([seen.min(), ends[0]])), float(np.nanmax([seen.max(), ends[1]]))]
    axis = PERCENT_AXIS | ({"labelExpr": signed("100 * datum.value")} if measure == NET else {})
    y = number("firm_share", axis=axis, scale={"domain": domain, "nice": True, "clamp": True})
    data["stray"] = (data.status == "thin") & data.share.between(*domain)
    x, dot = _time(line), {"x": _time(line), "y": y | {"field": "share"}}
    band = {"x": x, "y": y | {"field": "firm_low"}, "y2": {"field": "firm_high"}}
    small = len(data) > _MAX_DOTS or height < 200
    layers = [
        layer("area", band, color=colour, opacity=0.2),
        layer("line", {"x": x, "y": y}, color=colour, strokeWidth=1.6 if small else 2),
        layer(
            "circle",
            dot,
            "datum.status == 'full'" + (" && datum.alone" if small else ""),
            color=colour,
            size=18,
            opacity=1,
        ),
        layer("point", dot, "datum.stray", color=GREY, size=16, strokeWidth=1),
        layer(
            "point",
            dot,
            "datum.status == 'partial'",
            color=colour,
            shape="diamond",
            size=24 if small else 60,
            strokeWidth=1.2,
            opacity=1,
        ),
        *_marks(line, marks),
        _hover(line, [category("reading", title=name_of(measure))]),
    ]
    return Chart({"height": height, "layer": layers}, data, table.drop(columns=_PLOTTING))


def volume_chart(line: Timeline, height: int, marks: Marks = NO_MARKS) -> Chart:
    table = line.volume()
    data = _placed(line, table)
    inset = 0.08 * (data.right - data.left) * (len(data) <= _MAX_DOTS)
    data["bar_left"], data["bar_right"] = data.left + inset, data.right - inset
    axis = {
        "labelExpr": "format(datum.value, '~s')",
        "tickCount": 3,
        "tickMinStep": 1,
        "title": None,
    }
    bars = {
        "x": _time(line, "bar_left"),
        "x2": {"field": "bar_right"},
        "y": number("posts", axis=axis),
        "y2": {"datum": 0},
        "opacity": {"condition": {"test": "datum.status == 'full'", "value": 0.85}, "value": 0.35},
    }
    layers = [layer("rect", bars, color=ACCENT), *_marks(line, marks), _hover(line, [])]
    return Chart({"height": height, "layer": layers}, data, table.drop(columns=_PLOTTING))


def emotions_chart(line: Timeline, height: int, smoothing: int = 1) -> Chart:
    """All seven on one scale. The caller shows the legend."""
    table = line.shares(SEVEN_EMOTIONS, smoothing)
    wide = table.pivot(index="start", columns="measure", values="share")
    data = _placed(line, table[table.measure == SEVEN_EMOTIONS[0]]).join(wide, on="start")
    layers = []
    for emotion in SEVEN_EMOTIONS:
        data[f"firm_{emotion}"] = data[emotion].where(data.status != "thin")
        at = {"x": _time(line), "y": number(f"firm_{emotion}", axis=PERCENT_AXIS)}
        layers.append(layer("line", at, color=colour_of(emotion), strokeWidth=2))
        if len(data) <= _MAX_DOTS:
            layers.append(layer("circle", at, color=colour_of(emotion), size=16, opacity=1))
    readings = [number(e, title=name_of(e), format=".1%") for e in SEVEN_EMOTIONS]
    spec = {"height": height, "layer": [*layers, _hover(line, readings)]}
    return Chart(spec, data, table.drop(columns=_PLOTTING))


def emoji_heatmap(
    line: Timeline, names: Sequence[str], uses: Sequence[tuple[int, str, int]]
) -> Chart:
    """`uses` are daily; `line` may be by day or by week."""
    periods = _placed(line, line.volume()).query("status != 'gap'")
    counts = pd.DataFrame(uses, columns=["start", "emoji", "with_emoji"])
    starts = line.tally.periods
    counts["start"] = starts[np.searchsorted(starts, counts.start, "right") - 1]
    counts = counts.groupby(["start", "emoji"], as_index=False).sum()
    data = periods.merge(pd.DataFrame({"emoji": names}), how="cross").merge(counts, how="left")
    data["with_emoji"] = data.with_emoji.fillna(0).astype(int)
    data["share"] = data.with_emoji / data.posts
    firm = data.share[data.status != "thin"]
    scale = {"domain": [0, max(firm.max() if len(firm) else 1, 1e-4)], "clamp": True}
    legend = {"format": ".1~%", "title": None, "tickCount": 3, "gradientThickness": 10}
    cells = {
        "x": _time(line, "left"),
        "x2": {"field": "right"},
        "y": category("emoji", sort=list(names), axis={"title": None, "labelFontSize": 14}),
        "color": number("share", scale=scale | {"range": [f"{ACCENT}12", ACCENT]}, legend=legend),
        "tooltip": [
            category("period", title=name_of(line.step)),
            category("emoji", title=t("Emoji")),
            number("share", title=t("Share of posts"), format=".1%"),
            number("with_emoji", title=t("Posts"), format=","),
        ],
    }
    spec = {
        "height": 26 * len(names) + 50,
        "layer": [layer("rect", cells, "datum.status != 'thin'")],
    }
    return Chart(spec, data, data[["period", "status", "posts", "emoji", "with_emoji", "share"]])


def _placed(line: Timeline, table: pd.DataFrame) -> pd.DataFrame:
    """Times go to the browser as UTC, so that it shows the dataset's clock and not its own."""
    at = table.clock.map(lambda clock: clock.timestamp() * 1000).astype(float)
    half = SECONDS[line.step] * 500
    remarks = {
        "gap": t("no posts"),
        "thin": t("too few posts to trust"),
        "partial": t("only partly covered"),
    }
    size = [
        f"{posts:,}" + (f" ({remarks[status]})" if status in remarks else "")
        for posts, status in zip(table.posts, table.status, strict=True)
    ]
    placed = table.drop(columns="clock").astype({"start": float, "posts": float})
    return placed.assign(at=at, left=at - half, right=at + half, size=size)


def _time(line: Timeline, field: str = "at") -> Spec:
    date = "%-m月%-d日" if language.get() == "zh" else "%-d %b"
    if len(line.tally.periods) * SECONDS[line.step] > 300 * SECONDS["day"]:
        date = "%Y-%m-%d"
    midnight = "utchours(datum.value) + utcminutes(datum.value) == 0"
    otherwise = "utcFormat(datum.value, '%H:%M')" if line.step in ("minute", "hour") else "''"
    axis = {
        "title": None,
        "grid": False,
        "labelExpr": f"{midnight} ? utcFormat(datum.value, '{date}') : {otherwise}",
        "tickCount": {"expr": "max(3, ceil(width / 90))"},
        "labelOverlap": "greedy",
        "labelSeparation": 8,
        "labelFlush": False,
    }
    return {"field": field, "type": "temporal", "scale": {"type": "utc"}, "axis": axis}


def _hover(line: Timeline, readings: list[Spec]) -> Spec:
    """A strip for each period, from top to bottom: easier to hit than a dot."""
    tooltip = [
        category("period", title=name_of(line.step)),
        *readings,
        category("size", title=t("Posts")),
    ]
    strips = {"x": _time(line, "left"), "x2": {"field": "right"}, "tooltip": tooltip}
    return clickable(layer("rect", strips, color=GREY, opacity=0.001), "start")


def _marks(line: Timeline, marks: Marks) -> list[Spec]:
    clocks, half = line.clocks, SECONDS[line.step] * 500
    first, last = clocks[0].timestamp() * 1000, clocks[-1].timestamp() * 1000 + 2 * half
    changes = [{"at": clocks[c.position].timestamp() * 1000 - half} for c in marks.changes]
    events: list[Spec] = []
    for event in marks.events:
        at = datetime.combine(event.day, time(), UTC).timestamp() * 1000
        if first <= at < last:
            events.append({"at": at, "name": event.name, "late": at > first + 0.8 * (last - first)})
    x = {"x": _time(line)}
    layers = [
        layer("rule", x, color=GREY, strokeDash=[4, 3], opacity=0.8)
        | {"data": {"values": changes}},
        layer("rule", x, color=GREY, opacity=0.8) | {"data": {"values": events}},
    ]
    crowded = any(b["at"] - a["at"] < 0.2 * (last - first) for a, b in pairwise(events))
    rows = 3 if crowded else 1
    for row, mark in enumerate(events if marks.named else []):
        align = "right" if mark["late"] else "left"
        text = x | {"y": {"value": -8 - 14 * (row % rows)}, "text": category("name")}
        label = layer("text", text, color=GREY, fontSize=12, fontWeight=600, limit=170, align=align)
        layers.append(label | {"data": {"values": [mark]}})
    return [each for each in layers if each["data"]["values"]]
