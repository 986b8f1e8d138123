"""Which emoji are used, when, and by how many."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from moodwire.store.aggregates import CELL_COUNTS, EMOJI_COUNTS
from moodwire.store.engines.base import Row
from moodwire.store.queries.reader import Reader
from moodwire.store.queries.selection import Selection
from moodwire.store.queries.tallies import PERIOD_SQL
from moodwire.store.sql import literal

_FROM_POSTS = CELL_COUNTS | {"scored": "countIf(lang != 'other')"}
_FROM_SLOTS = {name: f"sum(e.{name})" for name in EMOJI_COUNTS} | {
    "scored": "sumIf(e.posts, e.lang != 'other')"
}


class EmojiUse(NamedTuple):
    """The posts that have an emoji, and how many of those have each label."""

    emoji: str
    posts: int
    # Those in a language that has a model.
    scored: int
    positive: int
    negative: int
    strengthening: int
    reversing: int


def top_emojis(reader: Reader, selection: Selection, limit: int) -> list[EmojiUse]:
    rows = _by_emoji(reader, selection, "0", list(_FROM_SLOTS))
    totals: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for _, name, *counts in rows:
        totals[name].update(dict(zip(_FROM_SLOTS, counts, strict=True)))
    uses = [EmojiUse(name, **counts) for name, counts in totals.items()]
    return sorted(uses, key=lambda use: (-use.posts, use.emoji))[:limit]


def daily_emojis(
    reader: Reader, selection: Selection, names: Sequence[str]
) -> list[tuple[int, str, int]]:
    """A day as `Tally` writes it, an emoji, and the posts that have it."""
    return _by_emoji(reader, selection, PERIOD_SQL["day"], ["posts"], names) if names else []


def authors_with_emoji(reader: Reader, selection: Selection) -> tuple[int, int]:
    """How many authors use any emoji, and how many authors there are."""
    ((using, authors),) = reader.rows(
        selection,
        "SELECT sum(uses), count() FROM (SELECT max(notEmpty(emojis)) AS uses "
        f"{selection.posts()} AND author != '' GROUP BY cityHash64(author))",
    ) or [(0, 0)]
    return using, authors


def _by_emoji(
    reader: Reader,
    selection: Selection,
    period: str,
    counts: Sequence[str],
    names: Sequence[str] = (),
) -> list[Row]:
    columns = f"toUInt32({period}) AS period"
    rest = f"{f' AND sign IN {literal(names)}' if names else ''} GROUP BY period, sign"
    if selection.in_aggregates:
        lang = f" AND e.lang = {literal(selection.lang)}" if selection.lang else ""
        return reader.rows(
            selection,
            f"SELECT {columns}, e.name AS sign, {', '.join(_FROM_SLOTS[name] for name in counts)} "
            f"FROM slot_details FINAL ARRAY JOIN emoji AS e WHERE {selection.slots()}{lang}{rest}",
        )
    return reader.scan(
        selection,
        lambda piece: (
            f"SELECT {columns}, arrayJoin(arrayDistinct(emojis)) AS sign, "
            f"{', '.join(_FROM_POSTS[name] for name in counts)} {piece.posts()}{rest}"
        ),
    )
