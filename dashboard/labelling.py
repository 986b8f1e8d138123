"""The user labels random posts blind, and learns how right the model is on their own data."""

from collections.abc import Sequence

import orjson
import streamlit as st

from moodwire.analysis.corrections import MIN_LABELS, accuracy, corrected_share
from moodwire.analysis.shares import Estimate, overall
from moodwire.analysis.terms import scored_sample
from moodwire.dashboard.i18n import name_of, t
from moodwire.dashboard.markup import figure, figures, note, percent, swatch, table, tag
from moodwire.dashboard.panels import heading
from moodwire.dashboard.view import View
from moodwire.model.labels import LABELS, MOODS, POLARITIES
from moodwire.store.queries import notes
from moodwire.store.queries.notes import UserLabel
from moodwire.store.queries.posts import StoredPost
from moodwire.store.queries.selection import Selection
from moodwire.store.queries.tallies import Tally, tally

_DRAWN_AT_A_TIME = 500


def label_a_sample(view: View) -> None:
    # Labels drawn under different filters would not be one random sample.
    everything = view.reader.kept(Selection(view.selection.dataset))
    counted = tally(view.reader, everything, method="probability")
    given = notes.labels(view.store, everything.dataset)
    size = _DRAWN_AT_A_TIME * (1 + 2 * len(given) // _DRAWN_AT_A_TIME)
    done = {label.post.key for label in given}
    drawn = scored_sample(view.reader, everything, counted, size)
    post = next((post for post in drawn if post.key not in done), None)
    ask_place, result_place = st.columns([3, 2])
    with ask_place, st.container(border=True, key="to-label"):
        caption = t(
            "Drawn at random from the whole dataset, whatever the filters. Scores are hidden."
        )
        heading(t("How does the author feel?"), "ask", caption=caption)
        if post:
            _ask(view, post)
        else:
            st.html(note(t("You have labelled every post."), "good"))
        if given and st.button(t("Undo the last"), type="tertiary", icon=":material/undo:"):
            notes.save_label(view.store, everything.dataset, given[-1], removed=True)
            st.rerun()
    with result_place, st.container(border=True, key="label-results"):
        _results([label for label in given if label.polarity and label.post.polarity], counted)


def training_lines(labels: Sequence[UserLabel]) -> bytes:
    """JSON Lines, as `moodwire train` reads them."""
    rows = ({"text": post.text, "polarity": p, "emotion": e} for post, p, e in labels)
    return b"".join(orjson.dumps(row) + b"\n" for row in rows)


def _ask(view: View, post: StoredPost) -> None:
    def button(text: str, polarity: str = "", emotion: str = "") -> None:
        st.button(
            text,
            f"label-{polarity}-{emotion}-{post.key}",
            on_click=notes.save_label,
            args=(view.store, view.selection.dataset, UserLabel(post, polarity, emotion)),
        )

    with st.container(height=140, border=False):
        st.html(tag("div", "mw-text mw-large", post.text))
    for polarity in POLARITIES:
        with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
            st.html(swatch(polarity), width=85)
            for emotion in (emotion for p, emotion in MOODS if p == polarity):
                button(name_of(emotion), polarity, emotion)
    button(t("Cannot tell"))


def _results(labels: Sequence[UserLabel], counted: Tally) -> None:
    heading(t("{count} labelled", count=len(labels)), "labels")
    if len(labels) < MIN_LABELS:
        st.progress(len(labels) / MIN_LABELS)
        st.html(
            t("Results show from {count} labels. A few hundred make them firm.", count=MIN_LABELS)
        )
    else:
        tasks = {"polarity": t("Polarity accuracy"), "emotion": t("Emotion accuracy")}
        right = {name: accuracy(labels, task) for task, name in tasks.items()}
        st.html(figures(*(figure(n, percent(e.value), _range(e)) for n, e in right.items())))
        rows = []
        for name in LABELS:
            corrected = corrected_share(labels, name, share := overall(counted, name))
            rows.append((swatch(name), percent(share), percent(corrected.value), _range(corrected)))
        st.html(table(["", t("Model"), t("Corrected"), t("95% interval")], rows, "mw-numbers"))
    if labels:
        st.download_button(
            t("Export for moodwire train"),
            training_lines(labels),
            "labels.jsonl",
            "application/jsonl",
            on_click="ignore",
            icon=":material/download:",
        )


def _range(estimate: Estimate) -> str:
    return f"{percent(estimate.low)} … {percent(estimate.high)}"
