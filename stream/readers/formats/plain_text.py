"""One post a line, an empty line included."""

import re
from collections.abc import Iterator

from moodwire.store.writer import Reject
from moodwire.stream.post import rejected
from moodwire.stream.readers.content import Content
from moodwire.stream.readers.fields import Record
from moodwire.stream.readers.limits import MAX_RECORD_BYTES, too_large

NAME = "text"
NESTED = False

_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x1a]")
_DOCUMENTS = (b"%PDF-",)


def is_text(content: Content) -> bool:
    sample = content.head[:4096]
    few_controls = len(_CONTROL.findall(sample)) <= max(4, len(sample) // 25)
    return few_controls and not sample.startswith(_DOCUMENTS)


def fits(content: Content) -> bool:
    return content.plain and is_text(content)


def read(content: Content) -> Iterator[tuple[int, Record | Reject]]:
    for number, line in enumerate(content.lines(), 1):
        if len(line) > MAX_RECORD_BYTES:
            yield number, rejected(content.source.name, number, too_large(), line)
        else:
            yield number, {"text": line.decode(errors="replace")}
