"""The Data page's form: files are shown as they will be read, and then replayed or scored."""

import re
from dataclasses import replace
from itertools import islice
from typing import Any

import streamlit as st

from moodwire.dashboard import sidebar
from moodwire.dashboard.i18n import language, t, translated
from moodwire.dashboard.markup import note, table, tag
from moodwire.dashboard.uploads import Upload, UploadedFiles, scored_csv, uploads_into
from moodwire.store import Store
from moodwire.store.errors import StoreError
from moodwire.stream.errors import StreamError
from moodwire.stream.post import MAX_DATASET_NAME
from moodwire.stream.readers import ReadOptions, read_texts
from moodwire.stream.readers.columns import ColumnsError
from moodwire.stream.readers.dump import Preview, local_time, preview
from moodwire.stream.readers.spellings import ORDERS

_FILES_SHOWN, _TEXTS_SHOWN, _CHARACTERS_SHOWN = 5, 5, 300
_ENCODINGS = ("utf-8", "gb18030", "big5", "cp1252", "utf-16")
_FAILURES = (OSError, StoreError, StreamError)


def upload_form(store: Store) -> None:
    """Draws the uploads that are under way or have ended, and the form for the next."""
    state = st.session_state
    uploader, outcomes = f"upload-files-{state.get('uploads_started', 0)}", st.container()
    chosen = st.file_uploader(
        t("Files"), accept_multiple_files=True, key=uploader, label_visibility="collapsed"
    )
    files = _copies(chosen)
    with outcomes:
        for upload in uploads_into(store):
            if upload.running:
                _progress(upload, language.get())
            elif not files:  # It is not about the files that are chosen now.
                _outcome(upload)
    dataset = st.text_input(t("Dataset name"), max_chars=MAX_DATASET_NAME, key="upload-dataset")
    if not files:
        return
    try:
        # The settings are drawn below, but the choices in them follow from the preview.
        settings: dict[str, Any] = {name: state.get(_key(name)) for name in _settings()}
        options = ReadOptions(**settings)
        previews = _previews(files, options)
    except _FAILURES as error:
        options, previews = ReadOptions(), [Preview("", StreamError(str(error)))]
    _draw_settings(previews)
    for seen in previews:
        _draw_preview(seen)
    failures = [seen.failure for seen in previews if seen.failure and not seen.posts]
    timeless = failures and all(_lacks_time(failure) for failure in failures)
    if timeless:
        _draw_texts(files, options)
    with st.container(horizontal=True):
        usable = dataset.strip() and not failures
        starting = st.button(t("Replay"), type="primary", disabled=not usable)
        st.download_button(
            t("Score and download"),
            lambda: scored_csv(files.inputs(), options),
            f"{files.names[0].partition('.')[0]}-scored.csv",
            "text/csv",
            on_click="ignore",
            disabled=bool(failures) and not timeless,
            help=t("The file's own rows, with their scores. Nothing is stored."),
        )
    if starting:
        try:
            Upload(store, files, replace(options, dataset=dataset.strip()))
        except _FAILURES as error:
            st.html(note(_without_options(str(error)), "error"))
        else:
            state.uploads_started = state.get("uploads_started", 0) + 1
            st.rerun()


def reject_reason(reason: str, detail: str) -> str:
    """Why a record was rejected, in the page's language."""
    return ": ".join(map(translated, filter(None, (reason, detail))))


def _settings() -> dict[str, str]:
    """The label for each option of `replay` that the form has."""
    return {
        "text_field": t("Text column"),
        "time_field": t("Time column"),
        "author_field": t("Author column"),
        "id_field": t("Id column"),
        "time_format": t("Date order"),
        "crawl_time": t("Crawl time"),
        "timezone": t("Time zone"),
        "encoding": t("Encoding"),
    }


def _key(setting: str) -> str:
    """Other files start with fresh settings."""
    return f"upload-{setting}-{hash(st.session_state.upload_ids)}"


def _copies(chosen: list[Any]) -> UploadedFiles | None:
    state, ids = st.session_state, tuple(file.file_id for file in chosen)
    if ids != state.get("upload_ids"):
        contents = ((file.name, file.getvalue()) for file in chosen)
        state.upload_ids, state.upload_previews = ids, (None, [])
        state.upload_copies = UploadedFiles(contents) if chosen else None
        # A name that the user typed stays.
        if chosen and state.get("upload-dataset", "") in ("", state.get("upload_suggestion")):
            suggestion = chosen[0].name.partition(".")[0][:MAX_DATASET_NAME]
            state["upload-dataset"] = state.upload_suggestion = suggestion
    copies: UploadedFiles | None = state.upload_copies
    return copies


def _previews(files: UploadedFiles, options: ReadOptions) -> list[Preview]:
    if st.session_state.upload_previews[0] != options:
        every = list(preview(files.inputs(), options))
        shown = [seen for n, seen in enumerate(every) if n < _FILES_SHOWN or not seen.posts]
        st.session_state.upload_previews = options, shown
    return list(st.session_state.upload_previews[1])


