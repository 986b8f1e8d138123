"""Where to resume. The saved cursor never passes a post that is not yet safe."""

import os
import threading
from collections import deque
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import NamedTuple

import orjson
from xxhash import xxh3_64_hexdigest

from moodwire.stream.errors import StreamError


class Cursor(NamedTuple):
    # A `seq` means something only to the server that gave it out.
    server: str
    seq: int
    time_us: int


class CursorFile:
    """`listener` is what tells one listener from another: where its posts go, and which."""

    def __init__(self, folder: Path, source: str, listener: object) -> None:
        self._path = folder / f"{source}-{xxh3_64_hexdigest(ascii(listener).encode())}.json"
        self._lock = threading.Lock()
        # Each cursor, with the number of items that have to be safe before it is.
        self._waiting: deque[tuple[int, Cursor]] = deque()

    def load(self) -> Cursor | None:
        try:
            saved = orjson.loads(self._path.read_bytes())
            return Cursor(str(saved["server"]), int(saved["seq"]), int(saved["time_us"]))
        except FileNotFoundError:
            return None
        except (KeyError, TypeError, ValueError):
            raise StreamError(f"the cursor {self._path} is damaged; use --from-now once") from None

    def reached(self, cursor: Cursor, items: int) -> None:
        with self._lock:
            if self._waiting and self._waiting[-1][0] == items:
                self._waiting.pop()
            self._waiting.append((items, cursor))

    def delivered(self, items: int) -> None:
        cursor = None
        with self._lock:
            while self._waiting and self._waiting[0][0] <= items:
                cursor = self._waiting.popleft()[1]
        if cursor is None:
            return
        self._path.parent.mkdir(parents=True, exist_ok=True)
        with NamedTemporaryFile(dir=self._path.parent, delete=False) as file:
            file.write(orjson.dumps(cursor._asdict()))
            file.flush()
            os.fsync(file.fileno())
        Path(file.name).replace(self._path)
