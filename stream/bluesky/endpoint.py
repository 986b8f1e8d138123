"""A Jetstream server, and how to ask it for posts."""

from urllib.parse import urlencode, urlsplit

from websockets.exceptions import InvalidURI
from websockets.typing import Subprotocol
from websockets.uri import parse_uri

from moodwire.stream.bluesky.cursor import Cursor
from moodwire.stream.bluesky.events import POSTS
from moodwire.stream.errors import StreamError

_PATH = "/xrpc/network.bsky.jetstream.subscribeEvents"
# Times are not exact positions, least of all on another server. A post sent twice is stored once.
REWIND_US = 5_000_000


class Endpoint:
    """A URL that ends in /subscribe speaks protocol 1; any other, protocol 2."""

    def __init__(self, url: str) -> None:
        try:
            parse_uri(url)
        except (InvalidURI, ValueError):
            raise StreamError("a Jetstream URL starts with wss:// or ws:// and a host") from None
        parts = urlsplit(url)
        self._parts = parts._replace(path=parts.path.rstrip("/") or _PATH)
        self._legacy = self._parts.path.endswith("/subscribe")
        # For messages and the cursor file: it leaves any password out.
        self.name = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{self._parts.path}"
        self.subprotocols = None if self._legacy else [Subprotocol("xrpc.v1.json")]

    def url(self, cursor: Cursor | None) -> str:
        query: dict[str, object] = (
            {"wantedCollections": POSTS}
            if self._legacy
            else {"collections": POSTS, "kinds": "commit"}
        )
        if cursor:
            # Protocol 2 takes a time as well, and tells the two apart by size.
            query["cursor"] = self.seq_of(cursor) or max(1, cursor.time_us - REWIND_US)
        joined = "&".join(filter(None, (self._parts.query, urlencode(query))))
        return self._parts._replace(query=joined).geturl()

    def seq_of(self, cursor: Cursor | None) -> int:
        return cursor.seq if cursor and cursor.server == self.name else 0
