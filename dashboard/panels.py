"""Pieces that several pages use: a heading with its download, and a chart under one."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeVar

import pandas as pd
import streamlit as st

from moodwire.dashboard import drilldown
from moodwire.dashboard.charts.base import PICK, Chart
from moodwire.dashboard.downloads import csv_bytes
from moodwire.dashboard.i18n import language, t
from moodwire.dashboard.markup import note, tag

Item = TypeVar("Item")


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
    on_click: Callable[[Any], drilldown.Opened] | None = None,
) -> None:
    # A new key forgets the last click, so that the same spot can be clicked again.
    key = f"plot-{name}-{st.session_state.get('openings', 0)}"
    ui = language.get()

    def clicked() -> None:
        language.set(ui)
        picked = st.session_state.get(key, {}).get("selection", {}).get(PICK)
        if picked and on_click:
            drilldown.open_posts(on_click(*picked[0].values()))

    with st.container(border=True, key=f"chart-{name}", gap="xsmall", height="stretch"):
        heading(title, name, chart.table, caption)
        more: dict[str, Any] = {"on_select": clicked} if on_click else {}
        st.vega_lite_chart(chart.data, chart.spec, key=key, width="stretch", **more)


def one_page(items: Sequence[Item], size: int, source: Hashable) -> Sequence[Item]:
    """The reader stays on their page as the items grow, until `source` changes."""
    pages = -(-len(items) // size)
    page = st.pagination(pages, key=f"page-{hash(source)}") if pages > 1 else 1
    return items[(page - 1) * size : page * size]


def has_posts(count: int) -> bool:
    if not count:
        st.html(note(t("No scored posts match. Loosen the filters in the sidebar."), "warning"))
    return bool(count)
