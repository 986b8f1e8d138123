"""Texts alone, for scoring and training, which need no id or time."""

from collections.abc import Iterator
from itertools import chain, islice
from typing import Any, NamedTuple

from moodwire.store.writer import Reject
from moodwire.stream.errors import BadPostError, StreamError
from moodwire.stream.post import MAX_POST_BYTES, check_size, describe
from moodwire.stream.readers.aliases import OWN
from moodwire.stream.readers.content import Content
from moodwire.stream.readers.errors import NotPostsError
from moodwire.stream.readers.fields import Fields, Record
from moodwire.stream.readers.formats import plain_text
from moodwire.stream.readers.markup import text_of
from moodwire.stream.readers.options import ReadOptions
from moodwire.stream.readers.records import GIVE_UP_AFTER, Found, Records
from moodwire.stream.readers.sources import find_files, open_sources
from moodwire.stream.readers.values import identifier, lang_of


class Text(NamedTuple):
    id: str
    text: str
    lang: str = ""
    # Set for a record that could not be read, which keeps its place among the others.
    reject: Reject | None = None


def read_texts(path: str, options: ReadOptions) -> Iterator[Text]:
    """A post without an id gets its number in the input, from 1."""
    number = 0
    for records, found in _sources(path, options):
        bare = records.format is plain_text
        for entry in found:
            number += 1
            if isinstance(entry, Reject):
                yield Text(str(number), "", "", entry)
                continue
            line, record, fields = entry
            if fields.deleted and fields.deleted.get(record) is True:
                number -= 1
                continue
            post_id = ""
            try:
                post_id = identifier(fields.id.get(record)) if fields.id else ""
                text = _text(record, fields, bare)
                yield Text(
                    post_id or str(number), text, lang_of(record, fields) if fields.lang else ""
                )
            except BadPostError as error:
                yield Text(post_id or str(number), "", "", records.reject(line, error, record))


def read_rows(path: str, text_field: str | None = None) -> Iterator[dict[str, Any]]:
    """Plain records with keys in lower case, and the text, whatever its name, under `text`.

    A row without a text has an empty one. A line that cannot be read raises StreamError.
    """
    for records, found in _sources(path, ReadOptions(text_field=text_field)):
        for entry in found:
            if isinstance(entry, Reject):
                raise StreamError(f"{records.name}, {describe(entry)}; mend or remove that line")
            line, record, fields = entry
            try:
                text = text_of(fields.text.get(record), fields.platform) if fields.text else ""
            except BadPostError as error:
                raise StreamError(f"{records.name}, line {line}: {error}") from None
            yield {key.strip().lower(): value for key, value in record.items()} | {"text": text}


def _text(record: Record, fields: Fields, bare: bool) -> str:
    if not fields.text:
        raise BadPostError("no text")
    text = text_of(fields.text.get(record), OWN if bare else fields.platform)
    if len(text) > MAX_POST_BYTES // 4:
        check_size(text.encode())
    return text


def _sources(path: str, options: ReadOptions) -> Iterator[tuple[Records, Iterator[Found | Reject]]]:
    failure: StreamError | None = None
    used = False
    for file in find_files([path]):
        for source in open_sources(file):
            try:
                # In a folder or an archive, bare text is a README unless it is named .txt.
                plain = not source.found or source.suffix == ".txt"
                records = Records(Content(source, options, plain=plain))
                found = _checked(records)
            except NotPostsError as error:
                if not source.found:
                    raise
                failure = failure or error
                continue
            used = True
            yield records, found
    if failure and not used:
        raise failure


def _checked(records: Records) -> Iterator[Found | Reject]:
    """Reads up to the first record with a text, and fails if that is not near."""
    found = iter(records)
    taken: list[Found | Reject] = []
    for entry in islice(found, GIVE_UP_AFTER):
        taken.append(entry)
        if not isinstance(entry, Reject) and entry[2].text:
            return chain(taken, found)
    if names := [key for entry in taken if not isinstance(entry, Reject) for key in entry[2].keys]:
        raise records.no_text(list(dict.fromkeys(names)))
    if taken and isinstance(taken[0], Reject):
        raise StreamError(f"{records.name} has no usable row; {describe(taken[0])}")
    return found
