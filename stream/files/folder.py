"""The posts that appear in a folder's files, whether those grow, move or are written anew."""

import os
import threading
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from stat import S_ISREG

from cachetools import LRUCache

from moodwire.store.batch import Batch
from moodwire.stream.errors import StreamError
from moodwire.stream.files.growing import GrowingFile, Position, RewrittenError
from moodwire.stream.files.progress import FileState, Progress
from moodwire.stream.live.routes import PostFilter
from moodwire.stream.readers.files import InputFile, is_hidden, printable
from moodwire.stream.readers.options import ReadOptions
from moodwire.stream.readers.posts import PostReader, Remarks
from moodwire.stream.readers.reader import open_readers

POLL_SECONDS = 1.0
# A file that cannot be read row by row must have been left alone for this long.
SETTLED_SECONDS = 2.0
# After this long without a change, nobody is in the middle of a file's last row.
FINISHED_SECONDS = 3600.0
_WAITING_TOLD_SECONDS = 60.0
_LONGEST_RETRY_SECONDS = 60.0
# Looking through the folder takes at most a tenth of the time.
_IDLE_RATIO = 10
_MOST_OPEN = 100


@dataclass
class _Open:
    """A file stays open, so that its last rows can be read after it is moved away or deleted."""

    descriptor: int
    growing: GrowingFile | None = None


@dataclass
class _Trouble:
    # The state of the file that could not be read, or None if the fault was not in its content.
    state: object
    wait: float
    retry_at: float


