"""Jetstream's messages, in both of its protocols."""

from datetime import UTC, datetime, timedelta
from typing import Any

from moodwire.stream.errors import BadPostError
from moodwire.stream.live.source import Event
from moodwire.stream.post import Deletion, Post, check_year

POSTS = "app.bsky.feed.post"
_EPOCH = datetime.fromtimestamp(0, UTC)
_MICROSECOND = timedelta(microseconds=1)


class EventReader:
    """Reads one stream's messages in order, and leaves out the old posts that it repeats.

    In protocol 2, a `sync` is followed by all that its account ever wrote. Each post comes as a
    `create`, and only its time, which is that of the `sync`, tells it from a new one.
    """

    def __init__(self) -> None:
        self._last_sync: tuple[str, int] | None = None

    def read(self, message: Any) -> Event:
        event, fields = _event_of(message), message.get("payload", message)
        origin = fields.get("did"), event.time_us
        if "sync" in fields:
            self._last_sync = origin
        elif isinstance(account := fields.get("account"), dict):
            # Any other status may be undone, and a removal may not.
            if account.get("status") == "deleted" and fields.get("did"):
                return event._replace(item=Deletion("", author=str(fields["did"])))
        elif origin == self._last_sync:
            # The cursor waits at the `sync`, so that a restart sees it again.
            return Event()
        return event


def _event_of(message: Any) -> Event:
    try:
        return _read(message.get("payload", message))
    except (AttributeError, LookupError, OverflowError, TypeError, ValueError) as error:
        raise BadPostError("not a Jetstream event", repr(error)) from None


def _read(event: dict[str, Any]) -> Event:
    if "did" not in event:
        name = event.get("error") or event.get("name")
        return Event(notice=f"{name}: {event.get('message', '')}"[:200] if name else "")
    if "time_us" in event:
        time_us, seq, commit = int(event["time_us"]), 0, event.get("commit") or {}
    else:
        time_us = (datetime.fromisoformat(event["time"]) - _EPOCH) // _MICROSECOND
        seq, commit = int(event["seq"]), event
    if commit.get("collection") != POSTS:
        return Event(time_us, seq)
    author = str(event["did"])
    uri = f"at://{author}/{POSTS}/{commit['rkey']}"
    if commit["operation"] == "delete":
        return Event(time_us, seq, Deletion(uri))
    # An update comes with a new time, so it would count as a second post.
    record = commit["record"] if commit["operation"] == "create" else {}
    text, langs = record.get("text"), record.get("langs")
    if not isinstance(text, str) or not text.strip():
        return Event(time_us, seq)
    # Not `createdAt`, which the author's app may set to anything.
    seen = _EPOCH + time_us * _MICROSECOND
    check_year(seen)
    tags = tuple(map(str, langs)) if isinstance(langs, list) else ()
    return Event(time_us, seq, Post(uri, seen, text, author), tags)
