"""Parquet, and tables that are already in memory."""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa

from moodwire.stream.post import MAX_POST_BYTES
from moodwire.stream.readers.decoding import CHUNK_BYTES, Content
from moodwire.stream.readers.files import BLOCK_BYTES, check_expansion
from moodwire.stream.readers.formats.header import names_of
from moodwire.stream.readers.records import PostFinder
from moodwire.stream.readers.rows import Chunk

MOST_ROWS = 8192


def fits(content: Content) -> bool:
    return content.source.starts_with(b"PAR1\x15", b"PAR1\x19")


def read(content: Content) -> Iterator[Chunk]:
    import pyarrow.parquet as pq

    with content.source.seekable() as file:
        try:
            table = pq.ParquetFile(file, buffer_size=BLOCK_BYTES, pre_buffer=False)
            groups = map(table.metadata.row_group, range(table.num_row_groups))
            parts = [group.column(index) for group in groups for index in range(group.num_columns)]
            sizes = [(c.total_compressed_size, c.total_uncompressed_size) for c in parts]
            for packed, unpacked in sizes:
                check_expansion(content.source.name, packed, unpacked)
            rows = CHUNK_BYTES * table.metadata.num_rows // (1 + sum(size for _, size in sizes))
            # A huge value is stored once, however many rows hold it, and takes memory in each.
            repetitive = any(unpacked > MAX_POST_BYTES + 15 * packed for packed, unpacked in sizes)
            size = 64 if repetitive else min(rows + 1, MOST_ROWS)
            batches = table.iter_batches(size, use_threads=False)
            yield from read_batches(batches, PostFinder(content.options, timed=content.timed))
        except (pa.ArrowException, OverflowError, ValueError) as error:
            raise OSError(error) from None


def read_batches(batches: Iterable[pa.RecordBatch], finder: PostFinder) -> Iterator[Chunk]:
    """Arrow's record batches as chunks. A row's line is its number, from 1."""
    number = 1
    for batch in batches:
        batch.validate(full=True)
        table = pa.table(batch.columns, names=names_of(batch.schema.names))
        if finder.is_plain(table.schema):
            yield Chunk([finder.whole(table, number + np.arange(len(table)))])
        else:
            yield finder.chunk(enumerate(table.to_pylist(), number))
        number += len(table)