class Folder:
    """A `merged.Source` of the posts in `path`, which may also be one file.

    `warn` hears of each file that cannot be read. The paths in `ignored` are passed over.
    """

    def __init__(
        self,
        path: Path,
        options: ReadOptions,
        post_filter: PostFilter,
        progress: Progress,
        warn: Callable[[str], None],
        ignored: Collection[Path] = (),
    ) -> None:
        self._remarks = Remarks()
        self._left_out = 0
        self.read_until = 0.0
        self._path, self._options, self._filter = path, options, post_filter
        self._progress, self._warn, self._ignored = progress, warn, ignored
        self._stopped = threading.Event()
        self._open: dict[str, _Open] = {}
        self._troubles: dict[str, _Trouble] = {}
        self._told: set[tuple[str, str]] = set()
        # The header that each name had last, for the file that takes its place.
        self._headers: LRUCache[str, str] = LRUCache(10 * _MOST_OPEN)
        self._headers.update({each.name: each.position.header for each in progress.files.values()})
        self._items, self._kinds, self._looked_for = 0, len(progress.columns), 0.0

    def __iter__(self) -> Iterator[Batch]:
        try:
            while not self._stopped.is_set():
                yield from self.poll()
                self._stopped.wait(max(POLL_SECONDS, _IDLE_RATIO * self._looked_for))
        finally:
            self.close()

    def stop(self) -> None:
        self._stopped.set()

    def delivered(self, items: int) -> None:
        self._progress.delivered(items)

    def lines(self) -> Iterator[str]:
        """What the counts of a delivery do not tell."""
        if self._left_out:
            yield f"Posts in {self._path} that did not match: {self._left_out:,}."
        yield from self._remarks.lines()

    def close(self) -> None:
        """Closes the files. Iterating does so by itself."""
        for key in list(self._open):
            self._close(key)

    def poll(self) -> Iterator[Batch]:
        """What is new since the last call."""
        started, cpu, known = time.time(), time.thread_time(), self._progress.files
        paths = dict(self._files())
        self._looked_for = time.thread_time() - cpu
        away = {
            key: (None, os.fstat(self._open[key].descriptor)) for key in self._open.keys() - paths
        }
        for key, (path, stat) in (away | paths).items():
            name = printable(str(path)) if path else known[key].name
            for batch in self._follow(key, name, path, stat):
                if self._stopped.is_set():
                    return
                yield batch
            if not stat.st_nlink or _is_finished(stat):
                self._close(key)
        for key in known.keys() - paths.keys() - self._open.keys():
            self._progress.note(key, None, self._items)
        self._troubles = {key: each for key, each in self._troubles.items() if key in known}
        self._told = {told for told in self._told if not told[0] or told[0] in known}
        self._progress.delivered()
        self.read_until = started

    def _files(self) -> Iterator[tuple[str, tuple[Path | None, os.stat_result]]]:
        def unreadable(error: OSError) -> None:
            if not isinstance(error, FileNotFoundError) or error.filename == str(self._path):
                self._tell("", f"cannot look into {error.filename}: {error.strerror}")

        paths = [self._path] if self._path.is_file() else []
        for folder, inner, names in () if paths else os.walk(self._path, onerror=unreadable):
            wanted = (name for name in sorted(inner) if not is_hidden(Path(name)))
            inner[:] = [n for n in wanted if Path(folder, n).resolve() not in self._ignored]
            here = Path(folder).resolve()
            files = (n for n in sorted(names) if here / n not in self._ignored)
            paths += [Path(folder, name) for name in files if not is_hidden(Path(name))]
        for path in paths:
            with suppress(OSError):  # It has just been moved, or is a link to nothing.
                if S_ISREG((stat := path.stat()).st_mode):
                    yield _key(stat), (path, stat)

    def _follow(
        self, key: str, name: str, path: Path | None, stat: os.stat_result
    ) -> Iterator[Batch]:
        """Reads a file if it has changed. One that fails is tried again, less and less often."""
        stamp, finished = (stat.st_size, stat.st_mtime_ns), _is_finished(stat)
        if not (state := self._progress.files.get(key)) or (
            # It has changed without growing, so any of its rows may be new.
            state.stamp and state.stamp != stamp and state.stamp[0] == stat.st_size
        ):
            state = self._start_again(key, name)
        elif state.name != name:
            self._note(key, state := replace(state, name=name))
        if stamp == state.stamp and (state.finished or not finished):
            waits = not state.finished and state.position.offset < stat.st_size
            if waits and time.time() - stat.st_mtime > _WAITING_TOLD_SECONDS:
                self._tell(key, f"line {state.position.line:,} of {name} waits for its end")
            return
        trouble = self._troubles.get(key)
        if trouble and (trouble.state == (stamp, finished) or time.monotonic() < trouble.retry_at):
            return
        try:
            try:
                yield from self._read(key, path, stat)
            except RewrittenError:
                self._start_again(key, name)
                yield from self._read(key, path, stat)
        except (FileNotFoundError, RewrittenError):
            self._forget_rows(key)
        except (StreamError, OSError) as error:
            self._forget_rows(key)
            wait = min(2 * trouble.wait if trouble else POLL_SECONDS, _LONGEST_RETRY_SECONDS)
            faulty = (stamp, finished) if isinstance(error, StreamError) else None
            self._troubles[key] = _Trouble(faulty, wait, time.monotonic() + wait)
            self._tell(key, f"Skipped until it changes: {error}" if faulty else str(error))
        else:
            self._troubles.pop(key, None)

    def _read(self, key: str, path: Path | None, stat: os.stat_result) -> Iterator[Batch]:
        if not (file := self._opened(key, path)):
            return
        state = replace(self._progress.files[key], stamp=None, finished=False)
        growing = file.growing = file.growing or GrowingFile(
            file.descriptor,
            state.name,
            state.position,
            self._options,
            self._progress.columns,
            self._remarks,
        )
        if growing.can_grow(_is_finished(stat)):
            for batch in growing.batches(partial(_is_unchanged_and_finished, file, stat)):
                yield from self._give(batch)
                self._note(key, replace(state, position=growing.position))
            state = replace(state, position=growing.position, finished=_is_finished(stat))
        elif path and abs(time.time() - stat.st_mtime) >= SETTLED_SECONDS:
            yield from self._read_whole(key, InputFile(str(path), found=True))
            state = replace(state, finished=True)
        else:
            return
        if state.finished:
            self._forget_rows(key)
        self._note(key, replace(state, stamp=(stat.st_size, stat.st_mtime_ns)))

    def _read_whole(self, key: str, file: InputFile) -> Iterator[Batch]:
        skipped: list[str] = []
        for reader in open_readers(file, self._options, skipped):
            for kind, columns in reader.chosen.items():
                reader.chosen[kind] = self._progress.columns.setdefault(kind, columns)
            for batch in PostReader(reader, self._remarks):
                yield from self._give(batch)
        for reason in skipped:
            self._tell(key, f"Skipped until it changes: {reason}")

    def _give(self, batch: Batch) -> Iterator[Batch]:
        if len(self._progress.columns) != self._kinds:
            # Before any post is stored, so that a restart reads the same row in the same way.
            self._kinds = len(self._progress.columns)
            self._progress.save()
        posts, dataset = self._filter.kept(batch.posts), self._options.dataset or ""
        self._left_out += len(batch.posts) - len(posts)
        batch = Batch(
            posts,
            [each._replace(dataset=each.dataset or dataset) for each in batch.deletions],
            [each._replace(dataset=dataset) for each in batch.rejects],
        )
        self._items += len(batch)
        yield batch

    def _note(self, key: str, state: FileState) -> None:
        self._progress.note(key, state, self._items)
        if state.position.header:
            self._headers[state.name] = state.position.header

    def _start_again(self, key: str, name: str) -> FileState:
        self._forget_rows(key)
        self._note(key, state := FileState(name, Position(header=self._headers.get(name, ""))))
        return state

    def _opened(self, key: str, path: Path | None) -> _Open | None:
        """None if the file is no longer at its path."""
        if file := self._open.pop(key, None) or (path and _Open(os.open(path, os.O_RDONLY))):
            self._open[key] = file
            if _key(os.fstat(file.descriptor)) != key:
                self._close(key)
            elif len(self._open) > _MOST_OPEN:
                self._close(next(iter(self._open)))
        return self._open.get(key)

    def _forget_rows(self, key: str) -> None:
        if key in self._open:
            self._open[key].growing = None

    def _close(self, key: str) -> None:
        if file := self._open.pop(key, None):
            os.close(file.descriptor)

    def _tell(self, key: str, message: str) -> None:
        if (key, message) not in self._told:
            self._told.add((key, message))
            self._warn(message)


def _key(stat: os.stat_result) -> str:
    return f"{stat.st_dev}:{stat.st_ino}"


def _is_finished(stat: os.stat_result) -> bool:
    return time.time() - stat.st_mtime > FINISHED_SECONDS


def _is_unchanged_and_finished(file: _Open, before: os.stat_result) -> bool:
    return _is_finished(before) and os.fstat(file.descriptor).st_mtime_ns == before.st_mtime_ns
