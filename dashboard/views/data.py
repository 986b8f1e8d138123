"""Bring a dump in, and see what the store and the models hold."""

import re

import pandas as pd
import streamlit as st

from moodwire.dashboard import sidebar
from moodwire.dashboard.i18n import language, name_of, t
from moodwire.dashboard.markup import note, table
from moodwire.dashboard.panels import heading
from moodwire.dashboard.uploads import Upload
from moodwire.dashboard.view import Page, View
from moodwire.model.files import CARD, find_models
from moodwire.store.datasets import dataset_zone
from moodwire.store.errors import StoreError
from moodwire.store.queries.reader import dataset_names
from moodwire.store.queries.rejects import REJECT_COLUMNS, latest_rejects, reject_counts
from moodwire.stream.errors import StreamError
from moodwire.stream.post import MAX_DATASET_NAME

_REJECTS_SHOWN = 10
_REJECTS_IN_CSV = 1000


def show(view: View) -> None:
    with st.container(border=True, key="upload"):
        _upload(view)
    if names := sorted(dataset_names(view.store)):
        with st.container(border=True, key="datasets"):
            heading(t("Datasets"), "datasets")
            extents = {name: view.reader.extent(name) for name in names}
            rows = [
                (name, f"{extent.posts:,}", f"{days[0].day} – {days[-1].day}", extent.zone_name)
                for name, extent in extents.items()
                if (days := extent.days)
            ]
            st.html(table([t("Dataset"), t("Posts"), t("Dates"), t("Time zone")], rows, "mw-wrap"))
    with st.container(border=True, key="rejects"):
        _rejects(view)
    with st.container(border=True, key="models"):
        heading(t("The shipped models, and their measured accuracy"), "models")
        models = find_models(None)
        for tab, model in zip(st.tabs(list(map(name_of, models))), models.values(), strict=True):
            if (model.folder / CARD).exists():
                # Three levels down, so that the card's headings sit under the page's.
                card = (model.folder / CARD).read_text("utf-8")
                tab.markdown(re.sub("(?m)^#", "####", card))
            else:
                tab.html(note(t("{name} has no card.", name=model.name), "warning"))


def _upload(view: View) -> None:
    caption = t("Any file that moodwire replay reads. A post that is already stored counts once.")
    heading(t("Upload a dump"), "upload", caption=caption)
    upload: Upload | None = st.session_state.get("upload_job")
    if upload and upload.running:
        _watch(upload, language.get())
        return
    if upload:
        _outcome(upload)
    files = st.file_uploader(t("Files"), accept_multiple_files=True, label_visibility="collapsed")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        suggested = files[0].name.partition(".")[0] if files else ""
        dataset = st.text_input(t("Dataset name"), suggested, MAX_DATASET_NAME).strip()
        fixed = dataset_zone(view.store, dataset)
        zone = st.text_input(
            t("Time zone"),
            fixed or "",
            placeholder=t("From the file, else UTC"),
            help=t(
                "Such as Asia/Shanghai. It decides where days end, and is fixed at the first write."
            ),
            disabled=bool(fixed),
        ).strip()
        starting = st.button(t("Replay"), type="primary", disabled=not (files and dataset))
    if starting:
        contents = [(file.name, file.getvalue()) for file in files]
        # A dataset's zone says where its days end, not how this file writes its times.
        chosen = "" if fixed else zone
        try:
            st.session_state.upload_job = Upload(view.store, contents, dataset, chosen)
        except (OSError, StoreError, StreamError) as error:
            st.html(note(str(error), "error"))
        else:
            st.rerun()


@st.fragment(run_every=1)
def _watch(upload: Upload, ui: str) -> None:
    language.set(ui)  # A fragment reruns on its own, in a new thread.
    if not upload.running:
        st.rerun()
    stored = t("Replaying: {posts} posts stored so far.", posts=f"{upload.summary.posts:,}")
    st.progress(upload.progress, stored)
    if upload.summary.posts:
        _watch_button(upload)


def _outcome(upload: Upload) -> None:
    posts, rejected = upload.summary.posts, upload.summary.rejected.total()
    text = t(
        "Read {posts} posts; rejected {rejected}.", posts=f"{posts:,}", rejected=f"{rejected:,}"
    )
    kind = "error" if upload.failure or not posts else "warning" if rejected else "good"
    st.html(note(f"{upload.failure} {text}".strip(), kind))
    for remark in upload.remarks:
        st.html(note(remark))
    if posts:
        _watch_button(upload)


def _watch_button(upload: Upload) -> None:
    if st.button(t("Watch it on the Live page")):
        sidebar.open_dataset(upload.dataset)
        st.session_state.go_to = "live"
        st.rerun()


def _rejects(view: View) -> None:
    counts, latest = reject_counts(view.store), latest_rejects(view.store, _REJECTS_IN_CSV)
    if not counts:
        heading(t("Rejected records"), "rejects", caption=t("None"))
        return
    heading(t("Rejected records"), "rejects", pd.DataFrame(latest, columns=REJECT_COLUMNS))
    st.html(table([t("Dataset"), t("Reason"), t("Records")], counts, "mw-wrap"))
    rows = [
        (f"{source}:{line}", f"{reason}: {detail}" if detail else reason, content[:200])
        for _, source, line, reason, detail, content in latest[:_REJECTS_SHOWN]
    ]
    st.html(table([t("Latest"), t("Reason"), t("Content")], rows, "mw-wrap"))


PAGE = Page("data", lambda: t("Data"), "database", show, needs_posts=False)
