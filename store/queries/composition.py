"""What a selection is made of: the things that move shares without anyone's mood moving."""

from dataclasses import replace
from typing import NamedTuple

from moodwire.store.queries.reader import Reader
from moodwire.store.queries.selection import COPY_KEY, Selection

TOP_AUTHORS = 10
_POSTS_READ = 1_000_000


class Composition(NamedTuple):
    """Shares of the posts."""

    headlines: float = 0
    copies: float = 0
    top_authors: float = 0
    # In a large selection, the number of evenly spaced days that they are taken from.
    sampled_days: int = 0


def composition(reader: Reader, selection: Selection) -> Composition:
    selection = reader.kept(selection)
    days = reader.days(selection)
    if not days:
        return Composition()
    step = min(len(days), 1 + reader.posts_on_days(selection) // _POSTS_READ)
    days = days[(step - 1) // 2 :: step]
    selection = replace(
        selection.within(days[0].day, days[-1].day), in_days=tuple(day.day for day in days)
    )
    posts = selection.posts()
    rows = reader.rows(
        selection,
        f"SELECT count(), sum(is_headline), uniqExactIf(cityHash64(day, {COPY_KEY}), "
        f"NOT is_repost) {posts} GROUP BY dataset",
    )
    if not rows:
        return Composition()
    ((total, headlines, originals),) = rows
    busiest = reader.rows(
        selection,
        f"SELECT count() AS written {posts} AND author != '' GROUP BY cityHash64(author) "
        f"ORDER BY written DESC LIMIT {TOP_AUTHORS}",
    )
    by_few = sum(written for (written,) in busiest if written > len(days))
    shares = headlines / total, 1 - originals / total, by_few / total
    return Composition(*shares, len(days) if step > 1 else 0)
