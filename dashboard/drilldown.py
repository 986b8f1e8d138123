"""The posts behind a click, in a dialog."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import streamlit as st

from moodwire.analysis.timeline import Timeline
from moodwire.dashboard import freshness
from moodwire.dashboard.i18n import language, name_of, t
from moodwire.dashboard.markup import chips, note, post_list
from moodwire.dashboard.progress import progress_bar
from moodwire.dashboard.view import View
from moodwire.model.labels import LABELS
from moodwire.store.errors import StoreError
from moodwire.store.queries import posts
from moodwire.store.queries.posts import StoredPost
from moodwire.store.queries.reader import Reader
from moodwire.store.queries.selection import Selection

_POSTS_SHOWN = 25


class Counted(NamedTuple):
    """The very posts behind a figure that was counted in a sample, in random order."""

    posts: list[StoredPost]
    dataset: str
    sample_size: int


class Opened(NamedTuple):
    """Sets of posts to read, by name. `label` is the one that the reader was looking at."""

    title: str
    sets: Mapping[str, Selection | Counted]
    label: str = ""
    filtered: bool = True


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
    reader, chosen = Reader(view.store, progress_bar(st.empty)), opened.sets[side]
    try:
        zone = reader.extent(chosen.dataset).zone
        if isinstance(chosen, Counted):
            size, shown = _from_sample(chosen, order, opened.label)
        else:
            size, shown = _from_store(reader, reader.kept(chosen), order, opened.label)
    except StoreError as error:
        st.html(note(str(error), "error"))
        return
    st.html(chips([opened.title, size, *(view.filters if opened.filtered else ())]))
    st.html(post_list(shown[:_POSTS_SHOWN], zone))


def _from_sample(counted: Counted, order: str, label: str) -> tuple[str, list[StoredPost]]:
    ranks: dict[str, Callable[[StoredPost], float]] = {
        "strongest": lambda post: -post.probability(label),
        "newest": lambda post: -post.written,
        "random": lambda post: 0,
    }
    size = t(
        "{count} of the {read} posts read",
        count=f"{len(counted.posts):,}",
        read=f"{counted.sample_size:,}",
    )
    return size, sorted(counted.posts, key=ranks[order])


def _from_store(
    reader: Reader, selection: Selection, order: str, label: str
) -> tuple[str, list[StoredPost]]:
    count = posts.count(reader, selection)
    if order == "strongest":
        shown = posts.strongest(reader, selection, label, _POSTS_SHOWN)
    elif order == "newest":
        shown = posts.newest_found(reader, selection, _POSTS_SHOWN)
    else:
        shown = posts.sample(reader, selection, 2 * _POSTS_SHOWN, count)
    return t("{count} posts", count=f"{count:,}"), shown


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
