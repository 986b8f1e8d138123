"""Repairs an embedded store whose writer died between its posts and their aggregates.

Kafka would deliver those posts again. Here a writer holds a lock on a marker file instead: a
marker that nobody holds was left by a crash.
"""

from __future__ import annotations

import fcntl
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING
from uuid import uuid4

from moodwire.store.errors import StoreUnavailableError

if TYPE_CHECKING:
    from moodwire.store.store import Store

_MARKERS = "writers"


class WriterMarker:
    def __init__(self, folder: Path) -> None:
        (folder / _MARKERS).mkdir(exist_ok=True)
        # Locked under another name first, or a process that is just starting could remove it.
        unlocked = folder / _MARKERS / f"{uuid4().hex}.new"
        self._file = unlocked.open("wb")
        fcntl.flock(self._file, fcntl.LOCK_EX)
        self._path = unlocked.rename(unlocked.with_suffix(".writing"))

    def release(self, *, clean: bool) -> None:
        if clean:
            self._path.unlink()
        self._file.close()


def finish_interrupted_writes(store: Store) -> None:
    assert store.folder is not None
    for path in (store.folder / _MARKERS).glob("*.writing"):
        # A full disk must not keep the store from opening; the marker stays for next time.
        with (
            suppress(BlockingIOError, FileNotFoundError, StoreUnavailableError),
            path.open("rb") as marker,
        ):
            fcntl.flock(marker, fcntl.LOCK_EX | fcntl.LOCK_NB)
            from moodwire.store.repair import repair

            repair(store)
            path.unlink()
