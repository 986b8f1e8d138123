"""One file or member of an archive: its chunks, with the columns chosen for each kind of record."""

from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import chain, tee

import numpy as np

from moodwire.store.batch import Reject
from moodwire.stream.errors import StreamError
from moodwire.stream.post import describe, rejected
from moodwire.stream.readers.columns import Chooser, Columns, ColumnsError
from moodwire.stream.readers.decoding import Content
from moodwire.stream.readers.files import InputFile, NotPostsError, unpack
from moodwire.stream.readers.formats import read_chunks
from moodwire.stream.readers.options import ReadOptions
from moodwire.stream.readers.rows import TURN_BITS, Chunk, Record, Rows, as_text

# A file that shows no usable record among this many has none.
GIVE_UP_AFTER = 1000
_SAMPLE_ROWS, _PIPE_LOOK_AHEAD = 200, 20_000


class Reader:
    """Reads as far as the first usable record at once, and raises StreamError if there is none.

    `chosen` holds the columns for each kind of record, and may come from an earlier reading.
    """

    def __init__(
        self,
        name: str,
        chunks: Iterator[Chunk],
        options: ReadOptions,
        chosen: dict[str, Columns],
        content: Content | None = None,
    ) -> None:
        self.name, self.options, self.chosen, self.content = name, options, chosen, content
        # Gives the chunks anew, where the file can be read twice.
        self.again: Callable[[], Iterator[Chunk]] | None = None
        self._timed, self._errors = not content or content.timed, dict[str, ColumnsError]()
        self._chunks: Iterator[Chunk] = chain(self._first_chunks(chunks), chunks)

    def __iter__(self) -> Iterator[Chunk]:
        while (chunk := next(self._chunks, None)) is not None:
            yield chunk

    def columns(self, rows: Rows, *earlier: Rows) -> Columns | None:
        """The columns of these rows, chosen from them and from `earlier` ones of their kind."""
        if rows.kind not in self.chosen:
            records = [record for each in (*earlier, rows) for record in _sample(each)]
            sample = Rows(records, np.arange(len(records)), nested=rows.nested)
            chooser = Chooser(
                sample, self.name, self.options, next(iter(self.chosen.values()), None)
            )
            try:
                self.chosen[rows.kind] = chooser.choose(timed=self._timed)
            except ColumnsError as error:
                self._errors[rows.kind] = error
        return self.chosen.get(rows.kind)

    def rejects(self, chunk: Chunk) -> list[Reject]:
        """In order, once the chunk's groups have been read. Rows without columns are among them."""
        found = [(place, *unreadable) for place, unreadable in chunk.unreadable]
        for rows in chunk.groups:
            if rows.kind not in self.chosen:
                rows.refuse(np.ones(len(rows)), self._errors[rows.kind].fault)
            records = rows.dicts(list(rows.faults)) if rows.faults else []
            for (index, fault), record in zip(rows.faults.items(), records, strict=True):
                found.append((int(rows.places[index]), fault, as_text(record)))
        found.sort(key=lambda each: each[0])
        return [rejected(self.name, at >> TURN_BITS, fault, text) for at, fault, text in found]

    def require_named_text(self) -> None:
        """Raises NotPostsError if every text was guessed, as it would be in any table at all."""
        if self.chosen and all("text" in columns.guessed for columns in self.chosen.values()):
            guess = next(iter(self.chosen.values())).text[0]
            remedy = f"if {guess!r} is one, name it with --text-field"
            raise NotPostsError(f"{self.name} has no field named as a text; {remedy}")

    def all_times(self, current: Chunk) -> Iterator[str]:
        """Of the whole file again or, in a pipe, of this chunk and the next."""
        seen = 0
        if not self.again:
            self._chunks, ahead = tee(self._chunks)
        for chunk in self.again() if self.again else chain([current], ahead):
            for rows in chunk.groups:
                if columns := self.columns(rows):
                    yield from rows.first(columns.time).to_pylist()
            if not self.again and (seen := seen + len(chunk)) > _PIPE_LOOK_AHEAD:
                return

    def _first_chunks(self, chunks: Iterator[Chunk]) -> list[Chunk]:
        held: list[Chunk] = []
        for chunk in chunks:
            # The commonest kind of record is the file's own, and sets an example.
            for rows in sorted(chunk.groups, key=len, reverse=True):
                earlier = [each for c in held for each in c.groups if each.kind == rows.kind]
                if earlier:
                    self.chosen.pop(rows.kind, None)
                # A few odd records among others cost only themselves.
                error = None if self.columns(rows, *earlier) else self._errors[rows.kind]
                if error and error.unclear and len(rows) > 20:
                    raise error
            count = sum(map(len, held := [*held, chunk]))
            # The first rows of a slow pipe are too few to judge by, unless their names tell.
            sure = count >= _SAMPLE_ROWS or not (self.content and self.content.source.pipe)
            if chunk.deletions or any(sure or not c.guessed for c in self.chosen.values()):
                return held
            if count >= GIVE_UP_AFTER:
                break
        if self._errors and not self.chosen:
            raise min(self._errors.values(), key=lambda e: (not e.unclear, e.part == "text"))
        if held and not self.chosen:
            is_json = self.content and self.content.format.startswith("JSON")
            failure = StreamError if is_json else NotPostsError
            raise failure(f"{self.name} has no usable row; {describe(self.rejects(held[0])[0])}")
        if self._timed and not held:
            raise NotPostsError(f"{self.name} has no posts: it is empty, or has only a header")
        return held


def _sample(rows: Rows) -> list[Record]:
    """Neighbours, in which an author repeats, and then some from all over."""
    spread = np.linspace(half := _SAMPLE_ROWS // 2, len(rows) - 1, half).astype(int).tolist()
    return rows.dicts([*range(half), *spread] if len(rows) > _SAMPLE_ROWS else None)


def open_readers(
    file: InputFile,
    options: ReadOptions,
    skipped: list[str],
    *,
    timed: bool = True,
    choices: dict[tuple[str, str], dict[str, Columns]] | None = None,
) -> Iterator[Reader]:
    """For the file, or each member of an archive. One that was only found may be no dump.

    `choices` keeps what is chosen for each, for the next time that it is opened.
    """

    def again(name: str) -> Iterator[Chunk]:
        with closing(unpack(replace(file))) as sources:
            yield from read_chunks(Content(next(s for s in sources if s.name == name), options))

    for source in unpack(file):
        content = Content(source, options, timed=timed)
        chosen = {} if choices is None else choices.setdefault((file.path, source.name), {})
        try:
            reader = Reader(source.name, read_chunks(content), options, chosen, content)
            reader.again = None if source.pipe else partial(again, source.name)
            if source.found:
                reader.require_named_text()
        except (NotPostsError, ColumnsError) as error:
            if getattr(error, "holds_posts", False) or not source.found:
                raise
            skipped.append(str(error))
        else:
            yield reader
