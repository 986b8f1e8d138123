"""The posts themselves: pages of them in some order, all of them, and random samples."""

import random
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from datetime import date
from typing import NamedTuple

import pyarrow as pa

from moodwire.model.labels import LABELS
from moodwire.store.aggregates import PLAIN_EMOJIS, POST_KEY
from moodwire.store.queries.cells import counts_schema, summed_cells
from moodwire.store.queries.reader import Reader
from moodwire.store.queries.selection import Selection
from moodwire.store.rows import PROBABILITY_UNITS, SLOT_SECONDS
from moodwire.store.sql import literal

POST_COLUMNS = (
    f"{POST_KEY} AS post_key, id, day, toUInt32(created_at) AS written, author, text, "
    f"toString(lang), toString(polarity), toString(emotion), {PLAIN_EMOJIS}, model, "
    f"[{', '.join(f'p_{label}' for label in LABELS)}], has_time"
)
NEWEST, RANDOM = "newest", "random"
# Enough that a sample of them is spread over the days and the hours.
_MIN_SAMPLED_SLOTS = 120
_SMALL_SCAN = 500_000
_KEYS_AT_A_TIME = 4000


class StoredPost(NamedTuple):
    """A post with its scores. Its emoji are distinct, and have no skin tones."""

    key: int
    id: str
    day: date
    written: int
    author: str
    text: str
    lang: str
    polarity: str
    emotion: str
    emojis: list[str]
    model: str
    units: Sequence[int]
    has_time: bool = True

    @property
    def post_key(self) -> str:
        """The key as text that a spreadsheet will not round."""
        return f"p{self.key:x}"

    def probability(self, label: str) -> float:
        return self.units[LABELS.index(label)] / PROBABILITY_UNITS


def count(reader: Reader, selection: Selection) -> int:
    """How many posts match, of those that have not expired."""
    return count_by_slot(reader, selection).total()


def count_by_slot(reader: Reader, selection: Selection) -> Counter[int]:
    """The same, by the start of each quarter of an hour that has any."""
    return _count_by_band(reader, reader.kept(selection), NEWEST)


def page(
    reader: Reader, selection: Selection, limit: int, offset: int = 0, order: str = NEWEST
) -> list[StoredPost]:
    """`limit` posts from `offset` on. `order` is NEWEST, RANDOM, or a label for the surest first.

    The posts are first counted in bands of that order, and only the page's bands are fetched, so
    the last page costs no more than the first.
    """
    selection = reader.kept(selection)
    bands, before, seen = [], 0, 0
    for band, posts in sorted(_count_by_band(reader, selection, order).items(), reverse=True):
        seen += posts
        if seen <= offset:
            before = seen
        elif seen - posts < offset + limit:
            bands.append(band)
    if not bands:
        return []
    if order == NEWEST:
        in_bands = ""
        selection = replace(selection, in_slots=tuple(bands))
    else:
        in_bands = f" AND {_band(order)} IN {literal(bands)}"
    start, end = offset - before, offset - before + limit
    rows = reader.scan(
        selection,
        lambda piece: (
            f"SELECT {POST_COLUMNS}, {_rank(order)} AS place {piece.posts()}{in_bands} "
            f"ORDER BY place DESC, post_key LIMIT {end}"
        ),
    )
    ordered = sorted(rows, key=lambda row: (-row[-1], row[0]))
    return [StoredPost(*row[:-1]) for row in ordered[start:end]]


def every_post(reader: Reader, selection: Selection) -> Iterator[list[StoredPost]]:
    """All that match, the newest first, a block at a time."""
    for piece in reversed(list(reader.pieces(reader.kept(selection)))):
        sql = f"SELECT {POST_COLUMNS} {piece.posts()} ORDER BY written DESC, post_key"
        for block in reader.store.engine.read(sql):
            yield [StoredPost(*row) for row in block.rows]


