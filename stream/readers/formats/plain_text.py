"""One post a line, an empty line included."""

import re

from moodwire.stream.readers.decoding import Content
from moodwire.stream.readers.formats import Entries, Unreadable
from moodwire.stream.readers.limits import MAX_RECORD_BYTES, too_large

NAME = "text"
NESTED = True

_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x1a]")
_DOCUMENTS = (b"%PDF-",)


def is_text(content: Content) -> bool:
    sample = content.head[:4096]
    few_controls = len(_CONTROL.findall(sample)) <= max(4, len(sample) // 25)
    return few_controls and not sample.startswith(_DOCUMENTS)


def fits(content: Content) -> bool:
    return content.plain and is_text(content)


def read(content: Content) -> Entries:
    for number, line in enumerate(content.lines(), 1):
        if len(line) > MAX_RECORD_BYTES:
            yield number, Unreadable(too_large(), line)
        else:
            yield number, {"text": line.decode(errors="replace")}
