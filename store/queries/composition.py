"""What a selection is made of: the things that move shares without anyone's mood moving."""

from typing import NamedTuple

from moodwire.store.queries.reader import Reader
from moodwire.store.queries.selection import COPY_KEY, Selection
from moodwire.store.sql import literal

TOP_AUTHORS = 10
_POSTS_READ = 300_000


class Composition(NamedTuple):
    """Shares of the posts. In a large selection they are taken from evenly spaced days."""

    headlines: float = 0
    copies: float = 0
    top_authors: float = 0


def composition(reader: Reader, selection: Selection) -> Composition:
    days = reader.days(reader.kept(selection))
    if not days:
        return Composition()
    step = min(len(days), 1 + sum(day.posts for day in days) // _POSTS_READ)
    days = days[(step - 1) // 2 :: step]
    selection = selection.within(days[0].day, days[-1].day)
    posts = f"{selection.posts()} AND day IN {literal([day.day.isoformat() for day in days])}"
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
    return Composition(headlines / total, 1 - originals / total, by_few / total)
