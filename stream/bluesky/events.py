"""Jetstream's messages, in both of its protocols."""

from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from moodwire.stream.errors import BadPostError
from moodwire.stream.post import Deletion, Post, check_year

POSTS = "app.bsky.feed.post"
_EPOCH = datetime.fromtimestamp(0, UTC)
_MICROSECOND = timedelta(microseconds=1)


class Event(NamedTuple):
    # When the server saw it, in Unix microseconds; zero for a notice.
    time_us: int = 0
    # Its number on this server, in protocol 2.
    seq: int = 0
    item: Post | Deletion | None = None
    # As the author's app declares them.
    langs: tuple[str, ...] = ()
    notice: str = ""


def read_event(message: Any) -> Event:
    try:
        return _read(message.get("payload", message))
    except (AttributeError, LookupError, OverflowError, TypeError, ValueError) as error:
        raise BadPostError("not a Jetstream event", repr(error)) from None


def _read(event: dict[str, Any]) -> Event:
    if "did" not in event:
        name = event.get("error") or event.get("name")
        return Event(notice=f"{name}: {event.get('message', '')}" if name else "")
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
