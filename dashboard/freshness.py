"""Says whether posts are arriving, and redraws the page when they have."""

import time
from collections import deque

import streamlit as st

from moodwire.dashboard.i18n import language, t
from moodwire.dashboard.markup import tag
from moodwire.store import Store
from moodwire.store.errors import StoreError
from moodwire.store.queries.reader import Extent, dataset_names, read_extent

REFRESH_SECONDS = 2
STOPPED_SECONDS = 30
_RATE_SAMPLES = 8


def begin_run() -> None:
    st.session_state.run_began = time.monotonic()
    st.session_state.redraw_at = float("inf")
    st.session_state.held = False


def hold_still() -> None:
    """Until the page next runs for another reason."""
    st.session_state.held = True


def end_run() -> None:
    """A slow page is redrawn less often, so that it leaves time for scoring."""
    now = time.monotonic()
    st.session_state.redraw_at = now + 3 * (now - st.session_state.run_began)


@st.fragment(run_every=REFRESH_SECONDS)
def status(store: Store, dataset: str, drawn: Extent, follows: bool, ui: str) -> None:
    language.set(ui)  # A fragment reruns on its own, in a new thread.
    try:
        # The page's own run has only just read it.
        in_page_run = st.session_state.redraw_at == float("inf")
        extent = drawn if in_page_run else read_extent(store, dataset)
    except StoreError:
        st.html(tag("div", "mw-status", t("Cannot reach the store; trying again")))
        return
    stale = extent != drawn and (follows or not extent.days) and not st.session_state.held
    if stale and time.monotonic() >= st.session_state.redraw_at:
        st.rerun()
    if extent.days:
        st.html(_badge(dataset, extent))


@st.fragment(run_every=REFRESH_SECONDS)
def wait_for_posts(store: Store) -> None:
    try:
        arrived = bool(dataset_names(store))
    except StoreError:
        return
    if arrived:
        st.rerun()


def _badge(dataset: str, extent: Extent) -> str:
    silence = max(0, time.time() - max(day.stored_at for day in extent.days))
    if silence > STOPPED_SECONDS:
        text = t("Stopped: the last post arrived {time} ago", time=_duration(silence))
        return tag("div", "mw-status", text)
    seen = st.session_state.setdefault(f"rate-{dataset}", deque(maxlen=_RATE_SAMPLES))
    seen.append((time.monotonic(), extent.posts))
    seconds, posts = (seen[-1][i] - seen[0][i] for i in (0, 1))
    text = t("Last post arrived {time} ago", time=_duration(silence))
    if seconds >= 1 and posts > 0:
        rate = posts / seconds
        text = t("{rate} posts a second", rate=f"{rate:,.{int(rate < 10)}f}") + " · " + text
    return tag("div", "mw-status mw-flowing", text)


def _duration(seconds: float) -> str:
    if seconds < 120:
        return t("{n} s", n=int(seconds))
    if seconds < 7200:
        return t("{n} min", n=int(seconds / 60))
    if seconds < 172_800:
        return t("{n} h", n=int(seconds / 3600))
    return t("{n} days", n=int(seconds / 86_400))
