"""Dumps as crawlers, APIs and spreadsheets write them, read as a stream of batches.

    files -> decoding -> formats -> rows -> reader -> posts or texts

`records` finds the posts in nested JSON. `sample` scores columns by their values, with hints from
`names`, and `columns` chooses among them. `cleaning`, `times` and `spellings` read the values.
"""

from moodwire.stream.readers.dump import Dump, read_batches
from moodwire.stream.readers.options import ReadOptions
from moodwire.stream.readers.texts import read_rows, read_texts

__all__ = ["Dump", "ReadOptions", "read_batches", "read_rows", "read_texts"]
