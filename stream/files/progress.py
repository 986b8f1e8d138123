"""Where to resume in a folder. What is saved never passes a row that is not yet safe."""

import threading
from collections import deque
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import orjson

from moodwire.stream.errors import StreamError
from moodwire.stream.files.growing import Position
from moodwire.stream.live.cursor import save_json
from moodwire.stream.readers.columns import Columns


@dataclass(frozen=True)
class FileState:
    name: str
    position: Position = field(default_factory=Position)
    # The file's size and time of change, if it was read to its end at that time.
    stamp: tuple[int, int] | None = None
    # Whether its last row has been read even if it has no line end.
    finished: bool = False


class Progress:
    """The state of each file by its device and inode, which a renamed file keeps.

    One thread may `note`, and another may call `delivered`.
    """

    def __init__(self, path: Path) -> None:
        self.files: dict[str, FileState] = {}
        # For each kind of record.
        self.columns: dict[str, Columns] = {}
        self._path, self._lock = path, threading.Lock()
        self._safe: dict[str, FileState] = {}
        self._safe_items = 0
        # Each change, after the number of items that have to be safe before it is.
        self._waiting: deque[tuple[int, str, FileState | None]] = deque()

    def load(self) -> None:
        """Takes up where the last run stopped, if there was one."""
        try:
            saved = orjson.loads(self._path.read_bytes())
            self.columns = {kind: Columns(**fields) for kind, fields in saved["columns"].items()}
            self._safe = {key: _state(fields) for key, fields in saved["files"].items()}
        except FileNotFoundError:
            return
        except (AttributeError, KeyError, TypeError, ValueError):
            raise StreamError(
                f"the cursor {self._path} is damaged; delete it to read every file again"
            ) from None
        self.files = dict(self._safe)

    def note(self, key: str, state: FileState | None, items: int) -> None:
        """A file has come to `state`, or is gone, with so many items given in all."""
        if state:
            self.files[key] = state
        else:
            del self.files[key]
        self._waiting.append((items, key, state))

    def save(self) -> None:
        """Writes the columns, and the states that are safe."""
        with self._lock:
            save_json(self._path, {"columns": dict(self.columns), "files": self._safe})

    def delivered(self, items: int = 0) -> None:
        """So many items are safe, or as many as were before. Saves the changes that they cover."""
        with self._lock:
            self._safe_items, changed = max(items, self._safe_items), False
            while self._waiting and self._waiting[0][0] <= self._safe_items:
                (_, key, state), changed = self._waiting.popleft(), True
                if state:
                    self._safe[key] = state
                else:
                    self._safe.pop(key, None)
        if changed:
            self.save()


def _state(fields: dict[str, Any]) -> FileState:
    position = fields["position"] | {"marks": tuple(map(tuple, fields["position"]["marks"]))}
    stamp = fields["stamp"] and tuple(fields["stamp"])
    return FileState(fields["name"], Position(**position), stamp, fields["finished"])
