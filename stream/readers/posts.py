"""A reader's chunks as batches of posts."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from cachetools import LRUCache

from moodwire.store.batch import POST_SCHEMA, Batch, Reject, post_table, with_columns
from moodwire.store.identity import hashes, opening, repeat_of
from moodwire.stream import wire
from moodwire.stream.errors import BadPostError, StreamError
from moodwire.stream.post import MAX_DATASET_NAME, MAX_POST_BYTES, check_size, describe
from moodwire.stream.readers import cleaning, names
from moodwire.stream.readers.columns import Columns
from moodwire.stream.readers.reader import Reader
from moodwire.stream.readers.rows import TURN_BITS, Chunk, Record, Rows, mended, where
from moodwire.stream.readers.spellings import Speller
from moodwire.stream.readers.times import times_of

_SHOWN, _REMEMBERED = 5, 100_000
_NO_POSTS = POST_SCHEMA.empty_table()
# Excel takes a post that begins with -, + or = for a formula, and saves its error instead.
_NO_TEXT = pa.array([None, "", "#NAME?"])
_LONG_NAME = BadPostError("dataset name too long", f"the limit is {MAX_DATASET_NAME} characters")
# Missing, or rounded as 4.46E+15.
_NO_ID = r"^(?:\d[.,]?\d*[eE]\+\d+)?$"
# A row number, or a number whose end Excel or JavaScript may have cut.
_WEAK_ID = r"^(?:\d{1,9}|\d{15}0|\d{15,}00|\d{1,6}0{6,})$"


@dataclass
class Remarks:
    """What the counts of a replay do not tell."""

    # The first file in which each choice of columns was made.
    columns: dict[str, str] = field(default_factory=dict)
    # Sentences on where times without a zone were taken to be, and on columns that were not used.
    assumed: set[str] = field(default_factory=set)
    # Posts that were kept though some of their characters are lost.
    damaged: int = 0
    # Why each file in a folder or an archive that holds no posts was passed over.
    skipped: list[str] = field(default_factory=list)

    def lines(self) -> Iterator[str]:
        yield from (f"Columns of {name}: {used}." for used, name in list(self.columns.items()))
        yield from sorted(self.assumed)
        if self.damaged:
            yield f"Posts with unreadable characters, kept as \ufffd: {self.damaged:,}."
        yield from (f"Skipped: {reason}" for reason in self.skipped[:_SHOWN])
        if len(self.skipped) > _SHOWN:
            yield f"Skipped {len(self.skipped) - _SHOWN:,} more files without posts."


class PostReader:
    """Iterating gives batches, and raises StreamError at the end if every record was rejected."""

    def __init__(self, reader: Reader, remarks: Remarks) -> None:
        self.reader, self._remarks = reader, remarks
        self._chunk, self._repeats = Chunk(), _Repeats()
        pattern = reader.options.time_format
        self._speller = Speller(reader.name, pattern, lambda: reader.all_times(self._chunk))

    def __iter__(self) -> Iterator[Batch]:
        rejects: list[Reject] | None = []
        for batch in map(self.batch, self.reader):
            yield batch
            usable = rejects is None or len(batch) > len(batch.rejects)
            rejects = None if usable else rejects or list(batch.rejects)
        if rejects:
            reasons = Counter(reject.reason for reject in rejects)
            commonest = max(rejects, key=lambda reject: reasons[reject.reason])
            raise StreamError(f"{self.reader.name} has no usable row; {describe(commonest)}")

    def batch(self, chunk: Chunk) -> Batch:
        """The posts of the file's next chunk."""
        self._chunk, posts = chunk, _NO_POSTS
        groups = sorted(chunk.groups, key=len, reverse=True)
        if tables := [self._posts(rows, c) for rows in groups if (c := self.reader.columns(rows))]:
            posts = pa.concat_tables(tables).sort_by("place") if len(tables) > 1 else tables[0]
            posts = self._repeats.told_apart(posts).select(POST_SCHEMA.names)
        deletions = [each._replace(source=self.reader.name) for each in chunk.deletions]
        return Batch(posts, deletions, self.reader.rejects(chunk))

    def _posts(self, rows: Rows, columns: Columns) -> pa.Table:
        options, is_own = self.reader.options, columns.platform == names.OWN
        parts = ["text", *["title"] * ("title" in columns.used), "time", "id", "author"]
        used = "; ".join(f"{part} {columns.used.get(part, 'none')}" for part in parts)
        self._remarks.columns.setdefault(used, self.reader.name)
        datasets = rows.named("" if options.dataset else "dataset")
        rows.refuse(pc.greater(pc.utf8_length(datasets), MAX_DATASET_NAME), _LONG_NAME)
        texts = cleaning.texts_of(rows, columns)
        lacking = texts.is_null() if is_own else pc.is_in(texts, _NO_TEXT)
        rows.refuse(lacking, BadPostError("no text"))
        texts = texts.fill_null("")
        texts = texts if is_own else mended(texts, "\ufffd", self._damaged, rows.faults)
        ids = cleaning.identifiers_of(rows, columns.id)
        dating_ids = cleaning.identifiers_of(rows, columns.thread) if columns.thread else ids
        times, assumed = times_of(rows, columns, dating_ids, self._speller, options)
        self._remarks.assumed.update(assumed, columns.doubts)
        posts = post_table(
            id=ids,
            text=texts,
            **times,
            author=cleaning.identifiers_of(rows, columns.author),
            declared_lang=cleaning.languages_of(rows, columns),
            dataset=options.dataset or datasets,
            is_repost=cleaning.reposts_of(rows, columns, texts),
            meta=cleaning.meta_of(rows, columns, options),
            source=self.reader.name,
            line=rows.places >> TURN_BITS,
        )
        # JSON may spend six bytes on a character.
        sizes = sum(np.array(pc.binary_length(posts[n])) for n in ("text", "id", "author", "meta"))
        for index in set(where(sizes > MAX_POST_BYTES // 8)) - rows.faults.keys():
            try:
                check_size(wire.encode_posts(posts.slice(index, 1))[0].as_py().encode())
            except BadPostError as error:
                rows.faults[index] = error
        posts = posts.append_column("place", [rows.places])
        posts = posts.append_column("is_own", pa.repeat(is_own, len(rows)))
        return posts.filter(~rows.failed) if rows.faults else posts

    def _damaged(self, text: str) -> str:
        if 3 * text.count("\ufffd") > len(text):
            encoding = getattr(self.reader.content, "encoding", None) or "utf-8"
            raise BadPostError("unreadable text", f"it is not {encoding}; try --encoding")
        self._remarks.damaged += 1
        return text


class _Repeats:
    """Keeps apart posts of one file that the store would take for the same, by numbering them.

    With no id or author, ten rows of "转发微博" in one minute are ten people's posts. Under a
    thread's id, a post with another time or author may be another post.
    """

    def __init__(self) -> None:
        self._earlier: list[pa.Table] = []
        self._counts: LRUCache[int, int] = LRUCache(_REMEMBERED)

    def told_apart(self, posts: pa.Table) -> pa.Table:
        ids, times = posts["id"].combine_chunks(), posts["created_at"].cast(pa.int64())
        has_none, keys = np.array(pc.match_substring_regex(ids, _NO_ID)), hashes(ids)
        if (anonymous := has_none & np.array(pc.equal(posts["author"], ""))).any():
            keys = np.where(anonymous, hashes(times.cast(pa.string()), posts["text"]), keys)
        starts = pc.binary_slice(posts["text"].cast(pa.binary()), 0, 200)
        here = pa.table({"key": keys, "at": times, "author": posts["author"], "start": starts})
        known = self._remember(here)
        every, places = known["key"].to_numpy(), np.arange(len(known) - len(here), len(known))
        matches = np.flatnonzero(pc.is_in(known["key"], pa.array(keys)))
        firsts = matches[pc.index_in(keys, pa.array(every[matches]))]
        # The store tells apart posts under a weak id by itself. Only a run under one is marked.
        if (weak := (firsts < places) & np.array(pc.match_substring_regex(ids, _WEAK_ID))).any():
            runs = np.flatnonzero(np.append(True, every[1:] != every[:-1]))
            firsts[weak] = runs[np.searchsorted(runs, places[weak], "right") - 1]
        again = (firsts < places) & (anonymous | ~(has_none | np.array(posts["is_own"])))
        if not again.any():
            return posts
        later, earlier = (known.take(at[again]) for at in (places, firsts))
        same = [np.array(pc.equal(later[part], earlier[part])) for part in ("at", "author")]
        doubtful = anonymous[again] | ~(same[0] & same[1])
        again[again.copy()] = doubtful
        pairs = (table.filter(doubtful).to_pylist() for table in (later, earlier))
        marked = map(self._numbered, ids.filter(again).to_pylist(), anonymous[again], *pairs)
        return with_columns(posts, id=pc.replace_with_mask(ids, again, pa.array(marked, "string")))

    def _remember(self, posts: pa.Table) -> pa.Table:
        """Gives the latest posts, which end with these."""
        while sum(map(len, self._earlier[1:])) > _REMEMBERED:
            del self._earlier[0]
        # A slow pipe sends a row at a time, and those are joined up.
        small = [self._earlier.pop()] if self._earlier and len(self._earlier[-1]) < 1000 else []
        self._earlier.append(pa.concat_tables([*small, posts]).combine_chunks())
        return pa.concat_tables(self._earlier)

    def _numbered(self, post_id: str, is_anonymous: bool, post: Record, first: Record) -> str:
        if is_anonymous:
            self._counts[post["key"]] = count = self._counts.get(post["key"], 1) + 1
            return repeat_of(post_id, count)
        return repeat_of(post_id, 2) if _differ(post, first) else post_id


def _differ(post: Record, first: Record) -> bool:
    same_time, same_author = (post[part] == first[part] for part in ("at", "author"))
    if not (same_time or same_author):
        return True
    a, b = (opening(each["start"].decode(errors="ignore")) for each in (post, first))
    # An author may have changed their name, but many write the same few words at once.
    return not ((a.startswith(b) or b.startswith(a)) and (same_author or min(len(a), len(b)) >= 20))
