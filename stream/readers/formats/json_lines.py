"""One JSON value a line."""

import codecs
import json
from typing import Any

import orjson

from moodwire.stream.errors import BadPostError
from moodwire.stream.readers.decoding import Content
from moodwire.stream.readers.formats import Entries, Unreadable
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


def read(content: Content) -> Entries:
    loads = orjson.loads
    for number, line in enumerate(content.lines(), 1):
        if not line:
            continue
        try:
            if len(line) > MAX_RECORD_BYTES:
                raise too_large()
            try:
                yield number, loads(line)
            except orjson.JSONDecodeError:
                if bare := line.strip():
                    yield number, parse(bare.removeprefix(codecs.BOM_UTF8).removesuffix(b","))
        except BadPostError as error:
            yield number, Unreadable(error, line)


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


def _is_object(line: bytes) -> bool:
    try:
        return line.startswith(b"{") and bool(parse(line.removesuffix(b",")))
    except BadPostError:
        return False
