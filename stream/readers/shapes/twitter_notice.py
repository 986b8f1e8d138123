"""What Twitter's 1.1 stream sends between tweets."""

from collections.abc import Set

from moodwire.stream.readers.fields import Record

_NOTICES = frozenset(
    "delete limit scrub_geo status_withheld user_withheld disconnect warning".split()
)


def fits(keys: Set[str]) -> bool:
    return len(keys) == 1 and keys <= _NOTICES


def unfold(record: Record) -> list[Record] | None:
    if tweet := record.get("delete", {}).get("status"):
        return [{"id": tweet.get("id_str") or tweet["id"], "deleted": True}]
    return []
