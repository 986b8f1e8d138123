"""Which emoji are used, and to say what."""

from dataclasses import replace

import streamlit as st

from moodwire.analysis.shares import overall
from moodwire.analysis.timeline import timeline
from moodwire.dashboard.charts.differences import sense_chart
from moodwire.dashboard.charts.over_time import emoji_heatmap, share_chart
from moodwire.dashboard.drilldown import Opened, period_opener
from moodwire.dashboard.i18n import name_of, t
from moodwire.dashboard.markup import figure, figures, note, percent
from moodwire.dashboard.panels import chart_panel, has_posts
from moodwire.dashboard.view import Page, View
from moodwire.store.queries.emojis import authors_with_emoji, daily_emojis, top_emojis

_SHOWN = 20
_OVER_TIME = 10


def show(view: View) -> None:
    reader, selection = view.reader, view.selection
    line = timeline(reader, selection, "day", view.method)
    if not has_posts(line.tally.total("posts")):
        return
    if not line.tally.total("with_emoji"):
        st.html(note(t("None of these posts has an emoji.")))
        return
    shares = figure(
        name_of("with_emoji"),
        percent(overall(line.tally, "with_emoji")),
        _out_of(line.tally.total("with_emoji"), line.tally.total("posts")),
    )
    meanings = {
        "strengthening": t("of posts with emoji: they lean as the words do"),
        "reversing": t("they lean against the words"),
        "uncertain": t("either has no clear lean"),
    }
    usages = [figure(name_of(u), percent(overall(line.tally, u)), m) for u, m in meanings.items()]
    figures_place = st.empty()
    figures_place.html(figures(shares, figure(t("Authors who use them"), "…"), *usages))
    over_time, senses = st.columns([3, 2])
    with over_time:
        chart = share_chart(line, "with_emoji", 200)
        chart_panel(t("Share of posts with emoji"), "with-emoji", chart, "", period_opener(line))
        # Under a filter this is a second scan, so the first chart does not wait for it.
        if not (uses := top_emojis(reader, selection, _SHOWN)):
            return  # They were deleted in between.
        names = [use.emoji for use in uses[:_OVER_TIME]]
        chart = emoji_heatmap(line, names, daily_emojis(reader, selection, names))
        caption = t("Share of each day's posts. Thin days are blank.")
        chart_panel(t("Top emoji over time"), "emoji-over-time", chart, caption)
    with senses:
        chart_panel(
            t("Each emoji's two senses"),
            "senses",
            sense_chart(uses),
            t("Its posts, and how they are scored, the emoji included. Click one to read them."),
            lambda emoji: Opened(emoji, {"": replace(selection, emoji=emoji)}),
        )
    # Last, because only this figure must read the posts themselves.
    with st.spinner(t("Reading the posts…")):
        using, authors = authors_with_emoji(reader, selection)
    detail = _out_of(using, authors) if authors else t("these posts name no authors")
    if authors and selection != selection.unthinned:
        detail += t(", ") + t("by all their posts")
    share = percent(using / authors) if authors else "–"
    by_author = figure(t("Authors who use them"), share, detail)
    figures_place.html(figures(shares, by_author, *usages))


def _out_of(part: int, whole: int) -> str:
    return t("{part} of {whole}", part=f"{part:,}", whole=f"{whole:,}")


PAGE = Page("emoji", lambda: t("Emoji"), "mood", show, follows=True)
