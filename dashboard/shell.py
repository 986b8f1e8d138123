"""What surrounds every page: navigation, filters, the heading and errors."""

from pathlib import Path

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from moodwire.dashboard import address, drilldown, freshness, sidebar
from moodwire.dashboard.findings import dataset_notes
from moodwire.dashboard.i18n import LANGUAGES, language, name_of, t
from moodwire.dashboard.markup import STYLE, chips, note, tag
from moodwire.dashboard.progress import progress_bar
from moodwire.dashboard.view import Page, View
from moodwire.dashboard.views import PAGES
from moodwire.model.errors import ModelError
from moodwire.store import Store
from moodwire.store.errors import StoreError
from moodwire.store.queries.reader import Reader, dataset_names
from moodwire.store.queries.selection import Selection
from moodwire.store.queries.tallies import DEFAULT_METHOD
from moodwire.stream.errors import StreamError

_ICON = str(Path(__file__).with_name("icon.svg"))


def run(store: Store) -> None:
    st.set_page_config("Moodwire", _ICON, "wide")
    st.logo(_ICON)
    st.html(f"<style>{STYLE}</style>")
    filters_place = st.sidebar.container(gap="small")
    with st.sidebar:
        language.set("en")
        browser = "zh" if (st.context.locale or "").startswith("zh") else "en"
        ui = address.segments("Language", "ui", LANGUAGES, browser, label_visibility="collapsed")
    language.set(ui)
    links = {
        page.path: st.Page(
            lambda: None,
            title=page.title(),
            icon=f":material/{page.icon}:",
            url_path=page.path,
            default=page is PAGES[0],
        )
        for page in PAGES
    }
    chosen = st.navigation(list(links.values()), position="top")
    if path := st.session_state.pop("go_to", None):
        st.switch_page(links[path])
    show(store, next(page for page in PAGES if links[page.path] is chosen), filters_place)


def show(store: Store, page: Page, filters_place: DeltaGenerator) -> None:
    freshness.begin_run()
    title_place, status_place = st.columns([5, 2], vertical_alignment="center")
    # At the foot of the window, the bar shows however far the page is scrolled.
    reader = Reader(store, progress_bar(lambda: st.bottom.empty()))
    try:
        if datasets := dataset_names(store):
            with filters_place:
                view = sidebar.filters(reader, datasets)
            address.publish()
            title_place.html(_heading(page, view))
            with status_place:
                freshness.status(
                    store, view.selection.dataset, view.extent, page.follows, language.get()
                )
            if notices := dataset_notes(view):
                st.html(notices)
            page.show(view)
            drilldown.show_opened(view)
        else:
            title_place.html(tag("div", "mw-head", tag("h1", "", page.title())))
            freshness.wait_for_posts(store)
            if page.needs_posts:
                _first_steps(store)
            else:
                page.show(View(reader, Selection(""), DEFAULT_METHOD))
    except (ModelError, StoreError, StreamError) as error:
        st.html(note(str(error), "error"))
    address.publish()
    freshness.end_run()


def _heading(page: Page, view: View) -> str:
    days = view.reader.days(view.selection)
    scope = [view.selection.dataset, f"{days[0].day} – {days[-1].day}" if days else ""]
    scope += [view.extent.zone_name, name_of(view.method) if view.method != DEFAULT_METHOD else ""]
    about = tag("span", "mw-quiet", " · ".join(filter(None, scope)))
    return tag(
        "div", "mw-head", tag("h1", "", page.title()), about, tag("span", "", chips(view.filters))
    )


def _first_steps(store: Store) -> None:
    st.html(
        note(t("No posts yet in {store}. They show here as soon as they arrive.", store=store.name))
    )
    st.write(t("Upload a dump on the **Data** page, or run one of these with the same store:"))
    st.code(
        "moodwire replay posts.csv --dataset mine\nmoodwire listen bluesky\nmoodwire demo", "bash"
    )