def _draw_settings(previews: list[Preview]) -> None:
    labels, state = _settings(), st.session_state
    # A wrong setting hides the columns, and it could not then be put right.
    paths = state.setdefault(_key("paths"), {})
    paths |= dict.fromkeys(path for seen in previews for path in seen.paths)
    used = next((seen.used for seen in previews if seen.used), {})
    orders = {"dmy": t("Day first"), "mdy": t("Month first"), "ymd": t("Year first")}
    patterns = {ORDERS[order]: label for order, label in orders.items()}

    def choose(setting: str, choices: dict[str, str], automatic: str = "") -> None:
        st.selectbox(
            labels[setting],
            list(choices),
            index=None,
            format_func=choices.__getitem__,
            key=_key(setting),
            placeholder=automatic or t("Automatic"),
            width=220,
        )

    with st.container(horizontal=True):
        for part in ("text", "time", "author", "id"):
            lacking = {"": t("None")} if part in ("author", "id") else {}
            found = used.get(part, t("None") if used else "")
            choose(f"{part}_field", {path: path for path in paths} | lacking, found)
        choose("time_format", patterns)
        hint = t("When the file was made, for times such as 5分钟前.")
        st.text_input(
            labels["crawl_time"],
            key=_key("crawl_time"),
            placeholder="2020-01-20 18:30",
            help=hint,
            width=220,
        )
        hint = t("Such as Asia/Shanghai. For times that have no zone, and a new dataset's days.")
        st.text_input(
            labels["timezone"],
            key=_key("timezone"),
            placeholder=t("Automatic"),
            help=hint,
            width=220,
        )
        choose("encoding", {name: name for name in _ENCODINGS}, previews[0].encoding)


def _draw_preview(seen: Preview) -> None:
    if seen.failure:
        kind = "warning" if seen.posts or _lacks_time(seen.failure) else "error"
        st.html(note(_without_options(str(seen.failure)), kind))
    if seen.posts:
        rows = [(local_time(p), p.author, p.id, p.text[:_CHARACTERS_SHOWN]) for p in seen.posts]
        st.html(tag("b", "", t("The first posts of {file}, as they will be read", file=seen.name)))
        st.html(table([t("Time"), t("Author"), t("Id"), t("Text")], rows, "mw-wrap"))
    for reject in seen.rejects:
        reason = _without_options(reject_reason(reject.reason, reject.detail))
        rejected = t("Line {line} will be rejected: {reason}", line=reject.line, reason=reason)
        st.html(note(rejected, "warning"))
    # The settings show the columns.
    for remark in replace(seen.remarks, columns={}).lines():
        st.html(note(_without_options(remark)))


def _draw_texts(files: UploadedFiles, options: ReadOptions) -> None:
    st.html(note(t("Posts without a time cannot be stored, but they can be scored.")))
    for first in islice(read_texts(files.inputs()[0], options), 1):
        texts = first["text"][:_TEXTS_SHOWN].to_pylist()
        st.html(table([t("Text")], [(text[:_CHARACTERS_SHOWN],) for text in texts], "mw-wrap"))


def _lacks_time(failure: StreamError) -> bool:
    return isinstance(failure, ColumnsError) and failure.part == "time" and not failure.unclear


def _without_options(message: str) -> str:
    """A reader's message, with the form's settings in place of the command's options."""
    message = re.sub(r", or use `moodwire score`.*", "", message)
    message = "\n".join(map(translated, message.splitlines()))
    message = re.sub(r"--time-format '%(\w)/%(\w)/%(\w)'", r"--time-format \1/\2/\3", message)
    for setting, label in _settings().items():
        message = message.replace(f"--{setting.replace('_', '-')}", f"“{label}”")
    return message


@st.fragment(run_every=1)
def _progress(upload: Upload, ui: str) -> None:
    language.set(ui)  # A fragment reruns on its own, in a new thread.
    if not upload.running:
        st.rerun()
    stored = t("Replaying: {posts} posts stored so far.", posts=f"{upload.summary.posts:,}")
    st.html(_title(upload))
    st.progress(upload.progress, stored)
    if upload.summary.posts:
        _watch_button(upload)


def _outcome(upload: Upload) -> None:
    summary = upload.summary
    posts, rejected = summary.posts, summary.rejected.total()
    counts = {"new": summary.new, "old": summary.already_there, "gone": summary.removed_earlier}
    text = t(
        "New: {new}. Already there: {old}. Removed earlier: {gone}. Rejected: {rejected}.",
        **{name: f"{count:,}" for name, count in (counts | {"rejected": rejected}).items()},
    )
    st.html(_title(upload))
    if upload.failure:
        failure = t("Not all of it was stored: {reason}", reason=_without_options(upload.failure))
        st.html(note(failure, "error"))
    st.html(note(text, "warning" if upload.failure or rejected or not posts else "good"))
    for remark in upload.remarks:
        st.html(note(_without_options(remark)))
    with st.container(horizontal=True):
        if posts:
            _watch_button(upload)
        st.button(t("Dismiss"), key=f"dismiss-{id(upload)}", on_click=upload.dismiss)


def _title(upload: Upload) -> str:
    return tag("div", "mw-text", tag("b", "", ", ".join(upload.names), " → ", upload.dataset))


def _watch_button(upload: Upload) -> None:
    if st.button(t("Watch it on the Live page"), key=f"watch-{id(upload)}"):
        sidebar.open_dataset(upload.dataset)
        st.session_state.go_to = "live"
        st.rerun()
