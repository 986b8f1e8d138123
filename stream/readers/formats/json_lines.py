"""One JSON value a line."""

import codecs
import json
from collections.abc import Iterator
from typing import Any

import orjson

from moodwire.store.writer import Reject
from moodwire.stream.errors import BadPostError
from moodwire.stream.post import rejected
from moodwire.stream.readers.content import Content
from moodwire.stream.readers.fields import Record
from moodwire.stream.readers.limits import MAX_RECORD_BYTES, too_deep, too_large

NAME = "JSON Lines"
NESTED = True


def fits(content: Content) -> bool:
    lines = [line.strip() for line in content.first_lines(20)]
    if not lines or lines[0].endswith((b"[", b"{")) or lines[0].startswith((b"[{", b"window.")):
        return False
    objects = sum(map(_is_object, lines))
    named = content.source.suffix in (".jsonl", ".ndjson")
    if objects and (named or not content.plain):
        return content.source.suffix not in (".csv", ".tsv") or 2 * objects >= len(lines)
    return 2 * objects >= len(lines) or (named and not lines[0].startswith(b"{"))


def read(content: Content) -> Iterator[tuple[int, Record | Reject]]:
    loads = orjson.loads
    for number, line in enumerate(content.lines(), 1):
        if not line:
            continue
        try:
            if len(line) > MAX_RECORD_BYTES:
                raise too_large()
            try:
                value = loads(line)
            except orjson.JSONDecodeError:
                if line.isspace():
                    continue
                value = parse(line.strip().removeprefix(codecs.BOM_UTF8).removesuffix(b","))
            if type(value) is dict:
                yield number, value
            else:
                for each in value if isinstance(value, list) and _has_objects(value) else [value]:
                    yield number, as_record(each, content)
        except BadPostError as error:
            yield number, rejected(content.source.name, number, error, line)


def parse(data: bytes) -> Any:
    """Also takes what Python and JavaScript write though JSON forbids it: NaN, half an emoji."""
    try:
        return orjson.loads(data)
    except orjson.JSONDecodeError as error:
        if "depth" in error.msg or "recursion" in error.msg:
            raise too_deep() from None
    try:
        value = json.loads(data.decode(), strict=False, parse_constant=lambda name: None)
        return orjson.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace"))
    except UnicodeDecodeError as error:
        raise BadPostError("not UTF-8", f"{error.reason}; try --encoding") from None
    except RecursionError:
        raise too_deep() from None
    except ValueError as error:
        raise BadPostError("not JSON", getattr(error, "msg", str(error))) from None


def as_record(value: Any, content: Content) -> Record:
    if isinstance(value, dict):
        return value
    if isinstance(value, str) and content.plain:
        return {"text": value}
    raise BadPostError("not a JSON object")


def _has_objects(values: list[Any]) -> bool:
    return bool(values) and all(isinstance(value, dict) for value in values)


def _is_object(line: bytes) -> bool:
    try:
        return line.startswith(b"{") and bool(parse(line.removesuffix(b",")))
    except BadPostError:
        return False
