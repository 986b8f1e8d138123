"""All the files of one replay."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

from moodwire.stream.errors import StreamError
from moodwire.stream.post import Item, Post
from moodwire.stream.readers.files import File, find_files
from moodwire.stream.readers.notes import Notes
from moodwire.stream.readers.options import ReadOptions
from moodwire.stream.readers.posts import NEEDS_TEXT_AND_TIME, Posts
from moodwire.stream.readers.records import GIVE_UP_AFTER, open_records
from moodwire.stream.readers.unpacking import refuse_bombs


class Dump:
    """Checks that every file is usable, so that a mistake shows before anything is stored."""

    def __init__(self, paths: Sequence[str], options: ReadOptions) -> None:
        self.notes = Notes()
        self._options = options
        self._files = find_files(paths)
        refuse_bombs(self._files)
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
                yield from begun or chain.from_iterable(self._sources(file, self.notes))
            except StreamError as error:
                self._failures.append(str(error))

    def raise_failures(self) -> None:
        if self._failures:
            raise StreamError("\n".join(self._failures))

    def _sources(self, file: File, notes: Notes) -> Iterator[Posts]:
        for records in open_records(file, self._options, NEEDS_TEXT_AND_TIME, notes.skipped):
            yield Posts(records, notes)

    def _check(self, file: File, notes: Notes) -> bool:
        if file.is_pipe:
            items = chain.from_iterable(self._sources(file, self.notes))
            taken = list(islice(self._through_first_post(items), GIVE_UP_AFTER + 1))
            self._begun[file.path] = chain(taken, items)
            return bool(taken)
        starts = map(self._through_first_post, self._sources(replace(file), notes))
        return bool(deque(chain.from_iterable(starts), maxlen=1))

    def _through_first_post(self, items: Iterable[Item]) -> Iterator[Item]:
        """Goes a little further while a field to keep has not turned up."""
        posts = 0
        for item in items:
            yield item
            posts += isinstance(item, Post)
            kept = self.notes.extras.issuperset(self._options.keep)
            if posts == GIVE_UP_AFTER or (posts and kept):
                return
