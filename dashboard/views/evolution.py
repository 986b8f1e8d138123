"""How the mood moved over hours, days or weeks."""

from collections.abc import Sequence
from datetime import timedelta
from itertools import pairwise
from typing import cast

import streamlit as st

from moodwire.analysis.changes import Change, change_points
from moodwire.analysis.shares import NET
from moodwire.analysis.timeline import Step, Timeline, natural_step, timeline
from moodwire.dashboard import address, findings
from moodwire.dashboard.charts.over_time import Marks, share_chart, volume_chart
from moodwire.dashboard.drilldown import period_opener
from moodwire.dashboard.i18n import name_of, names_of, t
from moodwire.dashboard.markup import note, tag
from moodwire.dashboard.panels import chart_panel, has_posts, heading
from moodwire.dashboard.view import Page, View
from moodwire.model.labels import SEVEN_EMOTIONS
from moodwire.store.queries import notes
from moodwire.store.queries.composition import composition

_DAYS_BY_HOUR = 14
_CHANGES_LISTED = 12


def show(view: View) -> None:
    steps = ("hour", "day", "week") if view.extent.has_times else ("day", "week")
    widths = {"1": t("Off"), "3": "3", "7": "7"}
    with st.container(horizontal=True, vertical_alignment="bottom"):
        default = natural_step(view.reader, view.selection) if "hour" in steps else "day"
        step = cast(Step, address.segments(t("By"), "step", names_of(steps), default))
        smoothing = int(address.segments(t("Smoothing, in periods"), "smooth", widths, "1"))
        if "hour" not in steps:
            st.caption(t("These posts have dates but no times, so there is no chart by hour."))
    selection, days = view.selection, view.reader.days(view.selection)
    if step == "hour" and days and (days[-1].day - days[0].day).days >= _DAYS_BY_HOUR:
        selection = selection.within(days[-1].day - timedelta(_DAYS_BY_HOUR - 1), None)
        limit = t("By hour, the last {days} of the chosen days are shown.", days=_DAYS_BY_HOUR)
        st.html(note(limit))
    line = timeline(view.reader, selection, step, view.method)
    if not has_posts(line.tally.total("scored")):
        return
    warning_place = st.empty()
    events, changes = notes.events(view.store, selection.dataset), change_points(line)
    marks = Marks(events, changes)
    unnamed = marks._replace(named=False)
    chart_panel(
        t("Share of positive posts"),
        "positive",
        share_chart(line, "positive", 300, smoothing, marks),
        f"{findings.reading_guide()} {t('Click a period to read its posts.')}",
        period_opener(line, "positive"),
    )
    chart_panel(
        t("Posts collected"),
        "volume",
        volume_chart(line, 130, unnamed),
        t("Pale bars are thin or partly covered. Volume shows the crawl as much as the network."),
        period_opener(line),
    )
    st.html(tag("div", "mw-quiet", findings.emotions_guide()))
    with st.grid(2, min_column_width=320):
        for measure in (*SEVEN_EMOTIONS, NET):
            chart = share_chart(line, measure, 170, smoothing, unnamed)
            chart_panel(name_of(measure), measure, chart, on_click=period_opener(line, measure))
    changes_place, events_place = st.columns(2)
    with changes_place, st.container(border=True, key="changes", height="stretch"):
        _changes(line, changes)
    with events_place, st.container(border=True, key="events", height="stretch"):
        _events(view, events)
    with st.spinner(t("Reading the posts…")):
        parts = composition(view.reader, selection)
    if warning := findings.composition_notes(parts):
        warning_place.html(warning)


def _changes(line: Timeline, changes: Sequence[Change]) -> None:
    caption = t("Where the mix moves to a new level, with the share that moved most.")
    heading(t("Change points"), "changes", caption=caption)
    if not changes:
        st.html(t("None found."))
    edges = [0, *(change.position for change in changes), len(line.tally.periods)]
    clocks, last_day = line.clocks, timedelta(6 if line.step == "week" else 0)
    for index, change in list(enumerate(changes))[-_CHANGES_LISTED:]:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.html(findings.change_sentence(line, change))
            if line.step != "hour" and st.button(t("Why?"), f"why-{index}", type="tertiary"):
                a, b = (
                    address.span_text(clocks[start].date(), clocks[end - 1].date() + last_day)
                    for start, end in pairwise(edges[index : index + 3])
                )
                address.assign(by="", a=a, b=b, shift=change.measure)
                st.session_state.go_to = "compare"
                st.rerun()


def _events(view: View, events: Sequence[notes.Event]) -> None:
    dataset = view.selection.dataset
    heading(t("Named events"), "events")
    for index, event in enumerate(events):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.html(tag("span", "", tag("b", "", event.day), " · ", event.name))
            if st.button(t("Remove"), f"remove-event-{index}", type="tertiary"):
                notes.save_event(view.store, dataset, event, removed=True)
                st.rerun()
    first, last = view.extent.days[0].day, view.extent.days[-1].day
    with (
        st.form(f"event-{dataset}", clear_on_submit=True, border=False),
        st.container(horizontal=True, vertical_alignment="bottom"),
    ):
        day = st.date_input(t("Date"), first, first, last, "event-day", format="YYYY-MM-DD")
        name = st.text_input(t("Event"), max_chars=60, key="event-name").strip()
        if st.form_submit_button(t("Add event")) and name and day:
            notes.save_event(view.store, dataset, notes.Event(day, name))
            st.rerun()


PAGE = Page("evolution", lambda: t("Evolution"), "show_chart", show, follows=True)
