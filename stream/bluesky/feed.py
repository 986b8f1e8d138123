"""The connection to Jetstream, kept up through drops, stalls and rate limits."""

import random
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from email.utils import parsedate_to_datetime
from http import HTTPStatus
from typing import NamedTuple

import orjson
from websockets.exceptions import InvalidStatus, WebSocketException
from websockets.http11 import Response
from websockets.sync.client import ClientConnection, connect

from moodwire.stream import wire
from moodwire.stream.bluesky.cursor import Cursor, CursorFile
from moodwire.stream.bluesky.endpoint import Endpoint
from moodwire.stream.bluesky.events import Event, read_event
from moodwire.stream.bluesky.selection import Selection
from moodwire.stream.errors import BadPostError, StreamError
from moodwire.stream.post import Item, Post, check_size, rejected

# A server that has never answered is more likely a wrong address than an outage.
_FIRST_ATTEMPTS = 3
_KEPT_BY_SERVER_US = 36 * 3600 * 1_000_000
# Far above the 1 MB that the network allows a record; a larger message would end every connection.
_MAX_MESSAGE_BYTES = 32 << 20
_POLL_SECONDS = 0.2


class Patience(NamedTuple):
    """In seconds."""

    first_wait: float = 1
    longest_wait: float = 60
    # The network writes dozens of posts a second.
    silence: float = 30


class Feed:
    """Posts and deletions, until `stop`. `warn` hears of each fault that it rides out."""

    def __init__(
        self,
        endpoint: Endpoint,
        selection: Selection,
        cursors: CursorFile,
        start: Cursor | None,
        warn: Callable[[str], None],
        patience: Patience = Patience(),  # noqa: B008
    ) -> None:
        self._endpoint = endpoint
        self._selection = selection
        self._cursors = cursors
        self._cursor = start
        self._warn = warn
        self._patience = patience
        self._stopped = threading.Event()
        self._items = 0
        self._newest_us = 0

    def stop(self) -> None:
        self._stopped.set()

    def __iter__(self) -> Iterator[Item]:
        if self._cursor and _now_us() - self._cursor.time_us > _KEPT_BY_SERVER_US:
            self._warn(
                "the last run ended over 36 hours ago; Jetstream keeps less, so expect a gap"
            )
        answered, failures = False, 0
        while not self._stopped.is_set():
            newest, asked_to_wait = self._newest_us, 0.0
            try:
                with self._connect() as connection:
                    answered = True
                    yield from self._receive(connection)
                return
            except InvalidStatus as error:
                status = error.response.status_code
                answered = answered or status == HTTPStatus.TOO_MANY_REQUESTS or status >= 500
                fault, asked_to_wait = f"HTTP {status}", self._refused(error.response)
            except (OSError, EOFError, WebSocketException) as error:
                fault = str(error) or type(error).__name__
            # A server that accepts and then drops at once is not to be hammered either.
            failures = 1 if self._newest_us > newest else failures + 1
            if not answered and failures >= _FIRST_ATTEMPTS:
                raise StreamError(
                    f"cannot reach {self._endpoint.name} ({fault}); check the network and --url"
                )
            wait = max(asked_to_wait, self._back_off(failures))
            self._warn(f"{self._endpoint.name}: {fault}; trying again in {wait:.0f} s")
            self._stopped.wait(wait)

    def _connect(self) -> ClientConnection:
        connection: ClientConnection = connect(
            self._endpoint.url(self._cursor),
            subprotocols=self._endpoint.subprotocols,
            user_agent_header="moodwire",
            max_size=_MAX_MESSAGE_BYTES,
            # A stalled server still answers pings, and a busy scorer would miss the answers.
            ping_interval=None,
            close_timeout=1,
        )
        return connection

    def _receive(self, connection: ClientConnection) -> Iterator[Item]:
        # If this connection ends before its first event, the next must not start later than it.
        self._cursor = self._cursor or Cursor(self._endpoint.name, 0, _now_us())
        self._cursors.reached(self._cursor, self._items)
        resumed_at = self._endpoint.seq_of(self._cursor)
        silent = 0.0
        while not self._stopped.is_set():
            try:
                message = connection.recv(_POLL_SECONDS, decode=False)
            except TimeoutError:
                if (silent := silent + _POLL_SECONDS) >= self._patience.silence:
                    raise TimeoutError(f"silent for {silent:.0f} s") from None
                continue
            silent, event = 0, Event()
            item: Item | None
            try:
                event = read_event(_parse(message))
                # The cursor is inclusive, so the last event comes again.
                item = None if event.seq == resumed_at != 0 else self._wanted(event)
            except BadPostError as error:
                item = rejected(self._endpoint.name, 0, error, message)
            if event.notice:
                self._warn(f"{self._endpoint.name} says {event.notice[:200]!r}")
            self._items += item is not None
            if event.time_us:
                self._cursor = Cursor(self._endpoint.name, event.seq, event.time_us)
                self._newest_us = max(self._newest_us, event.time_us)
                self._cursors.reached(self._cursor, self._items)
            if item is not None:
                yield item

    def _wanted(self, event: Event) -> Item | None:
        """Every deletion is, since it does not say what the post was about."""
        if isinstance(event.item, Post):
            if not self._selection.keeps(event.item.text, event.langs):
                return None
            check_size(wire.encode(event.item))
        return event.item

    def _refused(self, response: Response) -> float:
        """How long the server asks us to wait. Raises if it would only refuse again."""
        body = bytes(response.body or b"").decode(errors="replace")
        if "CursorTooOld" in body and self._cursor and self._endpoint.seq_of(self._cursor):
            self._warn("Jetstream no longer has the events after the cursor, so there is a gap")
            # Given a time, it starts at the oldest event that it has.
            self._cursor = self._cursor._replace(seq=0)
        elif response.status_code < 500 and response.status_code not in (408, 429):
            raise StreamError(
                f"{self._endpoint.name} refused with HTTP {response.status_code} "
                f"{body[:200].strip()!r}; check --url"
            )
        for value in response.headers.get_all("Retry-After"):
            with suppress(ValueError):
                delay = int(value) if value.isdigit() else _seconds_until(value)
                return min(delay, threading.TIMEOUT_MAX)
        return self._patience.longest_wait / 4 if response.status_code == 429 else 0

    def _back_off(self, failures: int) -> float:
        doubled = self._patience.first_wait * 2.0 ** min(failures - 1, 30)
        return min(doubled, self._patience.longest_wait) * random.uniform(0.75, 1)


def _parse(message: bytes) -> object:
    try:
        return orjson.loads(message)
    except orjson.JSONDecodeError as error:
        raise BadPostError("not JSON", error.msg) from None


def _seconds_until(http_date: str) -> float:
    return parsedate_to_datetime(http_date).timestamp() - time.time()


def _now_us() -> int:
    return time.time_ns() // 1000
