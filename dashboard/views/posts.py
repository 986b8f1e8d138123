"""Find posts, see why they got their scores, and check the model against your own reading."""

from dataclasses import replace

import pandas as pd
import streamlit as st

from moodwire.dashboard import address
from moodwire.dashboard.explanation import explanation
from moodwire.dashboard.i18n import names_of, t
from moodwire.dashboard.labelling import label_a_sample
from moodwire.dashboard.markup import note, post_card
from moodwire.dashboard.panels import heading, one_page
from moodwire.dashboard.topics import keyword_help, keyword_trouble
from moodwire.dashboard.view import Page, View
from moodwire.model.labels import LABELS
from moodwire.store.queries.keywords import KeywordError
from moodwire.store.queries.posts import count, newest_found, strongest

_PER_PAGE = 15
_LISTED = 150


def show(view: View) -> None:
    parts = {
        "search": (t("Search"), _search),
        "try": (t("Try a sentence"), _try_a_sentence),
        "label": (t("Label a sample"), label_a_sample),
    }
    options = {part: name for part, (name, _) in parts.items()}
    part = address.segments(t("Posts"), "part", options, "search", label_visibility="collapsed")
    parts[part][1](view)


def _search(view: View) -> None:
    keywords_place, label_place, order_place = st.columns([3, 1, 1])
    with keywords_place:
        query = address.text(t("Search for"), "q", help=keyword_help())
    with label_place:
        label = address.select(t("Scored as"), "label", {"": t("All")} | names_of(LABELS))
    with order_place:
        orders = {"newest": t("Newest")} | ({"strongest": t("Surest")} if label else {})
        order = address.select(t("Order"), "order", orders)
    selection = replace(view.selection, search=query, label=label)
    try:
        total = count(view.reader, selection)
    except KeywordError as error:
        st.html(keyword_trouble(error))
        return
    if not total:
        st.html(note(t("No posts match.")))
        return
    if order == "strongest":
        posts = strongest(view.reader, selection, label, min(total, _LISTED))
    else:
        posts = newest_found(view.reader, selection, min(total, _LISTED))
    zone = view.extent.zone
    table = pd.DataFrame(
        [(p.id, p.day.isoformat(), p.author, p.text, p.polarity, p.emotion) for p in posts],
        columns=["id", "day", "author", "text", "polarity", "emotion"],
    )
    caption = t("The first {count} are listed.", count=len(posts)) if total > len(posts) else ""
    heading(t("{count} posts", count=f"{total:,}"), "posts", table, caption)
    listing = st.container(key="results", gap=None)
    for post in one_page(posts, _PER_PAGE, selection):
        with listing:
            with st.container(horizontal=True, vertical_alignment="center", wrap=False):
                st.html(post_card(post, zone))
                asked = post.polarity and st.button(t("Why?"), f"why-{post.key}", type="tertiary")
            if asked:
                with st.container(border=True, key="explanation"):
                    st.html(explanation(post.text, post.lang, post.model))


def _try_a_sentence(view: View) -> None:
    text = st.text_input(t("A sentence in Chinese or English"), max_chars=2000, key="sentence")
    if text.strip():
        with st.container(border=True, key="explanation"):
            st.html(explanation(text))


PAGE = Page("posts", lambda: t("Posts"), "forum", show)
