"""What Twitter's 1.1 stream sends between tweets."""

from moodwire.stream.readers.fields import Fields, Record

_NOTICES = set("delete limit scrub_geo status_withheld user_withheld disconnect warning".split())


def fits(fields: Fields) -> bool:
    return len(fields.keys) == 1 and fields.keys <= _NOTICES


def unfold(record: Record, fields: Fields) -> list[Record] | None:
    if tweet := record.get("delete", {}).get("status"):
        return [{"id": tweet.get("id_str") or tweet["id"], "deleted": True}]
    return []
