"""A record that is no post itself, but holds one or a list of them."""

from moodwire.stream.readers.fields import Fields, Record, plain_name


def fits(fields: Fields) -> bool:
    return bool(fields.wrappers) or not fields.text


def unfold(record: Record, fields: Fields) -> list[Record] | None:
    # An API's reply may carry a `message` beside its `data`.
    is_reply = fields.text and plain_name(fields.text.name) == "message" and not fields.time
    if fields.text and isinstance(fields.text.get(record), str) and not is_reply:
        return None
    keys = [key for key in fields.wrappers if _holds_records(record[key])]
    if not keys and not (fields.text or fields.id or fields.time):
        keys = [
            key for key, value in record.items() if type(value) is list and _holds_records(value)
        ]
        keys = keys if len(keys) == 1 else []
    if not keys:
        return None
    inner = record[keys[0]]
    posts = inner if isinstance(inner, list) else [inner]
    if isinstance(user := record.get("user"), dict):
        return [{"user": user, **post} if isinstance(post, dict) else post for post in posts]
    return posts


def _holds_records(value: object) -> bool:
    if isinstance(value, list):
        return not value or any(isinstance(each, dict) for each in value)
    return isinstance(value, dict)
