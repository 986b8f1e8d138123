"""All the files of one replay, and a look at them beforehand."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import chain
from typing import Any

import pyarrow as pa

from moodwire.store.batch import Batch, Post, Reject
from moodwire.store.zones import zone_named
from moodwire.stream.errors import StreamError
from moodwire.stream.post import describe
from moodwire.stream.readers.columns import Columns
from moodwire.stream.readers.files import InputFile, find_files
from moodwire.stream.readers.formats import parquet
from moodwire.stream.readers.options import ReadOptions
from moodwire.stream.readers.posts import PostReader, Remarks
from moodwire.stream.readers.reader import GIVE_UP_AFTER, Reader, open_readers
from moodwire.stream.readers.records import PostFinder

_POSTS_SHOWN, _REJECTS_SHOWN, _CHARACTERS_SHOWN = 5, 3, 200


class Dump:
    """Checks that every file is usable, so that a mistake shows before anything is stored.

    Iterating gives batches, and then raises StreamError if a file turned out to be damaged.
    """

    def __init__(self, paths: Sequence[str | InputFile], options: ReadOptions) -> None:
        self.remarks, self._options, self._files = Remarks(), options, find_files(paths)
        sizes = [file.size for file in self._files]
        # In bytes, unless there is a pipe.
        self.size = None if None in sizes else sum(filter(None, sizes))
        self._choices: dict[tuple[str, str], dict[str, Columns]] = {}
        self._failures: list[str] = []
        readers, checked = (self._readers(file, self.remarks) for file in self._files), Remarks()
        self._batches: list[Iterator[Batch]] = [chain.from_iterable(each) for each in readers]
        for number, file in enumerate(self._files):
            # A pipe cannot be read twice, and the first file need not be, unless it has members.
            if file.size is None or not number:
                taken = list(self._start(self._batches[number], GIVE_UP_AFTER))
                self._batches[number] = chain(taken, self._batches[number])
                is_checked = (file.path, file.name) in self._choices and taken and taken[-1].posts
                if file.size is None or is_checked:
                    continue
            for reader in self._readers(replace(file), checked):
                deque(self._start(reader), maxlen=0)
        if len(skipped := sorted({*checked.skipped, *self.remarks.skipped})) == len(self._choices):
            raise StreamError("\n".join(skipped[:5]) or _no_posts(self._files))
        if lacking := self._lacking():
            raise StreamError(f"there is no field {lacking[0]!r} to --keep; --dry-run lists them")

    @property
    def position(self) -> int:
        """How many bytes have been read."""
        return sum(min(file.bytes_read, file.size or file.bytes_read) for file in self._files)

    def __iter__(self) -> Iterator[Batch]:
        yield from self.batches()
        self.raise_failures()

    def batches(self) -> Iterator[Batch]:
        """Once only. A file that turns out damaged costs no other; `raise_failures` reports it."""
        for batches in self._batches:
            try:
                yield from batches
            except StreamError as error:
                self._failures.append(str(error))

    def raise_failures(self) -> None:
        if self._failures:
            raise StreamError("\n".join(self._failures))

    def _readers(self, file: InputFile, remarks: Remarks) -> Iterator[PostReader]:
        for reader in open_readers(file, self._options, remarks.skipped, choices=self._choices):
            yield PostReader(reader, remarks)

    def _start(self, batches: Iterable[Batch], most: int = 0) -> Iterator[Batch]:
        """Through the first post, or a little further while a field to keep has not turned up."""
        posts, records, keep = 0, 0, self._options.keep
        for batch in batches:
            yield batch
            posts, records = posts + len(batch.posts), records + len(batch)
            is_enough = posts >= GIVE_UP_AFTER or (posts and not (keep and self._lacking()))
            if is_enough or records > most > 0:
                return

    def _lacking(self) -> list[str]:
        chosen = [columns for kinds in self._choices.values() for columns in kinds.values()]
        return [name for name in self._options.keep if not any(name in c.extras for c in chosen)]


def read_batches(paths: Sequence[str], **options: Any) -> Iterator[Batch]:
    """The posts, deletions and rejects in files, folders or globs. See `ReadOptions` and `Dump`."""
    return iter(Dump(paths, ReadOptions(**options)))


def read_table(table: pa.Table, name: str, options: ReadOptions, remarks: Remarks) -> PostReader:
    """The batches of a table in memory, read as a Parquet file called `name` would be."""
    chunks = parquet.read_batches(table.to_batches(parquet.MOST_ROWS), PostFinder(options))
    return PostReader(Reader(name, filter(len, chunks), options, {}), remarks)


@dataclass
class Preview:
    """How a file or a member of an archive would be read. A cut one has posts and a failure."""

    name: str
    failure: StreamError | None = None
    format: str = ""
    encoding: str = ""
    paths: Sequence[str] = ()
    used: dict[str, str] = field(default_factory=dict)
    posts: list[Post] = field(default_factory=list)
    rejects: list[Reject] = field(default_factory=list)
    remarks: Remarks = field(default_factory=Remarks)


def preview(paths: Sequence[str | InputFile], options: ReadOptions) -> Iterator[Preview]:
    """One for each file that has posts or cannot be read, and one for those that were skipped."""
    skipped: list[str] = []
    for file in find_files(paths):
        seen = Preview(file.name)
        try:
            for reader in open_readers(file, options, skipped):
                content = reader.content
                assert content
                columns = next(iter(reader.chosen.values()), Columns("", []))
                about = content.format, content.encoding or "", columns.paths, columns.used
                seen = Preview(reader.name, None, *about)
                for batch in PostReader(reader, seen.remarks):
                    first = Batch(batch.posts.slice(0, _POSTS_SHOWN - len(seen.posts))).items()
                    seen.posts += [post for post in first if isinstance(post, Post)]
                    seen.rejects += batch.rejects[: _REJECTS_SHOWN - len(seen.rejects)]
                    if len(seen.posts) == _POSTS_SHOWN:
                        break
                yield seen
                seen = Preview(file.name)
        except StreamError as error:
            yield replace(seen, failure=error, paths=getattr(error, "paths", seen.paths))
    if skipped:
        yield Preview("", remarks=Remarks(skipped=skipped))


def preview_lines(paths: Sequence[str], options: ReadOptions) -> Iterator[str]:
    """For `replay --dry-run`. An unusable file is reported last, so that the others are shown."""
    failures, shown = [], False
    for seen in preview(paths, options):
        failures += [str(seen.failure)] if seen.failure else []
        yield from (f"Skipped: {reason}" for reason in seen.remarks.skipped)
        if not seen.name or (seen.failure and not seen.posts):
            continue
        shown = True
        yield f"{seen.name}: " + ", ".join(filter(None, (seen.format, seen.encoding)))
        if seen.posts:
            used = dict.fromkeys(("text", "time", "id", "author"), "-") | seen.used
            zone = f"{seen.posts[0].timezone or 'UTC'}, for the days of a new dataset"
            described = {"fields": ", ".join(seen.paths[:100]), **used, "zone": zone}
            yield from (f"  {part:9} {what}" for part, what in described.items())
        yield from (f"  {sentence}" for sentence in sorted(seen.remarks.assumed))
        for post in seen.posts:
            details = (post.author, "repost" * post.is_repost, *map("=".join, post.meta.items()))
            yield "  " + "  ".join(filter(None, (local_time(post), post.id, *details)))
            yield f"    {post.text[:_CHARACTERS_SHOWN]}"
        yield from (f"  Rejected: {describe(reject)}" for reject in seen.rejects)
    if failures or not shown:
        raise StreamError("\n".join(failures) or _no_posts(find_files(paths)))


def local_time(post: Post) -> str:
    """In ISO 8601, on the clock of the zone that the post came with."""
    moment = post.created_at
    if isinstance(moment, datetime) and moment.tzinfo and post.timezone:
        moment = moment.astimezone(zone_named(post.timezone))
    return moment.isoformat()


def _no_posts(files: Sequence[InputFile]) -> str:
    return f"there are no posts in {', '.join(file.name for file in files[:5])}"
