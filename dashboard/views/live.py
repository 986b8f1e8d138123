"""What is happening now."""

import math
import time
from dataclasses import replace
from datetime import datetime

import numpy as np
import pandas as pd
import streamlit as st

from moodwire.analysis.shares import NET, overall
from moodwire.analysis.timeline import SECONDS, THIN_POSTS, Step, Timeline, natural_step, timeline
from moodwire.dashboard import address
from moodwire.dashboard.charts.over_time import emotions_chart, share_chart, volume_chart
from moodwire.dashboard.drilldown import period_opener
from moodwire.dashboard.findings import alert_sentence
from moodwire.dashboard.i18n import name_of, t
from moodwire.dashboard.markup import bars, chips, figure, figures, percent, points, post_list, tag
from moodwire.dashboard.panels import chart_panel, has_posts, heading
from moodwire.dashboard.view import Page, View
from moodwire.model.labels import EMOTIONS
from moodwire.store.queries.alerts import alerts
from moodwire.store.queries.emojis import top_emojis
from moodwire.store.queries.posts import newest

# The number of steps in each window.
_WINDOWS: dict[str, tuple[int, Step]] = {
    "15m": (15, "minute"),
    "1h": (60, "minute"),
    "24h": (24, "hour"),
    "7d": (168, "hour"),
}
_CLOCK_SLACK = 300
_MAX_SMOOTHING = 15


def show(view: View) -> None:
    line = _window(view)
    if not has_posts(line.tally.total("scored")):
        return
    counted, step = line.tally, name_of(line.step).lower()
    rate = counted.total("posts") / len(counted.periods)
    unscored = counted.total("posts") - counted.total("scored")
    st.html(
        figures(
            figure(
                t("Posts"),
                f"{counted.total('posts'):,}",
                t("{rate} per {step}", rate=f"{rate:,.{int(rate < 10)}f}", step=step),
            ),
            figure(
                name_of(NET), points(overall(counted, NET)), t("positive minus negative, points")
            ),
            figure(
                name_of("positive"),
                percent(overall(counted, "positive")),
                t("{count} in other languages left out", count=f"{unscored:,}") if unscored else "",
            ),
            figure(name_of("with_emoji"), percent(overall(counted, "with_emoji"))),
        )
    )
    smoothing = _smoothing(line)
    pooled = t("Smoothed over {count} {step}s", count=smoothing, step=step) if smoothing > 1 else ""
    volume, positive, net = st.columns(3)
    with volume:
        title = t("Posts per {step}", step=step)
        chart_panel(title, "volume", volume_chart(line, 170), on_click=period_opener(line))
    for place, measure in ((positive, "positive"), (net, NET)):
        with place:
            chart = share_chart(line, measure, 170, smoothing)
            chart_panel(name_of(measure), measure, chart, pooled, period_opener(line, measure))
    over_time, mix = st.columns([2, 1])
    with over_time:
        chart = emotions_chart(line, 250, smoothing)
        chart_panel(t("The seven emotions"), "emotions", chart, pooled, period_opener(line))
    with mix, st.container(border=True, height="stretch"):
        shares = {emotion: overall(counted, emotion) for emotion in EMOTIONS}
        table = pd.DataFrame(shares.items(), columns=["emotion", "share"])
        heading(t("Emotion mix"), "mix", table)
        st.html(bars(shares))
    latest, rest = st.columns([2, 1])
    with latest, st.container(border=True, key="latest"):
        heading(t("Latest posts"), "latest")
        st.html(post_list(newest(view.reader, line.selection, 8), view.extent.zone))
    with rest:
        _emoji_and_alerts(view, line)


def _window(view: View) -> Timeline:
    """Windows end at the newest post, so that a replay of old posts reads like a live stream."""
    days, now = view.reader.days(view.selection), time.time()
    # Anyone can date a post next year.
    past = [day for day in days if day.first_at <= now + _CLOCK_SLACK] or days
    end = past[-1].last_at if past else 0
    end = int(now) if past and past[-1].first_at <= now < end - _CLOCK_SLACK else end
    options = {"15m": t("15 minutes"), "1h": t("1 hour"), "24h": t("24 hours"), "7d": t("7 days")}
    options = (options if view.extent.has_times else {}) | {"all": t("All")}
    is_live = view.extent.has_times and abs(now - end) < 3600
    with st.container(horizontal=True, vertical_alignment="center"):
        window = address.segments(
            t("Window"), "window", options, "1h" if is_live else "all", label_visibility="collapsed"
        )
        if past and view.extent.has_times:
            newest_at = f"{datetime.fromtimestamp(end, view.extent.zone):%Y-%m-%d %H:%M}"
            st.html(
                tag("span", "mw-quiet", t("up to the newest post, written {time}", time=newest_at))
            )
    if window == "all":
        step = natural_step(view.reader, view.selection)
        return timeline(view.reader, view.selection, step, view.method)
    count, step = _WINDOWS[window]
    clock = datetime.fromtimestamp(end, view.extent.zone)
    until = end - (60 * clock.minute + clock.second) % SECONDS[step] + SECONDS[step]
    since = until - count * SECONDS[step]
    first_day = datetime.fromtimestamp(max(since, 0), view.extent.zone).date()
    recent = replace(view.selection.within(first_day, None), since=max(since, 0), until=until)
    return timeline(view.reader, recent, step, view.method)


def _smoothing(line: Timeline) -> int:
    """As many periods as it takes for a typical one not to be thin."""
    posts = line.tally["scored"].sum(1)
    typical = np.median(posts[posts > 0])
    if typical >= THIN_POSTS or line.step == "day":
        return 1
    return min(math.ceil(1.5 * THIN_POSTS / typical) | 1, _MAX_SMOOTHING)


def _emoji_and_alerts(view: View, line: Timeline) -> None:
    with st.container(border=True, key="top-emoji"):
        uses = top_emojis(view.reader, line.selection, 15)
        heading(t("Top emoji"), "top-emoji", pd.DataFrame(uses))
        st.html(chips(f"{use.emoji} {use.posts:,}" for use in uses) or t("None"))
    with st.container(border=True):
        heading(t("Latest alerts"), "alerts", caption=t("On the whole dataset"))
        for alert in (latest := alerts(view.store, view.selection.dataset)[:4]):
            st.html(alert_sentence(alert, view.extent.zone))
        if not latest:
            st.html(t("None"))


PAGE = Page("live", lambda: t("Live"), "monitor_heart", show, follows=True)
