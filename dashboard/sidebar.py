"""The filters that every page shares."""

from dataclasses import replace
from typing import cast, get_args

import streamlit as st

from moodwire.analysis.comparison import split_at
from moodwire.dashboard import address
from moodwire.dashboard.i18n import name_of, names_of, t
from moodwire.dashboard.markup import note
from moodwire.dashboard.topics import edit_topics
from moodwire.dashboard.view import View
from moodwire.model.labels import LANGUAGES
from moodwire.store.queries import notes
from moodwire.store.queries.meta import meta_values
from moodwire.store.queries.reader import Reader
from moodwire.store.queries.selection import Selection
from moodwire.store.queries.tallies import DEFAULT_METHOD, Method

# These mean nothing in another dataset.
_OF_ONE_DATASET = ("dates", "author", "meta", "panel", "a", "b", "field", "value_a", "value_b")


def filters(reader: Reader, datasets: list[str]) -> View:
    dataset = _dataset(datasets)
    days = reader.extent(dataset).days
    bounds = days[0].day, days[-1].day
    topics = notes.topics(reader.store)
    topic = address.select(t("Topic"), "topic", {"": t("All posts")} | {n: n for n in topics})
    edit_topics(reader.store, topics, topic)
    first, last = address.span(t("Dates"), "dates", bounds)
    lang = address.select(t("Language of posts"), "lang", {"": t("All")} | names_of(LANGUAGES))
    with st.expander(t("Author and meta")):
        author = address.text(t("Author"), "author")
        meta = _meta(reader, dataset)
    with st.expander(t("Guard against bias"), expanded=True):
        guards = {
            name: address.switch(name_of(name), name)
            for name in ("no_copies", "no_headlines", "once_a_day")
        }
        panel = address.day(t("Only authors seen before and from"), "panel", bounds)
    method = address.select(
        t("Shares by"),
        "method",
        names_of(get_args(Method)),
        DEFAULT_METHOD,
        help=t("Counting each post's likeliest label shrinks rare emotions."),
    )
    selection = Selection(
        dataset,
        first,
        last,
        lang=lang,
        topics=(topics[topic],) if topic else (),
        author=author,
        meta=(meta,) if meta else (),
        no_copies=guards["no_copies"],
        no_headlines=guards["no_headlines"],
        once_a_day=guards["once_a_day"],
    )
    selection = reader.up_to_today(selection)
    if panel:
        selection = replace(selection, authors_in=split_at(selection, panel))
    words = [
        topic,
        lang and name_of(lang),
        author and f"{t('Author')}: {author}",
        "=".join(meta or ()),
        *(name_of(name) for name, on in guards.items() if on),
        f"{t('Only authors seen before and from')} {panel}" if panel else "",
    ]
    return View(reader, selection, cast(Method, method), tuple(filter(None, words)))


def open_dataset(name: str) -> None:
    address.assign(dataset=name, **dict.fromkeys(_OF_ONE_DATASET, ""))


def _dataset(names: list[str]) -> str:
    before = address.values().get("dataset")
    if before and before not in names:
        st.html(note(t("There is no dataset {name} here.", name=before), "warning"))
    chosen = address.select(
        t("Dataset"), "dataset", {name: name for name in sorted(names)}, names[0]
    )
    if before and chosen != before:
        open_dataset(chosen)
    # Always in the address: the default changes as other datasets are written.
    address.values()["dataset"] = chosen
    return chosen


def _meta(reader: Reader, dataset: str) -> tuple[str, str] | None:
    known = [f"{n}={v}" for n, values in meta_values(reader, dataset).items() for v in values]
    options = {"": t("All")} | {
        pair: pair for pair in (*known, address.values().get("meta")) if pair
    }
    pair = address.select(
        "meta", "meta", options, accept_new_options=True, help=t("Choose one, or type name=value.")
    )
    name, _, value = pair.partition("=")
    return (name, value) if pair else None
