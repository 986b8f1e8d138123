"""Texts alone, for scoring and training, which need no id or time."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from moodwire.stream.errors import BadPostError, StreamError
from moodwire.stream.post import MAX_POST_BYTES, describe
from moodwire.stream.readers import cleaning
from moodwire.stream.readers.columns import Columns, ColumnsError
from moodwire.stream.readers.files import InputFile, find_files
from moodwire.stream.readers.options import ReadOptions
from moodwire.stream.readers.reader import Reader, open_readers
from moodwire.stream.readers.rows import Chunk, Record, Rows, where


class Texts(NamedTuple):
    """A stretch of the input, in its order."""

    # The strings id, text, declared_lang and error. A record that cannot be read has an error.
    table: pa.Table
    chunk: Chunk
    # Where each row is among the chunk's groups and then its unreadable records.
    order: list[int] | None

    def records(self) -> list[Record]:
        """The input's own record for each row. One that could not be parsed is empty."""
        records = [record for rows in self.chunk.groups for record in rows.dicts()]
        records += [{} for _ in self.chunk.unreadable]
        return records if self.order is None else [records[index] for index in self.order]


def read_texts(path: str | InputFile, options: ReadOptions) -> Iterator[pa.Table]:
    """The `table` of each stretch that `read_records` gives."""
    return (texts.table for texts in read_records(path, options))


def read_records(path: str | InputFile, options: ReadOptions) -> Iterator[Texts]:
    """Every record of a file, folder or glob. One without an id gets its number, from 1."""
    number, reader, skipped = 1, None, list[str]()
    for file in find_files([path]):
        for reader in open_readers(file, options, skipped, timed=False):
            for chunk in (chunk for chunk in reader if chunk.groups or chunk.unreadable):
                yield (texts := _texts(reader, chunk, number))
                number += len(texts.table)
    if skipped and not reader:
        raise StreamError(skipped[0])


def read_rows(path: str) -> Iterator[Record]:
    """Records with keys in lower case, and any text under `text`. A bad line raises StreamError."""
    try:
        for texts in read_records(path, ReadOptions()):
            for record, row in zip(texts.records(), texts.table.to_pylist(), strict=True):
                if row["error"] and not record:
                    raise StreamError(f"{path}, {row['error']}; mend or remove that line")
                yield {k.strip().lower(): v for k, v in record.items()} | {"text": row["text"]}
    except ColumnsError as error:
        cause = str(error).rpartition("; ")[0]
        raise StreamError(f"{cause}; rename the right one to text") from None


def _texts(reader: Reader, chunk: Chunk, number: int) -> Texts:
    parts, order = [(rows, reader.columns(rows)) for rows in chunk.groups], None
    if chunk.unreadable:
        places, causes = zip(*chunk.unreadable, strict=True)
        faults = {index: cause.error for index, cause in enumerate(causes)}
        parts.append((Rows([{}] * len(places), np.array(places), faults=faults), None))
    table, rejects = pa.concat_tables(_table(*part) for part in parts), reader.rejects(chunk)
    failed, errors = np.concatenate([rows.failed for rows, _ in parts]), pa.repeat("", len(table))
    if len(parts) > 1:
        order = np.argsort(np.concatenate([rows.places for rows, _ in parts])).tolist()
        table, failed = table.take(order), failed[order]
    numbers = pa.array(number + np.arange(len(table))).cast(pa.string())
    found = {
        "id": pc.if_else(pc.equal(table["id"], ""), numbers, table["id"]),
        "text": pc.if_else(failed, "", table["text"]) if rejects else table["text"],
        "declared_lang": table["declared_lang"],
        "error": pc.replace_with_mask(errors, failed, pa.array(map(describe, rejects), "string")),
    }
    return Texts(pa.table(found), chunk, order)


def _table(rows: Rows, columns: Columns | None) -> pa.Table:
    columns = columns or Columns("", [], text=[""], id=["id"])
    texts = cleaning.texts_of(rows, columns).fill_null("")
    for index in where(pc.greater(sizes := pc.binary_length(texts), MAX_POST_BYTES)):
        detail = f"{sizes[index].as_py():,} bytes; the limit is {MAX_POST_BYTES:,}"
        rows.faults[index] = BadPostError("too large", detail)
    ids, langs = cleaning.identifiers_of(rows, columns.id), cleaning.languages_of(rows, columns)
    return pa.table({"id": ids, "text": texts, "declared_lang": langs})
