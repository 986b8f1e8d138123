"""Pieces that several pages use: a chart with its download, and the posts behind a click."""

from collections.abc import Callable
from typing import Any, NamedTuple

import pandas as pd
import streamlit as st

from moodwire.analysis.timeline import Timeline
from moodwire.dashboard import freshness
from moodwire.dashboard.charts.base import PICK, Chart
from moodwire.dashboard.downloads import csv_bytes
from moodwire.dashboard.i18n import language, name_of, t
from moodwire.dashboard.markup import chips, note, post_list, tag
from moodwire.dashboard.view import View
from moodwire.model.labels import LABELS
from moodwire.store.errors import StoreError
from moodwire.store.queries.posts import newest, sample, strongest
from moodwire.store.queries.reader import Reader
from moodwire.store.queries.selection import Selection
from moodwire.store.queries.tallies import tally

_POSTS_SHOWN = 25


class Opened(NamedTuple):
    """Sets of posts to read, by name. `label` is the one that the reader was looking at."""

    title: str
    sets: dict[str, Selection]
    label: str = ""
    filtered: bool = True


def heading(title: str, name: str, table: pd.DataFrame | None = None, caption: str = "") -> None:
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        st.html(tag("b", "", title) + (tag("div", "mw-quiet", caption) if caption else ""))
        if table is not None:
            st.download_button(
                "CSV",
                lambda: csv_bytes(table),
                f"{name}.csv",
                "text/csv",
                key=f"csv-{name}",
                on_click="ignore",
                type="tertiary",
                icon=":material/download:",
            )


def chart_panel(
    title: str,
    name: str,
    chart: Chart,
    caption: str = "",
    on_click: Callable[[Any], Opened] | None = None,
) -> None:
    # A new key forgets the last click, so that the same spot can be clicked again.
    key = f"plot-{name}-{st.session_state.get('openings', 0)}"
    ui = language.get()

    def clicked() -> None:
        language.set(ui)
        picked = st.session_state.get(key, {}).get("selection", {}).get(PICK)
        if picked and on_click:
            open_posts(on_click(*picked[0].values()))

    with st.container(border=True, key=f"chart-{name}", gap="xsmall", height="stretch"):
        heading(title, name, chart.table, caption)
        more: dict[str, Any] = {"on_select": clicked} if on_click else {}
        st.vega_lite_chart(chart.data, chart.spec, key=key, width="stretch", **more)


def period_opener(line: Timeline, measure: str = "") -> Callable[[float], Opened]:
    def opened(start: float) -> Opened:
        periods = line.volume()
        title = f"{name_of(line.step)} {periods.period[periods.start == start].iloc[0]}"
        return Opened(title, {"": line.period(int(start))}, measure if measure in LABELS else "")

    return opened


def open_posts(opened: Opened) -> None:
    st.session_state.opened = opened


def show_opened(view: View) -> None:
    """Shows a click's posts once. The page's next run closes them, so it holds still until then."""
    if opened := st.session_state.pop("opened", None):
        st.session_state.openings = st.session_state.get("openings", 0) + 1
        freshness.hold_still()
        dialog = st.dialog(t("The posts behind it"), width="medium", on_dismiss="rerun")
        dialog(_read)(view, opened, language.get())


def has_posts(count: int) -> bool:
    if not count:
        st.html(note(t("No scored posts match. Loosen the filters in the sidebar."), "warning"))
    return bool(count)


def _read(view: View, opened: Opened, ui: str) -> None:
    language.set(ui)  # A dialog reruns on its own, in a new thread.
    orders = {"random": t("Random"), "newest": t("Newest")}
    if opened.label:
        orders = {"strongest": t("Most {name}", name=name_of(opened.label).lower())} | orders
    with st.container(horizontal=True):
        side = next(iter(opened.sets))
        if len(opened.sets) > 1:
            side = _pick(t("Side"), {name: name for name in opened.sets})
        order = _pick(t("Order"), orders)
    reader, selection = Reader(view.store), opened.sets[side]
    try:
        selection = reader.kept(selection)
        count = tally(reader, selection).total("posts")
        if order == "strongest":
            posts = strongest(reader, selection, opened.label, _POSTS_SHOWN)
        elif order == "newest":
            posts = newest(reader, selection, _POSTS_SHOWN)
        else:
            posts = sample(reader, selection, 2 * _POSTS_SHOWN, count)[:_POSTS_SHOWN]
    except StoreError as error:
        st.html(note(str(error), "error"))
        return
    filters = view.filters if opened.filtered else ()
    st.html(chips([opened.title, t("{count} posts", count=f"{count:,}"), *filters]))
    st.html(post_list(posts, reader.extent(selection.dataset).zone))


def _pick(label: str, options: dict[str, str]) -> str:
    chosen = st.segmented_control(
        label,
        list(options),
        default=next(iter(options)),
        required=True,
        format_func=options.__getitem__,
        label_visibility="collapsed",
    )
    return str(chosen)
