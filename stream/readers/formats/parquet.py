"""Parquet, a batch of rows at a time."""

from itertools import chain

from moodwire.stream.errors import StreamError
from moodwire.stream.post import MAX_POST_BYTES
from moodwire.stream.readers.decoding import Content
from moodwire.stream.readers.formats import Entries
from moodwire.stream.readers.limits import check_expansion
from moodwire.stream.readers.unpacking import BLOCK_BYTES

NAME = "Parquet"
NESTED = True

_BATCH_ROWS = 1024


def fits(content: Content) -> bool:
    return content.source.starts_with(b"PAR1\x15", b"PAR1\x19")


def read(content: Content) -> Entries:
    import pyarrow as pa
    import pyarrow.parquet as pq

    name = content.source.name
    with content.source.seekable() as file:
        try:
            table = pq.ParquetFile(file, buffer_size=BLOCK_BYTES, pre_buffer=False)
            groups = map(table.metadata.row_group, range(table.num_row_groups))
            chunks = [group.column(index) for group in groups for index in range(group.num_columns)]
            sizes = [(c.total_compressed_size, c.total_uncompressed_size) for c in chunks]
            for packed, unpacked in sizes:
                check_expansion(name, packed, unpacked)
            # A huge value is stored once, however many rows hold it, and takes memory in each.
            repetitive = any(unpacked > MAX_POST_BYTES + 15 * packed for packed, unpacked in sizes)
            batches = table.iter_batches(8 if repetitive else _BATCH_ROWS, use_threads=False)
            yield from enumerate(chain.from_iterable(batch.to_pylist() for batch in batches), 1)
        except (pa.ArrowException, OverflowError, ValueError) as error:
            raise StreamError(f"{name} is damaged or cut off ({error}); export it again") from None
