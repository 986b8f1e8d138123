"""Recomputes the aggregates of the slots that changed.

A materialized view would count a redelivered post twice, so each slot is counted afresh.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import date, timedelta
from itertools import pairwise
from math import ceil
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from moodwire.model.labels import EMOJI_USAGES, EMOTIONS, LABELS, POLARITIES
from moodwire.store.database import Database
from moodwire.store.datasets import first_day_kept
from moodwire.store.groups import Group, counted_keys, kept_groups, mark_counted
from moodwire.store.sql import literal, pieces

# Keeps a statement's memory small.
_SLOTS_PER_STATEMENT = 500
# A statement takes 20 ms to start, so quiet slots go together in larger numbers.
_QUIET_SLOTS_PER_STATEMENT, _POSTS_OF_BUSY_SLOT = 3000, 100
_STATEMENTS_AT_ONCE = 2
# Keeps a statement within ClickHouse's limits, however many long topics there are.
_CONDITION_CHARACTERS = 40_000
EPOCH_DAY = date(1970, 1, 1)

AUTHOR_GROUPS = 20
POST_KEY = "cityHash64(id_hash, variant, toUInt32(slot))"
# A post without an author stands for one of its own.
AUTHOR_KEY = f"if(author = '', {POST_KEY}, cityHash64(author))"

_EMOJI_VARIATION = "[\ufe0e\ufe0f\U0001f3fb-\U0001f3ff]"
# A post's emoji, each once. A skin tone that stands alone has four bytes, and stays.
PLAIN_EMOJIS = (
    "arrayDistinct(arrayMap(written_sign -> if(length(written_sign) <= 4, written_sign, "
    f"replaceRegexpAll(written_sign, '{_EMOJI_VARIATION}', '')), emojis))"
)

# A tombstone has no emoji, labels or probabilities, so it adds to the version alone.
CELL_COUNTS = {
    "posts": "countIf(NOT deleted)",
    "with_emoji": "countIf(notEmpty(emojis))",
    **{label: f"countIf(polarity = '{label}')" for label in POLARITIES},
    **{label: f"countIf(emotion = '{label}')" for label in EMOTIONS},
    **{f"p_{label}": f"sum(p_{label})" for label in LABELS},
    **{usage: f"countIf(emoji_usage = '{usage}')" for usage in EMOJI_USAGES[1:]},
}
EMOJI_COUNTS = ("posts", "positive", "negative", "strengthening", "reversing")


def _slot_aggregates(slots: str) -> str:
    """One pass fills both lists: a post is read as itself, with the emoji '', and for each emoji.

    All of a slot's cells share a row, because a post that changes cell must leave its old count.
    """
    return f"""
        INSERT INTO slot_aggregates
        SELECT dataset, day, slot, has_time, hour, hour_of_day, sumIf(revs, name = ''), max(latest),
            minIf(earliest_post, (name = '' AND n_posts > 0) AS is_cell),
            maxIf(latest_post, is_cell), sumIf(n_posts, is_cell), groupArrayIf(lang, is_cell),
            groupArrayIf(model, is_cell), groupArrayIf(author_group, is_cell),
            {", ".join(f"groupArrayIf(n_{count}, is_cell)" for count in CELL_COUNTS)},
            groupArrayIf(lang, name != ''), groupArrayIf(model, name != ''),
            groupArrayIf(name, name != ''),
            {", ".join(f"groupArrayIf(n_{count}, name != '')" for count in EMOJI_COUNTS)}
        FROM (
            SELECT dataset, day, slot, has_time, hour, hour_of_day, lang, model,
                arrayJoin(arrayConcat([''], {PLAIN_EMOJIS})) AS name,
                toUInt8({AUTHOR_KEY} % {AUTHOR_GROUPS} * (name = '')) AS author_group,
                sum(rev) AS revs, max(stored_at) AS latest,
                minIf(created_at, NOT deleted) AS earliest_post, max(created_at) AS latest_post,
                {", ".join(f"{total} AS n_{count}" for count, total in CELL_COUNTS.items())}
            FROM post_rows FINAL WHERE {slots}
            GROUP BY dataset, day, slot, has_time, hour, hour_of_day, lang, model, name,
                author_group
        )
        GROUP BY dataset, day, slot, has_time, hour, hour_of_day
    """


class Slot(NamedTuple):
    day: date
    start: int


def plain_emoji(emoji: str) -> str:
    """The name under which an emoji is counted: without skin tone or variation selector."""
    return re.sub(_EMOJI_VARIATION, "", emoji) or emoji


def slots_of(rows: pa.Table) -> set[Slot]:
    """The slots of a table that has `day` and `slot` as numbers."""
    starts, firsts = np.unique(rows["slot"].to_numpy(), return_index=True)
    days = rows["day"].to_numpy()[firsts].tolist()
    return set(map(Slot, (EPOCH_DAY + timedelta(day) for day in days), starts.tolist()))


def slot_filters(dataset: str, slots: Collection[Slot]) -> Iterator[str]:
    """Conditions on the sort key that together match these slots."""
    return (_filter(dataset, some) for some in pieces(sorted(slots), _SLOTS_PER_STATEMENT))


def slots_where(store: Database, condition: str) -> set[Slot]:
    rows = store.rows(f"SELECT DISTINCT day, toUInt32(slot) FROM post_rows WHERE {condition}")
    return {Slot(*row) for row in rows}


def refresh(store: Database, dataset: str, slots: Collection[Slot]) -> None:
    """Counts these slots again. Expired days keep the aggregates that they had."""
    if not slots:
        return
    # Readers keep their answers until `slot_aggregates` changes, so that is written last.
    _refresh_groups(store, dataset, slots, kept_groups(store, dataset))
    conditions = _filters_by_size(store, dataset, _unexpired(store, dataset, slots))
    with ThreadPoolExecutor(_STATEMENTS_AT_ONCE) as threads:
        list(threads.map(store.engine.execute, map(_slot_aggregates, conditions)))


def count_new_groups(store: Database, dataset: str) -> None:
    """Counts the stored posts of new topics and themes, and drops the counts of former ones."""
    ours = f"dataset = {literal(dataset)}"
    # Read before the groups, so that one that is added meanwhile is not taken for a former one.
    stored = set(store.column(f"SELECT DISTINCT group_key FROM group_days WHERE {ours}"))
    groups, counted = kept_groups(store, dataset), counted_keys(store, dataset)
    if new := [group for group in groups if group.key not in counted]:
        _refresh_groups(store, dataset, slots_where(store, ours), new)
        mark_counted(store, dataset, new)
    if former := stored - {group.key for group in groups}:
        for table in ("counted_groups", "group_slots", "group_days"):
            store.engine.execute(
                f"ALTER TABLE {table} DELETE WHERE {ours} AND group_key IN {literal(former)}"
            )


def _refresh_groups(
    store: Database, dataset: str, slots: Collection[Slot], groups: list[Group]
) -> None:
    """Counts the posts of each group in these slots again, and then in their days."""
    if not groups:
        return
    slots = _unexpired(store, dataset, slots)
    for condition in slot_filters(dataset, slots):
        for some in _fitting_a_statement(groups):
            _write_group_slots(store, dataset, condition, some)
    for days in pieces(sorted({slot.day.isoformat() for slot in slots}), _SLOTS_PER_STATEMENT):
        keys = literal([group.key for group in groups])
        store.engine.execute(
            _group_days(
                f"dataset = {literal(dataset)} AND group_key IN {keys} AND day IN {literal(days)}"
            )
        )


def _filter(dataset: str, slots: Collection[Slot]) -> str:
    days = literal([day.isoformat() for day in sorted({slot.day for slot in slots})])
    starts = literal([slot.start for slot in slots])
    return f"dataset = {literal(dataset)} AND day IN {days} AND slot IN {starts}"


def _filters_by_size(store: Database, dataset: str, slots: Collection[Slot]) -> Iterator[str]:
    """As `slot_filters`, with more slots in a condition where they hold few posts."""
    if len(slots) <= _SLOTS_PER_STATEMENT:
        yield from slot_filters(dataset, slots)
        return
    in_order, changed = sorted(slots), Counter(slot.day for slot in slots)
    posts = store.rows(
        f"SELECT day, count() FROM post_rows WHERE dataset = {literal(dataset)} AND "
        f"day >= {literal(min(changed))} AND day <= {literal(max(changed))} GROUP BY day"
    )
    busyness = {day: count / max(changed[day], 1) / _POSTS_OF_BUSY_SLOT for day, count in posts}
    sizes = np.array([busyness.get(slot.day, 0) for slot in in_order]) / _SLOTS_PER_STATEMENT
    filled = sizes.clip(1 / _QUIET_SLOTS_PER_STATEMENT, 1 / _SLOTS_PER_STATEMENT).cumsum()
    # Equal parts, so that the statements that run together end together.
    ends = np.searchsorted(filled, np.linspace(0, filled[-1], ceil(filled[-1]) + 1), "right")
    for first, end in pairwise(ends.tolist()):
        yield _filter(dataset, in_order[first:end])


def _unexpired(store: Database, dataset: str, slots: Collection[Slot]) -> list[Slot]:
    first_day = first_day_kept(store, dataset)
    return [slot for slot in slots if slot.day >= first_day]


def _fitting_a_statement(groups: list[Group]) -> Iterator[list[Group]]:
    statements = np.cumsum([len(group.condition) for group in groups]) // _CONDITION_CHARACTERS
    for number in np.unique(statements):
        yield [groups[position] for position in np.flatnonzero(statements == number)]


def _write_group_slots(store: Database, dataset: str, slots: str, groups: list[Group]) -> None:
    """Versions and counts must come from one look at the posts, or a stale count could win.

    So each post is read as `member` 0, for its slot's version, and again for each of its groups.
    """
    place = {"day": pa.uint16(), "slot": pa.uint32(), "has_time": pa.uint8(), "hour": pa.uint32()}
    cell = {"lang": pa.int8(), "model": pa.string(), "author_group": pa.uint8()}
    counts = {name: pa.uint64() if name[:2] == "p_" else pa.uint32() for name in CELL_COUNTS}
    tests = ", ".join(f"toUInt8(NOT deleted AND {group.condition})" for group in groups)
    found = store.table(
        "SELECT toUInt16(day), toUInt32(slot), has_time, toUInt32(hour), "
        f"arrayJoin(arrayFilter((n, is_in) -> is_in, {list(range(len(groups) + 1))}, "
        f"[1, {tests}])) AS member, sum(rev), toInt8(lang), model, "
        f"toUInt8({AUTHOR_KEY} % {AUTHOR_GROUPS} * (member > 0)) AS author_group, "
        f"{', '.join(CELL_COUNTS.values())} FROM post_rows FINAL WHERE {slots} "
        "GROUP BY day, slot, has_time, hour, member, lang, model, author_group",
        pa.schema(place | {"member": pa.int64(), "version": pa.uint64()} | cell | counts),
    )
    if not len(found):
        return
    moments = 2 * found["slot"].to_numpy().astype(np.int64) + found["has_time"].to_numpy()
    _, firsts, positions = np.unique(moments, return_index=True, return_inverse=True)
    members = found["member"].to_numpy()
    versions = np.zeros(len(firsts), np.uint64)
    np.add.at(versions, positions[members == 0], found["version"].to_numpy()[members == 0])
    # There is a row for each group and slot, in that order.
    cells = np.flatnonzero(members)
    rows = (members[cells] - 1) * len(firsts) + positions[cells]
    sizes = np.bincount(rows, minlength=len(groups) * len(firsts))
    offsets = pa.array(np.concatenate([[0], sizes.cumsum()]), pa.int32())
    in_order = found.take(cells[rows.argsort()])
    places = found.select(list(place)).take(np.tile(firsts, len(groups)))
    columns = {
        "dataset": pa.repeat(dataset, len(sizes)),
        "group_key": np.array([group.key for group in groups], np.uint64).repeat(len(firsts)),
        "version": np.tile(versions, len(groups)),
        **{name: places[name] for name in place},
        **{
            f"cells.{name}": pa.ListArray.from_arrays(offsets, in_order[name].combine_chunks())
            for name in cell | counts
        },
    }
    store.engine.insert("group_slots", pa.table(columns))


def _group_days(days: str) -> str:
    return f"""
        INSERT INTO group_days
        SELECT dataset, group_key, day, sum(versions), groupArrayIf(lang, n_posts > 0),
            groupArrayIf(model, n_posts > 0), groupArrayIf(author_group, n_posts > 0),
            {", ".join(f"groupArrayIf(n_{count}, n_posts > 0)" for count in CELL_COUNTS)}
        FROM (
            SELECT dataset, group_key, day, c.lang AS lang, c.model AS model,
                c.author_group AS author_group, sumIf(version, place <= 1) AS versions,
                {", ".join(f"sum(c.{count}) AS n_{count}" for count in CELL_COUNTS)}
            FROM group_slots FINAL
            LEFT ARRAY JOIN cells AS c, arrayEnumerate(cells.posts) AS place WHERE {days}
            GROUP BY dataset, group_key, day, lang, model, author_group
        )
        GROUP BY dataset, group_key, day
    """
