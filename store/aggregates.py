"""Recomputes the aggregates of the slots that changed.

A materialized view would count a redelivered post twice, so each slot is counted afresh.
"""

from collections.abc import Collection, Iterator
from datetime import date
from typing import NamedTuple

from moodwire.model.labels import EMOJI_USAGES, EMOTIONS, LABELS, POLARITIES
from moodwire.store.datasets import horizon
from moodwire.store.sql import literal, pieces
from moodwire.store.store import Store

# Keeps a statement's memory small.
_SLOTS_PER_STATEMENT = 1000

AUTHOR_GROUPS = 20
POST_KEY = "cityHash64(id_hash, variant, toUInt32(slot))"
# A post without an author stands for one of its own.
AUTHOR_KEY = f"if(author = '', {POST_KEY}, cityHash64(author))"

_COUNTS = {
    "posts": "countIf(NOT deleted)",
    "with_emoji": "countIf(notEmpty(emojis))",
    **{label: f"countIf(polarity = '{label}')" for label in POLARITIES},
    **{label: f"countIf(emotion = '{label}')" for label in EMOTIONS},
    **{f"p_{label}": f"sum(p_{label})" for label in LABELS},
}
# A tombstone has no emoji, labels or probabilities, so it adds to the version alone. All of a
# slot's languages share a row, because a post that changes language must leave its old count.
_SLOT_COUNTS = f"""
    INSERT INTO slot_counts
    SELECT dataset, day, slot, has_time, hour, hour_of_day, sum(revs), max(latest),
        groupArrayIf(lang, n_posts > 0),
        {", ".join(f"groupArrayIf(n_{name}, n_posts > 0)" for name in _COUNTS)}
    FROM (
        SELECT dataset, day, slot, has_time, hour, hour_of_day, lang,
            sum(rev) AS revs, max(stored_at) AS latest,
            {", ".join(f"{total} AS n_{name}" for name, total in _COUNTS.items())}
        FROM post_rows FINAL WHERE {{slots}}
        GROUP BY dataset, day, slot, has_time, hour, hour_of_day, lang
    )
    GROUP BY dataset, day, slot, has_time, hour, hour_of_day
"""
CELL_COUNTS = _COUNTS | {usage: f"countIf(emoji_usage = '{usage}')" for usage in EMOJI_USAGES[1:]}
EMOJI_COUNTS = ("posts", "positive", "negative", "strengthening", "reversing")
# One pass fills both lists: a post is read once as itself, with the emoji '', and once more for
# each emoji that it has.
_SLOT_DETAILS = f"""
    INSERT INTO slot_details
    SELECT dataset, day, slot, has_time, hour, hour_of_day, sumIf(revs, name = ''), max(latest),
        minIf(earliest_post, (name = '' AND n_posts > 0) AS is_cell), maxIf(latest_post, is_cell),
        sumIf(n_posts, is_cell), groupArrayIf(lang, is_cell), groupArrayIf(author_group, is_cell),
        {", ".join(f"groupArrayIf(n_{count}, is_cell)" for count in CELL_COUNTS)},
        groupArrayIf(lang, name != ''), groupArrayIf(name, name != ''),
        {", ".join(f"groupArrayIf(n_{count}, name != '')" for count in EMOJI_COUNTS)}
    FROM (
        SELECT dataset, day, slot, has_time, hour, hour_of_day, lang,
            arrayJoin(arrayConcat([''], arrayDistinct(emojis))) AS name,
            toUInt8({AUTHOR_KEY} % {AUTHOR_GROUPS} * (name = '')) AS author_group,
            sum(rev) AS revs, max(stored_at) AS latest,
            minIf(created_at, NOT deleted) AS earliest_post, max(created_at) AS latest_post,
            {", ".join(f"{total} AS n_{count}" for count, total in CELL_COUNTS.items())}
        FROM post_rows FINAL WHERE {{slots}}
        GROUP BY dataset, day, slot, has_time, hour, hour_of_day, lang, name, author_group
    )
    GROUP BY dataset, day, slot, has_time, hour, hour_of_day
"""
# Each statement recomputes one table for the posts that match `{slots}`.
AGGREGATES = [_SLOT_COUNTS, _SLOT_DETAILS]


class Slot(NamedTuple):
    day: date
    start: int


def slot_filters(dataset: str, slots: Collection[Slot]) -> Iterator[str]:
    """Conditions on the sort key that together match these slots."""
    for chunk in pieces(sorted(slots), _SLOTS_PER_STATEMENT):
        days = literal(sorted({slot.day.isoformat() for slot in chunk}))
        starts = literal([slot.start for slot in chunk])
        yield f"dataset = {literal(dataset)} AND day IN {days} AND slot IN {starts}"


def slots_where(store: Store, condition: str) -> set[Slot]:
    rows = store.rows(f"SELECT DISTINCT day, toUInt32(slot) FROM post_rows WHERE {condition}")
    return {Slot(*row) for row in rows}


def refresh(store: Store, dataset: str, slots: Collection[Slot]) -> None:
    """Days that retention has emptied keep the aggregates that they had."""
    first_day = horizon(store, dataset)
    for condition in slot_filters(dataset, [slot for slot in slots if slot.day >= first_day]):
        for statement in AGGREGATES:
            store.engine.execute(statement.replace("{slots}", condition))
