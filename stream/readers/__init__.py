"""Dumps as crawlers, APIs and spreadsheets write them, read as a stream.

A record travels one way, and `dump` takes all the files of a replay along it:

    files -> unpacking -> decoding -> formats -> shapes -> records -> posts or texts

`fields` finds the parts of a record by their `aliases`; `values`, `markup` and `times` read them.
"""

from collections.abc import Iterator, Sequence
from typing import Any

from moodwire.stream.post import Item
from moodwire.stream.readers.dump import Dump
from moodwire.stream.readers.options import ReadOptions
from moodwire.stream.readers.texts import read_rows

__all__ = ["Dump", "ReadOptions", "read_posts", "read_rows"]


def read_posts(paths: Sequence[str], **options: Any) -> Iterator[Item]:
    """The posts, deletions and rejects in files, folders or globs. See `ReadOptions`.

    Raises StreamError at once for an unusable file, and after the last item for a damaged one.
    """
    return iter(Dump(paths, ReadOptions(**options)))
