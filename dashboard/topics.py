"""Saving keyword queries as topics."""

import streamlit as st
from markupsafe import Markup

from moodwire.dashboard import address
from moodwire.dashboard.i18n import t
from moodwire.dashboard.markup import note
from moodwire.store import Store
from moodwire.store.queries import notes
from moodwire.store.queries.keywords import KeywordError


def edit_topics(store: Store, topics: dict[str, str], current: str) -> None:
    with st.popover(t("Edit topics"), icon=":material/edit:", width="stretch"):
        with st.form(f"topic-{current}", border=False):
            name = st.text_input(t("Topic name"), current, max_chars=60).strip()
            query = st.text_input(
                t("Keywords"),
                topics.get(current, ""),
                placeholder='(口罩 OR mask*) NOT "face cream"',
            )
            st.caption(keyword_help())
            with st.container(horizontal=True):
                saving = st.form_submit_button(t("Save topic"), type="primary")
                removing = st.form_submit_button(t("Remove"), disabled=not current)
        if removing:
            notes.remove_topic(store, current)
            address.assign(topic="")
            st.rerun()
        if saving:
            try:
                notes.save_topic(store, name or query.strip(), query)
            except KeywordError as error:
                st.html(keyword_trouble(error))
            else:
                address.assign(topic=name or query.strip())
                st.rerun()


def keyword_help() -> str:
    return t(
        "Combine words with AND, OR, NOT and brackets. Put a phrase in quotation marks. "
        "A star at the end of an English word matches any ending."
    )


def keyword_trouble(error: KeywordError) -> Markup:
    return note(t("Cannot read the keywords: {why}.", why=error), "error")
