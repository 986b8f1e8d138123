"""The times when an emotion or the volume left its normal."""

from datetime import date, datetime

import pandas as pd
import streamlit as st

from moodwire.analysis.alerts import BASELINE_DAYS, alert_posts
from moodwire.analysis.terms import alert_terms
from moodwire.dashboard.drilldown import Opened, open_posts
from moodwire.dashboard.findings import alert_sentence
from moodwire.dashboard.i18n import t
from moodwire.dashboard.markup import chips, note
from moodwire.dashboard.panels import heading, one_page
from moodwire.dashboard.view import Page, View
from moodwire.store.queries.alerts import VOLUME, alerts

_PER_PAGE = 8


def show(view: View) -> None:
    dataset, zone = view.selection.dataset, view.extent.zone
    first, last = view.selection.first or date.min, view.selection.last or date.max
    found = [
        alert
        for alert in alerts(view.store, dataset)
        if first <= datetime.fromtimestamp(alert.hour, zone).date() <= last
    ]
    table = pd.DataFrame(found)
    if found:
        table["hour"] = [datetime.fromtimestamp(alert.hour, zone).isoformat() for alert in found]
    caption = t(
        "The last 1, 6 and 24 hours are held against the same hours of the {days} days before. "
        "Alerts watch the whole dataset: of the filters, only the dates apply.",
        days=BASELINE_DAYS,
    )
    heading(t("{count} alerts", count=len(found)), "alerts", table if found else None, caption)
    if not view.extent.has_times:
        st.html(note(t("These posts have dates but no times, so they raise no alerts.")))
    listing = st.container(key="alerts")
    term_places = {}
    for alert in one_page(found, _PER_PAGE, (dataset, first, last)):
        with listing, st.container(border=True, gap="xsmall"):
            with st.container(horizontal=True, vertical_alignment="center"):
                st.html(alert_sentence(alert, zone))
                opened = Opened(
                    alert_sentence(alert, zone).striptags(),
                    {"": alert_posts(dataset, alert)[0]},
                    "" if alert.measure == VOLUME or not alert.rising else alert.measure,
                    filtered=False,
                )
                key = f"alert-{alert.hour}-{alert.measure}"
                st.button(
                    t("Read the posts"),
                    key,
                    on_click=open_posts,
                    args=(opened,),
                    disabled=not alert.posts,
                )
            term_places[alert] = st.empty()
    with st.spinner(t("Finding the terms…")):
        for alert, place in term_places.items():
            if terms := alert_terms(view.reader, dataset, alert):
                place.html(chips(term.text for term in terms))


PAGE = Page("alerts", lambda: t("Alerts"), "notifications", show, follows=True)
