"""All the files of one replay."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import TypeVar

from moodwire.stream.errors import StreamError
from moodwire.stream.post import Item, Post
from moodwire.stream.readers.errors import NotPostsError
from moodwire.stream.readers.options import ReadOptions
from moodwire.stream.readers.posts import Notes, Posts
from moodwire.stream.readers.records import GIVE_UP_AFTER
from moodwire.stream.readers.sources import File, find_files, open_sources

T = TypeVar("T")


class Dump:
    """Checks that every file is usable, so that a mistake shows before anything is stored."""

    def __init__(self, paths: Sequence[str], options: ReadOptions) -> None:
        self.notes = Notes()
        self._options = options
        self._files = find_files(paths)
        self._sizes = [None if f.is_pipe else Path(f.path).stat().st_size for f in self._files]
        # A pipe cannot be read twice, so what the check took from it is kept.
        self._begun: dict[str, Iterator[Item]] = {}
        self._failures: list[str] = []
        checked = Notes(extras=self.notes.extras)
        if not sum(self._check(file, checked) for file in self._files):
            reasons = (checked.skipped + self.notes.skipped)[:5]
            raise StreamError("\n".join(reasons) or f"there are no posts in {', '.join(paths)}")
        if lacking := [name for name in options.keep if name not in checked.extras]:
            raise StreamError(f"there is no field {lacking[0]!r} to --keep; --dry-run lists them")

    @property
    def size(self) -> int | None:
        """In bytes, unless there is a pipe."""
        return None if None in self._sizes else sum(filter(None, self._sizes))

    @property
    def position(self) -> int:
        pairs = zip(self._files, self._sizes, strict=True)
        return sum(min(file.bytes_read, size or file.bytes_read) for file, size in pairs)

    def __iter__(self) -> Iterator[Item]:
        yield from self.readable()
        self.raise_failures()

    def readable(self) -> Iterator[Item]:
        """A file that turns out damaged costs no other; `raise_failures` then reports it."""
        for file in self._files:
            try:
                begun = self._begun.pop(file.path, None)
                yield from begun or each_source(file, self._options, self.notes, iter)
            except StreamError as error:
                self._failures.append(str(error))

    def raise_failures(self) -> None:
        if self._failures:
            raise StreamError("\n".join(self._failures))

    def _check(self, file: File, notes: Notes) -> bool:
        if file.is_pipe:
            items = each_source(file, self._options, self.notes, iter)
            taken = list(islice(self._through_first_post(items), GIVE_UP_AFTER + 1))
            self._begun[file.path] = chain(taken, items)
            return bool(taken)
        starts = each_source(replace(file), self._options, notes, self._through_first_post)
        return bool(deque(starts, maxlen=1))

    def _through_first_post(self, items: Iterable[Item]) -> Iterator[Item]:
        """Goes a little further while a field to keep has not turned up."""
        posts = 0
        for item in items:
            yield item
            posts += isinstance(item, Post)
            kept = self.notes.extras.issuperset(self._options.keep)
            if posts == GIVE_UP_AFTER or (posts and kept):
                return


def each_source(
    file: File, options: ReadOptions, notes: Notes, read: Callable[[Posts], Iterator[T]]
) -> Iterator[T]:
    """Reads the file, or each member of an archive. One that was only found may be no dump."""
    for source in open_sources(file):
        try:
            yield from read(Posts(source, options, notes))
        except NotPostsError as error:
            if not source.found:
                raise
            notes.skipped.append(str(error))