def sample(reader: Reader, selection: Selection, size: int, matching: int) -> list[StoredPost]:
    """About `size` of the `matching` posts, each as likely as any other, in random order."""
    selection = reader.kept(selection)
    rate = min(1.0, size / max(matching, 1))
    step = 1
    if reader.posts_on_days(selection) > _SMALL_SCAN:
        # Drawing slots first, and then posts in them, spares reading most of the text.
        slots = sorted(_count_by_band(reader, _whole_slots(selection), NEWEST))
        step = max(1, min(len(slots) // _MIN_SAMPLED_SLOTS, int(0.25 / rate)))
        if step > 1:
            draw = random.Random(0)
            runs = (slots[first : first + step] for first in range(0, len(slots), step))
            chosen = [slot for run in runs for slot in run[draw.randrange(step) :][:1]]
            selection = replace(selection, in_slots=tuple(chosen))
    # Hashed again, because one-a-day filters have already kept the lowest keys.
    drawn = f"intHash32({POST_KEY}) < {round(rate * step * 2**32)}"
    rows = reader.scan(
        selection, lambda piece: f"SELECT {POST_COLUMNS} {piece.posts()} AND {drawn}"
    )
    return sorted((StoredPost(*row) for row in rows), key=lambda post: post.key % 2**32)


def posts_named(
    reader: Reader, dataset: str, column: str, names: Collection[str]
) -> dict[str, list[StoredPost]]:
    """The posts that have each of these as their `id`, their `text` or their `post_key`."""
    named = {"id": "id", "text": "text", "post_key": POST_KEY}[column]
    given = pa.array(list(names), pa.string())
    if column == "post_key":
        keys = (int(name[1:], 16) for name in names if re.fullmatch("p[0-9a-f]{1,16}", name))
        given = pa.array(keys, pa.uint64())
    if not len(given):
        return {}
    places = reader.store.table(
        f"SELECT toUInt32(slot) AS start, {POST_KEY} {Selection(dataset).posts()} "
        f"AND {named} IN (SELECT value FROM given) ORDER BY start",
        pa.schema({"slot": pa.uint32(), "key": pa.uint64()}),
        given,
    )
    found: dict[str, list[StoredPost]] = {}
    for some in places.to_batches(_KEYS_AT_A_TIME):
        slots, wanted = (tuple(set(values.to_pylist())) for values in some.columns)
        where = f"{Selection(dataset, in_slots=slots).posts()} AND {POST_KEY} IN {literal(wanted)}"
        for row in reader.store.rows(f"SELECT {POST_COLUMNS} {where}"):
            post = StoredPost(*row)
            found.setdefault(getattr(post, column), []).append(post)
    return found


def _whole_slots(selection: Selection) -> Selection:
    since, until = selection.since, selection.until
    return replace(
        selection.time_only,
        since=since and since - since % SLOT_SECONDS,
        until=until and until + -until % SLOT_SECONDS,
    )


def _rank(order: str) -> str:
    if order == NEWEST:
        return "toUInt32(created_at)"
    return f"intHash32({POST_KEY})" if order == RANDOM else f"p_{LABELS[LABELS.index(order)]}"


def _band(order: str) -> str:
    """Coarser than `_rank`, and in the same order."""
    if order == NEWEST:
        return "toUInt32(slot)"
    return f"intDiv({_rank(order)}, {2**20 if order == RANDOM else 10})"


def _count_by_band(reader: Reader, selection: Selection, order: str) -> Counter[int]:
    found = None
    if order == NEWEST:
        column = LABELS[LABELS.index(selection.label)] if selection.label else "posts"
        found = summed_cells(reader, replace(selection, label=""), {"band": _band(order)}, [column])
    if found is None:
        found = reader.scan_table(
            selection,
            lambda piece: f"SELECT {_band(order)} AS band, count() {piece.posts()} GROUP BY band",
            counts_schema(["band", "posts"]),
        )
    counts: Counter[int] = Counter()
    for band, posts in zip(*found.to_pydict().values(), strict=True):
        counts[band] += posts
    return +counts
